import type { VNode } from 'preact';
import { path } from '../../lib/api.ts';
import { count, plural, sentence } from '../../lib/format.ts';
import { change, LIVE, useGet } from '../../lib/load.ts';
import { href, hrefWith, useRoute } from '../../lib/route.ts';
import { useVisitor } from '../../lib/session.ts';
import type { List, ListedDelivery, Monitored, Subscription } from '../../lib/types.ts';
import { Button, LinkButton } from '../../ui/button.tsx';
import { Code } from '../../ui/code.tsx';
import { Card, Empty, Facts, Notice, Page, Segments, When } from '../../ui/layout.tsx';
import { Badge, Chips, Time, toneOf } from '../../ui/marks.tsx';
import { type Column, isTableInUse, PagedTable, RowTitle } from '../../ui/table.tsx';
import { report } from '../../ui/toast.tsx';
import { BacklogTiles, Tile } from '../overview/tiles.tsx';
import {
  askToDelete,
  askToReplay,
  askToRotate,
  askToTest,
  setState,
  showSecret,
} from './actions.tsx';
import { healthOf, nameOf, placeOf, troubleOf, useMonitored } from './health.tsx';

function Actions({ of }: { of: Subscription }): VNode {
  const active = of.state === 'active';
  return (
    <>
      <Button
        icon={active ? 'pause' : 'play'}
        onClick={() => setState(of, active ? 'paused' : 'active')}
      >
        {active ? 'Pause' : of.state === 'paused' ? 'Resume' : 'Enable'}
      </Button>
      <Button icon="send" onClick={() => askToTest(of)}>
        Test
      </Button>
      <Button icon="replay" onClick={() => askToReplay(of)}>
        Replay
      </Button>
      <LinkButton icon="edit" to={href(`${placeOf(of.id)}/edit`)}>
        Edit
      </LinkButton>
    </>
  );
}

type Task = { state: string; examined: number; affected: number };

function ReplayProgress({ id }: { id: string }): VNode | null {
  const route = path`/tasks/${id}`;
  const task = useGet<Task>(route, {
    everyMs: 1000,
    isFinal: ({ state }) => state !== 'running',
  }).data;
  if (!task) return null;
  const stop = (): Promise<void> => report(change('POST', `${route}/cancel`), 'Stopped.');
  return (
    <Notice tone={task.state === 'completed' ? 'good' : 'plain'}>
      <div class="row spread" role="status">
        Replay {task.state}: {plural(task.affected, 'delivery', 'deliveries')} queued, from{' '}
        {plural(task.examined, 'event')} looked at.
        {task.state === 'running' && (
          <Button look="small" onClick={stop}>
            Stop
          </Button>
        )}
      </div>
    </Notice>
  );
}

const DELIVERY_COLUMNS: Column<ListedDelivery>[] = [
  {
    head: 'Event',
    class: 'main',
    cell: (row) => (
      <RowTitle to={href(path`/events/${row.event}`)} title={row.type}>
        {row.error ?? row.event}
      </RowTitle>
    ),
  },
  { head: 'State', cell: (row) => <Badge state={row.state} /> },
  { head: 'Attempts', class: 'end extra', cell: (row) => row.attempts },
  { head: 'Published', class: 'end', cell: (row) => <Time at={row.created_at} /> },
];

function Deliveries({ id }: { id: string }): VNode {
  const { state = '', cursor } = useRoute().query;
  const loaded = useGet<List<ListedDelivery>>(`${placeOf(id)}/deliveries`, {
    query: { state, cursor, limit: 10 },
    ...LIVE,
    hold: isTableInUse,
  });
  const states = ['', 'pending', 'awaiting', 'failed'].map((each): [string, string, boolean] => [
    sentence(each || 'all'),
    hrefWith({ state: each }),
    each === state,
  ]);
  const empty = (
    <Empty icon="events" title={`No ${state} deliveries`}>
      {!state &&
        'Events that match from now on appear here. A test event shows whether the receiver works.'}
    </Empty>
  );
  return (
    <Card title="Deliveries" actions={<Segments label="State" of={states} />} flush>
      <PagedTable
        loaded={loaded}
        columns={DELIVERY_COLUMNS}
        keyOf={(row) => row.id}
        empty={empty}
      />
    </Card>
  );
}

function Settings({ of }: { of: Subscription }): VNode {
  const { operator, manages } = useVisitor();
  const { initial, max_delay, max_age, max_attempts } = of.retry;
  const attempts = max_attempts ? ` or ${plural(max_attempts, 'attempt')}` : '';
  return (
    <Card title="Settings">
      <Facts
        of={{
          Id: <code>{of.id}</code>,
          Tenant: operator && of.tenant,
          Types: <Chips of={of.types} />,
          Filter: of.filter && <Code text={of.filter} />,
          Format: of.format + (of.batch ? ', in batches' : ''),
          Retries: `From ${initial} to ${max_delay} apart, for ${max_age}${attempts}`,
          Timeout: of.timeout,
          Ordering: of.ordering !== 'none' && of.ordering,
          Completion: of.completion !== 'sync' && 'Reported later',
          'Rate limit': of.rate_limit,
          Created: <Time at={of.created_at} exact />,
        }}
      />
      {manages && (
        <div class="row">
          <Button onClick={() => showSecret(of)}>Show secret</Button>
          <Button onClick={() => askToRotate(of)}>Rotate</Button>
          <Button look="danger" onClick={() => askToDelete(of)}>
            Delete
          </Button>
        </div>
      )}
    </Card>
  );
}

function Detail({ of }: { of: Monitored }): VNode {
  const { task } = useRoute().query;
  const { stats } = of;
  const [health, trouble] = [healthOf(of), troubleOf(of)];
  return (
    <>
      {trouble && <Notice tone={health === 'healthy' ? 'plain' : toneOf(health)}>{trouble}</Notice>}
      {task && <ReplayProgress id={task} />}
      <div class="tiles">
        <BacklogTiles of={stats} />
        <Tile label="Delivered" value={count(stats.completed)}>
          {of.url
            ? `${count(stats.in_flight)} in flight`
            : `${plural(stats.consumers, 'consumer')} waiting`}
        </Tile>
        <Tile label="Failed" value={count(stats.failed)}>
          {stats.failed ? 'Given up on; can be replayed' : 'Nothing given up on'}
        </Tile>
      </div>
      <div class="columns">
        <Deliveries id={of.id} />
        <Settings of={of} />
      </div>
    </>
  );
}

export function SubscriptionDetail({ id }: { id: string }): VNode {
  const { manages } = useVisitor();
  const loaded = useMonitored(id, LIVE);
  const { data } = loaded;
  return (
    <Page
      title={data ? nameOf(data) : 'Subscription'}
      parent={['Subscriptions', href('/subscriptions')]}
      badge={data && <Badge state={healthOf(data)} />}
      about={
        data &&
        [data.url ?? 'A queue that consumers pull from', data.description]
          .filter(Boolean)
          .join(' · ')
      }
      actions={data && manages && <Actions of={data} />}
    >
      <When loaded={loaded}>{(subscription) => <Detail of={subscription} />}</When>
    </Page>
  );
}
