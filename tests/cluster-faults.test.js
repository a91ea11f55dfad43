// Nodes that die or freeze, and a database that goes away, under load.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { renameSync, rmSync } from 'node:fs';
import net from 'node:net';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeAuthority } from './support/certificates.js';
import { afterTest } from './support/cleanup.js';
import { assertSoundDatabase, balanced, startNodes } from './support/cluster.js';
import { idsOf, readFeed } from './support/feed.js';
import { assertProblem } from './support/gateway.js';
import { drained, QUICK_RETRY, range } from './support/lanes.js';
import { startPostgres } from './support/postgres.js';
import { receiver, startReceiver } from './support/receiver.js';
import { inParallel, until } from './support/wait.js';

const KEYS = 3;
const SUBSCRIBERS = 9;
const TAKEOVER_MS = 20_000;

/**
 * Publishes steadily, each key in order and each event until some node acknowledges it, to
 * subscribers that want the keys in order.
 */
async function startLoad(t, nodes) {
  const fields = { ordering: 'key', retry: QUICK_RETRY };
  const subscribers = await inParallel(SUBSCRIBERS, 1, () => nodes[0].subscribe(undefined, fields));
  const load = { nodes: [...nodes], acknowledged: [], running: true, subscribers };
  let turn = 0;
  const publish = (key, step) => {
    const headers = { 'idempotency-key': `${key}-${step}` };
    const node = load.nodes[turn++ % load.nodes.length];
    const sent = node.request('POST', `/v1/events?type=a&key=${key}`, { key, step }, headers);
    const patience = sleep(1000, {}, { ref: false });
    return Promise.race([sent.catch(() => ({})), patience]);
  };
  const producers = inParallel(KEYS, KEYS, async (key) => {
    for (let step = 0; load.running; step++) {
      const { json } = await until(() => publish(key, step).then((it) => it.status === 202 && it));
      load.acknowledged.push(json.id);
      await sleep(100);
    }
  });
  const stop = () => {
    load.running = false;
    return producers;
  };
  afterTest(t, stop);

  /** Waits until every subscriber has had an event that is published from now on. */
  load.flows = async () => {
    const index = load.acknowledged.length + KEYS;
    const id = await until(() => load.acknowledged[index], 'an acknowledgement');
    for (const subscriber of subscribers) await subscriber.receivedAll([id]);
  };

  /** After so many faults: all has come, in order, and only what was in flight has come twice. */
  load.assertWhole = async (faults) => {
    await stop();
    assert.deepEqual(
      idsOf(await readFeed(load.nodes[0], { types: 'a' })),
      load.acknowledged.sort(),
    );
    for (const subscriber of subscribers) {
      await drained(load.nodes[0], subscriber);
      assert.deepEqual([...subscriber.counts.keys()].sort(), load.acknowledged);
      const bodies = subscriber.requests.map(({ body }) => JSON.parse(body));
      for (const key of range(KEYS)) {
        const steps = bodies.filter((body) => body.key === key).map(({ step }) => step);
        assert.deepEqual(
          steps,
          [...steps].sort((a, b) => a - b),
        );
        assert.ok(steps.length - new Set(steps).size <= faults, `repeats in ${steps}`);
      }
    }
    await assertSoundDatabase(load.nodes[0]);
  };
  await load.flows();
  return load;
}

async function startAll(t) {
  const postgres = await startPostgres(t);
  const nodes = await startNodes(t, postgres, 3);
  // A frozen node would never answer the signal that ends the test.
  afterTest(t, () => {
    for (const node of nodes) node.run.child.kill('SIGCONT');
  });
  return { postgres, nodes, load: await startLoad(t, nodes) };
}

async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

