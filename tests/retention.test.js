import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startFaultyGateway } from './support/faults.js';
import {
  assertSound,
  countRows,
  databaseOf,
  fileBytes,
  folderBytes,
  KIB,
  MIB,
} from './support/folder.js';
import { assertProblem, DATABASE, startGateway } from './support/gateway.js';
import { drained, QUICK_RETRY, setState, statsAre } from './support/lanes.js';
import { receiver } from './support/receiver.js';
import { inParallel, until } from './support/wait.js';

const BRIEFLY = { flags: ['--retention', '1s'] };
const HOUR_S = 3600;

const isKept = async (gateway, id) =>
  (await gateway.request('GET', `/v1/events/${id}`)).status === 200;

const isPruned = (gateway, id) =>
  until(async () => !(await isKept(gateway, id)), `${id} to be pruned`);

/** Waits until pruning has gone past everything published so far. */
const pruningPasses = async (gateway) => isPruned(gateway, (await gateway.publish('marker')).id);

describe('--retention', { concurrency: true }, () => {
  test('finished history leaves every table', async (t) => {
    const gateway = await startGateway(t);
    const retry = { ...QUICK_RETRY, max_attempts: 2 };
    const good = await gateway.subscribe(receiver.failsFirst(1), { types: ['a'], retry });
    const bad = await gateway.subscribe(receiver.answers(500), { types: ['a'], retry });
    const before = await countRows(gateway.data);
    const doomed = await gateway.createSubscription({ types: ['a'] });
    await gateway.publishMany('a', 20, (n) => ({ key: `k${n}` }));
    // Enough to fill a segment of the index.
    await gateway.publishMany('unmatched', 26_000, (n) => ({ idempotency_key: `i${n}` }));
    await gateway.api('DELETE', doomed.path);
    await gateway.api('POST', `${bad.path}/replay`, {});
    await drained(gateway, good);
    const filled = await countRows(gateway.data);
    const index = DATABASE ? [] : ['postings', 'key_filters'];
    for (const table of ['payloads', 'deliveries', 'attempts', ...index]) {
      assert.ok(filled[table], table);
    }

    await gateway.restart('SIGTERM', BRIEFLY);

    // The logs of tallies and commits keep a bounded number of rows. The audit log has gained two.
    const text = (counts) => JSON.stringify({ ...counts, tallies: 0, commits: 0 });
    before.resources += 2;
    const emptied = async () => text(await countRows(gateway.data)) === text(before);
    await until(emptied, 'the tables to empty');
    const { pending, completed, failed } = await gateway.api('GET', '/v1/stats');
    assert.deepEqual([pending, completed, failed], [0, 0, 0]);
    await assertSound(gateway.data);
  });

  test('unfinished work keeps its payload, and its time starts when it finishes', async (t) => {
    const gateway = await startGateway(t, BRIEFLY);
    const retry = { initial: '100ms', factor: 1 };
    const failing = await gateway.subscribe(receiver.answers(500), { types: ['retried'], retry });
    await gateway.subscribe(receiver.accepts(), { types: ['retried', 'queued', 'later'] });
    await gateway.subscribe(receiver.answers(202), { types: ['deferred'], completion: 'async' });
    await gateway.createSubscription({ types: ['queued'] });
    const types = ['retried', 'unmatched', 'queued', 'unmatched', 'deferred', 'later'];
    const ids = await gateway.publishMany('', types.length, (n) => ({
      type: types[n],
      ...(types[n] === 'later' ? { delay: '1h' } : {}),
    }));

    await pruningPasses(gateway);

    for (const [n, id] of ids.entries()) {
      if (types[n] === 'unmatched') await isPruned(gateway, id);
      else assert.deepEqual(await gateway.api('GET', `/v1/events/${id}/payload`), { n });
    }
    let finished;
    failing.behaviour = () => {
      finished = performance.now();
      return 204;
    };
    await isPruned(gateway, ids[0]);
    assert.ok(performance.now() - finished >= 990);
    assert.equal((await assertSound(gateway.data)).events, 3);
  });

  test('what finishes late, behind a large stuck backlog, is pruned too', async (t) => {
    const gateway = await startGateway(t, BRIEFLY);
    await gateway.createSubscription({ types: ['stuck'] });
    const late = await gateway.subscribe(receiver.accepts(), { types: ['late'], state: 'paused' });
    await gateway.publishMany('', 6000, (n) => ({ type: n % 20 ? 'stuck' : 'late' }));
    await pruningPasses(gateway);

    await setState(gateway, late, 'active');

    await until(async () => (await countRows(gateway.data)).events === 5700);
    assert.equal((await assertSound(gateway.data)).unfinished, 5700);
  });

  test('ids keep rising after everything is pruned and the clock has gone back', async (t) => {
    const { gateway, faults } = await startFaultyGateway(t, BRIEFLY);
    const { id } = await gateway.publish('a');
    await isPruned(gateway, id);
    faults.set({ clockStepS: -HOUR_S });
    await gateway.restart('SIGKILL');
    assert.ok((await gateway.publish('a')).id > id);
  });
});

