import assert from 'node:assert/strict';
import fs from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { scratchFolder } from './support/cleanup.js';
import { faultyFolder, startFaultyGateway } from './support/faults.js';
import { assertSound, databaseOf, folderText, KIB, sql } from './support/folder.js';
import { DATABASE, keepToSqlite, runPostern, send, startGateway } from './support/gateway.js';
import { range, setState, statsAre } from './support/lanes.js';
import { receiver, verify } from './support/receiver.js';
import { inParallel, seededRandom, until } from './support/wait.js';

keepToSqlite();

const PAGE_BYTES = 8 * KIB;

async function succeeds(args, options) {
  const { code, stderr } = await runPostern(args, options);
  assert.equal(code, 0, stderr);
}

async function fails(args, complaint, options) {
  const { code, stderr } = await runPostern(args, options);
  assert.ok(code === 1 || code === 2, `exit ${code}: ${stderr}`);
  assert.match(stderr, complaint);
}

async function backUp(t, gateway) {
  const file = join(scratchFolder(t), 'backup.db');
  await succeeds(['backup', file, '--data', gateway.data]);
  return file;
}

async function startRestored(t, file, options) {
  const data = join(scratchFolder(t), 'new', 'data');
  await succeeds(['restore', file, '--data', data]);
  return startGateway(t, { ...options, data });
}

describe('backup and restore', { concurrency: true }, () => {
  test('a backup under load has all that was acknowledged, and no half batch', async (t) => {
    const gateway = await startGateway(t);
    await gateway.subscribe(receiver.accepts(), { types: ['live'] });
    await gateway.createSubscription({ types: ['queued'] });
    let acknowledged = 0;
    let loading = true;
    const load = inParallel(2, 2, async () => {
      while (loading) {
        await gateway.publishMany('', 50, (n) => ({ type: n % 10 ? 'queued' : 'live' }));
        acknowledged += 50;
      }
    });

    const backups = await inParallel(3, 1, async (n) => {
      await until(() => acknowledged > 1000 * (n + 1));
      return { before: acknowledged, file: await backUp(t, gateway) };
    }).finally(() => {
      loading = false;
    });
    await load;

    for (const { before, file } of backups) {
      const { events } = await assertSound(file);
      assert.ok(events >= before);
      assert.equal(events % 50, 0);
      assert.deepEqual(fs.readdirSync(join(file, '..')), ['backup.db']);
      assert.equal(fs.statSync(file).mode & 0o777, 0o600);
    }
  });

  test('a restored gateway has the subscriptions, secrets, keys and pending work', async (t) => {
    const gateway = await startGateway(t);
    const fields = { types: ['a'], state: 'paused', headers: { 'x-key': 'k' } };
    const paused = await gateway.subscribe(receiver.accepts(), fields);
    const worker = await gateway.subscribe(receiver.answers(202), {
      types: ['job'],
      completion: 'async',
    });
    const ids = await gateway.publishMany('a', 50);
    const job = await gateway.publish('job', {}, {}, { 'idempotency-key': 'job' });
    await statsAre(gateway, worker, { awaiting: 1 });
    const subscriptions = await gateway.list('/v1/subscriptions');
    await gateway.stop('SIGKILL');

    const restored = await startRestored(t, await backUp(t, gateway));

    assert.deepEqual(await restored.list('/v1/subscriptions'), subscriptions);
    assert.equal((await restored.publish('job', {}, {}, { 'idempotency-key': 'job' })).id, job.id);
    const { pathname } = new URL(worker.requests[0].headers['postern-completion-url']);
    await send('POST', restored.url + pathname, { body: { status: 'completed' } });
    await restored.eventIs(job.id, 'completed');
    await setState(restored, paused, 'active');
    await paused.receivedAll(ids);
    verify(paused.requests[0], paused.secret);
    assert.equal(paused.requests[0].headers['x-key'], 'k');
  });

  test('neither overwrites anything', async (t) => {
    const gateway = await startGateway(t);
    const file = await backUp(t, gateway);
    await gateway.publish('a');

    await fails(['backup', file, '--data', gateway.data], /exists already/);
    await fails(['restore', file, '--data', gateway.data], /in use/);
    await gateway.stop();
    await fails(['restore', file, '--data', gateway.data], /has a database already/);

    assert.equal((await assertSound(file)).events, 0);
    assert.equal((await assertSound(gateway.data)).events, 1);
  });

  test('a wrong path is named, and nothing is created', async (t) => {
    const folder = scratchFolder(t);
    const nowhere = join(folder, 'nowhere');
    await fails(['backup', join(folder, 'a.db'), '--data', nowhere], /nowhere: No such file/);
    await fails(['backup', join(folder, 'a.db'), '--data', folder], /postern.db: No such file/);
    await fails(['restore', nowhere, '--data', join(folder, 'data')], /nowhere: No such file/);
    await fails(['check', '--data', nowhere], /nowhere: No such file/);
    await fails(['backup'], /needs a FILE/);
    assert.deepEqual(fs.readdirSync(folder), []);
  });

  const { ENOSPC, EIO } = constants.errno;
  for (const fault of [{ writeErrno: ENOSPC }, { syncErrno: EIO }]) {
    test(`a backup that meets ${JSON.stringify(fault)} fails and leaves no file`, async (t) => {
      const gateway = await startGateway(t);
      const faults = faultyFolder(t);
      fs.mkdirSync(faults.folder);
      faults.set(fault);

      const args = ['backup', join(faults.folder, 'a.db'), '--data', gateway.data];
      await fails(args, /Cannot write \S+a\.db: /, { env: faults.env });

      assert.deepEqual(fs.readdirSync(faults.folder), []);
    });
  }
});