describe('a cluster under load', { concurrency: true }, () => {
  test("a killed node's work resumes within 20 seconds", async (t) => {
    const { nodes, load } = await startAll(t);

    await load.nodes.pop().stop('SIGKILL');

    assert.ok((await timed(load.flows)) < TAKEOVER_MS);
    await balanced(load.nodes);
    load.nodes.push(await nodes[2].start());
    await balanced(nodes);
    await load.flows();
    await load.assertWhole(1);
  });

  test('nodes that are stopped, or killed and restarted, are not waited for', async (t) => {
    const { nodes, load } = await startAll(t);
    for (const [n, signal] of ['SIGTERM', 'SIGKILL', 'SIGTERM'].entries()) {
      await nodes[n].stop(signal);
      if (signal === 'SIGTERM') await load.flows();
      await nodes[n].start();
      await balanced(nodes);
      await load.flows();
    }
    for (const node of nodes) assert.doesNotMatch(node.output, /gone silent/);
    await load.assertWhole(1);
  });

  test('a frozen node is fenced when it wakes, and joins again', async (t) => {
    const { nodes, load } = await startAll(t);

    load.nodes.pop().run.child.kill('SIGSTOP');

    assert.ok((await timed(load.flows)) < TAKEOVER_MS);
    await balanced(load.nodes);
    await load.flows();
    nodes[2].run.child.kill('SIGCONT');
    await until(() => /took it for dead.*joined again/s.test(nodes[2].output));
    await balanced(nodes);
    load.nodes.push(nodes[2]);
    await load.flows();
    await load.assertWhole(1);
  });

  test('a node that freezes in the middle of a commit does not stop the others', async (t) => {
    const { postgres, nodes, load } = await startAll(t);
    const { child } = load.nodes.pop().run;
    const lock = `pg_advisory_xact_lock(0, hashtext('postern ${nodes[0].options.schema}'))`;
    const locks = (condition) =>
      postgres.query(`SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE locktype = 'advisory' AND application_name = 'postern' AND ${condition}`);

    // A node that is waiting for its turn gets it, frozen or not.
    await until(async () => {
      child.kill('SIGCONT');
      const holding = postgres.execute(`SELECT ${lock}, pg_sleep(0.7)`);
      await sleep(500);
      child.kill('SIGSTOP');
      await holding;
      await sleep(600);
      return (await locks("granted AND state_change < now() - interval '0.3 s'")).length;
    }, 'the node to freeze in its turn');

    assert.ok((await timed(load.flows)) < TAKEOVER_MS);
    child.kill('SIGCONT');
    await balanced(nodes);
    await load.assertWhole(1);
  });

  test('a request that is still connecting when the lease ends is not sent', async (t) => {
    const authority = await makeAuthority(t);
    const postgres = await startPostgres(t, { fsync: 'off' });
    const [node] = await startNodes(t, postgres, 1, { flags: ['--ca-file', authority.file] });
    const tls = await authority.issue('IP:127.0.0.1');
    const subscriber = await startReceiver(t, receiver.accepts(), { tls });
    const door = net.createServer({ pauseOnConnect: true }).listen(0, '127.0.0.1');
    afterTest(t, () => door.close());
    await once(door, 'listening');
    const url = `https://127.0.0.1:${door.address().port}`;
    await node.createSubscription({ url, timeout: '2m' });
    const knocking = once(door, 'connection');
    const { id } = await node.publish('a');
    const [waiting] = await knocking;

    await postgres.crash();
    await until(async () => /cannot reach/.test((await node.request('GET', '/v1/nodes')).text));
    const admit = (socket) => subscriber.server.emit('connection', socket);
    const shaken = once(subscriber.server, 'secureConnection');
    door.on('connection', admit);
    admit(waiting);
    await Promise.race([shaken, once(waiting, 'close')]);
    await sleep(300);

    assert.equal(subscriber.requests.length, 0);
    await postgres.start();
    await subscriber.receivedAll([id]);
  });

  test('while the database is away nodes answer 503, and they come back alone', async (t) => {
    const { postgres, nodes, load } = await startAll(t);
    await postgres.crash();
    await postgres.start();
    await load.flows();

    await postgres.crash();

    for (const node of nodes) {
      const answer = await node.request('POST', '/v1/events?type=b', {});
      assertProblem(answer, 503, /database/);
      assert.ok(answer.headers['retry-after'] >= 1);
    }
    for (const node of nodes) {
      await until(async () => (await node.request('GET', '/readyz')).status === 503);
      assert.equal((await node.request('GET', '/healthz')).status, 200);
    }
    await nodes[2].stop();
    await postgres.start();
    await nodes[2].start();
    await load.flows();
    await balanced(nodes);
    assert.deepEqual(await nodes[0].list('/v1/events?type=b'), []);
    await load.assertWhole(2);
  });
});

test('after a failover to a replica that was behind, nodes start again from what it has', async (t) => {
  const postgres = await startPostgres(t, { fsync: 'off' });
  const nodes = await startNodes(t, postgres, 2);
  const kept = await nodes[0].subscribe();
  const replica = `${postgres.folder}.replica`;
  await postgres.crash();
  execFileSync('cp', ['-a', postgres.folder, replica]);
  await postgres.start();
  const published = (node) =>
    until(() => node.publish('a', {}, { wait: '30s' }).catch(() => false), 'an event to be taken');
  await published(nodes[0]);
  await published(nodes[1]);
  const lost = await nodes[1].subscribe();

  await postgres.crash();
  rmSync(postgres.folder, { recursive: true });
  renameSync(replica, postgres.folder);
  await postgres.start();

  for (const node of nodes) await until(() => /joined again/.test(node.output));
  await balanced(nodes);
  for (const node of nodes) {
    const { state, deliveries } = await published(node);
    assert.deepEqual(
      [state, deliveries.map((each) => each.subscription)],
      ['completed', [kept.id]],
    );
  }
  assert.equal(lost.requests.length, 0);
  await assertSoundDatabase(nodes[0]);
});
