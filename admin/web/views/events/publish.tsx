import type { VNode } from 'preact';
import { call, path } from '../../lib/api.ts';
import { type Field, JSON_TEXT } from '../../lib/draft.ts';
import { go } from '../../lib/route.ts';
import { useVisitor } from '../../lib/session.ts';
import type { Event } from '../../lib/types.ts';
import { Button } from '../../ui/button.tsx';
import { ask } from '../../ui/dialog.tsx';

type Props = { type?: string; payload?: string };

export function Publish({
  type = 'hello.world',
  payload = '{"hello": "world"}',
}: Props): VNode | null {
  const { operator, manages, portal } = useVisitor();
  const fields: Field[] = [
    { name: 'type', label: 'Type', initial: type, required: true },
    ...(operator ? [{ name: 'tenant', label: 'Tenant', placeholder: 'default', half: true }] : []),
    { name: 'key', label: 'Key', placeholder: 'What it is about', half: operator },
    { name: 'payload', label: 'Payload', lines: 7, initial: payload, codec: JSON_TEXT },
  ];
  const open = (): void =>
    ask({
      title: 'Publish an event',
      about: 'It is a real event, and goes to every subscription that matches.',
      fields,
      action: 'Publish',
      submit: async (_, { payload: body, ...query }) => {
        const event = await call<Event>('POST', '/events', { query, body });
        go(path`/events/${event.id}`);
      },
    });
  return manages && !portal ? (
    <Button icon="send" onClick={open}>
      Publish an event
    </Button>
  ) : null;
}
