// Any node takes any request.
import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { issue, withToken } from './support/access.js';
import { assertSoundDatabase, balanced, startNodes } from './support/cluster.js';
import { eventsIn, feedPath, idsOf, openStream, readFeed, untilPruned } from './support/feed.js';
import { assertProblem, startGateway } from './support/gateway.js';
import { drained, numberOf, QUICK_RETRY, range, setState, statsAre } from './support/lanes.js';
import { completionUrl, holds, pull, reported } from './support/lifecycle.js';
import { startPostgres } from './support/postgres.js';
import { receiver, verify } from './support/receiver.js';
import { inParallel, seededRandom, until } from './support/wait.js';

test('three nodes', { concurrency: 4 }, async (outer) => {
  const postgres = await startPostgres(outer, { fsync: 'off' });
  const cases = [];
  /** `work` gets `node(n)`, which goes round the three. */
  const promise = (title, work, options) =>
    cases.push(
      outer.test(title, async (t) => {
        const nodes = await startNodes(t, postgres, 3, options);
        await work((n) => nodes[n % 3], nodes, t);
        await assertSoundDatabase(nodes[0]);
      }),
    );

  promise('a change of subscription holds for the very next event anywhere', async (node) => {
    for (const n of range(9)) {
      const subscriber = await node(n).subscribe(receiver.accepts(), { types: [`a${n}`] });
      const first = await node(n + 1).publish(`a${n}`, { n }, { wait: '30s' });
      assert.equal(first.state, 'completed');
      verify(subscriber.requests[0], subscriber.secret);

      const rotation = { overlap: '0s' };
      const { secret } = await node(n + 2).api(
        'POST',
        `${subscriber.path}/secret/rotate`,
        rotation,
      );
      await node(n).publish(`a${n}`, { n }, { wait: '30s' });
      verify(subscriber.requests[1], secret);

      await node(n + 1).api('DELETE', subscriber.path);
      assert.equal((await node(n + 2).publish(`a${n}`)).state, 'unmatched');
      assert.equal(subscriber.requests.length, 2);
    }
  });

  promise('a token works everywhere at once, and fails everywhere at once', async (node, nodes) => {
    for (const n of range(6)) {
      const { made } = await issue(node(n), 'read');
      const statuses = () =>
        Promise.all(nodes.map((each) => withToken(each, made).request('GET', '/v1/whoami'))).then(
          (answers) => answers.map(({ status }) => status),
        );
      assert.deepEqual(await statuses(), [200, 200, 200]);
      await node(n + 1).api('DELETE', `/v1/tokens/${made.id}`);
      assert.deepEqual(await statuses(), [401, 401, 401]);
    }
  });

  promise('a producer waits on one node for a callback that reaches another', async (node) => {
    const subscriber = await node(0).subscribe(holds(), { completion: 'async' });
    for (const n of range(6)) {
      const waiting = node(n).publish('job', {}, { wait: '30s' });
      const request = (await subscriber.received(n + 1))[n];
      const url = node(n + 1).url + new URL(completionUrl(request)).pathname;
      // Half of the callbacks overtake the 202.
      if (n < 3) request.answer(202);
      await reported(url, 'completed', { result: n });
      request.answer(202);
      assert.equal((await waiting).deliveries[0].result, n);
    }
    assert.equal((await drained(node(2), subscriber)).completed, 6);
    assert.equal(subscriber.requests.length, 6);
  });

  promise('consumers on every node share a queue, and none gets the same lease', async (node) => {
    const queue = await node(0).createSubscription();
    const leased = [];
    const consuming = inParallel(6, 6, async (n) => {
      while (leased.length < 300) {
        const batch = await pull(node(n), queue, { max: 7, wait: '200ms' });
        leased.push(...batch.map(({ event }) => event.id));
        const data = batch.map(({ completion_url }) => ({ completion_url, status: 'completed' }));
        if (data.length) await node(n + 1).api('POST', '/v1/completions', { data });
      }
    });
    const ids = await inParallel(30, 3, (n) => node(n).publishMany('job', 10));
    await consuming;
    assert.deepEqual(leased.sort(), ids.flat().sort());
    assert.equal((await drained(node(1), queue)).completed, 300);
  });

  promise('a lease that runs out is offered on any node', async (node) => {
    const queue = await node(0).createSubscription();
    await node(1).publish('job');
    for (const n of range(4)) {
      const [{ attempt }] = await pull(node(n), queue, { wait: '30s', lease: '50ms' });
      assert.equal(attempt, n + 1);
    }
  });

  promise('one idempotency key, sent to all nodes at once, makes one event', async (node) => {
    const subscriber = await node(0).subscribe();
    const publish = (n) =>
      node(n).publish('a', {}, {}, { 'idempotency-key': `k${Math.floor(n / 12)}` });
    const events = await inParallel(120, 24, publish);
    assert.equal(new Set(idsOf(events)).size, 10);
    await drained(node(1), subscriber);
    assert.equal(subscriber.requests.length, 10);
    const other = await node(2).request('POST', '/v1/events?type=a', [], {
      'idempotency-key': 'k0',
    });
    assertProblem(other, 409);
  });

  promise('order per key holds through retries, wherever the events came in', async (node) => {
    const random = seededRandom(8);
    const arrived = range(6).map(() => []);
    const flaky = (request) => {
      if (random() < 0.2) return 500;
      arrived[numberOf(request) % 6].push(numberOf(request));
      return 204;
    };
    const subscriber = await node(0).subscribe(flaky, { ordering: 'key', retry: QUICK_RETRY });
    const sent = range(6).map((key) => range(20).map((step) => 6 * step + key));
    await inParallel(6, 6, async (key) => {
      for (const [step, n] of sent[key].entries()) await node(step).publish('a', { n }, { key });
    });
    await drained(node(1), subscriber);
    assert.deepEqual(arrived, sent);
  });

  promise('rates are counted once for the whole cluster', async (node) => {
    await node(0).api('PATCH', '/v1/tenants/slow', { publish_limit: '12/h' });
    const statuses = await inParallel(18, 1, async (n) => {
      // A change of configuration makes every node catch up, as each would within moments.
      await node(n).api('PATCH', '/v1/tenants/other', { name: `${n}` });
      return (await node(n).request('POST', '/v1/events?type=a&tenant=slow', {})).status;
    });
    assert.equal(statuses.filter((status) => status === 202).length, 12);

    const paced = await node(1).subscribe(receiver.accepts(), { rate_limit: '20/s' });
    const started = performance.now();
    await inParallel(21, 3, (n) => node(n).publish('a'));
    assert.ok((await paced.received(21))[20].at - started >= 950);
  });

  promise("a tenant's limit on deliveries binds lanes on different nodes", async (node) => {
    await node(0).api('PATCH', '/v1/tenants/acme', { delivery_limit: '20/s' });
    const subscriber = await node(0).subscribe(receiver.accepts(), { tenant: 'acme' });
    for (const n of range(9)) {
      await node(n).createSubscription({ tenant: 'acme', url: subscriber.url });
    }
    const started = performance.now();
    await node(1).publishMany('a', 4, () => ({ tenant: 'acme' }));
    // Each node may start one before it hears of the others'.
    assert.ok((await subscriber.received(40))[39].at - started >= 1700);
  });

  promise('a schedule fires once for each occurrence', async (node) => {
    for (const n of range(6)) {
      await node(n).api('POST', '/v1/schedules', { cron: '* * * * * *', type: `tick.n${n}` });
    }
    const ticks = () => node(1).list('/v1/events?limit=1000');
    await until(async () => (await ticks()).length >= 18);
    const seen = (await ticks()).map(({ type, deliver_at }) => `${type} ${deliver_at}`);
    assert.equal(new Set(seen).size, seen.length);
    assert.equal(new Set(seen.map((text) => text.split(' ')[0])).size, 6);
  });

  promise('the feed has no gap, though its reader moves between nodes', async (node) => {
    const stream = await openStream(node(2));
    const publishing = inParallel(600, 12, (n) => node(n).publish('a', { n }));
    const read = [];
    for (let turn = 0, cursor = ''; read.length < 600; turn++) {
      const page = await node(turn).api('GET', feedPath({ cursor, wait: '30s' }));
      read.push(...idsOf(page.data));
      cursor = page.next;
    }
    const published = idsOf(await publishing).sort();
    assert.deepEqual(read, published);
    await stream.received(600);
    assert.deepEqual(idsOf(stream.events), published);
  });

  promise('every node reports a lane as it is on the node that runs it', async (node, nodes) => {
    const retry = { initial: '1h' };
    const dead = await node(0).subscribe(receiver.answers(503), { retry, name: 'dead' });
    const held = await node(0).subscribe(receiver.answers(429, '', { 'retry-after': 600 }));
    await node(1).publishMany('a', 8);
    for (const each of nodes) {
      await statsAre(each, dead, { health: 'unreachable', pending: 8 });
      await statsAre(each, held, { health: 'throttled' });
      await until(async () => {
        const { subscriptions } = await each.api('GET', '/v1/stats');
        return subscriptions.unreachable === 1 && subscriptions.throttled === 1;
      });
      const worst = await each.list('/v1/stats/subscriptions?health=unreachable');
      assert.deepEqual(idsOf(worst), [dead.id]);
    }
  });

  promise('batches, replays and pauses are steered from any node', async (node) => {
    const fields = { batch: { max_events: 50, max_wait: '50ms' }, state: 'paused' };
    const subscriber = await node(0).subscribe(receiver.answers(410), fields);
    await inParallel(3, 3, (n) => node(n).publishMany('a', 40));
    await setState(node(1), subscriber, 'active');
    await statsAre(node(2), subscriber, { failed: 120, health: 'disabled' });

    const rows = [];
    subscriber.behaviour = ({ body }) => {
      rows.push(...idsOf(eventsIn(`${body}`)));
      return 204;
    };
    await setState(node(2), subscriber, 'active');
    await node(0).api('POST', `${subscriber.path}/replay`, {});
    await statsAre(node(1), subscriber, { completed: 120 });
    assert.deepEqual(rows.sort(), idsOf(await readFeed(node(0), { types: 'a' })));
  });

  promise(
    'history is pruned, and the feed says so on every node',
    async (node, nodes) => {
      const subscriber = await node(0).subscribe();
      const ids = (await inParallel(3, 3, (n) => node(n).publishMany('a', 200))).flat().sort();
      await subscriber.receivedAll(ids);
      await untilPruned(node(1), ids.at(-1));
      for (const each of nodes) {
        assertProblem(await each.request('GET', feedPath({ cursor: ids[0] })), 410);
      }
      await statsAre(node(2), subscriber, { completed: 0, pending: 0 });
    },
    { flags: ['--retention', '1s'] },
  );

  promise('nodes that join and leave under load repeat nothing', async (node, nodes, t) => {
    const subscribers = await inParallel(8, 1, (n) => node(n).subscribe());
    const ids = [];
    let publishing = true;
    const load = inParallel(2, 2, async () => {
      while (publishing) ids.push((await node(0).publish('a', {}, { wait: '30s' })).id);
    });
    const fourth = await startGateway(t, { ...node(0).options });
    await balanced([...nodes, fourth]);
    await node(1).stop();
    await node(2).stop();
    await balanced([node(0), fourth]);
    publishing = false;
    await load;
    for (const subscriber of subscribers) {
      assert.deepEqual(idsOf(subscriber.requests).sort(), ids.sort());
    }
  });

  cases.push(
    outer.test('nodes that are given no token agree on one, which can be changed', async (t) => {
      const options = { database: postgres.url, schema: 'tokenless', env: { POSTERN_TOKEN: '' } };
      const nodes = await Promise.all(range(3).map(() => startGateway(t, options)));
      const fileOf = (node) => join(node.data, 'token');
      const assertAllTake = async (token) => {
        for (const node of nodes) await withToken(node, { token }).api('GET', '/v1/whoami');
      };
      const first = readFileSync(fileOf(nodes[0]), 'utf8').trim();
      await assertAllTake(first);

      rmSync(fileOf(nodes[1]));
      for (const n of [1, 2, 0]) await nodes[n].restart();

      await assertAllTake(readFileSync(fileOf(nodes[0]), 'utf8').trim());
      assertProblem(await withToken(nodes[2], { token: first }).request('GET', '/v1/whoami'), 401);
    }),
  );
  await Promise.all(cases);
});
