import type { VNode } from 'preact';
import { path } from '../../lib/api.ts';
import { useGet } from '../../lib/load.ts';
import { href } from '../../lib/route.ts';
import { useVisitor } from '../../lib/session.ts';
import { EVENT_TEXTS, type Event } from '../../lib/types.ts';
import { Code } from '../../ui/code.tsx';
import { Card, Facts, Page, When } from '../../ui/layout.tsx';
import { Badge, Time } from '../../ui/marks.tsx';
import { EventActions, isUnfinished } from './actions.tsx';
import { Changes } from './changes.tsx';
import { WhyNot } from './explain.tsx';
import { PayloadCard } from './payload.tsx';
import { Timeline } from './timeline.tsx';

function Details({ event }: { event: Event }): VNode {
  const { id, tenant, type, key, expires_at } = event;
  return (
    <Card title="Details">
      <Facts
        of={{
          Id: <code>{id}</code>,
          Type: <a href={href('/events', { type })}>{type}</a>,
          Key: key && <a href={href('/events', { tenant, key })}>{key}</a>,
          Tenant: useVisitor().operator && <a href={href('/events', { tenant })}>{tenant}</a>,
          Priority: event.priority,
          Expires: expires_at && <Time at={expires_at} exact />,
          Attributes: event.attributes && <Code text={event.attributes} />,
          Test: event.test && 'Sent to one subscription alone',
        }}
      />
    </Card>
  );
}

export function EventDetail({ id }: { id: string }): VNode {
  const loaded = useGet<Event>(path`/events/${id}`, {
    keep: EVENT_TEXTS,
    everyMs: 2000,
    isFinal: (event) => !isUnfinished(event),
  });
  const { data } = loaded;
  return (
    <Page
      title={data?.type ?? 'Event'}
      parent={['Events', href('/events')]}
      badge={data && <Badge state={data.state} />}
      actions={data && <EventActions event={data} />}
    >
      <When loaded={loaded}>
        {(event) => (
          <div class="columns">
            <div class="stack">
              <Timeline event={event} />
              <WhyNot event={event} />
            </div>
            <div class="stack">
              <PayloadCard event={event} />
              <Changes event={event} />
              <Details event={event} />
            </div>
          </div>
        )}
      </When>
    </Page>
  );
}
