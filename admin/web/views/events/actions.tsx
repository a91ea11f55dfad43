import type { VNode } from 'preact';
import { path } from '../../lib/api.ts';
import { change } from '../../lib/load.ts';
import { useVisitor } from '../../lib/session.ts';
import type { Event } from '../../lib/types.ts';
import { Button } from '../../ui/button.tsx';
import { ask } from '../../ui/dialog.tsx';
import { report } from '../../ui/toast.tsx';

type Props = { event: Event; subscription: string; children: string };

export function ReplayTo({ event, subscription, children }: Props): VNode | null {
  const replay = (): Promise<void> =>
    report(
      change('POST', path`/events/${event.id}/replay`, { body: { subscription } }),
      'On its way.',
    );
  return useVisitor().manages && !event.erased ? (
    <Button look="small" onClick={replay}>
      {children}
    </Button>
  ) : null;
}

export function EventActions({ event }: { event: Event }): VNode | null {
  const { manages, portal } = useVisitor();
  const place = path`/events/${event.id}`;
  const replay = (): void =>
    ask({
      title: 'Replay this event?',
      about:
        'It goes to the subscriptions that have not completed it, or to all of them if all have. It keeps its id, so a receiver that drops repeats drops it too.',
      action: 'Replay',
      submit: () => change('POST', `${place}/replay`),
    });
  const cancel = (): void =>
    ask({
      title: 'Stop delivering this event?',
      about: 'Its unfinished deliveries are cancelled. It can still be replayed.',
      action: 'Stop delivering',
      look: 'danger',
      submit: () => change('POST', `${place}/cancel`),
    });
  return manages ? (
    <>
      {!portal && isUnfinished(event) && (
        <Button icon="cross" onClick={cancel}>
          Stop
        </Button>
      )}
      {!event.erased && event.deliveries.length > 0 && (
        <Button icon="replay" onClick={replay}>
          Replay
        </Button>
      )}
    </>
  ) : null;
}

export const isUnfinished = ({ state }: Event): boolean =>
  state === 'pending' || state === 'scheduled';
