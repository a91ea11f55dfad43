import type { VNode } from 'preact';
import { count, NONE, percent, plural, size } from '../../lib/format.ts';
import { LIVE, useGet } from '../../lib/load.ts';
import { href, hrefWith, useRoute } from '../../lib/route.ts';
import { useVisitor } from '../../lib/session.ts';
import type { List, Monitored, Series, Stats } from '../../lib/types.ts';
import { LinkButton } from '../../ui/button.tsx';
import { Card, Notice, Page, Segments, When } from '../../ui/layout.tsx';
import { isTableInUse, Table } from '../../ui/table.tsx';
import { subscriptionColumns } from '../subscriptions/list.tsx';
import { Charts } from './charts.tsx';
import { GettingStarted } from './start.tsx';
import { BacklogTiles, Tile } from './tiles.tsx';

const WINDOWS: Record<string, string> = { '10m': '10 minutes', '24h': '24 hours' };

const sum = (counts: number[] = []): number => counts.reduce((total, each) => total + each, 0);

function Figures({ stats, series, span }: { stats: Stats; series?: Series; span: string }): VNode {
  const { tenant } = useRoute().query;
  const [completed, failures] = [sum(series?.completed), sum(series?.failed_attempts)];
  return (
    <div class="tiles">
      <BacklogTiles of={stats} />
      <Tile label="Delivered" value={series ? count(completed) : NONE}>
        In the last {span}
      </Tile>
      <Tile
        label="Attempts that failed"
        value={completed + failures ? percent(failures / (completed + failures)) : NONE}
      >
        {stats.failed ? (
          <a href={href('/events', { tenant, state: 'failed' })}>
            {count(stats.failed)} given up on in all
          </a>
        ) : (
          'Nothing given up on'
        )}
      </Tile>
    </div>
  );
}

function Worst({ stats: { subscriptions } }: { stats: Stats }): VNode {
  const { tenant } = useRoute().query;
  const columns = subscriptionColumns(useVisitor().operator && !tenant);
  const loaded = useGet<List<Monitored>>('/stats/subscriptions', {
    query: { tenant, order: 'worst', limit: 5 },
    ...LIVE,
    hold: isTableInUse,
  });
  const troubled = subscriptions.total - subscriptions.healthy;
  const title = troubled
    ? `${plural(troubled, 'subscription needs', 'subscriptions need')} attention`
    : 'Every subscription is healthy';
  const all = <a href={href('/subscriptions', { tenant })}>See all {count(subscriptions.total)}</a>;
  return (
    <Card title={title} actions={all} flush>
      <When loaded={loaded}>
        {({ data }) => <Table columns={columns} rows={data} keyOf={(row) => row.id} />}
      </When>
    </Card>
  );
}

function Installation({ stats: { version, disk } }: { stats: Stats }): VNode | null {
  const limit = disk?.limit_bytes ? ` of ${size(disk.limit_bytes)}` : '';
  return version ? (
    <p class="hint">
      Postern {version}
      {disk && ` · ${size(disk.used_bytes)}${limit} on disk`}
    </p>
  ) : null;
}

export function Overview(): VNode {
  const { tenant, window = '10m' } = useRoute().query;
  const loaded = useGet<Stats>('/stats', { query: { tenant }, ...LIVE });
  const series = useGet<Series>('/stats/series', { query: { tenant, window }, ...LIVE }).data;
  const windows = Object.entries(WINDOWS).map(([name, span]): [string, string, boolean] => [
    span,
    hrefWith({ window: name }),
    name === window,
  ]);
  return (
    <Page
      title={tenant ?? 'Overview'}
      parent={tenant ? ['Tenants', href('/tenants')] : undefined}
      actions={
        <>
          {tenant && (
            <LinkButton icon="events" to={href('/events', { tenant })}>
              Its events
            </LinkButton>
          )}
          <Segments label="Period" of={windows} />
        </>
      }
    >
      <When loaded={loaded}>
        {(stats) => (
          <>
            {stats.accepting === false && (
              <Notice tone="bad">
                The gateway is refusing new events. Its /readyz route says why.
              </Notice>
            )}
            <Figures stats={stats} series={series} span={WINDOWS[window]} />
            {stats.subscriptions.total === 0 && <GettingStarted />}
            {series && (stats.subscriptions.total > 0 || sum(series.published) > 0) && (
              <Charts series={series} />
            )}
            {stats.subscriptions.total > 0 && <Worst stats={stats} />}
            <Installation stats={stats} />
          </>
        )}
      </When>
    </Page>
  );
}
