// How a subscription is named, and how it is doing, in words.
import type { VNode } from 'preact';
import { call, path } from '../../lib/api.ts';
import { age, relative } from '../../lib/format.ts';
import { changes, type Loaded, type Polling, useLoad } from '../../lib/load.ts';
import { href } from '../../lib/route.ts';
import {
  type Health,
  type Monitored,
  SUBSCRIPTION_TEXTS,
  type Subscription,
  type SubscriptionStats,
} from '../../lib/types.ts';

export const placeOf = (id: string): string => path`/subscriptions/${id}`;

export const nameOf = ({ name, url, id }: Subscription): string =>
  name ?? url?.replace(/^\w+:\/\/([^/]*@)?|\?.*/g, '') ?? id;

export function healthOf({ stats, state, url, proof, proven_at }: Monitored): Health | 'unproven' {
  return state === 'active' && url && proof !== 'none' && !proven_at ? 'unproven' : stats.health;
}

/** Why it is not getting its events, or null if nothing is in the way. */
export function troubleOf(subscription: Monitored): string | null {
  const { stats, disabled_reason, proof_error, url } = subscription;
  const lately = stats.failing_since ? ` for ${age(stats.failing_since)}` : '';
  const cause = stats.last_error ? `: ${stats.last_error}` : '';
  const next = stats.held_until ? relative(stats.held_until) : 'shortly';
  switch (healthOf(subscription)) {
    case 'unproven':
      return `Its events wait until the URL consents: ${proof_error ?? 'it is being asked'}.`;
    case 'disabled':
      return `Disabled, so its events fail unsent and can be replayed later. ${disabled_reason ?? ''}`;
    case 'unreachable':
      return `Unreachable${lately}${cause}. Its backlog is held, and the next probe goes ${next}.`;
    case 'failing':
      return `Every attempt has failed${lately}${cause}. They are being retried.`;
    case 'throttled':
      return `It asked for fewer requests (429). Sending resumes ${next}.`;
    case 'paused':
      return 'Paused. Its events are kept until it is resumed.';
    default:
      if (stats.failing_since && cause) return `Its last attempt failed${cause}.`;
      return !url && stats.pending && !stats.consumers ? 'No consumer is pulling just now.' : null;
  }
}

const fetchSubscription = (id: string, signal?: AbortSignal): Promise<Subscription> =>
  call('GET', placeOf(id), { keep: SUBSCRIPTION_TEXTS, signal });

export function useSubscription(id: string | null): Loaded<Subscription> {
  return useLoad(id, (signal) => fetchSubscription(id ?? '', signal));
}

export function useMonitored(id: string | null, polling: Polling): Loaded<Monitored> {
  const load = async (signal: AbortSignal): Promise<Monitored> => {
    const [subscription, stats] = await Promise.all([
      fetchSubscription(id ?? '', signal),
      call<SubscriptionStats>('GET', `${placeOf(id ?? '')}/stats`, { signal }),
    ]);
    return { ...subscription, stats };
  };
  return useLoad(id, load, polling);
}

/** A page may mention one subscription many times, and asks for it once. */
const mentioned = new Map<string, Promise<Subscription>>();
changes.listen(() => mentioned.clear());
addEventListener('hashchange', () => mentioned.clear());

export function SubscriptionLink({ id }: { id: string }): VNode {
  const { data, problem } = useLoad(id, () => {
    const asked = mentioned.get(id) ?? fetchSubscription(id);
    mentioned.set(id, asked);
    asked.catch(() => mentioned.delete(id));
    return asked;
  });
  if (problem?.status === 404) return <span class="name muted">{id} (deleted)</span>;
  return (
    <a class="name" href={href(placeOf(id))}>
      {data ? nameOf(data) : id}
    </a>
  );
}
