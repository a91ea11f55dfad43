// How an event's payload differs from an earlier one with the same key.
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { path } from '../../lib/api.ts';
import { moment, plural } from '../../lib/format.ts';
import { type JsonText, pointersInto } from '../../lib/json.ts';
import { useGet } from '../../lib/load.ts';
import type { Event, List } from '../../lib/types.ts';
import { Control } from '../../ui/form.tsx';
import { Card } from '../../ui/layout.tsx';
import { usePayload } from './payload.tsx';

type Step = { op: string; path: string; value?: JsonText | null };

const STEPS_MAX = 100;
const VALUE_MAX = 400;

const clipped = (text: string): string =>
  text.length > VALUE_MAX ? `${text.slice(0, VALUE_MAX)}…` : text;

function Patch({ from, to }: { from: string; to: string }): VNode | null {
  const { data, problem } = useGet<Step[]>(path`/events/${to}/diff`, {
    query: { from },
    keep: ['value'],
  });
  const earlier = usePayload(data ? from : null).data?.text ?? '';
  const before = useMemo(() => pointersInto(earlier), [earlier]);
  if (problem) return <p class="muted">{problem.message}</p>;
  if (!data) return null;
  if (data.length === 0) return <p class="muted">The payloads are the same.</p>;
  return (
    <ul class="patch">
      {data.slice(0, STEPS_MAX).map((step, at) => (
        <li key={at}>
          <span>{step.path || '/'}</span>
          {step.op !== 'add' && (
            <del>
              {clipped(before(step.path) ?? (step.op === 'remove' ? 'removed' : 'replaced'))}
            </del>
          )}
          {step.op !== 'remove' && <ins>{clipped(step.value ?? 'null')}</ins>}
        </li>
      ))}
      {data.length > STEPS_MAX && <li>and {plural(data.length - STEPS_MAX, 'more change')}</li>}
    </ul>
  );
}

export function Changes({ event: { id, tenant, key } }: { event: Event }): VNode | null {
  const query = { tenant, key, cursor: id, limit: 20 };
  const earlier = useGet<List<Event>>(key ? '/events' : null, { query }).data?.data ?? [];
  const [chosen, setChosen] = useState<string>();
  if (earlier.length === 0) return null;
  const from = chosen ?? earlier[0].id;
  const choices = earlier.map((each): [string, string] => [
    each.id,
    `${each.type}, ${moment(each.created_at)}`,
  ]);
  return (
    <Card title="Changes">
      <Control
        field={{ name: 'from', label: 'Since this event with the same key', choices }}
        value={from}
        onValue={setChosen}
      />
      <Patch from={from} to={id} />
    </Card>
  );
}
