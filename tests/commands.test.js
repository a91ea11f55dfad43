import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { scratchFolder } from './support/cleanup.js';
import { accessTo, onTerminal, runCommand, startCommand } from './support/feed.js';
import { runPostern, startGateway, TOKEN } from './support/gateway.js';
import { receiver, startReceiver, verify } from './support/receiver.js';
import { until } from './support/wait.js';

const lines = async (gateway, ...args) =>
  (await runCommand(gateway, args)).stdout.split('\n').slice(0, -1);
const rows = async (...all) => (await lines(...all)).map((line) => line.split('\t'));
const objects = async (...all) => (await lines(...all, '--json')).map((line) => JSON.parse(line));

async function assertExits(gateway, args, code, message, options) {
  const result = await startCommand(gateway, args, options).exit;
  assert.equal(result.code, code, `${args}: ${result.stderr}`);
  assert.match(result.stderr, message);
  return result;
}

function saved(t, contents) {
  const file = join(scratchFolder(t), 'file');
  writeFileSync(file, contents);
  return `@${file}`;
}

describe('client commands', { concurrency: true }, () => {
  test('publish sends the very bytes, from an operand, a file or a pipe', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.answers(200, '{"n": 1.10}'));
    const binary = Buffer.from([0, 0xff, 0x1b, 10]);
    const wait = ['--wait', '1m'];

    const [[id], outcome] = await rows(gateway, 'publish', 'a.b', ' {"z":1.10} ', ...wait);
    await lines(gateway, 'publish', 'a.b', saved(t, '\ufeff[1]\r\n'), ...wait);
    await runCommand(gateway, ['publish', 'a.b', '-', '--content-type', 'x/y', ...wait], {
      input: binary,
    });
    await lines(gateway, 'publish', ...wait, '--', 'a.b', '-5');

    assert.deepEqual(outcome, [subscriber.id, 'completed', '1', '-', '{"n":1.10}']);
    assert.deepEqual(
      subscriber.requests.map(({ body }) => body),
      [' {"z":1.10} ', '\ufeff[1]\r\n', binary, '-5'].map((each) => Buffer.from(each)),
    );
    assert.equal(subscriber.requests[2].headers['content-type'], 'x/y');
    assert.equal((await runCommand(gateway, ['events', 'payload', id])).stdout, ' {"z":1.10} ');

    const flags = '--tenant t --key a&b=é --delay 1h --priority HIGH --idempotency-key k'.split(
      ' ',
    );
    const [event] = await objects(gateway, 'publish', 'a.b', ...flags);
    assert.deepEqual([event.tenant, event.key, event.priority], ['t', 'a&b=é', 'high']);
    assert.deepEqual(await lines(gateway, 'publish', 'a.b', ...flags), [event.id]);
  });

  test('a subscription is made, changed and deleted, by id or by name', async (t) => {
    const gateway = await startGateway(t);
    const server = await startReceiver(t);
    const named = ['my hook', '--tenant', 'acme'];
    const [id, secret] = await lines(
      gateway,
      ...['subscribe', server.url, '--name', ...named, '--types', 'a.*, b.#', '--types', 'c'],
      ...['--header', 'X-A: 1, 2', '--header', 'X-B:x:y', '--format', 'template'],
      ...['--template', '{"n": 1.10}', '--filter', saved(t, '\ufeff{\r\n"n": 1}\r\n')],
      ...['--fields', '{"retry": {"max_attempts": 2}}'],
    );
    await lines(gateway, 'subscriptions', 'test', ...named);
    const [request] = server.requests;
    verify(request, secret);
    assert.deepEqual([request.headers['x-a'], request.headers['x-b']], ['1, 2', 'x:y']);
    assert.match(`${request.body}`, /1\.10/);

    await runCommand(gateway, ['subscriptions', 'update', id, `${server.url}/2`, '--timeout=2s'], {
      env: { ...accessTo(gateway), POSTERN_SECRET: `whsec_${'A'.repeat(32)}` },
    });
    assert.deepEqual(await lines(gateway, 'subscriptions', 'secret', id), [secret]);
    assert.deepEqual(await lines(gateway, 'subscriptions', 'pause', id), ['paused']);
    await gateway.publish('c', { n: 1 }, { tenant: 'acme' });
    assert.deepEqual(await rows(gateway, 'subscriptions'), [
      [id, 'acme', 'my hook', 'paused', '1', '0', 'a.*,b.#,c', `${server.url}/2`],
    ]);
    const [shown] = await objects(gateway, 'subscriptions', 'show', ...named);
    assert.deepEqual([shown.timeout, shown.retry.max_attempts, shown.stats.pending], ['2s', 2, 1]);

    const [rotated] = await lines(gateway, 'subscriptions', 'rotate', id, '--overlap', '0s');
    await lines(gateway, 'subscriptions', 'resume', id);
    verify((await server.received(2))[1], rotated);
    assert.throws(() => verify(server.requests[1], secret));
    await assertExits(gateway, ['subscriptions', 'delete', ' '], 5, /No subscription/);
    await lines(gateway, 'subscriptions', 'delete', ...named);
    assert.deepEqual(await gateway.list('/v1/subscriptions'), []);
  });

  test('events lists across pages, and a failure is found and replayed', async (t) => {
    const gateway = await startGateway(t);
    const fields = { name: 'x', types: ['bad'], retry: { max_attempts: 1 } };
    const subscriber = await gateway.subscribe(receiver.answers(500, 'no\tgood\n'), fields);
    const ids = await gateway.publishMany('a.b', 1100);
    const idsOf = async (...flags) => (await rows(gateway, 'events', ...flags)).map(([id]) => id);
    assert.deepEqual(await idsOf('--limit', '0', '--order', 'oldest', '--since', '1h'), ids);
    assert.deepEqual(await idsOf(), ids.slice(-20).reverse());
    assert.deepEqual(await idsOf('--until', '1h'), []);

    const failed = await assertExits(gateway, ['publish', 'bad', '--wait', '1m'], 6, /is failed/);
    const [id] = await idsOf('--state', 'failed');
    assert.ok(failed.stdout.startsWith(id));
    const [attempt] = await rows(gateway, 'events', 'attempts', id);
    assert.deepEqual([attempt[4], attempt[6]], ['500', 'no\\u0009good\\n']);
    assert.equal((await objects(gateway, 'events', 'explain', ids[0]))[0].reason, 'type');
    assert.ok((await lines(gateway, 'events', 'show', ` ${id} `)).includes('state\tfailed'));

    subscriber.behaviour = receiver.accepts();
    assert.deepEqual(await lines(gateway, 'replay', '--subscription', 'x'), ['Queued 1 delivery.']);
    await gateway.eventIs(id, 'completed');
    await lines(gateway, 'replay', ids[0], '--subscription', 'x', '--wait', '1m');
    assert.equal(subscriber.requests.at(-1).id, ids[0]);
    const later = await gateway.publish('bad', {}, { delay: '1h' });
    assert.deepEqual(await lines(gateway, 'events', 'cancel', later.id), ['cancelled']);
  });

  test('tail starts from now, and misses nothing across a crash', async (t) => {
    const gateway = await startGateway(t);
    const old = await gateway.publish('a.old');
    const run = startCommand(gateway, ['tail', '--types', 'a.*', '--count', '2', '--json']);
    await until(() => run.stderr.includes('Waiting for events'));

    await gateway.publish('b.other');
    await gateway.publish('a.first', '{\n"n": 1.10}');
    await gateway.restart('SIGKILL');
    await gateway.publish('a.second');

    const { code, stdout } = await run.exit;
    assert.equal(code, 0);
    assert.match(stdout, /^[^\n]*"a\.first".*"payload":\{"n":1\.10\}.*\n.*"a\.second".*\n$/);
    assert.equal((await rows(gateway, 'tail', '--since', '1h', '--count', '1'))[0][1], old.id);
  });

  test('status names what is in trouble, and can fail on an old backlog', async (t) => {
    const gateway = await startGateway(t);
    await gateway.createSubscription({ name: 'fine', types: [] });
    await gateway.createSubscription({ name: 'held', state: 'paused' });
    await gateway.publishMany('a.b', 3);

    const { stdout } = await runCommand(gateway, ['status', '--max-age', '1h']);
    assert.match(stdout, /Backlog +3 pending\n.*1 healthy, 1 paused.*\theld\tpaused\t3/s);
    assert.doesNotMatch(stdout, /fine/);
    await assertExits(gateway, ['status', '--max-age', '1ms'], 6, /unfinished for/);
    assert.equal((await objects(gateway, 'status', '--tenant', 'other'))[0].pending, 0);
  });

  test('a token works within its scope until it is revoked', async (t) => {
    const gateway = await startGateway(t);
    const [token] = await lines(gateway, 'token', 'create', '--scope=publish', '--tenant=acme');
    const env = { ...accessTo(gateway), POSTERN_TOKEN: token };

    const { stdout } = await runCommand(gateway, ['publish', 'a.b', '--json'], { env });
    assert.equal(JSON.parse(stdout).tenant, 'acme');
    await assertExits(gateway, ['events'], 4, /./, { env });
    const [[id, ...rest]] = await rows(gateway, 'token');
    assert.deepEqual(rest, ['publish', 'acme', '-', 'false', '-']);
    await assertExits(gateway, ['token', 'revoke', token], 2, /^[^_]*token's id[^_]*$/);
    await lines(gateway, 'token', 'revoke', id);
    await assertExits(gateway, ['publish', 'a.b'], 4, /./, { env });
  });

  test('each kind of mistake is named, and has its exit code', async (t) => {
    const gateway = await startGateway(t);
    const stranger = await startReceiver(t, receiver.answers(200, '<html>'));
    for (const [args, code, message] of [
      [['publish'], 2, /needs a TYPE/],
      [['publish', 'a..b'], 2, /type/],
      [['publish', 'a.b', '{a:1}'], 2, /not JSON/],
      [['publish', 'a.b', '@/no/such/file'], 1, /Cannot read .*No such file/],
      [['publish', 'a.b', '@/dev/zero'], 1, /larger than 32MiB/],
      [['subscribe', '--fields', '[]'], 2, /--fields must be a JSON object/],
      [['subscribe', '--header', 'X'], 2, /--header must be like/],
      [['events', '--since', 'yesterday'], 2, /--since must be a time/],
      [['events', 'show', '../tokens'], 2, /not an id/],
      [['events', 'show', 'evt_1a2d755f472000'], 5, /./],
      [['replay'], 2, /Give an EVENT/],
      [['token', 'create'], 2, /Give --scope/],
      [['api', 'v1/events'], 2, /must start with a slash/],
      [['events', '--url', stranger.url], 3, /not as Postern does/],
    ]) {
      await assertExits(gateway, args, code, message);
    }
    await gateway.stop();
    await assertExits(gateway, ['status'], 3, /Cannot reach/);
  });

  test('a terminal gets aligned tables, and no escape sequence of a user’s', async (t) => {
    const gateway = await startGateway(t);
    const hostile = '\x1b]0;title\x07\u009b2J\u202e\r';
    const fields = { name: `日本${'n'.repeat(100)}`, retry: { max_attempts: 1 } };
    await gateway.subscribe(receiver.answers(500, hostile), fields);
    await gateway.createSubscription({ name: 'b\u009b', types: [] });
    const payload = Buffer.concat([Buffer.from(hostile), Buffer.from([0x9b])]);
    await gateway.publish('a.b', hostile, { wait: '1m' });
    const { id } = await gateway.publish('a.b', payload, { key: '\u009b1m', wait: '1m' });

    const table = await onTerminal(gateway, 'stty cols 110; "$POSTERN" subscriptions');
    const [titles, wide, narrow] = table.split('\r\n');
    assert.match(wide, / 日本n+… /);
    assert.equal(wide.search(/healthy|failing/) + 2, titles.indexOf('HEALTH'));
    assert.equal(narrow.indexOf('healthy'), titles.indexOf('HEALTH'));
    assert.ok(wide.length + 2 <= 110);

    for (const command of [
      ...['show', 'attempts', 'payload'].map((word) => `events ${word} ${id}`),
      'events --json',
      'tail --since 1h --count 2',
      'export --format csv 2>/dev/null',
      'api /v1/events',
      "subscriptions show '\u009b' || true",
    ]) {
      const shown = await onTerminal(gateway, `"$POSTERN" ${command}`);
      assert.match(shown, /\\u009b/, command);
      assert.doesNotMatch(shown.replace(/\r+\n/g, ''), /[\p{Cc}\u202e\ufffd]/u, command);
    }
  });

  test('they find the one gateway that the user is running, and do not guess', async (t) => {
    const cwd = scratchFolder(t);
    const env = { XDG_RUNTIME_DIR: cwd };
    const first = await startGateway(t, { env: { ...env, POSTERN_TOKEN: '' } });
    const published = await runPostern(['publish', 'a.b'], { env, cwd });
    assert.match(published.stdout, /^evt_/, published.stderr);

    const second = await startGateway(t, { env });
    const refused = await runPostern(['events'], { env, cwd });
    assert.equal(refused.code, 2);
    assert.ok([first, second].every(({ data }) => refused.stderr.includes(data)));

    await first.stop('SIGKILL');
    const found = await runPostern(['status'], { env: { ...env, POSTERN_TOKEN: TOKEN }, cwd });
    assert.ok(found.stdout.includes(second.url), found.stderr);
    await second.stop();
    assert.deepEqual(readdirSync(join(cwd, 'postern-gateways')), []);
  });
});
