// For each subscription that does not have the event yet, the reason.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path } from '../../lib/api.ts';
import { useGet, useLatest } from '../../lib/load.ts';
import type { Delivery, Event, Explanation, List } from '../../lib/types.ts';
import { Button } from '../../ui/button.tsx';
import { Card, When } from '../../ui/layout.tsx';
import { SubscriptionLink, troubleOf, useMonitored } from '../subscriptions/health.tsx';
import { ReplayTo } from './actions.tsx';

function reasonOf({ state, error, attempts }: Delivery, event: Event): string {
  if (state === 'cancelled') return 'Its delivery was cancelled.';
  if (state === 'failed') return `It matched, but the delivery failed: ${error}`;
  if (event.state === 'scheduled') return 'It matched, and is scheduled for later.';
  return attempts && error
    ? `It matched, but the last attempt failed: ${error}`
    : 'It matched, and is still owed.';
}

function Undelivered({ event, delivery }: { event: Event; delivery: Delivery }): VNode {
  const { data } = useMonitored(delivery.subscription, { everyMs: 15_000 });
  const trouble = data && troubleOf(data);
  return (
    <>
      <p class="muted">{reasonOf(delivery, event)}</p>
      {trouble && <p class="muted">{trouble}</p>}
    </>
  );
}

function Reason({ event, of }: { event: Event; of: Explanation }): VNode {
  const delivery = event.deliveries.find(({ subscription }) => subscription === of.subscription);
  return (
    <li>
      <div class="row spread">
        <SubscriptionLink id={of.subscription} />
        {!delivery && (
          <ReplayTo event={event} subscription={of.subscription}>
            Send anyway
          </ReplayTo>
        )}
      </div>
      {delivery ? (
        <Undelivered event={event} delivery={delivery} />
      ) : (
        <p class="muted">
          {of.detail} {of.changed_since && 'The subscription has been changed since the event.'}
        </p>
      )}
    </li>
  );
}

export function WhyNot({ event }: { event: Event }): VNode {
  const [cursor, setCursor] = useState<string | null>(null);
  const loaded = useLatest(
    useGet<List<Explanation>>(path`/events/${event.id}/explain`, { query: { cursor, limit: 20 } }),
  );
  const arrived = new Set(
    event.deliveries
      .filter(({ state }) => state === 'completed' || state === 'awaiting')
      .map(({ subscription }) => subscription),
  );
  return (
    <Card title="Why did this not arrive?">
      <When loaded={loaded}>
        {({ data, next }) => {
          const missed = data.filter(({ subscription }) => !arrived.has(subscription));
          const all = cursor || next ? 'each of these subscriptions' : 'every subscription';
          return (
            <>
              {missed.length ? (
                <ul class="reasons">
                  {missed.map((each) => (
                    <Reason key={each.subscription} event={event} of={each} />
                  ))}
                </ul>
              ) : (
                <p class="muted">
                  {data.length
                    ? `It did: ${all} has it.`
                    : `The tenant ${event.tenant} has no subscriptions.`}
                </p>
              )}
              {(cursor || next) && (
                <Button onClick={() => setCursor(next)}>
                  {next ? 'More subscriptions' : 'Back to the first'}
                </Button>
              )}
            </>
          );
        }}
      </When>
    </Card>
  );
}
