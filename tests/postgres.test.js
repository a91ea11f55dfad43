// Getting onto PostgreSQL: connecting, privileges, formats, and moving a data folder there.
import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { issue, withToken } from './support/access.js';
import { scratchFolder } from './support/cleanup.js';
import { assertSoundDatabase } from './support/cluster.js';
import { publishAwkward, readFeed, startProgram } from './support/feed.js';
import { BINARY, runPostern, startGateway } from './support/gateway.js';
import { drained, numberOf, range, setState } from './support/lanes.js';
import { completionUrl, NO_RETRY, reported } from './support/lifecycle.js';
import { startPostgres } from './support/postgres.js';
import { receiver, verify } from './support/receiver.js';

const PASSWORD = 'hunter2-hunter2';
const KEYED = { POSTERN_SECRET_KEY: 'a key of thirty-two characters or more' };

async function fails(args, complaint, env) {
  const { code, stdout, stderr } = await runPostern(args, { env });
  assert.ok(code > 0, stderr);
  assert.match(stderr, complaint);
  assert.ok(!(stdout + stderr).includes('hunter2'), stderr);
}

const serveOn = (t, url, ...more) => [
  ...['serve', '--listen', '127.0.0.1:0', '--data', scratchFolder(t), '--database', url],
  ...more,
];

/** Gives a gateway something of every kind, finished and not. */
async function fill(gateway) {
  const done = await gateway.subscribe(receiver.answers(200, '{"ok":1}'), { types: ['thing.*'] });
  const failed = await gateway.subscribe(receiver.answers(500), { types: ['a'], retry: NO_RETRY });
  const paused = await gateway.subscribe(receiver.accepts(), {
    types: ['a'],
    state: 'paused',
    ordering: 'strict',
    headers: { 'x-key': 'kept' },
  });
  const slow = await gateway.subscribe(receiver.answers(202), {
    types: ['b'],
    completion: 'async',
  });
  await gateway.api('POST', '/v1/schedules', { cron: '@yearly', type: 'year.begun' });
  await publishAwkward(gateway);
  await gateway.publishMany('a', 4, (n) => ({ idempotency_key: `k${n}`, key: 'one' }));
  await gateway.publishMany('unmatched', 3000, () => ({ payload: 'x'.repeat(2000) }));
  await gateway.publish('later', {}, { delay: '1h' });
  await gateway.publish('b');
  await Promise.all([drained(gateway, done), drained(gateway, failed), slow.received(1)]);
  return { paused, slow, reader: (await issue(gateway, 'read')).made };
}

async function everything(gateway) {
  const feed = await readFeed(gateway);
  const few = feed.filter(({ type }) => type !== 'unmatched' && type !== 'b');
  const lists = ['subscriptions', 'schedules', 'tokens', 'audit', 'events?key=one'];
  return {
    feed,
    events: await Promise.all(few.map(({ id }) => gateway.event(id))),
    attempts: await Promise.all(few.map(({ id }) => gateway.attempts(id))),
    lists: await Promise.all(lists.map((list) => gateway.list(`/v1/${list}`))),
  };
}

