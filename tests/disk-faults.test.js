import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { afterTest, scratchFolder } from './support/cleanup.js';
import { faultyFolder, startFaultyGateway } from './support/faults.js';
import { assertSound, databaseOf, fileBytes, KIB, MIB, sql } from './support/folder.js';
import { assertProblem, keepToSqlite, runPostern, startGateway } from './support/gateway.js';
import { drained, gate, range, setState } from './support/lanes.js';
import { cutPower, readTrace } from './support/power.js';
import { receiver } from './support/receiver.js';
import { inParallel, seededRandom, until } from './support/wait.js';

keepToSqlite();

const { EIO, ENOSPC } = constants.errno;

const tryPublish = (gateway, payload = {}, headers = {}) =>
  gateway.request('POST', '/v1/events?type=a', payload, headers);

const readyIs = (gateway, status) =>
  until(async () => (await gateway.request('GET', '/readyz')).status === status, `ready ${status}`);

const storedIds = async (gateway) => (await gateway.list('/v1/events')).map(({ id }) => id).sort();

describe('a failing disk', { concurrency: true }, () => {
  for (const [name, writeErrno] of Object.entries({ EIO, ENOSPC })) {
    test(`${name} on writing gives 503, stores nothing, and passes by itself`, async (t) => {
      const { gateway, faults } = await startFaultyGateway(t);
      const subscriber = await gateway.subscribe(receiver.accepts());
      const before = await gateway.publish('a', {}, { wait: '30s' });
      const key = { 'idempotency-key': 'once' };

      faults.set({ writeErrno });

      const refusal = await tryPublish(gateway, {}, key);
      assertProblem(refusal, 503, /nothing was changed/);
      assert.ok(refusal.headers['retry-after'] >= 1);
      assertProblem(await gateway.request('PATCH', subscriber.path, { state: 'paused' }), 503);
      assertProblem(await gateway.request('DELETE', subscriber.path), 503);
      assert.deepEqual(await storedIds(gateway), [before.id]);
      assert.match(gateway.output, /database failed/);

      faults.set({ writeErrno: 0 });
      const after = await gateway.publish('a', {}, {}, key);
      await drained(gateway, subscriber);
      assert.deepEqual([...subscriber.counts.keys()], [before.id, after.id]);
      await assertSound(gateway.data);
    });
  }

  test('outcomes that cannot be recorded are kept, with no resending or spinning', async (t) => {
    const { gateway, faults } = await startFaultyGateway(t);
    const answer = gate();
    const subscriber = await gateway.subscribe(answer);
    await gateway.publishMany('a', 200);
    await subscriber.received(4);

    faults.set({ writeErrno: EIO });
    answer.open();

    const started = performance.now();
    await until(() => faults.get('failures') && performance.now() - started > 1500);
    assert.ok(faults.get('failures') < 200 + (performance.now() - started) / 50);
    await readyIs(gateway, 503);
    faults.set({ writeErrno: 0 });
    await drained(gateway, subscriber);
    assert.equal(subscriber.requests.length, 200);
  });

  test('the gateway stops cleanly while writes fail, and loses nothing', async (t) => {
    const { gateway, faults } = await startFaultyGateway(t);
    const answer = gate();
    const subscriber = await gateway.subscribe(answer);
    await gateway.publishMany('a', 20);
    faults.set({ writeErrno: EIO });
    answer.open();
    await until(() => faults.get('failures'));

    await gateway.stop();

    faults.set({ writeErrno: 0 });
    await drained(await gateway.start(), subscriber);
    assert.equal(subscriber.counts.size, 20);
  });

  test('a failed sync acknowledges nothing and ends the process', async (t) => {
    const { gateway, faults } = await startFaultyGateway(t);
    const ids = await gateway.publishMany('a', 10);

    faults.set({ syncErrno: EIO });

    await assert.rejects(tryPublish(gateway));
    assert.equal((await gateway.exited()).code, 1);
    assert.match(gateway.output, /failed to sync/);
    faults.set({ syncErrno: 0 });
    assert.deepEqual((await storedIds(await gateway.start())).slice(0, 10), ids);
  });

  test('with writes failing under load, just the acknowledged events are delivered', async (t) => {
    const random = seededRandom(1);
    const { gateway, faults } = await startFaultyGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts());
    const answers = [];
    for (let spell = 0; spell < 4; spell++) {
      faults.set({ writeErrno: 0 });
      await readyIs(gateway, 200);
      const failsFrom = 20 + Math.floor(random() * 40);
      await inParallel(failsFrom + 20, 6, async (n) => {
        if (n === failsFrom) faults.set({ writeErrno: EIO });
        answers.push(await tryPublish(gateway, Buffer.alloc(random() ** 3 * 200 * KIB, 'x')));
      });
    }
    faults.set({ writeErrno: 0 });

    assert.deepEqual(new Set(answers.map(({ status }) => status)), new Set([202, 503]));
    const taken = answers.filter(({ status }) => status === 202).map(({ json }) => json.id);
    await drained(gateway, subscriber);
    assert.deepEqual(subscriber.requests.map(({ id }) => id).sort(), taken.sort());
    await gateway.restart('SIGKILL');
    assert.deepEqual(await storedIds(gateway), taken);
    await assertSound(gateway.data);
  });
});

