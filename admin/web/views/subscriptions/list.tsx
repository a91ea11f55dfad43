import type { VNode } from 'preact';
import { count, duration, NONE, sentence } from '../../lib/format.ts';
import { LIVE, useGet } from '../../lib/load.ts';
import { href, useRoute } from '../../lib/route.ts';
import { useVisitor } from '../../lib/session.ts';
import { HEALTHS, type List, type Monitored } from '../../lib/types.ts';
import { LinkButton } from '../../ui/button.tsx';
import { Filters, TENANT_FILTER } from '../../ui/filters.tsx';
import { Card, Empty, Page } from '../../ui/layout.tsx';
import { Badge, Chips } from '../../ui/marks.tsx';
import { type Column, isTableInUse, PagedTable, RowTitle } from '../../ui/table.tsx';
import { healthOf, nameOf, placeOf, troubleOf } from './health.tsx';

export function subscriptionColumns(withTenant: boolean): (Column<Monitored> | false)[] {
  return [
    {
      head: 'Subscription',
      class: 'main',
      cell: (row) => (
        <RowTitle to={href(placeOf(row.id))} title={nameOf(row)}>
          {troubleOf(row) ?? row.url ?? 'A queue that consumers pull from'}
        </RowTitle>
      ),
    },
    withTenant && { head: 'Tenant', class: 'extra', cell: (row) => row.tenant },
    { head: 'Types', class: 'extra', cell: (row) => <Chips of={row.types} max={1} /> },
    { head: 'Health', cell: (row) => <Badge state={healthOf(row)} /> },
    { head: 'Backlog', class: 'end', cell: ({ stats }) => count(stats.pending + stats.awaiting) },
    {
      head: 'Oldest',
      class: 'end extra',
      cell: ({ stats }) => (stats.oldest_age_ms ? duration(stats.oldest_age_ms) : NONE),
    },
    { head: 'Failed', class: 'end extra', cell: ({ stats }) => count(stats.failed) },
  ];
}

export function NewSubscription({ types }: { types?: string }): VNode | null {
  const { tenant } = useRoute().query;
  return useVisitor().manages ? (
    <LinkButton
      icon="plus"
      look={types ? '' : 'primary'}
      to={href('/subscriptions/new', { tenant, types })}
    >
      {types ? 'Subscribe' : 'New subscription'}
    </LinkButton>
  ) : null;
}

const HEALTH_FILTER = {
  name: 'health',
  label: 'Health',
  choices: ['', ...HEALTHS].map((health): [string, string] => [health, sentence(health || 'any')]),
};

const ORDER_FILTER = {
  name: 'order',
  label: 'Order',
  choices: [
    ['', 'Worst first'],
    ['created', 'Oldest first'],
  ] as [string, string][],
};

export function Subscriptions(): VNode {
  const { operator } = useVisitor();
  const { tenant, health, order = 'worst', cursor } = useRoute().query;
  const loaded = useGet<List<Monitored>>('/stats/subscriptions', {
    query: { tenant, health, order, cursor },
    ...LIVE,
    hold: isTableInUse,
  });
  const empty =
    tenant || health ? (
      <Empty icon="search" title="No subscription matches">
        A tenant is matched by its exact id.
      </Empty>
    ) : (
      <Empty icon="subscriptions" title="No subscriptions yet">
        A subscription says which events it wants and where they go. Events that come before it are
        kept, and can be replayed to it.
      </Empty>
    );
  return (
    <Page
      title="Subscriptions"
      about="Where events go, and how that is going."
      actions={<NewSubscription />}
    >
      <Filters fields={[operator && TENANT_FILTER, HEALTH_FILTER, ORDER_FILTER]} />
      <Card flush>
        <PagedTable
          loaded={loaded}
          columns={subscriptionColumns(operator)}
          keyOf={(row) => row.id}
          empty={empty}
        />
      </Card>
    </Page>
  );
}