test('PostgreSQL', { concurrency: true }, async (outer) => {
  const postgres = await startPostgres(outer, { fsync: 'off', synchronous_commit: 'off' });
  const { PGHOST, PGPORT } = postgres.env;
  const urlOf = (user, rest = 'postgres') => `postgres://${user}@${PGHOST}:${PGPORT}/${rest}`;
  const cases = [];
  const promise = (title, work) => cases.push(outer.test(title, work));

  promise('the store passes the conformance suite that it passes on SQLite', async (t) => {
    const suite = join(dirname(BINARY), 'tests/store_test');
    const run = startProgram(t, [suite], { env: { TEST_DATABASE: postgres.url } });
    const { code, stdout, stderr } = await run.exit;
    assert.equal(code, 0, stdout + stderr);
    assert.ok(
      (await postgres.query("SELECT 1 FROM pg_namespace WHERE nspname LIKE 'suite%'")).length,
    );
  });

  promise('a wrong URL is explained, without its password', async (t) => {
    const user = `tester:${PASSWORD}`;
    for (const [url, complaint] of [
      [`mysql://${user}@${PGHOST}/db`, /must be a URL such as postgres:/],
      [urlOf(`${user}@x`), /%40/],
      [urlOf(`${user}/x`), /%2F/],
      [urlOf(`${user}%zz`), /%25/],
      [urlOf(user, 'postgres?sslmod=require'), /Check its parameters/],
      [urlOf(user, 'absent'), /database "absent" does not exist/],
      [urlOf(`nobody:${PASSWORD}`), /role "nobody" does not exist/],
      [`postgres://${user}@/db?host=${scratchFolder(t)}`, /Cannot use the database.*No such file/],
    ]) {
      await fails(serveOn(t, url), complaint);
    }
  });

  promise('a missing privilege is named, and owning the schema is enough', async (t) => {
    await postgres.execute('CREATE ROLE modest LOGIN; CREATE SCHEMA others');
    const url = urlOf(`modest:${PASSWORD}`);
    await fails(serveOn(t, url), /permission denied.*own the schema postern.*GRANT CREATE/);
    await fails(serveOn(t, url, '--database-schema', 'others'), /own the schema others/);

    await postgres.execute('CREATE SCHEMA lent AUTHORIZATION modest');
    const gateway = await startGateway(t, { database: ` ${url}\r`, schema: 'lent' });

    await gateway.subscribe();
    assert.equal((await gateway.publish('a', {}, { wait: '30s' })).state, 'completed');
    assert.ok(!gateway.output.includes(PASSWORD));
  });

  promise('commits wait for the log, though the server is set not to', async (t) => {
    const gateway = await startGateway(t, { database: postgres.url, schema: 'synced' });
    await postgres.execute(`ALTER TABLE synced.events
      ADD CHECK (current_setting('synchronous_commit') = 'on')`);
    await gateway.publish('a');
    assert.match(gateway.output, /fsync off/);
  });

  promise('a newer format is refused untouched', async (t) => {
    const gateway = await startGateway(t, { database: postgres.url, schema: 'newer' });
    await gateway.stop();
    await postgres.execute('UPDATE newer.format SET version = 999');

    await fails(serveOn(t, postgres.url, '--database-schema', 'newer'), /format 999.*newer/);
    await fails(['check'], /format 999/, gateway.databaseEnv);

    assert.deepEqual(await postgres.query('SELECT * FROM newer.format'), [{ version: 999 }]);
  });

  promise('check finds a missing row, and an empty schema', async (t) => {
    const gateway = await startGateway(t, { database: postgres.url, schema: 'damaged' });
    await gateway.publish('a');
    await postgres.execute('DELETE FROM damaged.payloads');
    await fails(['check'], /damaged: 1 payloads/, gateway.databaseEnv);
    await fails(['check', '--database', postgres.url], /postern holds no gateway's data/);
  });

  promise('migrate moves history, secrets and pending work', async (t) => {
    const gateway = await startGateway(t, { sqlite: true, env: KEYED });
    const { paused, slow, reader } = await fill(gateway);
    const before = await everything(gateway);
    const migrate = ['migrate', '--data', gateway.data, '--database', postgres.url];
    migrate.push('--database-schema', 'moved');
    await fails(migrate, /in use by another Postern/, KEYED);
    await gateway.stop('SIGKILL');
    await fails(migrate, /POSTERN_SECRET_KEY/);

    const { code, stdout, stderr } = await runPostern(migrate, { env: KEYED });

    assert.equal(code, 0, stderr);
    assert.match(stdout, /Events: 3016, subscriptions: 4, unfinished deliveries: 5/);
    await fails(migrate, /has a gateway's data already/, KEYED);
    // What is left in the folder is out of date.
    await fails(['serve', '--listen', '127.0.0.1:0', '--data', gateway.data], /--database/, KEYED);
    await fails(['backup', join(scratchFolder(t), 'a'), '--data', gateway.data], /PostgreSQL/);

    await gateway.start({ database: postgres.url, schema: 'moved' });
    assert.deepEqual(await everything(gateway), before);
    await withToken(gateway, reader).api('GET', '/v1/whoami');
    assert.equal(await reported(completionUrl(slow.requests[0]), 'completed'), 'completed');
    await gateway.publishMany('a', 5, (n) => ({ idempotency_key: `k${n}`, key: 'one' }));
    await setState(gateway, paused, 'active');
    assert.equal((await drained(gateway, paused)).completed, 5);
    assert.deepEqual(paused.requests.map(numberOf), range(5));
    verify(paused.requests[0], paused.secret);
    assert.equal(paused.requests[0].headers['x-key'], 'kept');
    await assertSoundDatabase(gateway);
  });

  promise("migrate carries the operator's token over, and waits for no node", async (t) => {
    const env = { POSTERN_TOKEN: '' };
    const old = await startGateway(t, { sqlite: true, env });
    await old.stop();
    const token = readFileSync(join(old.data, 'token'), 'utf8').trim();
    const node = await startGateway(t, { database: postgres.url, schema: 'tried', env });
    const migrate = ['migrate', '--data', old.data];
    await fails(migrate, /Nodes are using that database/, node.databaseEnv);
    await node.stop();

    assert.equal((await runPostern(migrate, { env: node.databaseEnv })).code, 0);

    rmSync(old.data, { recursive: true });
    await node.start();
    await withToken(node, { token }).api('GET', '/v1/whoami');
  });

  await Promise.all(cases);
});