describe('pruning under load', { concurrency: true }, () => {
  test('it keeps up with publishing at full rate', async (t) => {
    const gateway = await startGateway(t, BRIEFLY);
    const batches = [];
    const olderThan = (ageMs) => batches.filter(({ at }) => at < performance.now() - ageMs);

    // Publishing goes on until pruning has passed three seconds' worth of it and is close behind.
    const caughtUp = async () => {
      await inParallel(4, 2, async () => {
        const ids = await gateway.publishMany('a', 200, () => ({ payload: 'x'.repeat(KIB) }));
        batches.push({ id: ids[0], at: performance.now() });
      });
      return olderThan(4000).length && !(await isKept(gateway, olderThan(2000).at(-1).id));
    };
    const deadline = performance.now() + 20_000;
    while (!(await caughtUp())) assert.ok(performance.now() < deadline, 'it fell behind');

    assert.ok((await countRows(gateway.data)).events < batches.length * 200);
  });

  test('the file gives back what a burst took, and the log stays small', async (t) => {
    const gateway = await startGateway(t, { sqlite: true });
    const database = databaseOf(gateway.data);
    await inParallel(80, 4, () => gateway.publish('a', Buffer.alloc(MIB, 'x')));

    await gateway.restart('SIGTERM', BRIEFLY);

    await until(() => {
      assert.ok(fileBytes(`${database}-wal`) <= 16 * MIB);
      return fileBytes(database) <= 65 * MIB;
    }, 'the file to shrink');
  });
});

describe('--max-disk', { concurrency: true }, () => {
  const LIMITED = { flags: ['--max-disk', '32MiB'] };
  const payload = Buffer.alloc(128 * KIB, 'x');

  async function fill(gateway, type) {
    const ids = [];
    for (;;) {
      const answer = await gateway.request('POST', `/v1/events?type=${type}`, payload);
      if (answer.status !== 202) return { ids, refusal: answer };
      assert.ok(ids.push(answer.json.id) * payload.length < 32 * MIB);
    }
  }

  test('the oldest finished events make room, and no more of them than need to', async (t) => {
    const gateway = await startGateway(t, LIMITED);
    await gateway.createSubscription({ types: ['stuck'] });
    const stuck = await gateway.publish('stuck', payload);
    const ids = [];
    for (let n = 0; n < 280; n++) {
      ids.push((await gateway.publish('a', payload)).id);
      assert.ok(folderBytes(gateway.data) <= 32 * MIB);
    }

    const kept = (await gateway.list('/v1/events?type=a')).map(({ id }) => id).reverse();
    assert.ok(kept.length >= 80, `${kept.length} are left`);
    assert.deepEqual(kept, ids.slice(-kept.length));
    assert.ok(await isKept(gateway, stuck.id));
  });

  test('a burst of large events waits for pruning, and is not refused', async (t) => {
    const gateway = await startGateway(t, LIMITED);
    await inParallel(48, 8, async () => {
      await gateway.publish('a', Buffer.alloc(MIB, 'x'));
      assert.ok(folderBytes(gateway.data) <= 32 * MIB);
    });
  });

  test('unfinished work fills it, gives 503, and makes room as it drains', async (t) => {
    const gateway = await startGateway(t, LIMITED);
    const subscriber = await gateway.subscribe(receiver.accepts(), { state: 'paused' });

    const { ids, refusal } = await fill(gateway, 'a');

    assertProblem(refusal, 503, /--max-disk/);
    assert.ok(refusal.headers['retry-after'] >= 1);
    assert.ok(ids.length > 100);
    await gateway.restart();
    ids.push(...(await fill(gateway, 'a')).ids);
    assert.ok(folderBytes(gateway.data) <= 32 * MIB);

    await setState(gateway, subscriber, 'active');
    await subscriber.receivedAll(ids);
    await until(async () => (await gateway.request('GET', '/readyz')).status === 200);
    await gateway.publish('a', payload);
  });

  test('a folder that is already over the limit shrinks to fit', async (t) => {
    const gateway = await startGateway(t, { sqlite: true });
    const events = await inParallel(45, 1, () => gateway.publish('a', Buffer.alloc(MIB, 'x')));

    await gateway.restart('SIGTERM', LIMITED);

    await until(() => folderBytes(gateway.data) <= 32 * MIB, 'the folder to shrink');
    assert.ok(await isKept(gateway, events.at(-1).id));
    await assertSound(gateway.data);
  });
});

