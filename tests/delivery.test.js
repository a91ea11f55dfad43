import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { startGateway, TOKEN } from './support/gateway.js';
import { clockAhead } from './support/preloads.js';
import { receiver, startReceiver, verify } from './support/receiver.js';
import { inParallel, until } from './support/wait.js';
import { drip, startSocketServer } from './support/wire.js';

const ONCE = { retry: { max_attempts: 1 } };
const endOf = (attempt) => Date.parse(attempt.started_at) + attempt.duration_ms;

/** Makes one attempt at a URL, for an event that ends in `state`. Returns the attempt. */
async function attemptAt(gateway, url, state, fields = {}, payload = {}) {
  const tenant = `port-${new URL(url).port}`;
  await gateway.createSubscription({ url, tenant, ...ONCE, ...fields });
  const { id } = await gateway.publish('a.b', payload, { tenant });
  const [delivery] = (await gateway.eventIs(id, state)).deliveries;
  return { ...(await gateway.attempts(id))[0], delivery };
}

/** Publishes, waits for the first failure, and returns how long the retry is put off. */
async function firstDelayMs(gateway, query) {
  const { id } = await gateway.publish('a.b', {}, query);
  const event = await gateway.eventIs(id, ({ deliveries }) => deliveries[0].attempts === 1);
  return Date.parse(event.deliveries[0].next_attempt_at) - endOf((await gateway.attempts(id))[0]);
}

describe('the request', { concurrency: true }, () => {
  test('it carries the Standard Webhooks headers and ours, and no others', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await startReceiver(t);
    const { secret } = await gateway.createSubscription({ url: `${subscriber.url}/é?a=b%20c#x` });

    const event = await gateway.publish('invoice.paid', {}, {}, { 'x-private': 'no' });

    const [request] = await subscriber.received(1);
    assert.deepEqual([request.method, request.url], ['POST', '/%C3%A9?a=b%20c']);
    const { 'webhook-signature': _, 'webhook-timestamp': seconds, ...rest } = request.headers;
    assert.deepEqual(rest, {
      accept: '*/*',
      host: `127.0.0.1:${subscriber.port}`,
      'content-length': '2',
      'content-type': 'application/json',
      'user-agent': 'Postern',
      'webhook-id': event.id,
      'postern-event-type': 'invoice.paid',
      'postern-attempt': '1',
      'postern-hops': '1',
    });
    assert.ok(seconds * 1000 > Date.parse(event.created_at) - 1000 && seconds * 1000 <= Date.now());
    verify(request, secret);
  });

  test('each subscription has its own method, headers and credentials', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await startReceiver(t);
    const headers = { 'User-Agent': 'mine', 'Content-Type': 'text/x', 'X-Team': 'a: b; "c"' };
    for (const [method, user, fields] of [
      ['PUT', 'ann:p%40ss%3Aw%C3%B6rd@', {}],
      ['PATCH', 'a-token@', {}],
      ['DELETE', '', { headers }],
      ['POST', '', {}],
    ]) {
      const url = subscriber.url.replace('//', `//${user}`);
      await gateway.createSubscription({ url, method, types: [method], ...fields });
      await gateway.eventIs((await gateway.publish(method, 'body')).id, 'completed');
    }

    const basic = (pair) => `Basic ${Buffer.from(pair).toString('base64')}`;
    const { requests } = subscriber;
    assert.deepEqual(
      requests.map((each) => [each.method, each.headers.authorization, each.headers['x-team']]),
      [
        ['PUT', basic('ann:p@ss:wörd'), undefined],
        ['PATCH', basic('a-token:'), undefined],
        ['DELETE', undefined, 'a: b; "c"'],
        ['POST', undefined, undefined],
      ],
    );
    assert.ok(requests.every(({ body }) => String(body) === 'body'));
    assert.equal(requests[2].headers['user-agent'], 'mine');
    assert.equal(requests[2].headers['content-type'], 'text/x');
  });

  test('connections are reused, and one that the subscriber closed costs no attempt', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), { max_concurrency: 4, ...ONCE });

    await gateway.eventIs((await gateway.publishMany('a.b', 500)).at(-1), 'completed');
    await subscriber.received(500);
    assert.ok(subscriber.connections <= 4, `${subscriber.connections} connections`);

    for (let round = 0; round < 8; round++) {
      subscriber.server.closeIdleConnections();
      await gateway.eventIs((await gateway.publish('a.b')).id, 'completed');
    }
  });

  test('a subscription that points back at its gateway stops after eight hops', async (t) => {
    const gateway = await startGateway(t);
    await gateway.createSubscription({
      url: `${gateway.url}/v1/events?type=a.b`,
      headers: { authorization: `Bearer ${TOKEN}` },
      ...ONCE,
    });

    await gateway.publish('a.b');

    const last = await until(async () => (await gateway.list('/v1/events?state=failed'))[0]);
    const [attempt] = await gateway.attempts(last.id);
    assert.equal(attempt.status, 508);
    assert.match(attempt.response, /point back/);
    assert.equal((await gateway.list('/v1/events?type=a.b')).length, 8);
  });
});

