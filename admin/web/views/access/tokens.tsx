import type { VNode } from 'preact';
import { path } from '../../lib/api.ts';
import type { Field } from '../../lib/draft.ts';
import { sentence } from '../../lib/format.ts';
import { change, useGet } from '../../lib/load.ts';
import { useRoute } from '../../lib/route.ts';
import { useVisitor } from '../../lib/session.ts';
import type { List, Token } from '../../lib/types.ts';
import { Button } from '../../ui/button.tsx';
import { ask, reveal } from '../../ui/dialog.tsx';
import { Filters, TENANT_FILTER } from '../../ui/filters.tsx';
import { Card, Empty, Page } from '../../ui/layout.tsx';
import { Time } from '../../ui/marks.tsx';
import { type Column, PagedTable, RowTitle } from '../../ui/table.tsx';

const FIELDS: Field[] = [
  { name: 'name', label: 'Name', placeholder: 'Who or what will use it' },
  {
    name: 'scope',
    label: 'Scope',
    choices: [
      ['publish', 'Publish events'],
      ['read', 'Read, but not secrets'],
      ['manage', 'Manage: everything'],
    ],
  },
  { name: 'expires_in', label: 'Expires in', placeholder: 'Never, or such as 90d' },
];

function askToMake(operator: boolean): void {
  ask({
    title: 'New token',
    fields: operator ? [...FIELDS, TENANT_FILTER] : FIELDS,
    action: 'Create',
    submit: async (body) => {
      const { token } = await change<{ token: string }>('POST', '/tokens', { body });
      reveal(
        'Token created',
        'Copy it now. Only its hash is kept, so it cannot be shown again.',
        'token',
        token,
      );
    },
  });
}

const titleOf = ({ name, portal, id }: Token): string => name ?? (portal ? 'Portal link' : id);

function askToRevoke(token: Token): void {
  ask({
    title: `Revoke ${titleOf(token)}?`,
    about: 'It stops working at once. This cannot be undone.',
    action: 'Revoke',
    look: 'danger',
    submit: () => change('DELETE', path`/tokens/${token.id}`),
  });
}

const COLUMNS: Column<Token>[] = [
  {
    head: 'Token',
    class: 'main',
    cell: (row) => <RowTitle title={titleOf(row)}>{row.id}</RowTitle>,
  },
  { head: 'Scope', cell: (row) => sentence(row.scope) },
  { head: 'Tenant', class: 'extra', cell: (row) => row.tenant ?? 'All' },
  {
    head: 'Expires',
    class: 'extra',
    cell: (row) => (row.expires_at ? <Time at={row.expires_at} /> : 'Never'),
  },
  { head: 'Created', class: 'extra', cell: (row) => <Time at={row.created_at} /> },
  {
    head: 'Actions',
    class: 'end',
    cell: (row) => (
      <Button look="small" onClick={() => askToRevoke(row)}>
        Revoke
      </Button>
    ),
  },
];

export function Tokens(): VNode {
  const { operator } = useVisitor();
  const { tenant, cursor } = useRoute().query;
  const loaded = useGet<List<Token>>('/tokens', { query: { tenant, cursor } });
  const empty = (
    <Empty icon="tokens" title="No tokens">
      Give each service a token that can do only what it needs, and keep the operator’s own for
      yourself.
    </Empty>
  );
  return (
    <Page
      title="Tokens"
      about="Who may call the API, and for what."
      actions={
        <Button icon="plus" look="primary" onClick={() => askToMake(operator)}>
          New token
        </Button>
      }
    >
      {operator && <Filters fields={[TENANT_FILTER]} />}
      <Card flush>
        <PagedTable loaded={loaded} columns={COLUMNS} keyOf={(row) => row.id} empty={empty} />
      </Card>
    </Page>
  );
}
