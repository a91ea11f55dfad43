// An event's story: its publication, and each delivery with its attempts.
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { call, path } from '../../lib/api.ts';
import { duration, plural, relative } from '../../lib/format.ts';
import { type Loaded, useLatest, useLoad } from '../../lib/load.ts';
import type { Attempt, Delivery, Event, List } from '../../lib/types.ts';
import { Button } from '../../ui/button.tsx';
import { Code } from '../../ui/code.tsx';
import { Alert, Card, type Tone } from '../../ui/layout.tsx';
import { Badge, Time, toneOf } from '../../ui/marks.tsx';
import { SubscriptionLink } from '../subscriptions/health.tsx';
import { ReplayTo } from './actions.tsx';

const ATTEMPTS_AT_FIRST = 4;
const DELIVERIES_AT_A_TIME = 20;
const ATTEMPT_PAGES_MAX = 5;

/** Fetched again only when a delivery has moved on. */
function useAttempts(event: Event): Loaded<List<Attempt>> {
  const load = async (signal: AbortSignal): Promise<List<Attempt>> => {
    const all: List<Attempt> = { data: [], next: '' };
    for (let page = 0; page < ATTEMPT_PAGES_MAX && all.next !== null; page++) {
      const query = { limit: 1000, cursor: all.next };
      const { data, next }: List<Attempt> = await call('GET', path`/events/${event.id}/attempts`, {
        query,
        signal,
      });
      all.data.push(...data);
      all.next = next;
    }
    return all;
  };
  return useLatest(
    useLoad(
      event.deliveries.map(({ state, attempts, error }) => state + attempts + error).join(),
      load,
    ),
  );
}

function Moment({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <li class={`moment ${tone}`}>{children}</li>;
}

type AttemptProps = { attempt: Attempt; event: Event; open: boolean };

function AttemptRow({ attempt, event, open }: AttemptProps): VNode {
  const { number, status, error, response, started_at } = attempt;
  const sincePublished = Math.max(Date.parse(started_at) - Date.parse(event.created_at), 0);
  return (
    <details class="attempt" open={open}>
      <summary>
        <span class="muted">#{number}</span>
        <span class={`outcome ${error ? 'bad' : 'good'}`}>
          {status ? `HTTP ${status}` : (error ?? 'Pulled')}
        </span>
        <span class="muted">
          +{duration(sincePublished)} · took {duration(attempt.duration_ms)}
        </span>
      </summary>
      <p class="hint">
        <Time at={started_at} exact />
        {status && error && ` · ${error}`}
        {status && !response && ' · the response had no body'}
      </p>
      {response && <Code text={response} />}
    </details>
  );
}

function outlookOf({ state, next_attempt_at, deadline }: Delivery): string | null {
  if (state === 'awaiting')
    return `The subscriber is working on it. Its report is due ${relative(deadline ?? '')}.`;
  if (state !== 'pending') return null;
  const later = next_attempt_at && Date.parse(next_attempt_at) > Date.now() + 1000;
  return later
    ? `The next attempt is ${relative(next_attempt_at)}.`
    : 'It is under way, or waiting its turn.';
}

function DeliveryStory({
  event,
  delivery,
  attempts,
}: {
  event: Event;
  delivery: Delivery;
  attempts: Attempt[];
}): VNode {
  const [whole, setWhole] = useState(false);
  const { state, subscription, error } = delivery;
  const shown = whole ? attempts : attempts.slice(-ATTEMPTS_AT_FIRST);
  const last = attempts.at(-1);
  const report = delivery.progress ?? delivery.result;
  const outlook = outlookOf(delivery);
  return (
    <Moment tone={toneOf(state)}>
      <div class="row spread">
        <div class="row">
          <SubscriptionLink id={subscription} />
          <Badge state={state} />
        </div>
        {state !== 'awaiting' && (
          <ReplayTo event={event} subscription={subscription}>
            {state === 'pending' ? 'Try now' : 'Send again'}
          </ReplayTo>
        )}
      </div>
      {shown.length < attempts.length && (
        <Button look="quiet" onClick={() => setWhole(true)}>
          Show {plural(attempts.length - shown.length, 'earlier attempt')}
        </Button>
      )}
      {shown.length > 0 && (
        <div class="attempts">
          {shown.map((attempt) => (
            <AttemptRow
              key={attempt.number}
              attempt={attempt}
              event={event}
              open={attempt === last && !!attempt.error && !!attempt.response}
            />
          ))}
        </div>
      )}
      {error && error !== last?.error && <p class="muted">{error}</p>}
      {outlook && <p class="muted">{outlook}</p>}
      {report && (!last?.error || error !== last.error) && (
        <div class="field">
          <h3>
            {state === 'awaiting' ? 'Progress' : 'Result'}
            {delivery.result_truncated && ', cut short'}
          </h3>
          <Code text={report} />
        </div>
      )}
    </Moment>
  );
}

export function Timeline({ event }: { event: Event }): VNode {
  const [room, setRoom] = useState(DELIVERIES_AT_A_TIME);
  const { data: attempts, problem } = useAttempts(event);
  const { deliveries } = event;
  return (
    <Card title="Timeline">
      {problem && <Alert>{problem.message}</Alert>}
      <ol class="timeline">
        <Moment tone="plain">
          <p>
            <strong>Published</strong> <Time at={event.created_at} exact />
          </p>
          {deliveries.length === 0 && (
            <p class="muted">No subscription has it. It is kept all the same.</p>
          )}
        </Moment>
        {event.deliver_at && (
          <Moment tone="plain">
            <p>
              <strong>Due</strong> <Time at={event.deliver_at} exact />
            </p>
          </Moment>
        )}
        {deliveries.slice(0, room).map((delivery) => (
          <DeliveryStory
            key={delivery.id}
            event={event}
            delivery={delivery}
            attempts={
              attempts?.data.filter((each) => each.subscription === delivery.subscription) ?? []
            }
          />
        ))}
      </ol>
      {deliveries.length > room && (
        <Button onClick={() => setRoom(room + DELIVERIES_AT_A_TIME)}>
          Show more of its {plural(deliveries.length, 'delivery', 'deliveries')}
        </Button>
      )}
      {attempts?.next && (
        <p class="hint">Only its first {plural(attempts.data.length, 'attempt')} are shown.</p>
      )}
    </Card>
  );
}
