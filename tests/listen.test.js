import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { Webhook } from 'standardwebhooks';
import { runCommand, startCommand, startProgram } from './support/feed.js';
import { BINARY, send, startGateway } from './support/gateway.js';
import { unusedPort } from './support/ports.js';
import { receiver, startReceiver, verify } from './support/receiver.js';
import { until } from './support/wait.js';

const SECRET = `whsec_${Buffer.alloc(24, 7).toString('base64')}`;

async function listening(run) {
  await until(() => run.stderr.includes('Listening') || run.child.exitCode !== null);
  assert.match(run.stderr, /Listening/);
  return run;
}

async function startBin(t, ...flags) {
  const port = await unusedPort();
  const run = await listening(startProgram(t, [BINARY, 'listen', `--port=${port}`, ...flags]));
  return Object.assign(run, { url: `http://127.0.0.1:${port}` });
}

function signed(body, time = new Date()) {
  return {
    'webhook-id': 'msg_1',
    'webhook-timestamp': `${Math.floor(time / 1000)}`,
    'webhook-signature': `v1,b2xk ${new Webhook(SECRET).sign('msg_1', time, body)}`,
  };
}

const flagsOf = (headers) =>
  ['id', 'timestamp', 'signature'].map((name) => `--${name}=${headers[`webhook-${name}`]}`);

describe('postern listen', { concurrency: true }, () => {
  test('forwards signed deliveries from a queue, and reports what the server said', async (t) => {
    const gateway = await startGateway(t, { allow: null });
    const server = await startReceiver(t, ({ seen }) => ({
      status: seen === 1 ? 500 : 200,
      body: '{"total": 1.10}',
    }));
    const flags = ['--types', 'a.*', '--forward', `${server.url}/hooks`, '--secret', SECRET];
    const run = await listening(startCommand(gateway, ['listen', ...flags]));

    await gateway.publish('b.other');
    const payload = ' {"z": 1.10}\n';
    const event = await gateway.publish('a.b', payload, { wait: '1m' }, { 'content-type': 'x/y' });

    assert.deepEqual([event.state, event.deliveries[0].result], ['completed', { total: 1.1 }]);
    assert.equal(server.requests.length, 2);
    const { url, headers, body } = server.requests[1];
    assert.deepEqual(
      [url, `${body}`, headers['webhook-id'], headers['content-type'], headers['postern-attempt']],
      ['/hooks', payload, event.id, 'x/y', '2'],
    );
    verify(server.requests[1], SECRET);
    assert.equal((await gateway.list('/v1/subscriptions'))[0].delete_after_idle, '5m');

    run.child.kill('SIGINT');
    assert.equal((await run.exit).code, 0, run.stderr);
    assert.match(run.stdout, /a\.b {2}answered 500\n \{"z": 1\.10\}\n.*answered 200/s);
    assert.deepEqual(await gateway.list('/v1/subscriptions'), []);
  });

  test('goes on through a restart of the gateway, and says if its queue is gone', async (t) => {
    const gateway = await startGateway(t);
    const run = await listening(startCommand(gateway, ['listen', '--json', '--format=envelope']));
    await gateway.restart('SIGKILL');

    const event = await gateway.publish('a.b', { n: 1 }, { wait: '1m' });
    await gateway.api('DELETE', `/v1/subscriptions/${event.deliveries[0].subscription}`);

    const { code, stdout, stderr } = await run.exit;
    assert.deepEqual(JSON.parse(stdout).payload.payload, { n: 1 });
    assert.match(stderr, /has been deleted/);
    assert.equal(code, 5);
  });

  test('at a port it verifies each request, and forwards only the genuine', async (t) => {
    const server = await startReceiver(t, receiver.answers(201, 'made'));
    const bin = await startBin(t, '--secret', SECRET, '--forward', server.url, '--count=4');
    const body = 'a\x1b[2Jb';
    const put = (headers, sent = body) =>
      send('PUT', `${bin.url}/a%2Fb?c`, { body: sent, headers });

    const answers = [
      await put(signed('another')),
      await put(signed(body, new Date(Date.now() - 3_600_000))),
      await put({}),
      await put({ ...signed(body), 'content-encoding': 'gzip' }, gzipSync(body)),
    ];

    assert.deepEqual(
      answers.map(({ status, text }) => `${status} ${text.slice(0, 18)}`),
      ['401 No signature fits ', '401 The signature fits', '401 It lacks webhook-i', '201 made'],
    );
    assert.deepEqual(
      server.requests.map((request) => [request.method, request.body]),
      [['PUT', gzipSync(body)]],
    );
    assert.equal(server.requests[0].headers['content-type'], undefined);
    const { code, stdout } = await bin.exit;
    assert.equal(code, 0);
    assert.match(
      stdout,
      /PUT \/a%2Fb\?c {2}signature verified {2}answered 201\n.*a\\u001b\[2Jb\n/s,
    );
  });

  test('a port refuses a body past its limit, and survives a server that is away', async (t) => {
    const bin = await startBin(t, '--forward', `http://127.0.0.1:${await unusedPort()}`, '--json');

    assert.equal((await send('POST', bin.url, { body: Buffer.alloc(2 ** 25 + 1) })).status, 413);
    assert.equal((await send('GET', bin.url)).status, 502);

    bin.child.kill('SIGTERM');
    const { code, stdout } = await bin.exit;
    assert.equal(code, 0);
    assert.match(JSON.parse(stdout).error, /Cannot forward/);
  });
});

describe('postern verify', { concurrency: true }, () => {
  const check = (t, secret, headers, input, ...flags) =>
    startProgram(t, [BINARY, 'verify', ...flagsOf(headers), ...flags], {
      env: { POSTERN_SECRET: secret },
      input,
    }).exit;

  test('says whether a signature is valid, and why not', async (t) => {
    const old = signed('{}', new Date(1e12));
    for (const [args, code, message] of [
      [[SECRET, signed('{}'), '{}'], 0, /is valid/],
      [[SECRET, signed(''), ''], 0, /is valid/],
      [[SECRET, signed('{}'), '[]'], 6, /No signature fits this/],
      [[SECRET, signed('{}'), '{}\r\n'], 6, /line break/],
      [[SECRET, old, '{}'], 6, /--tolerance/],
      [[SECRET, old, '{}', '--tolerance=0'], 0, /is valid/],
      [['hunter2', old, '{}'], 2, /--secret must be/],
    ]) {
      const result = await check(t, ...args);
      assert.match(result.stdout + result.stderr, message);
      assert.equal(result.code, code);
    }
  });

  test('takes the public key of an Ed25519 subscription', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), { signing: 'ed25519' });
    await gateway.publish('a.b');
    const [{ headers, body }] = await subscriber.received(1);
    const key = (await runCommand(gateway, ['subscriptions', 'secret', subscriber.id])).stdout;

    assert.match(key, /^whpk_/);
    assert.equal((await check(t, key, headers, body)).code, 0);
    assert.equal((await check(t, key, headers, '[]')).code, 6);
  });
});
