import type { VNode } from 'preact';
import { NONE, sentence } from '../../lib/format.ts';
import { useGet } from '../../lib/load.ts';
import { href, useRoute } from '../../lib/route.ts';
import { useVisitor } from '../../lib/session.ts';
import type { AuditEntry, List } from '../../lib/types.ts';
import { Filters, TENANT_FILTER } from '../../ui/filters.tsx';
import { Card, Empty, Page } from '../../ui/layout.tsx';
import { Badge, Time } from '../../ui/marks.tsx';
import { type Column, PagedTable, RowTitle } from '../../ui/table.tsx';
import { placeOf } from '../subscriptions/health.tsx';

const COLUMNS: Column<AuditEntry>[] = [
  {
    head: 'What',
    class: 'main',
    cell: ({ kind, resource, action, fields }) => (
      <RowTitle
        to={kind === 'subscription' && action !== 'deleted' ? href(placeOf(resource)) : undefined}
        title={sentence(kind)}
      >
        {resource}
        {action === 'updated' && ` · ${fields?.join(', ')}`}
      </RowTitle>
    ),
  },
  { head: 'Change', cell: (row) => <Badge state={row.action} /> },
  { head: 'By', class: 'extra', cell: ({ actor }) => actor.name ?? actor.token ?? 'The operator' },
  { head: 'Tenant', class: 'extra', cell: (row) => row.tenant ?? NONE },
  { head: 'When', class: 'end', cell: (row) => <Time at={row.at} /> },
];

export function Audit(): VNode {
  const { tenant, resource, cursor } = useRoute().query;
  const loaded = useGet<List<AuditEntry>>('/audit', { query: { tenant, resource, cursor } });
  const empty = (
    <Empty icon="audit" title="No changes on record">
      Each change to a subscription, tenant, token or type is listed here, with who made it.
    </Empty>
  );
  return (
    <Page title="Audit log" about="Who changed what, newest first.">
      <Filters
        fields={[
          { name: 'resource', label: 'Resource id' },
          useVisitor().operator && TENANT_FILTER,
        ]}
      />
      <Card flush>
        <PagedTable loaded={loaded} columns={COLUMNS} keyOf={(row) => row.id} empty={empty} />
      </Card>
    </Page>
  );
}
