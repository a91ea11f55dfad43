import type { VNode } from 'preact';
import { call, path } from '../../lib/api.ts';
import { type Field, LITERAL } from '../../lib/draft.ts';
import { moment, NONE } from '../../lib/format.ts';
import { change, useLoad } from '../../lib/load.ts';
import { href, useRoute } from '../../lib/route.ts';
import { useVisitor } from '../../lib/session.ts';
import type { List, Tenant } from '../../lib/types.ts';
import { Button } from '../../ui/button.tsx';
import { ask, reveal } from '../../ui/dialog.tsx';
import { Filters, TENANT_FILTER } from '../../ui/filters.tsx';
import { Icon } from '../../ui/icon.tsx';
import { Card, Empty, Page } from '../../ui/layout.tsx';
import { Time } from '../../ui/marks.tsx';
import { type Column, PagedTable, RowTitle } from '../../ui/table.tsx';

const FIELDS: Field[] = [
  { name: 'name', label: 'Name' },
  { name: 'publish_limit', label: 'Publish limit', placeholder: 'Such as 100/s', half: true },
  { name: 'max_subscriptions', label: 'Most subscriptions', codec: LITERAL, half: true },
];

const LINK_FIELDS: Field[] = [
  {
    name: 'expires_in',
    label: 'Lasts',
    half: true,
    choices: [
      ['1h', 'An hour'],
      ['1d', 'A day'],
      ['7d', 'A week'],
    ],
  },
  {
    name: 'read_only',
    label: 'Allows',
    half: true,
    codec: LITERAL,
    choices: [
      ['false', 'Reading and changing'],
      ['true', 'Reading only'],
    ],
  },
];

function askForLink({ id, name }: Tenant): void {
  ask({
    title: `Portal for ${name ?? id}`,
    about: 'Whoever has the link sees this tenant’s subscriptions and events, and no one else’s.',
    fields: LINK_FIELDS,
    action: 'Make a link',
    submit: async (body) => {
      type Link = { url: string; token: string; expires_at: string };
      const link = await change<Link>('POST', path`/tenants/${id}/portal-links`, { body });
      // By this page's own address, which works from here even if the public one does not.
      const open = (
        <a
          class="button primary"
          href={`portal#token=${link.token}`}
          target="_blank"
          rel="noreferrer"
        >
          <Icon name="outside" />
          Open portal
        </a>
      );
      reveal('Portal link', `It works until ${moment(link.expires_at)}.`, 'link', link.url, open);
    },
  });
}

function askToEdit(stored: Tenant): void {
  const submit = (body: string): Promise<unknown> =>
    change('PATCH', path`/tenants/${stored.id}`, { body });
  ask({ title: `Edit ${stored.id}`, fields: FIELDS, stored, action: 'Save', submit });
}

function askToAdd(): void {
  const id = {
    name: 'id',
    label: 'Id',
    required: true,
    hint: 'As events will name it. It cannot be changed.',
  };
  ask({
    title: 'New tenant',
    fields: [id, ...FIELDS],
    action: 'Create',
    submit: (body) => change('POST', '/tenants', { body }),
  });
}

const COLUMNS: Column<Tenant>[] = [
  {
    head: 'Tenant',
    class: 'main',
    cell: ({ id, name }) => (
      <RowTitle to={href('/', { tenant: id })} title={name ?? id}>
        {name && id}
      </RowTitle>
    ),
  },
  { head: 'Publish limit', class: 'extra', cell: (row) => row.publish_limit ?? NONE },
  { head: 'Created', class: 'extra', cell: (row) => <Time at={row.created_at} /> },
];

const ACTIONS: Column<Tenant> = {
  head: 'Actions',
  class: 'end',
  cell: (row) => (
    <>
      <Button look="small" onClick={() => askToEdit(row)}>
        Edit
      </Button>{' '}
      <Button look="small" onClick={() => askForLink(row)}>
        Open portal
      </Button>
    </>
  ),
};

export function Tenants(): VNode {
  const { manages } = useVisitor();
  const { cursor, tenant } = useRoute().query;
  const loaded = useLoad<List<Tenant>>(`${tenant} ${cursor}`, async (signal) =>
    tenant
      ? { data: [await call('GET', path`/tenants/${tenant}`, { signal })], next: null }
      : call('GET', '/tenants', { query: { cursor }, signal }),
  );
  const empty = (
    <Empty icon="tenants" title="No tenants yet">
      Give each customer a tenant, and they get their own events, subscriptions, limits and portal.
    </Empty>
  );
  return (
    <Page
      title="Tenants"
      about="Each has its own events, subscriptions and portal."
      actions={
        manages && (
          <Button icon="plus" look="primary" onClick={askToAdd}>
            New tenant
          </Button>
        )
      }
    >
      <Filters fields={[TENANT_FILTER]} />
      <Card flush>
        <PagedTable
          loaded={loaded}
          columns={[...COLUMNS, manages && ACTIONS]}
          keyOf={(row) => row.id}
          empty={empty}
        />
      </Card>
    </Page>
  );
}