describe('steps of the clock', { concurrency: true }, () => {
  test('an hour back and a day forward delay nothing and purge nothing', async (t) => {
    const { gateway, faults } = await startFaultyGateway(t, { flags: ['--retention', '10m'] });
    const healthy = await gateway.subscribe(receiver.accepts(), { types: ['a'] });
    const fields = { types: ['a'], retry: QUICK_RETRY };
    const dead = await gateway.subscribe(receiver.answers(503), fields);
    const ids = [];
    for (const clockStepS of [0, -HOUR_S, 24 * HOUR_S]) {
      faults.set({ clockStepS });
      const event = await gateway.publish('a');
      assert.ok(Math.abs(Date.parse(event.created_at) - Date.now() - clockStepS * 1000) < 600_000);
      ids.push(event.id, ...(await gateway.publishMany('a', 9)));
      await healthy.receivedAll(ids);
      // These probes take longer than the janitor's pause between two rounds.
      await dead.received(dead.requests.length + 30);
    }

    dead.behaviour = receiver.accepts();
    assert.equal((await drained(gateway, dead)).failed, 0);
    assert.deepEqual(ids, [...ids].sort());
    const listed = await gateway.list('/v1/events?type=a&limit=7');
    assert.deepEqual(listed.map(({ id }) => id).reverse(), ids);
  });

  for (const when of ['while it runs', 'while it is stopped']) {
    test(`an hour back ${when} delays no retry or deadline, and hurries no set time`, async (t) => {
      const { gateway, faults } = await startFaultyGateway(t);
      const retrying = await gateway.subscribe(receiver.failsFirst(1), {
        retry: { initial: '6s' },
      });
      const silent = await gateway.subscribe(receiver.failsFirst(1, 202), {
        completion: 'async',
        completion_timeout: '4s',
        retry: QUICK_RETRY,
      });
      const set = await gateway.publish('a', {}, { delay: '20m' });
      const ids = await gateway.publishMany('a', 300);
      await retrying.receivedAll(ids);
      await silent.receivedAll(ids);

      if (when.endsWith('stopped')) await gateway.stop();
      faults.set({ clockStepS: -HOUR_S });
      if (when.endsWith('stopped')) await gateway.start();

      for (const each of [retrying, silent]) await statsAre(gateway, each, { completed: 300 });
      assert.deepEqual((await gateway.event(set.id)).deliveries, set.deliveries);
    });
  }

  test('a step forward does not age finished history', async (t) => {
    const { gateway, faults } = await startFaultyGateway(t, { flags: ['--retention', '2s'] });
    const started = performance.now();
    const { id } = await gateway.publish('a');

    faults.set({ clockStepS: 24 * HOUR_S });

    const later = await gateway.publish('a');
    await isPruned(gateway, id);
    assert.ok(performance.now() - started >= 1990);
    await isPruned(gateway, later.id);
  });

  test('events from a clock that was wrong do not stop pruning', async (t) => {
    const initially = { clockStepS: 24 * HOUR_S };
    const { gateway, faults } = await startFaultyGateway(t, { ...BRIEFLY, initially });
    await gateway.publish('a');
    faults.set({ clockStepS: 0 });
    await pruningPasses(gateway);
  });
});
