// What a newcomer sees until there is a subscription.
import type { VNode } from 'preact';
import { href } from '../../lib/route.ts';
import { useVisitor } from '../../lib/session.ts';
import { Copyable, LinkButton } from '../../ui/button.tsx';
import { Card } from '../../ui/layout.tsx';
import { Publish } from '../events/publish.tsx';
import { NewSubscription } from '../subscriptions/list.tsx';

function Publishing(): VNode {
  const url = new URL('v1/events?type=hello.world', location.href);
  const command = `curl -H "Authorization: Bearer $POSTERN_TOKEN" --json '{"hello": "world"}' '${url}'`;
  return (
    <li>
      <h3>Publish an event</h3>
      <p class="muted">Any POST will do. The body is stored and delivered exactly as it came.</p>
      <Copyable text={command} what="command" />
      <Publish />
    </li>
  );
}

function Choosing(): VNode {
  return (
    <li>
      <h3>Check the signature</h3>
      <p class="muted">
        Each request is signed with the subscription’s secret, which any Standard Webhooks library
        can check. The catalogue shows what each type of event holds.
      </p>
      <LinkButton icon="catalogue" to={href('/catalogue')}>
        Open the catalogue
      </LinkButton>
    </li>
  );
}

export function GettingStarted(): VNode {
  return (
    <Card title="Get your first event delivered">
      <ol class="steps">
        <li>
          <h3>Say where events should go</h3>
          <p class="muted">A subscription is a URL and the types of event that it wants.</p>
          <NewSubscription />
        </li>
        {useVisitor().portal ? <Choosing /> : <Publishing />}
        <li>
          <h3>Watch it arrive</h3>
          <p class="muted">
            <a href={href('/events')}>Events</a> shows every attempt and response. Whatever fails is
            retried, and can be replayed.
          </p>
        </li>
      </ol>
    </Card>
  );
}