describe('a full disk', { concurrency: true }, () => {
  test('when others fill it, events are refused, the backlog drains, and it recovers', async (t) => {
    const { gateway, faults } = await startFaultyGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), { state: 'paused' });
    const ids = await gateway.publishMany('a', 300);

    faults.set({ othersBytes: 9900 * MIB, volumeBytes: 10_000 * MIB });

    await readyIs(gateway, 503);
    assertProblem(await tryPublish(gateway), 503, /disk is nearly full/);
    assert.equal((await gateway.request('GET', '/healthz')).status, 200);
    await setState(gateway, subscriber, 'active');
    await drained(gateway, subscriber);
    assert.deepEqual(await storedIds(gateway), ids);

    faults.set({ othersBytes: 0 });
    await readyIs(gateway, 200);
    await gateway.publish('a');
  });

  test('when its own backlog fills it, no write fails, and pruning frees it', async (t) => {
    const options = { flags: ['--retention', '1s'], initially: { volumeBytes: 64 * MIB } };
    const { gateway, faults } = await startFaultyGateway(t, options);
    const subscriber = await gateway.subscribe(receiver.accepts(), { state: 'paused' });
    const payload = Buffer.alloc(256 * KIB, 'x');
    const answers = await inParallel(260, 4, () => tryPublish(gateway, payload));
    assertProblem(answers.at(-1), 503, /disk is nearly full/);

    await setState(gateway, subscriber, 'active');

    const taken = answers.filter(({ status }) => status === 202);
    await subscriber.receivedAll(taken.map(({ json }) => json.id));
    await until(async () => (await storedIds(gateway)).length === 0);
    await until(async () => (await tryPublish(gateway, payload)).status === 202);
    assert.equal(faults.get('failures'), 0);
  });

  test('with not a byte left it restarts, answers reads, and recovers', async (t) => {
    const { gateway, faults } = await startFaultyGateway(t);
    const ids = await gateway.publishMany('a', 10);
    faults.set({ othersBytes: 10_000 * MIB, volumeBytes: 10_000 * MIB });

    await gateway.restart('SIGKILL');

    assertProblem(await tryPublish(gateway), 503);
    assert.deepEqual(await storedIds(gateway), ids);
    faults.set({ othersBytes: 0 });
    await readyIs(gateway, 200);
    await gateway.publish('a');
  });
});