describe('check', { concurrency: true }, () => {
  async function sampleBackup(t) {
    const gateway = await startGateway(t);
    await gateway.createSubscription();
    await gateway.subscribe(receiver.accepts(), { types: ['none'] });
    await gateway.publishMany('a', 400);
    // A start writes the queue rows, which the newest events otherwise do without.
    await (await gateway.restart()).publishMany('a', 100);
    const file = await backUp(t, gateway);
    assert.deepEqual(await assertSound(gateway.data), await assertSound(file));
    return file;
  }

  test('it counts what a sound file holds, and leaves it as it was', async (t) => {
    const file = await sampleBackup(t);
    const bytes = fs.readFileSync(file);
    assert.deepEqual(await assertSound(file), { events: 500, subscriptions: 2, unfinished: 500 });
    assert.ok(bytes.equals(fs.readFileSync(file)));
  });

  test('it finds damaged pages, and restore refuses them', async (t) => {
    const file = await sampleBackup(t);
    const sound = fs.readFileSync(file);
    const random = seededRandom(3);
    const noise = Buffer.from(range(PAGE_BYTES).map(() => random() * 256));
    const pages = range(sound.length / PAGE_BYTES);
    const damaged = [
      Buffer.alloc(0),
      Buffer.from('not a database, but a letter\n'.repeat(50)),
      sound.subarray(0, sound.length / 2),
      sound.subarray(0, sound.length - PAGE_BYTES),
      ...pages.map((page) =>
        Buffer.from(sound).fill(page % 2 ? 0 : noise, page * PAGE_BYTES, (page + 1) * PAGE_BYTES),
      ),
    ];
    const data = join(scratchFolder(t), 'data');

    for (const [n, bytes] of damaged.entries()) {
      fs.writeFileSync(file, bytes);
      await fails(n % 2 ? ['check', file] : ['restore', file, '--data', data], /backup\.db/);
    }
    assert.equal(fs.existsSync(data), false);
  });

  const breakages = {
    'DELETE FROM payloads WHERE event = (SELECT min(id) FROM events)': /1 payloads/,
    'UPDATE payloads SET body = zeroblob(length(body)) WHERE event = (SELECT min(id) FROM events)':
      /1 payloads have changed, the latest that of evt_/,
    'DELETE FROM pending WHERE event = (SELECT min(id) FROM events)': /1 queue rows are missing/,
    'DELETE FROM events WHERE id = (SELECT min(id) FROM events)': /1 queue rows belong to no/,
    'UPDATE resources SET document = substr(document, 9) WHERE kind = 1': /2 subscriptions/,
    'PRAGMA user_version = 1000': /newer Postern/,
    'PRAGMA application_id = 1': /not a Postern database/,
  };
  test('it finds rows that do not fit together', async (t) => {
    const file = await sampleBackup(t);
    const sound = fs.readFileSync(file);
    for (const [statement, complaint] of Object.entries(breakages)) {
      fs.writeFileSync(file, sound);
      await sql(file, statement, { write: true });
      await fails(['check', file], complaint);
    }
  });
});

