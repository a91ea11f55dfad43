// The areas of the dashboard and the portal, and choosing the view for an address.
import type { FunctionComponent, VNode } from 'preact';
import { href, useRoute } from '../lib/route.ts';
import { Button, LinkButton } from '../ui/button.tsx';
import { Dialogs } from '../ui/dialog.tsx';
import { Empty, Page } from '../ui/layout.tsx';
import { type Section, showShortcuts, useShortcuts } from '../ui/shortcuts.tsx';
import { Catalogue, CatalogueEntry } from './catalogue.tsx';
import { EventDetail } from './events/detail.tsx';
import { Events } from './events/list.tsx';
import { Frame, type FrameProps } from './frame.tsx';
import { Overview } from './overview/overview.tsx';
import { SubscriptionDetail } from './subscriptions/detail.tsx';
import { SubscriptionCreator, SubscriptionEditor } from './subscriptions/editor.tsx';
import { Subscriptions } from './subscriptions/list.tsx';

/** `views` are by the rest of the path, in which "{}" stands for an id. The first to fit is shown. */
export type Area = Section & { views: Record<string, FunctionComponent<{ id: string }>> };

/** Those of both the dashboard and the portal. */
export const COMMON_AREAS: Area[] = [
  { label: 'Overview', path: '/', icon: 'overview', letter: 'o', views: { '': Overview } },
  {
    label: 'Subscriptions',
    path: '/subscriptions',
    icon: 'subscriptions',
    letter: 's',
    views: {
      '': Subscriptions,
      '/new': SubscriptionCreator,
      '/{}': SubscriptionDetail,
      '/{}/edit': SubscriptionEditor,
    },
  },
  {
    label: 'Events',
    path: '/events',
    icon: 'events',
    letter: 'e',
    views: { '': Events, '/{}': EventDetail },
  },
  {
    label: 'Catalogue',
    path: '/catalogue',
    icon: 'catalogue',
    letter: 'c',
    views: { '': Catalogue, '/{}': CatalogueEntry },
  },
];

function find(areas: Area[], path: string): { area?: Area; view: VNode } {
  for (const area of areas) {
    for (const [rest, View] of Object.entries(area.views)) {
      const found = new RegExp(
        `^${area.path}${rest.replace('{}', '((?:[^/%]|%[2-7][0-9A-F])+)')}$`,
      ).exec(path);
      if (found) return { area, view: <View id={decodeURIComponent(found[1] ?? '')} /> };
    }
  }
  const home = <LinkButton to={href('/')}>Go to the overview</LinkButton>;
  const view = (
    <Page title="Not found">
      <Empty icon="search" title="There is no such page" action={home} />
    </Page>
  );
  return { view };
}

export function Shell({ areas, account, ...frame }: FrameProps & { areas: Area[] }): VNode {
  const { path } = useRoute();
  const { area, view } = find(areas, path);
  useShortcuts(areas);
  const tabs = areas.map((each) => ({ ...each, to: href(each.path), current: each === area }));
  const controls = (
    <>
      {account}
      <span class="keyed">
        <Button
          icon="keyboard"
          look="quiet"
          label="Keyboard shortcuts"
          onClick={() => showShortcuts(areas)}
        />
      </span>
    </>
  );
  return (
    <>
      <Frame {...frame} place={path} tabs={tabs} account={controls}>
        {view}
      </Frame>
      <Dialogs />
    </>
  );
}
