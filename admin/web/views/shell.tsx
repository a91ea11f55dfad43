// What surrounds every view: the navigation, and choosing the view for an address.
import type { ComponentChildren, FunctionComponent, VNode } from 'preact';
import { useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import { href, useRoute } from '../lib/route.ts';
import { toggleTheme } from '../lib/theme.ts';
import { Button, LinkButton } from '../ui/button.tsx';
import { Dialogs } from '../ui/dialog.tsx';
import { Icon } from '../ui/icon.tsx';
import { Alert, Empty, Page } from '../ui/layout.tsx';
import { type Section, showShortcuts, useShortcuts } from '../ui/shortcuts.tsx';
import { Toasts } from '../ui/toast.tsx';
import { Catalogue, CatalogueEntry } from './catalogue.tsx';
import { EventDetail } from './events/detail.tsx';
import { Events } from './events/list.tsx';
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

function Contained({ children }: { children: VNode }): VNode {
  const [error] = useErrorBoundary(reportError);
  return error ? <Alert>This view could not be shown: {String(error)}</Alert> : children;
}

type Props = {
  areas: Area[];
  look: 'dashboard' | 'portal';
  brand: ComponentChildren;
  account: ComponentChildren;
};

export function Shell({ areas, look, brand, account }: Props): VNode {
  const { path } = useRoute();
  const { area, view } = find(areas, path);
  const main = useRef<HTMLElement>(null);
  const first = useRef(true);
  useShortcuts(areas);

  // As when a page is loaded, except at first, when a frame must not take its host's focus.
  useLayoutEffect(() => {
    if (!first.current) main.current?.focus({ preventScroll: true });
    first.current = false;
    scrollTo(0, 0);
    const tab = document.querySelector<HTMLElement>('header [aria-current]');
    tab?.parentElement?.scrollTo(tab.offsetLeft + tab.offsetWidth / 2 - innerWidth / 2, 0);
  }, [path]);

  return (
    <div class={`shell ${look}`}>
      <header>
        <button type="button" class="button skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <div class="brand">{brand}</div>
        <nav aria-label="Sections">
          {areas.map((each) => (
            <a
              key={each.path}
              href={href(each.path)}
              aria-current={each === area ? 'page' : undefined}
            >
              <Icon name={each.icon} />
              {each.label}
            </a>
          ))}
        </nav>
        <div class="account">
          {account}
          <span class="keyed">
            <Button
              icon="keyboard"
              look="quiet"
              label="Keyboard shortcuts"
              onClick={() => showShortcuts(areas)}
            />
          </span>
          <Button
            icon="theme"
            look="quiet"
            label="Switch between light and dark"
            onClick={toggleTheme}
          />
        </div>
      </header>
      <main ref={main} class="stack" tabIndex={-1}>
        <Contained key={path}>{view}</Contained>
      </main>
      <Dialogs />
      <Toasts />
    </div>
  );
}
