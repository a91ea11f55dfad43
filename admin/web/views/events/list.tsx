import type { VNode } from 'preact';
import { path } from '../../lib/api.ts';
import type { Field, Values } from '../../lib/draft.ts';
import { NONE, sentence } from '../../lib/format.ts';
import { LIVE, useGet } from '../../lib/load.ts';
import { go, href, refine, useRoute } from '../../lib/route.ts';
import { useVisitor } from '../../lib/session.ts';
import type { Event, List } from '../../lib/types.ts';
import { Filters, TENANT_FILTER } from '../../ui/filters.tsx';
import { Card, Empty, Page } from '../../ui/layout.tsx';
import { Badge, Time } from '../../ui/marks.tsx';
import { type Column, isTableInUse, PagedTable, RowTitle } from '../../ui/table.tsx';
import { useTypeNames } from '../catalogue.tsx';
import { Publish } from './publish.tsx';

const STATES = ['', 'pending', 'completed', 'failed', 'scheduled', 'cancelled', 'unmatched'];

const LATER_FILTERS: Field[] = [
  {
    name: 'state',
    label: 'State',
    choices: STATES.map((state) => [state, sentence(state || 'any')]),
  },
  { name: 'since', label: 'Since', input: 'datetime-local' },
  { name: 'until', label: 'Until', input: 'datetime-local' },
];

function delivered({ deliveries }: Event): string {
  const completed = deliveries.filter(({ state }) => state === 'completed');
  return deliveries.length ? `${completed.length} of ${deliveries.length}` : NONE;
}

function columns(withTenant: boolean): (Column<Event> | false)[] {
  return [
    {
      head: 'Event',
      class: 'main',
      cell: (row) => (
        <RowTitle to={href(path`/events/${row.id}`)} title={row.type}>
          {[row.id, row.key, row.test && 'test'].filter(Boolean).join(' · ')}
        </RowTitle>
      ),
    },
    withTenant && { head: 'Tenant', class: 'extra', cell: (row) => row.tenant },
    { head: 'State', cell: (row) => <Badge state={row.state} /> },
    { head: 'Delivered', class: 'end extra', cell: delivered },
    { head: 'Published', class: 'end', cell: (row) => <Time at={row.created_at} /> },
  ];
}

function search(values: Values): void {
  if (/^evt_[0-9a-f]+$/.test(values.key ?? '')) go(path`/events/${values.key}`);
  else refine(values);
}

/** The address holds local times, as the fields do. What is no time goes on, to be refused. */
const utc = (local?: string): string | undefined => local && (new Date(local).toJSON() ?? local);

export function Events(): VNode {
  const { operator } = useVisitor();
  const { tenant, type, key, state, since, until, cursor } = useRoute().query;
  const query = { tenant, type, key, state, since: utc(since), until: utc(until) };
  const loaded = useGet<List<Event>>('/events', {
    query: { ...query, cursor },
    ...LIVE,
    hold: isTableInUse,
  });
  const fields = [
    { name: 'key', label: 'Key or event id' },
    { name: 'type', label: 'Type', suggestions: useTypeNames() },
    operator && TENANT_FILTER,
    ...LATER_FILTERS,
  ];
  const empty = Object.values(query).some(Boolean) ? (
    <Empty icon="search" title="No event matches">
      Types, keys and tenants are matched exactly, and letter case counts.
    </Empty>
  ) : (
    <Empty icon="events" title="No events yet">
      Each event appears here as it is published, with its payload and every attempt to deliver it.
    </Empty>
  );
  return (
    <Page title="Events" about="Everything that was published, newest first." actions={<Publish />}>
      <Filters fields={fields} onSearch={search} />
      <Card flush>
        <PagedTable
          loaded={loaded}
          columns={columns(operator)}
          keyOf={(row) => row.id}
          empty={empty}
        />
      </Card>
    </Page>
  );
}