describe('retries', { concurrency: true }, () => {
  test('three subscribers that each fail once are each retried', async (t) => {
    const gateway = await startGateway(t);
    const subscribers = await inParallel(3, 3, () =>
      gateway.subscribe(receiver.failsFirst(1), { retry: { initial: '20ms' } }),
    );

    await gateway.eventIs((await gateway.publish('a.b')).id, 'completed');

    for (const { requests, secret } of subscribers) {
      assert.deepEqual(
        requests.map(({ headers }) => headers['postern-attempt']),
        ['1', '2'],
      );
      verify(requests[1], secret);
    }
  });

  test('waits grow by the factor, and an exhausted delivery stays as failed', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.answers(400, 'no, thanks'), {
      retry: { initial: '60ms', factor: 3, max_attempts: 4 },
    });
    const { id } = await gateway.publish('a.b');

    const failed = await gateway.eventIs(id, 'failed');

    for (const [index, shortestMs] of [30, 90, 270].entries()) {
      const gapMs = subscriber.requests[index + 1].at - subscriber.requests[index].at;
      assert.ok(gapMs >= shortestMs - 2, `${gapMs} ms`);
    }
    const [{ attempts, next_attempt_at, error }] = failed.deliveries;
    assert.deepEqual([attempts, next_attempt_at, error], [4, null, 'the subscriber answered 400']);
    await gateway.restart();
    assert.deepEqual(await gateway.list('/v1/events?state=failed'), [failed]);
    assert.deepEqual(
      (await gateway.attempts(id)).map(({ number, status, response }) => [
        number,
        status,
        response,
      ]),
      [1, 2, 3, 4].map((number) => [number, 400, 'no, thanks']),
    );
  });

  test('no retry is planned past max_age', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.answers(500), {
      retry: { initial: '1h', max_age: '20m' },
    });
    await gateway.eventIs((await gateway.publish('a.b')).id, 'failed');
    assert.equal(subscriber.requests.length, 1);
  });

  test('failures at one moment are retried at different ones', async (t) => {
    const gateway = await startGateway(t);
    await gateway.subscribe(receiver.answers(500), { retry: { initial: '1h' } });

    const delays = await inParallel(60, 20, () => firstDelayMs(gateway));

    const minutes = delays.map((ms) => Math.floor(ms / 60_000));
    assert.ok(Math.min(...minutes) >= 29 && Math.max(...minutes) <= 60, String(minutes));
    assert.ok(new Set(minutes).size > 10, String(minutes));
  });

  test('a wait survives a crash; the retry has the same id and a fresh signature', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.failsFirst(1), {
      retry: { initial: '10m' },
    });
    const { id } = await gateway.publish('a.b', 'the same');
    const waiting = await gateway.eventIs(id, ({ deliveries }) => deliveries[0].attempts === 1);

    await gateway.restart('SIGKILL');
    await subscriber.receivedAll([(await gateway.publish('a.later')).id]);
    assert.deepEqual(await gateway.event(id), waiting);
    assert.equal(subscriber.counts.get(id), 1);

    await gateway.restart('SIGTERM', { env: clockAhead(601) });
    await gateway.eventIs(id, 'completed');
    const [first, second] = subscriber.requests.filter((request) => request.id === id);
    assert.deepEqual([String(second.body), second.headers['postern-attempt']], ['the same', '2']);
    assert.ok(second.headers['webhook-timestamp'] - first.headers['webhook-timestamp'] > 600);
    verify(second, subscriber.secret);
  });

  test('Retry-After lengthens the wait, to an hour at most', async (t) => {
    const gateway = await startGateway(t);
    const inMinutes = (minutes) => new Date(Date.now() + minutes * 60_000).toUTCString();
    for (const [index, [value, minutes]] of [
      ['1200', 20],
      [inMinutes(40), 40],
      ['86400', 60],
      ['1', 5],
      ['-1', 5],
      [inMinutes(-10), 5],
    ].entries()) {
      const tenant = `case-${index}`;
      await gateway.subscribe(receiver.answers(503, '', { 'retry-after': value }), {
        tenant,
        retry: { initial: '6m' },
      });
      const waitedMinutes = (await firstDelayMs(gateway, { tenant })) / 60_000;
      assert.ok(Math.abs(waitedMinutes - minutes) < 2.1, `${value}: ${waitedMinutes}`);
    }
  });

  test('a subscriber that was down gets its event when it is back', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), { retry: { initial: '30ms' } });
    await subscriber.stop();
    const { id } = await gateway.publish('a.b');
    const attempt = await until(async () => (await gateway.attempts(id))[0]);
    assert.equal(attempt.status, null);
    assert.match(attempt.error, /could not connect/);

    await subscriber.start();

    await gateway.eventIs(id, 'completed');
  });
});