describe('snapshots', { concurrency: true }, () => {
  const flagsFor = (folder, every, keep) =>
    Object.entries({ dir: folder, every, keep }).map(
      ([key, value]) => `--snapshot-${key}=${value}`,
    );

  const snapshotsIn = (folder) =>
    fs
      .readdirSync(folder)
      .filter((name) => /^postern-\d{8}T\d{9}Z\.db$/.test(name))
      .sort();

  async function awaitSnapshots(folder, count) {
    const old = snapshotsIn(folder);
    const seen = new Set();
    await until(() => {
      for (const name of snapshotsIn(folder)) if (!old.includes(name)) seen.add(name);
      return seen.size >= count;
    }, `${count} new snapshots`);
  }

  test('they rotate, and a standby takes over from the newest', async (t) => {
    const folder = scratchFolder(t);
    fs.writeFileSync(join(folder, 'notes.txt'), '');
    fs.writeFileSync(join(folder, 'postern-20200101T000000000Z.db.partial-abcdef'), '');
    const gateway = await startGateway(t, { flags: flagsFor(folder, '100ms', 2) });
    const subscriber = await gateway.subscribe(receiver.accepts(), { state: 'paused' });
    const ids = await gateway.publishMany('a', 100);

    await awaitSnapshots(folder, 4);
    await gateway.stop();

    assert.deepEqual(fs.readdirSync(folder).sort(), ['notes.txt', ...snapshotsIn(folder)]);
    assert.equal(snapshotsIn(folder).length, 2);
    const standby = await startRestored(t, join(folder, snapshotsIn(folder)[1]));
    await setState(standby, subscriber, 'active');
    await subscriber.receivedAll(ids);
  });

  test('restarts do not rotate the older ones away', async (t) => {
    const folder = scratchFolder(t);
    const gateway = await startGateway(t, { flags: flagsFor(folder, '1h', 1) });
    const first = await until(() => snapshotsIn(folder)[0]);
    await (await gateway.restart()).publishMany('a', 2000);
    await gateway.stop();
    assert.deepEqual(snapshotsIn(folder), [first]);
  });

  test('the latest is kept even when the clock has gone back', async (t) => {
    const folder = scratchFolder(t);
    const { gateway, faults } = await startFaultyGateway(t, {
      flags: flagsFor(folder, '100ms', 1),
    });
    await awaitSnapshots(folder, 1);
    faults.set({ clockStepS: -3600 });
    await gateway.publish('a');

    await awaitSnapshots(folder, 3);
    await gateway.stop();

    assert.equal((await assertSound(join(folder, snapshotsIn(folder)[0]))).events, 1);
  });

  test('a failure is logged, costs no good snapshot, and does not stop the gateway', async (t) => {
    const faults = faultyFolder(t);
    const flags = flagsFor(faults.folder, '100ms', 1);
    const gateway = await startGateway(t, { flags, env: faults.env });
    await awaitSnapshots(faults.folder, 1);

    faults.set({ syncErrno: constants.errno.EIO });

    await until(() => /No snapshot was made/.test(gateway.output));
    await gateway.publish('a');
    await assertSound(join(faults.folder, snapshotsIn(faults.folder)[0]));
    faults.set({ syncErrno: 0 });
    await awaitSnapshots(faults.folder, 1);
  });

  test('a folder that cannot be made is refused at the start', async (t) => {
    const folder = scratchFolder(t);
    fs.writeFileSync(join(folder, 'file'), '');
    const args = ['serve', '--listen', '127.0.0.1:0', '--data', join(folder, 'data')];
    await fails([...args, '--snapshot-dir', join(folder, 'file', 'x')], /Cannot keep snapshots/);
  });
});

