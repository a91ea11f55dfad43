import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, test } from 'node:test';
import { assertProblem, send, startGateway } from './support/gateway.js';
import { inParallel, until } from './support/wait.js';
import { connectTo, drip, postHead } from './support/wire.js';

const PUBLISH = '/v1/events?type=a.b';

/** A test whose gateway must have stored nothing by the end. */
function refuses(title, run, options) {
  test(title, async (t) => {
    const gateway = await startGateway(t, options);
    await run(gateway);
    assert.deepEqual(await gateway.list('/v1/events'), []);
    assert.deepEqual(await gateway.list('/v1/subscriptions'), []);
  });
}

/** Each case is a value of the field and the complaint that it must get. */
async function assertFieldRefuses(gateway, field, cases) {
  for (const [value, detail] of cases) {
    const answer = await gateway.request('POST', '/v1/subscriptions', { [field]: value });
    assertProblem(answer, 422, detail);
    assert.equal(answer.json.field.split('.')[0], field);
  }
}

async function sendRaw(gateway, text) {
  const socket = await connectTo(gateway);
  socket.write(text);
  return socket.answer();
}

describe('bad events', { concurrency: true }, () => {
  refuses('a bad parameter is named', async (gateway) => {
    for (const [query, field, detail] of [
      ['', 'type', /required/],
      ['type=', 'type', /empty/],
      ['type=a..b', 'type', /words joined by dots/],
      ['type=a.', 'type', /words joined by dots/],
      ['type=a.*', 'type', /words joined by dots/],
      ['type=a+b', 'type', /words joined by dots/],
      ['type=a%0D%0AX-Extra:1', 'type', /line break/],
      ['type=a%00b', 'type', /NUL/],
      ['type=a%zz', 'type', /escape/],
      [`type=${'a'.repeat(256)}`, 'type', /255 bytes/],
      [`type=${'a.'.repeat(32)}a`, 'type', /32 words/],
      ['type=postern.test', 'type', /own notices/],
      ['type=a&type=b', 'type', /twice/],
      ['type=a&tenant=*', 'tenant', /only letters/],
      ['type=a&key=%ff', 'key', /UTF-8/],
      [`type=a&key=${'k'.repeat(257)}`, 'key', /256 bytes/],
      ['type=a&priority=urgent', 'priority', /normal, high, low/],
      ['type=a&delay=5', 'delay', /with a unit/],
      ['type=a&deliver_at=2030-01-01T00:00:00', 'deliver_at', /offset/],
      ['type=a&tennant=acme', 'tennant', /not known.*tenant/],
    ]) {
      const answer = await gateway.request('POST', `/v1/events?${query}`, {});
      assertProblem(answer, 422, detail);
      assert.equal(answer.json.field, field);
    }
  });

  refuses('a bad header is named', async (gateway) => {
    for (const [headers, status, detail] of [
      [{ 'idempotency-key': 'k'.repeat(257) }, 422, /Idempotency-Key is longer/],
      [{ 'content-type': `a/${'b'.repeat(256)}` }, 422, /Content-Type is longer/],
      [{ 'content-encoding': 'gzip' }, 415, /Content-Encoding/],
    ]) {
      assertProblem(await gateway.request('POST', PUBLISH, '{}', headers), status, detail);
    }
  });

  refuses('a body past the limit is refused, however it is framed', async (gateway) => {
    const body = Buffer.alloc(1024 * 1024 + 1);
    for (const headers of [{}, { 'transfer-encoding': 'chunked' }]) {
      const answer = await gateway.request('POST', PUBLISH, body, headers);
      assertProblem(answer, 413, /1MiB, which --max-payload sets/);
    }
    for (const lines of [
      ['Content-Length: 1000000000000'],
      ['Content-Length: 2000000', 'Expect: 100-continue'],
    ]) {
      assertProblem(await sendRaw(gateway, postHead(PUBLISH, ...lines)), 413);
    }
  });

  test('--max-payload moves the limit', async (t) => {
    const gateway = await startGateway(t, { flags: ['--max-payload', '2MiB'] });
    await gateway.publish('a.b', Buffer.alloc(2 * 1024 * 1024));
    const answer = await gateway.request('POST', PUBLISH, Buffer.alloc(2 * 1024 * 1024 + 1));
    assertProblem(answer, 413, /2MiB/);
  });

  refuses('a request whose end is ambiguous is refused', async (gateway) => {
    for (const second of ['Content-Length: 4', 'Transfer-Encoding: chunked']) {
      const head = postHead(PUBLISH, 'Content-Length: 5', second);
      assertProblem(await sendRaw(gateway, `${head}0\r\n\r\n`), 400, /not both/);
    }
  });

  refuses(
    'a client that hangs up in mid-body leaves no event and no connection',
    async (gateway) => {
      const socket = await connectTo(gateway);
      // Paused, the gateway finds the last bytes and the hang-up together.
      gateway.run.child.kill('SIGSTOP');
      await once(socket.end(`${postHead(PUBLISH, 'Content-Length: 10')}half`), 'finish');
      gateway.run.child.kill('SIGCONT');
      await until(() => socket.closed);
    },
    { flags: ['--request-timeout', '1h'] },
  );
});