describe('the response', { concurrency: true }, () => {
  test('any 2xx is a success', async (t) => {
    const gateway = await startGateway(t);
    for (const status of [200, 201, 202, 204, 299]) {
      const { url } = await startReceiver(t, receiver.answers(status));
      const attempt = await attemptAt(gateway, url, 'completed');
      assert.deepEqual([attempt.status, attempt.error], [status, null]);
    }
  });

  test('a redirect is a failure that shows its location, and is not followed', async (t) => {
    const gateway = await startGateway(t);
    const other = await startReceiver(t);
    for (const status of [301, 302, 303, 307, 308]) {
      const { url } = await startReceiver(t, receiver.answers(status, '', { location: other.url }));
      const attempt = await attemptAt(gateway, url, 'failed');
      assert.deepEqual([attempt.status, attempt.response], [status, `Location: ${other.url}`]);
      assert.match(attempt.error, /not followed/);
    }
    assert.equal(other.connections, 0);
  });

  test('only a prefix is kept, as valid text', async (t) => {
    const gateway = await startGateway(t);
    const long = await startReceiver(t, receiver.answers(200, 'x'.repeat(1_000_000)));
    const odd = await startReceiver(t, receiver.answers(500, Buffer.from('a\n"\xffz', 'latin1')));

    const { response, delivery } = await attemptAt(gateway, long.url, 'completed');

    assert.equal(response, 'x'.repeat(1024));
    assert.deepEqual([delivery.result.length, delivery.result_truncated], [16 * 1024, true]);
    assert.equal((await attemptAt(gateway, odd.url, 'failed')).response, 'a\n"\ufffdz');
  });

  test('nothing is inflated, and a false encoding does not matter', async (t) => {
    const gateway = await startGateway(t);
    const gzip = { 'content-encoding': 'gzip' };
    const zeros = Buffer.concat(Array(100).fill(gzipSync(Buffer.alloc(1_000_000))));
    const plain = await startReceiver(t, receiver.answers(200, 'plain', gzip));
    const packed = await startReceiver(t, receiver.answers(200, zeros, gzip));

    assert.equal((await attemptAt(gateway, plain.url, 'completed')).response, 'plain');
    assert.equal((await attemptAt(gateway, packed.url, 'completed')).response[0], '\x1f');
  });

  /** A server that answers with `start`, and then repeats `filler` for ever. */
  const endless = (t, start, filler) =>
    startSocketServer(t, (socket) =>
      socket.once('data', () => {
        socket.write(start);
        drip(socket, filler);
      }),
    );

  test('one deadline ends an endless head, and a request that is never read', async (t) => {
    const gateway = await startGateway(t, { flags: ['--max-payload', '16MiB'] });
    const cases = [
      [await endless(t, 'HTTP/1.1 200 OK\r\nX-Slow: ', 'x'), ''],
      [await endless(t, '', 'HTTP/1.1 102 Processing\r\n\r\n'), ''],
      [await startSocketServer(t, (socket) => socket.pause()), Buffer.alloc(8 * 1024 * 1024)],
    ];
    await inParallel(cases.length, cases.length, async (index) => {
      const [{ url }, payload] = cases[index];
      const attempt = await attemptAt(gateway, url, 'failed', { timeout: '400ms' }, payload);
      assert.deepEqual([attempt.status, attempt.error], [null, 'timed out after 400ms']);
      assert.ok(attempt.duration_ms >= 390);
    });
  });

  test('the deadline also ends an endless body, and then the status decides', async (t) => {
    const gateway = await startGateway(t);
    const { url, sockets } = await endless(t, 'HTTP/1.1 200 OK\r\n\r\n', 'x');

    const { status, delivery } = await attemptAt(gateway, url, 'completed', { timeout: '2s' });

    assert.deepEqual([status, delivery.result_truncated], [200, true]);
    await until(() => sockets[0].closed);
  });

  test('a flood is dropped long before the deadline', async (t) => {
    const gateway = await startGateway(t);
    const head = await endless(t, 'HTTP/1.1 200 OK\r\n', `X-More: ${'x'.repeat(30_000)}\r\n`);
    const body = await endless(t, 'HTTP/1.1 200 OK\r\n\r\n', 'x'.repeat(60_000));

    const refused = await attemptAt(gateway, head.url, 'failed', { timeout: '5m' });

    assert.match(refused.error, /larger than 64 KiB/);
    await attemptAt(gateway, body.url, 'completed', { timeout: '5m' });
  });

  test('half a head, or something other than HTTP, is a failure', async (t) => {
    const gateway = await startGateway(t);
    for (const reply of ['', 'HTTP/1.1 200 OK\r\nX-Cut: ', '220 mail ready\r\n\r\n']) {
      const server = await startSocketServer(t, (socket) =>
        socket.once('data', () => socket.end(reply)),
      );
      const attempt = await attemptAt(gateway, server.url, 'failed');
      assert.equal(attempt.status, null);
      assert.ok(attempt.error);
    }
  });
});
