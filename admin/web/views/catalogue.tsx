// The types of event that are published, for those who subscribe to them.
import type { VNode } from 'preact';
import { call, path } from '../lib/api.ts';
import { type Field, JSON_TEXT, LITERAL, YES_OR_NO } from '../lib/draft.ts';
import { indented } from '../lib/json.ts';
import { change, useGet } from '../lib/load.ts';
import { go, href, useRoute } from '../lib/route.ts';
import { useVisitor } from '../lib/session.ts';
import { EVENT_TYPE_TEXTS, type EventType, type List } from '../lib/types.ts';
import { Button, LinkButton } from '../ui/button.tsx';
import { Code } from '../ui/code.tsx';
import { ask } from '../ui/dialog.tsx';
import { Card, Empty, Page, When } from '../ui/layout.tsx';
import { Badge } from '../ui/marks.tsx';
import { type Column, PagedTable, RowTitle } from '../ui/table.tsx';
import { Publish } from './events/publish.tsx';
import { NewSubscription } from './subscriptions/list.tsx';

const NAME: Field = { name: 'name', label: 'Name', placeholder: 'invoice.paid', required: true };
const FIELDS: Field[] = [
  { name: 'description', label: 'Description' },
  { name: 'group', label: 'Group', half: true },
  { name: 'deprecated', label: 'Deprecated', choices: YES_OR_NO, codec: LITERAL, half: true },
  { name: 'example', label: 'Example payload', lines: 5, codec: JSON_TEXT },
  { name: 'schema', label: 'JSON Schema', lines: 4, codec: JSON_TEXT },
];

export function useTypeNames(): string[] {
  const { data } = useGet<List<EventType>>('/event-types', { query: { limit: 200 } });
  return data?.data.map(({ name }) => name) ?? [];
}

function useCurating(): boolean {
  const { operator, manages } = useVisitor();
  return operator && manages;
}

function askToAdd(): void {
  ask({
    title: 'Describe a type of event',
    fields: [NAME, ...FIELDS],
    action: 'Add',
    submit: (body) => change('POST', '/event-types', { body }),
  });
}

function Curation({ of }: { of: EventType }): VNode {
  const place = path`/event-types/${of.name}`;
  const edit = (): void =>
    ask({
      title: `Edit ${of.name}`,
      fields: FIELDS,
      stored: of,
      action: 'Save',
      submit: (body) => change('PATCH', place, { body }),
    });
  const remove = (): void =>
    ask({
      title: `Delete ${of.name}?`,
      about: 'It leaves the catalogue. Its events and subscriptions stay as they are.',
      action: 'Delete',
      look: 'danger',
      submit: () => call('DELETE', place).then(() => go('/catalogue')),
    });
  return (
    <>
      <Button icon="edit" onClick={edit}>
        Edit
      </Button>
      <Button look="danger" onClick={remove}>
        Delete
      </Button>
    </>
  );
}

const standing = ({ archived, deprecated }: EventType): VNode | false =>
  (archived || deprecated) && <Badge state={archived ? 'archived' : 'deprecated'} />;

const COLUMNS: Column<EventType>[] = [
  {
    head: 'Type',
    class: 'main',
    cell: (row) => (
      <RowTitle to={href(path`/catalogue/${row.name}`)} title={row.name}>
        {row.description}
      </RowTitle>
    ),
  },
  { head: 'Group', class: 'extra', cell: (row) => row.group },
  { head: 'Status', cell: (row) => standing(row) || <Badge state="current" /> },
];

export function Catalogue(): VNode {
  const curating = useCurating();
  const query = { cursor: useRoute().query.cursor, limit: 100 };
  const loaded = useGet<List<EventType>>('/event-types', { query });
  const empty = (
    <Empty icon="catalogue" title="No types are described yet">
      {curating
        ? 'Events need no catalogue. Describe their types here, and customers see them in their portal, with examples.'
        : 'You can subscribe all the same: # matches every type, and Events shows what has been published.'}
    </Empty>
  );
  return (
    <Page
      title="Catalogue"
      about="The types of event, and what each one holds."
      actions={
        curating && (
          <Button icon="plus" look="primary" onClick={askToAdd}>
            New type
          </Button>
        )
      }
    >
      <Card flush>
        <PagedTable loaded={loaded} columns={COLUMNS} keyOf={(row) => row.name} empty={empty} />
      </Card>
    </Page>
  );
}

export function CatalogueEntry({ id: name }: { id: string }): VNode {
  const curating = useCurating();
  const loaded = useGet<EventType>(path`/event-types/${name}`, { keep: EVENT_TYPE_TEXTS });
  const { data } = loaded;
  const actions = data && (
    <>
      <NewSubscription types={name} />
      <LinkButton icon="events" to={href('/events', { type: name })}>
        See events
      </LinkButton>
      {curating && <Curation of={data} />}
    </>
  );
  return (
    <Page
      title={name}
      parent={['Catalogue', href('/catalogue')]}
      badge={data && standing(data)}
      about={data?.description}
      actions={actions}
    >
      <When loaded={loaded}>
        {({ example, schema }) => (
          <div class="columns">
            <Card
              title="Example"
              actions={<Publish type={name} payload={indented(example ?? '{}')} />}
            >
              {example ? <Code text={example} /> : <p class="muted">It has no example.</p>}
            </Card>
            <Card title="Schema">
              {schema ? <Code text={schema} /> : <p class="muted">It has no schema.</p>}
            </Card>
          </div>
        )}
      </When>
    </Page>
  );
}
