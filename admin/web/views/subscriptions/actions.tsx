// What can be done to a subscription, apart from editing it.
import { call, path } from '../../lib/api.ts';
import { JSON_TEXT, LOCAL_TIME } from '../../lib/draft.ts';
import { change } from '../../lib/load.ts';
import { go, refine } from '../../lib/route.ts';
import type { Event, Subscription } from '../../lib/types.ts';
import { ask, reveal } from '../../ui/dialog.tsx';
import { report, toast } from '../../ui/toast.tsx';
import { nameOf, placeOf } from './health.tsx';

export type Keys = { secret: string; public_key?: string | null };

export function showKeys(title: string, { secret, public_key }: Keys): void {
  if (public_key)
    reveal(title, 'The receiver checks each signature with this public key.', 'key', public_key);
  else reveal(title, 'The receiver checks each signature with this secret.', 'secret', secret);
}

export async function showSecret({ id }: Subscription): Promise<void> {
  await call<Keys>('GET', `${placeOf(id)}/secret`).then(
    (keys) => showKeys('Signing secret', keys),
    (problem) => toast(problem.message, true),
  );
}

export function setState({ id }: Subscription, state: 'active' | 'paused'): Promise<void> {
  const changed = change('PATCH', placeOf(id), { body: { state } });
  return report(changed, state === 'paused' ? 'Paused. Its events are kept.' : 'Sending again.');
}

export function askToRotate({ id }: Subscription): void {
  ask({
    title: 'Rotate the secret',
    about:
      'While the two overlap, each request is signed with both, so the receiver can change over at any moment.',
    fields: [
      {
        name: 'overlap',
        label: 'Keep the old secret for',
        choices: [
          ['24h', 'A day'],
          ['1h', 'An hour'],
          ['7d', 'A week'],
          ['0s', 'No time: it has leaked'],
        ],
      },
    ],
    action: 'Rotate',
    submit: async (body) =>
      showKeys(
        'New signing secret',
        await change('POST', `${placeOf(id)}/secret/rotate`, { body }),
      ),
  });
}

export function askToTest({ id }: Subscription): void {
  ask({
    title: 'Send a test event',
    about: 'It goes to this subscription alone, and is signed and retried like any other.',
    fields: [
      { name: 'type', label: 'Type', placeholder: 'postern.test' },
      {
        name: 'payload',
        label: 'Payload',
        lines: 6,
        placeholder: '{"test": true}',
        codec: JSON_TEXT,
      },
    ],
    action: 'Send',
    submit: async (body) => {
      const event = await call<Event>('POST', `${placeOf(id)}/test`, { body });
      go(path`/events/${event.id}`);
    },
  });
}

export function askToReplay({ id }: Subscription): void {
  const time = { input: 'datetime-local', half: true, codec: LOCAL_TIME } as const;
  ask({
    title: 'Replay events',
    about:
      'They go at low priority, behind live events. With no times, everything still kept is looked at.',
    fields: [
      {
        name: 'which',
        label: 'Which',
        choices: [
          ['failed', 'Those that failed'],
          ['missing', 'Those that match now and were never sent'],
          ['all', 'All, even those that arrived'],
        ],
      },
      { name: 'since', label: 'Published since', ...time },
      { name: 'until', label: 'Until', ...time },
    ],
    action: 'Replay',
    submit: async (body) => {
      const task = await change<{ id: string }>('POST', `${placeOf(id)}/replay`, { body });
      refine({ task: task.id });
    },
  });
}

export function askToDelete(subscription: Subscription): void {
  ask({
    title: `Delete ${nameOf(subscription)}?`,
    about: 'Whatever it is still owed is cancelled. This cannot be undone.',
    action: 'Delete',
    look: 'danger',
    submit: async () => {
      await call('DELETE', placeOf(subscription.id));
      toast('Deleted.');
      go('/subscriptions');
    },
  });
}