describe('bad subscriptions', { concurrency: true }, () => {
  refuses('a document that is not one JSON object is refused', async (gateway) => {
    for (const [body, status, detail] of [
      ['{\n"name": "a",\n}', 400, /line 3, column 1/],
      ['{"name": "a", "name": "b"}', 400, /duplicate/],
      ['{"name": "a\\u0000b"}', 400, /u0000|NUL/],
      [Buffer.from('{"name": "café"}', 'latin1'), 400, /malformed/],
      ['\n\n{"name":}', 400, /line 3, column 9/],
      ['', 400, /\{\}/],
      ['name=a', 400, /malformed/],
      ['[]', 400, /must be a JSON object/],
      ['['.repeat(60_000), 400, /nested too deeply/],
      [{ colour: 'red' }, 422, /colour is not known.*url/],
      [{ description: 'x'.repeat(70_000) }, 413, /64KiB/],
    ]) {
      assertProblem(await gateway.request('POST', '/v1/subscriptions', body), status, detail);
    }
  });

  refuses('a bad URL is refused', (gateway) =>
    assertFieldRefuses(gateway, 'url', [
      [7, /string/],
      ['', /http:\/\/ or https:\/\//],
      ['127.0.0.1/hook', /http:\/\/ or https:\/\//],
      ['ftp://127.0.0.1/', /http:\/\/ or https:\/\//],
      ['http://', /not a valid URL/],
      ['http:///hook', /not a valid URL/],
      ['http://127.0.0.1:0/', /port/],
      ['http://127.0.0.1:70000/', /port/],
      ['http://127.0.0.1/a b', /%20/],
      ['http://127.0.0.1/a\r\nX-Extra:1', /not a valid URL/],
      ['http://ann:50%@127.0.0.1/', /%25/],
      ['http://ann:***@127.0.0.1/', /mask/],
      [`http://127.0.0.1/${'a'.repeat(4096)}`, /4096/],
    ]),
  );

  refuses('a header that could break or forge a request is refused', async (gateway) => {
    const many = Object.fromEntries(Array.from({ length: 33 }, (_, n) => [`X-${n}`, 'v']));
    await assertFieldRefuses(gateway, 'headers', [
      [{ 'X-A': 'one\r\nX-B: two' }, /line break/],
      [{ 'X-A': 'one\ntwo' }, /line break/],
      [{ 'X-A\r\nX-B': 'v' }, /not a valid header name/],
      [{ 'X-A:': 'v' }, /not a valid header name/],
      [{ 'Content-Length': '0' }, /set by Postern/],
      [{ 'TRANSFER-ENCODING': 'chunked' }, /set by Postern/],
      [{ ' Webhook-Signature ': 'v1,x' }, /set by Postern/],
      [{ 'Postern-Hops': '0' }, /set by Postern/],
      [{ Host: 'other.test' }, /set by Postern/],
      [{ 'X-A': 'v', 'x-a': 'w' }, /twice/],
      [{ 'X-A': 1 }, /string/],
      [{ 'X-A': ' ' }, /empty/],
      [{ 'X-A': '***' }, /mask/],
      [{ 'X-A': 'v'.repeat(8192) }, /8192/],
      [many, /up to 32/],
      [['X-A: v'], /object/],
    ]);
    const both = { url: 'http://a:b@127.0.0.1/', headers: { AUTHORIZATION: 'Bearer c' } };
    assertProblem(await gateway.request('POST', '/v1/subscriptions', both), 422, /not both/);
  });

  refuses('an empty, short or misspelt secret is refused', (gateway) => {
    const ofSize = (bytes) => `whsec_${Buffer.alloc(bytes).toString('base64')}`;
    const secrets = ['', 'whsec_', 'a password', `${ofSize(24)}!`, ofSize(15), ofSize(129), 7];
    const cases = secrets.map((secret) => [secret, /whsec_ and then 16 to 128 bytes/]);
    return assertFieldRefuses(gateway, 'secret', cases);
  });

  refuses('bad patterns and settings are refused', async (gateway) => {
    await assertFieldRefuses(gateway, 'types', [
      ['a.b', /array/],
      [Array(257).fill('a'), /up to 256/],
      [['a', 'order*'], /types\[1\].*lone \* or #/],
      [[7], /types\[0\]/],
    ]);
    await assertFieldRefuses(gateway, 'retry', [
      [3, /object/],
      [{ factor: 0.5 }, /retry.factor must be a number from 1 to 100/],
      [{ max_attempts: 1.5 }, /whole number/],
      [{ initial: '-1s' }, /duration/],
      [{ tries: 3 }, /retry.tries is not known/],
    ]);
    await assertFieldRefuses(gateway, 'timeout', [
      [15, /with a unit/],
      ['6m', /from 10ms to 5m/],
    ]);
    await assertFieldRefuses(gateway, 'method', [['GET', /POST, PUT, PATCH, DELETE/]]);
    await assertFieldRefuses(gateway, 'name', [[{}, /string/]]);
  });
});

describe('bad clients', { concurrency: true }, () => {
  refuses('unknown routes, methods, ids and parameters are told apart', async (gateway) => {
    for (const [path, status, detail] of [
      ['/v1/nothing', 404, /no such route/],
      ['/v1/events/evt_00000000000001', 404, /event/],
      ['/v1/events/evt_%00%2F/attempts', 404, /event/],
      ['/v1/subscriptions/evt_00000000000001', 404, /subscription/],
      ['/v1/events?limit=0', 422, /1 to 1000/],
      ['/v1/events?limit=1001', 422, /1 to 1000/],
      ['/v1/events?cursor=7', 422, /cursor/],
      ['/v1/events?state=done', 422, /one of/],
      ['/v1/events?since=yesterday', 422, /time/],
      ['/v1/subscriptions?page=2', 422, /page is not known/],
    ]) {
      assertProblem(await gateway.request('GET', path), status, detail);
    }
    const answer = await gateway.request('PUT', '/v1/events', {});
    assertProblem(answer, 405);
    assert.deepEqual(answer.headers.allow.split(', ').sort(), ['GET', 'POST']);
  });

  test('whatever the size of its head, an event is stored only if it is acknowledged', async (t) => {
    const gateway = await startGateway(t);
    for (const [name, least] of Object.entries({ 'X-Large': 14_700, Cookie: 7200 })) {
      const statuses = await inParallel(30, 1, async (n) => {
        const socket = await connectTo(gateway);
        const line = `${name}: a=${'x'.repeat(least + 50 * n)}`;
        socket.write(postHead(`/v1/events?type=${name}`, line, 'Connection: close'));
        await until(() => socket.closed);
        assert.ok(socket.bytesRead, `no answer with ${line.length} bytes`);
        return (await socket.answer()).status;
      });
      assert.match(statuses.join(' '), /^(202 )+(431 ?)+$/);
      const stored = await gateway.list(`/v1/events?type=${name}`);
      assert.equal(stored.length, statuses.indexOf(431));
    }
  });

  refuses('what is not HTTP is turned away', async (gateway) => {
    const socket = await connectTo(gateway);
    socket.write('hello\r\n\r\n');
    await until(() => socket.closed);
  });

  refuses(
    'a slow sender is cut off, although it never pauses',
    async (gateway) => {
      const started = performance.now();
      const [head, body, silent] = await inParallel(3, 3, () => connectTo(gateway));
      head.write(`POST ${PUBLISH} HTTP/1.1\r\nX-Slow: `);
      body.write(postHead(PUBLISH, 'Content-Length: 100000'));
      drip(head, 'x');
      drip(body, 'x');

      assertProblem(await head.answer(), 408, /within 1s/);
      assertProblem(await body.answer(), 408, /within 1s/);
      assert.ok(performance.now() - started >= 990);
      await until(() => head.closed && body.closed && silent.closed);
    },
    { flags: ['--request-timeout', '1s'] },
  );

  test('a connection too many gets 503, until another closes', async (t) => {
    const gateway = await startGateway(t, { flags: ['--max-connections', '3'] });
    const held = await inParallel(3, 1, () => connectTo(gateway));

    const answer = await gateway.request('POST', PUBLISH, {});

    assertProblem(answer, 503, /--max-connections/);
    assert.equal(answer.headers['retry-after'], '1');
    held[0].write(postHead('/v1/events?type=held', 'Content-Length: 0'));
    assert.equal((await held[0].answer()).status, 202);
    for (const socket of held) socket.destroy();
    await until(async () => (await send('GET', `${gateway.url}/healthz`)).status === 200);
    assert.deepEqual(
      (await gateway.list('/v1/events')).map(({ type }) => type),
      ['held'],
    );
  });
});