describe('encryption at rest', { concurrency: true }, () => {
  const KEY = '0123456789abcdef'.repeat(4);
  const keyed = (key = KEY) => ({ env: { POSTERN_SECRET_KEY: key } });

  /** Returns a subscriber, with the `secrets` that should be in no file. */
  async function subscribeWithSecrets(gateway) {
    const headers = { authorization: 'Bearer hidden-header' };
    const subscriber = await gateway.subscribe(receiver.accepts(), { headers });
    await gateway.api('PATCH', subscriber.path, { url: `${subscriber.url}/hidden-path` });
    const url = subscriber.url.replace('//', '//user:hidden-password@');
    const others = await inParallel(60, 1, (n) =>
      gateway.createSubscription({ url, types: ['none'], description: 'x'.repeat(1 + n * 15) }),
    );
    for (const { path } of others.filter((_, n) => n % 3)) await gateway.api('DELETE', path);
    const rotated = await gateway.api('POST', `${subscriber.path}/secret/rotate`, {});
    const signing = [subscriber, rotated, ...others].map(({ secret }) => secret.slice(6));
    return Object.assign(subscriber, { secrets: ['hidden-', ...signing] });
  }

  function secretsIn(folder, { secrets }) {
    const text = folderText(folder);
    return [...secrets, KEY].filter((secret) => text.includes(secret));
  }

  async function assertSigns(gateway, subscriber) {
    await gateway.publish('a');
    const [request] = await subscriber.received(1);
    verify(request, subscriber.secret);
    assert.equal(request.headers.authorization, 'Bearer hidden-header');
  }

  test('no secret is in the folder or a backup, and a restore needs only the key', async (t) => {
    const gateway = await startGateway(t, keyed());
    const subscriber = await subscribeWithSecrets(gateway);
    const file = await backUp(t, gateway);

    assert.deepEqual(secretsIn(gateway.data, subscriber), []);
    assert.deepEqual(secretsIn(join(file, '..'), subscriber), []);
    await assertSigns(await startRestored(t, file, keyed()), subscriber);
  });

  test('a key added to an existing folder leaves no plain copy', async (t) => {
    const gateway = await startGateway(t, { database: DATABASE });
    const subscriber = await subscribeWithSecrets(gateway);
    assert.ok(secretsIn(gateway.data, subscriber).includes('hidden-'));

    await gateway.restart('SIGKILL', keyed());

    assert.deepEqual(secretsIn(gateway.data, subscriber), []);
    await assertSigns(gateway, subscriber);
  });

  test('a wrong, missing or short key is refused and harms nothing', async (t) => {
    const gateway = await startGateway(t, keyed());
    const subscriber = await subscribeWithSecrets(gateway);
    await gateway.stop();
    const bytes = fs.readFileSync(databaseOf(gateway.data));
    const serve = ['serve', '--listen', '127.0.0.1:0', '--data', gateway.data];
    const file = join(scratchFolder(t), 'key');

    await fails(serve, /not the one that encrypted/, keyed(`${KEY}0`));
    await fails(serve, /POSTERN_SECRET_KEY or with --secret-key-file/);
    await fails(serve, /at least 32/, keyed('hunter2'));
    await fails([...serve, '--secret-key-file', file], /No such file/);
    assert.ok(bytes.equals(fs.readFileSync(databaseOf(gateway.data))));

    fs.writeFileSync(file, `\ufeff${KEY} \r\n`);
    await gateway.start({ env: {}, flags: ['--secret-key-file', file] });
    await assertSigns(gateway, subscriber);
  });
});
