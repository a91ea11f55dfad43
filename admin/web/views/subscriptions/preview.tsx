// Tries a draft on a recent event or a sample, as it is typed.
import type { VNode } from 'preact';
import { call } from '../../lib/api.ts';
import { documentOf, type Field, JSON_TEXT, type Values } from '../../lib/draft.ts';
import { moment } from '../../lib/format.ts';
import type { JsonText } from '../../lib/json.ts';
import { type Loaded, useGet, useLatest, useLoad, useSettled } from '../../lib/load.ts';
import type { Event, Judgement, List } from '../../lib/types.ts';
import { Code } from '../../ui/code.tsx';
import { Control, Fields, useDraft } from '../../ui/form.tsx';
import { Card, Notice } from '../../ui/layout.tsx';
import { usePayload } from '../events/payload.tsx';
import { FILTER, FORMAT, TEMPLATE_FIELD, TENANT, TYPES } from './fields.ts';

type Outcome = Judgement & { body: JsonText | null; error: string | null };

const TRIED = [TENANT, TYPES, FILTER, FORMAT, TEMPLATE_FIELD];
const SAMPLE: Field[] = [
  { name: 'type', label: 'Sample type', placeholder: 'Any' },
  { name: 'payload', label: 'Sample payload', lines: 5, codec: JSON_TEXT },
];

/** The newest event whose type begins as one of the patterns does, or else the newest. */
function usualOf(recent: Event[], patterns: string): Event | undefined {
  const starts = patterns.match(/[^\s,]+/g)?.map((pattern) => pattern.replace(/[*#].*/, '')) ?? [];
  return recent.find(({ type }) => starts.some((start) => type.startsWith(start))) ?? recent[0];
}

function useOutcome(values: Values, event: string | null): Loaded<Outcome> {
  const fields = [...TRIED, ...(event ? [{ name: 'event', label: 'Event' }] : SAMPLE)];
  const all: Values = { ...values, event: event ?? '' };
  const key = useSettled(
    event === null ? null : JSON.stringify(fields.map(({ name }) => all[name])),
  );
  const loaded = useLoad(key, async (signal) =>
    call<Outcome>('POST', '/subscriptions/preview', {
      body: documentOf(fields, all),
      keep: ['body'],
      signal,
    }),
  );
  return useLatest(loaded);
}

function Verdict({ of }: { of: Outcome }): VNode {
  return (
    <>
      <Notice tone={of.matched ? 'good' : 'warn'}>
        <strong>{of.matched ? 'Would be sent.' : 'Would not be sent.'}</strong> {of.detail}
      </Notice>
      {of.error && <Notice tone="bad">{of.error}</Notice>}
    </>
  );
}

export function Preview({ values }: { values: Values }): VNode {
  const tenant = useSettled(values.tenant.trim());
  const query = { tenant: tenant === '*' ? null : tenant || 'default', limit: 20 };
  const listed = useGet<List<Event>>('/events', { query });
  const recent = listed.data?.data.filter(({ erased }) => !erased) ?? [];
  const sample = useDraft({ event: 'usual', type: '', payload: '{\n  "amount": 120\n}' });
  const chosen =
    recent.find(({ id }) => id === sample.values.event) ??
    (sample.values.event ? usualOf(recent, values.types) : undefined);
  // Until the events have come, it is not known what is to be tried.
  const tried = listed.data || listed.problem ? (chosen?.id ?? '') : null;
  const { data: outcome, problem } = useOutcome({ ...values, ...sample.values }, tried);
  const payload = usePayload(chosen?.id ?? null).data;
  const choices = recent.map(({ id, type, created_at }): [string, string] => [
    id,
    `${type}, ${moment(created_at)}`,
  ]);
  return (
    <Card title="Preview">
      <Control
        field={{
          name: 'event',
          label: 'Try it on',
          choices: [...choices, ['', 'A sample of your own']],
        }}
        value={chosen?.id ?? ''}
        onValue={(id) => sample.set('event', id)}
      />
      <div class="stack" role="status">
        {problem ? (
          <Notice tone="bad">{problem.message}</Notice>
        ) : (
          outcome && <Verdict of={outcome} />
        )}
      </div>
      {outcome?.body && (
        <div class="field">
          <h3>The body that is sent</h3>
          <Code text={outcome.body} />
        </div>
      )}
      {!chosen && <Fields of={SAMPLE} draft={sample} />}
      {payload?.text && (
        <div class="field">
          <h3>The event’s payload</h3>
          <Code text={payload.text} />
        </div>
      )}
    </Card>
  );
}
