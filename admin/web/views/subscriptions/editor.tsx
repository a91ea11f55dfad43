import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { call } from '../../lib/api.ts';
import { documentOf, type Field, valuesOf, wordsOf } from '../../lib/draft.ts';
import { go, href, useRoute } from '../../lib/route.ts';
import { useVisitor } from '../../lib/session.ts';
import type { Subscription } from '../../lib/types.ts';
import { LinkButton } from '../../ui/button.tsx';
import { type Draft, Fields, Form, useDraft } from '../../ui/form.tsx';
import { Card, Page, When } from '../../ui/layout.tsx';
import { toast } from '../../ui/toast.tsx';
import { useTypeNames } from '../catalogue.tsx';
import { type Keys, showKeys } from './actions.tsx';
import {
  CREDENTIALS,
  DELIVERY,
  DESTINATION,
  FILTER,
  FORMAT,
  SIGNING,
  TEMPLATE_FIELD,
  TEMPLATE_FORMATS,
  TENANT,
  TYPES,
} from './fields.ts';
import { nameOf, placeOf, useSubscription } from './health.tsx';
import { Preview } from './preview.tsx';

const FIELDS = [
  TENANT,
  ...DESTINATION,
  TYPES,
  FILTER,
  FORMAT,
  TEMPLATE_FIELD,
  ...DELIVERY,
  ...CREDENTIALS,
];

function TypePicker({ draft }: { draft: Draft }): VNode | null {
  const names = useTypeNames();
  const chosen = wordsOf(draft.values.types).filter((word) => word !== '#');
  const toggle = (name: string): void => {
    const next = chosen.includes(name) ? chosen.filter((word) => word !== name) : [...chosen, name];
    draft.set('types', next.join(', '));
  };
  return names.length ? (
    <fieldset class="picker" aria-label="Types in the catalogue">
      {names.map((name) => (
        <button
          key={name}
          type="button"
          aria-pressed={chosen.includes(name)}
          onClick={() => toggle(name)}
        >
          {name}
        </button>
      ))}
    </fieldset>
  ) : null;
}

function Folded({ title, of, draft }: { title: string; of: Field[]; draft: Draft }): VNode {
  return (
    <details class="card">
      <summary class="card-head">{title}</summary>
      <div class="card-body">
        <Fields of={of} draft={draft} />
      </div>
    </details>
  );
}

function Editor({ stored }: { stored?: Subscription }): VNode {
  const visitor = useVisitor();
  const { tenant, types } = useRoute().query;
  const signing = stored ? [] : SIGNING;
  const fields = [...FIELDS, ...signing];
  const [initial] = useState(() =>
    valuesOf(fields, stored ?? { tenant: visitor.tenant ?? tenant, types: types && [types] }),
  );
  const draft = useDraft(initial);
  const templated = TEMPLATE_FORMATS.includes(draft.values.format);
  const values = templated ? draft.values : { ...draft.values, template: '' };

  const save = async (): Promise<void> => {
    const body = documentOf(fields, values, stored && initial);
    const saved = await (stored
      ? call<Subscription & Keys>('PATCH', placeOf(stored.id), { body })
      : call<Subscription & Keys>('POST', '/subscriptions', { body }));
    go(placeOf(saved.id));
    if (stored) toast('Saved.');
    else if (saved.url) showKeys('Subscription created', saved);
  };
  const cancel = (
    <LinkButton to={href(stored ? placeOf(stored.id) : '/subscriptions')}>Cancel</LinkButton>
  );
  const destination = visitor.operator && !stored ? [...DESTINATION, TENANT] : DESTINATION;
  const body = templated ? [FORMAT, TEMPLATE_FIELD] : [FORMAT];
  const shown = [...destination, TYPES, FILTER, ...body, ...DELIVERY, ...signing, ...CREDENTIALS];
  return (
    <div class="columns with-preview">
      <Form
        fields={shown}
        draft={draft}
        action={stored ? 'Save' : 'Create'}
        cancel={cancel}
        onSubmit={save}
      >
        <Card title="Where to">
          <Fields of={destination} draft={draft} />
        </Card>
        <Card title="Which events">
          <Fields of={[TYPES]} draft={draft} />
          <TypePicker draft={draft} />
          <Fields of={[FILTER]} draft={draft} />
        </Card>
        <Card title="In what shape">
          <Fields of={body} draft={draft} />
        </Card>
        <Folded title="Headers, retries, limits and ordering" of={DELIVERY} draft={draft} />
        <Folded
          title="Signatures and credentials"
          of={[...signing, ...CREDENTIALS]}
          draft={draft}
        />
      </Form>
      <Preview values={values} />
    </div>
  );
}

export function SubscriptionEditor({ id }: { id: string }): VNode {
  const loaded = useSubscription(id);
  const name = loaded.data ? nameOf(loaded.data) : 'Subscription';
  return (
    <Page title="Edit subscription" parent={[name, href(placeOf(id))]}>
      <When loaded={loaded}>{(stored) => <Editor stored={stored} />}</When>
    </Page>
  );
}

export function SubscriptionCreator(): VNode {
  return (
    <Page title="New subscription" parent={['Subscriptions', href('/subscriptions')]}>
      <Editor />
    </Page>
  );
}