describe('a slow backup', { concurrency: true }, () => {
  /** Starts one that keeps its view of the database open until the result is called. */
  async function stallBackup(t, gateway) {
    const faults = faultyFolder(t);
    const folder = join(faults.folder, '..');
    faults.set({ holdSyncs: 1 });
    const env = { ...faults.env, FAULTS_FOLDER: folder };
    const backup = runPostern(['backup', join(folder, 'a.db'), '--data', gateway.data], { env });
    const finish = async () => {
      faults.set({ holdSyncs: 0 });
      assert.equal((await backup).code, 0);
    };
    let finished;
    const finishOnce = () => (finished ??= finish());
    afterTest(t, finishOnce);
    await until(() => faults.get('held'), 'the backup to stall');
    return finishOnce;
  }

  test('it cannot grow the log past --max-disk, and the log shrinks after it', async (t) => {
    const gateway = await startGateway(t, { flags: ['--max-disk', '32MiB'] });
    const log = `${databaseOf(gateway.data)}-wal`;
    const payload = Buffer.alloc(256 * KIB, 'x');
    const finish = await stallBackup(t, gateway);

    const answers = await inParallel(200, 1, () => tryPublish(gateway, payload));

    assertProblem(answers.at(-1), 503, /backup/);
    assert.ok(fileBytes(log) <= 32 * MIB);
    await finish();
    await until(async () => (await tryPublish(gateway)).status === 202, 'room');
    await until(async () => (await tryPublish(gateway)) && fileBytes(log) <= 16 * MIB);
  });

  test('an erasure says so if the backup keeps it from finishing', async (t) => {
    const gateway = await startGateway(t);
    const { id } = await gateway.publish('a');
    const finish = await stallBackup(t, gateway);

    assertProblem(await gateway.request('DELETE', `/v1/events/${id}/payload`), 503, /Repeat/);

    await finish();
    await gateway.api('DELETE', `/v1/events/${id}/payload`);
  });
});

describe('a power cut', () => {
  /** Publishes, delivers and erases. Notes how far the trace had got at each acknowledgement. */
  async function recordWork(t) {
    const random = seededRandom(7);
    const { gateway, faults } = await startFaultyGateway(t, { traced: true });
    const subscriber = await gateway.subscribe(receiver.accepts());
    await gateway.createSubscription({ name: 'queue' });
    const { id: spare } = await gateway.publish('spare');
    const promises = await inParallel(120, 4, async (n) => {
      // An erasure empties the log, which puts checkpoints among the moments to cut.
      if (n % 25 === 24) await gateway.request('DELETE', `/v1/events/${spare}/payload`);
      const payload = `${n},`.repeat(1 + random() ** 3 * 5000);
      const { id } = await gateway.publish('a', payload);
      return { id, payload, at: fileBytes(faults.trace) };
    });
    await gateway.stop();
    return { trace: readFileSync(faults.trace), promises, subscriber };
  }

  test('nothing acknowledged is lost, whenever it comes and whatever it spares', async (t) => {
    const random = seededRandom(11);
    const pick = (items) => items[Math.floor(random() * items.length)];
    const { trace, promises, subscriber } = await recordWork(t);
    const steps = [...readTrace(trace)].filter(({ end }) => end >= promises[0].at);
    const moments = [
      promises.map(({ at }) => at),
      steps.filter(({ name }) => name === 'postern.db').map(({ end }) => end),
      steps.filter(({ action }) => action !== 'write').map(({ end }) => end),
      steps.filter(({ action }) => action === 'sync').map(({ end }) => end - 1),
    ];

    for (const round of range(24)) {
      const cut = pick(moments[round % moments.length]);
      const luck = [0, 0.5, 0.95][round % 3];
      const data = scratchFolder(t);
      cutPower(trace.subarray(0, cut), data, () => random() < luck);
      const owed = promises.filter(({ at }) => at <= cut);

      const gateway = await startGateway(t, { data });
      await inParallel(owed.length, 8, async (n) => {
        const { text } = await gateway.request('GET', `/v1/events/${owed[n].id}/payload`);
        assert.equal(text, owed[n].payload, `round ${round}, cut at ${cut}`);
      });
      await drained(gateway, subscriber);
      await gateway.stop();
      assert.ok((await assertSound(data)).unfinished >= owed.length);
    }
  });

  test('a cut just before its sync does lose an event, as it should', async (t) => {
    const { gateway, faults } = await startFaultyGateway(t, { traced: true });
    const start = fileBytes(faults.trace);
    await gateway.publish('a');
    const trace = readFileSync(faults.trace);
    const lastSync = [...readTrace(trace)].findLast(({ action }) => action === 'sync');
    assert.ok(lastSync.end > start);

    const data = scratchFolder(t);
    cutPower(trace.subarray(0, lastSync.end - 1), data, () => false);

    assert.deepEqual(await sql(databaseOf(data), 'SELECT count(*) FROM events'), ['0']);
  });
});
