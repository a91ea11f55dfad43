import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { assertSound } from './support/folder.js';
import { send, startGateway } from './support/gateway.js';
import { syncsHeldBy } from './support/preloads.js';
import { receiver } from './support/receiver.js';
import { inParallel, seededRandom, until } from './support/wait.js';

const CRASHES = 12;

/** Producers that repeat each request, under its key, until it is acknowledged. */
function startProducers(gateway, width) {
  const load = { acknowledged: new Map(), stopped: false };
  const publish = async (key) => {
    const attempt = () =>
      gateway.request('POST', '/v1/events?type=a.b', key, { 'idempotency-key': key }).then(
        (answer) => answer.status === 202 && answer.json,
        () => false,
      );
    load.acknowledged.set((await until(attempt, 'an acknowledgement')).id, key);
  };
  load.done = inParallel(width, width, async (producer) => {
    for (let n = 0; n < 2000 && !load.stopped; n++) await publish(`${producer}-${n}`);
  });
  return load;
}

const nothingPending = (gateway) =>
  until(async () => (await gateway.api('GET', '/v1/events?state=pending')).data.length === 0);

describe('an acknowledgement is a promise', { concurrency: true }, () => {
  test('no 202, and no delivery, precedes the sync that covers its event', async (t) => {
    const synced = new Set();
    let gateway;
    // A sync covers only what was in the file when it began. Holding it lets an early answer out.
    const env = await syncsHeldBy(t, async (path) => {
      if (!gateway || !path.endsWith('-wal')) return;
      const markers = (await readFile(path, 'latin1')).match(/marker-\d+\./g) ?? [];
      await inParallel(3, 1, () => send('GET', `${gateway.url}/healthz`).catch(() => {}));
      for (const marker of markers) synced.add(marker);
    });
    gateway = await startGateway(t, { env, sqlite: true });
    const early = [];
    const subscriber = await gateway.subscribe(({ body }) => {
      if (!synced.has(String(body))) early.push(`delivery of ${body}`);
      return 204;
    });

    await inParallel(120, 12, async (n) => {
      // Every third repeats the key of a request that may still be waiting for its sync.
      const marker = `marker-${n % 3 === 2 ? n - 1 : n}.`;
      const line = JSON.stringify({ type: 'a.b', payload: marker, payload_encoding: 'text' });
      if (n % 3 === 0) await gateway.api('POST', '/v1/events/batch', line);
      else await gateway.publish('a.b', marker, {}, { 'idempotency-key': marker });
      if (!synced.has(marker)) early.push(`202 for ${marker}`);
    });

    await subscriber.received(80);
    assert.deepEqual(early, []);
  });

  test('killed again and again under load, it loses nothing and stores nothing twice', async (t) => {
    const gateway = await startGateway(t);
    const steady = await gateway.subscribe(receiver.accepts());
    const flaky = await gateway.subscribe(receiver.failsFirst(1), { retry: { initial: '50ms' } });
    const random = seededRandom(2);
    const load = startProducers(gateway, 16);

    try {
      for (let crash = 0; crash < CRASHES; crash++) {
        const goal = load.acknowledged.size + 20 + random() * 200;
        await until(() => load.acknowledged.size >= goal, 'more acknowledgements');
        await gateway.restart('SIGKILL');
      }
    } finally {
      load.stopped = true;
    }
    await load.done;
    await nothingPending(gateway);

    const ids = [...load.acknowledged.keys()].sort();
    const stored = await gateway.list('/v1/events?order=oldest&limit=1000');
    assert.deepEqual(
      stored.map(({ id, state }) => [id, state]),
      ids.map((id) => [id, 'completed']),
    );
    assert.ok(ids.every((id) => steady.counts.get(id) >= 1 && flaky.counts.get(id) >= 2));
    for (const { id, body } of [...steady.requests, ...flaky.requests]) {
      assert.equal(String(body), load.acknowledged.get(id));
    }
    await gateway.stop();
    await assertSound(gateway.data);
  });

  test('a restart with a backlog, while more is posted, sends nothing twice', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(
      async ({ body }) => {
        await sleep(JSON.parse(body).n % 100 === 7 ? 700 : 1);
        return 204;
      },
      { state: 'paused' },
    );
    const backlog = await gateway.publishMany('a.b', 1000);
    await gateway.api('PATCH', subscriber.path, { state: 'active' });

    await gateway.restart();
    const later = await inParallel(300, 8, (n) => gateway.publish('a.b', { n }));

    await nothingPending(gateway);
    assert.deepEqual(subscriber.requests.map(({ id }) => id).sort(), [
      ...backlog,
      ...later.map(({ id }) => id).sort(),
    ]);
  });
});

describe('stopping', { concurrency: true }, () => {
  /** A gateway that has been sent SIGTERM with one request in flight, and that request. */
  async function stopDuringSend(t) {
    const gateway = await startGateway(t);
    let response;
    const subscriber = await gateway.subscribe(
      (_, held) => {
        response = held;
      },
      { timeout: '5m' },
    );
    const { id } = await gateway.publish('a.b');
    await subscriber.received(1);
    subscriber.behaviour = receiver.accepts();
    gateway.run.child.kill('SIGTERM');
    await until(() => gateway.output.includes('Stopping.'));
    return { gateway, subscriber, id, response };
  }

  test('a request in flight may finish, and is not sent again', async (t) => {
    const { gateway, subscriber, id, response } = await stopDuringSend(t);

    const late = await gateway.request('POST', '/v1/events?type=a.b', {}).catch((error) => error);
    response.end();

    assert.ok(late.status === 503 || late instanceof Error);
    assert.equal((await gateway.exited()).code, 0);
    await gateway.start();
    assert.equal((await gateway.event(id)).state, 'completed');
    assert.equal(subscriber.requests.length, 1);
  });

  for (const [title, signal, code] of [
    ['a request that hangs holds up the exit only for a while', null, 0],
    ['a second signal does not wait for it', 'SIGINT', 0],
    ['SIGKILL does no harm then', 'SIGKILL', null],
  ]) {
    test(`${title}, and the event arrives after a restart`, async (t) => {
      const { gateway, subscriber, id } = await stopDuringSend(t);

      if (signal) gateway.run.child.kill(signal);

      assert.equal((await gateway.exited()).code, code);
      await gateway.start();
      const event = await gateway.eventIs(id, 'completed');
      assert.deepEqual([subscriber.requests.length, event.deliveries[0].attempts], [2, 1]);
    });
  }
});
