// Every name here is answered by the test's own DNS server, and every address is loopback.
import assert from 'node:assert/strict';
import net from 'node:net';
import { describe, test } from 'node:test';
import { makeAuthority } from './support/certificates.js';
import { assertProblem, startGateway } from './support/gateway.js';
import { startNameServer } from './support/name-server.js';
import { receiver, startReceiver, verify } from './support/receiver.js';
import { until } from './support/wait.js';
import { startSocketServer } from './support/wire.js';

const ONCE = { retry: { max_attempts: 1 } };
const byName = ({ scheme, port }, name = 'hooks.test') => `${scheme}://${name}:${port}/`;

/** Publishes an event, and returns its first attempt. */
async function firstAttempt(gateway, type = 'a.b') {
  const { id } = await gateway.publish(type);
  return until(async () => (await gateway.attempts(id))[0], 'an attempt');
}

/** A gateway that resolves `names`, and the server that it asks. */
async function startWithNames(t, names, { flags = [], ttlSeconds, ...options } = {}) {
  const dns = await startNameServer(t, names, ttlSeconds);
  return { dns, gateway: await startGateway(t, { ...options, flags: [...dns.flags, ...flags] }) };
}

describe('HTTPS', { concurrency: true }, () => {
  test('an authority is trusted only when --ca-file names it', async (t) => {
    const authority = await makeAuthority(t);
    const tls = await authority.issue('IP:127.0.0.1');
    const subscriber = await startReceiver(t, receiver.accepts(), { tls });
    const gateway = await startGateway(t);
    const { secret } = await gateway.createSubscription({ url: subscriber.url, ...ONCE });

    assert.match((await firstAttempt(gateway)).error, /not trusted.*--ca-file/);
    assert.equal(subscriber.requests.length, 0);

    await gateway.restart('SIGTERM', { flags: ['--ca-file', authority.file] });
    const before = subscriber.connections;
    for (let n = 0; n < 5; n++) assert.equal((await firstAttempt(gateway)).status, 204);
    verify(subscriber.requests[0], secret);
    assert.equal(subscriber.connections, before + 1);
  });

  test("the certificate must be for the URL's host, even with a connection open", async (t) => {
    const authority = await makeAuthority(t);
    const tls = await authority.issue('DNS:hooks.test');
    const subscriber = await startReceiver(
      t,
      (_, response) => {
        response.end(response.socket.servername);
      },
      { tls },
    );
    const { gateway } = await startWithNames(
      t,
      { 'hooks.test': ['127.0.0.1'], 'other.test': ['127.0.0.1'] },
      { flags: ['--ca-file', authority.file] },
    );
    const { path } = await gateway.createSubscription({ url: byName(subscriber), ...ONCE });
    assert.equal((await firstAttempt(gateway)).response, 'hooks.test');

    for (const url of [byName(subscriber, 'other.test'), subscriber.url]) {
      await gateway.api('PATCH', path, { url });
      assert.match((await firstAttempt(gateway)).error, /another host/);
    }
    assert.equal(subscriber.requests.length, 1);
  });
});

describe('names', { concurrency: true }, () => {
  test('a name is looked up once for many events, in ASCII', async (t) => {
    const names = { 'xn--bcher-kva.test': ['127.0.0.1'] };
    const { gateway, dns } = await startWithNames(t, names, { ttlSeconds: 30 });
    const subscriber = await startReceiver(t);
    await gateway.createSubscription({ url: byName(subscriber, 'Bücher.TEST') });

    await subscriber.receivedAll(await gateway.publishMany('a.b', 50));

    assert.equal(subscriber.requests[0].headers.host, `xn--bcher-kva.test:${subscriber.port}`);
    assert.ok(dns.asked.length < 10, String(dns.asked));
  });

  test('a name that does not exist is retried until it does', async (t) => {
    const { gateway, dns } = await startWithNames(t, {});
    const subscriber = await startReceiver(t);
    await gateway.createSubscription({ url: byName(subscriber), retry: { initial: '100ms' } });
    assert.match((await firstAttempt(gateway)).error, /could not be resolved/);

    dns.names['hooks.test'] = ['127.0.0.1'];

    assert.equal((await subscriber.received(1)).length, 1);
  });

  test('a slow name delays no other subscription, no deadline and no stop', async (t) => {
    const names = { 'slow.test': null, 'hooks.test': ['127.0.0.1'] };
    const { gateway, dns } = await startWithNames(t, names, { flags: ['--delivery-threads', '1'] });
    const subscriber = await startReceiver(t);
    const slowUrl = byName(subscriber, 'slow.test');
    await gateway.createSubscription({ url: slowUrl, types: ['patient'], timeout: '5m' });
    await gateway.createSubscription({ url: slowUrl, types: ['hasty'], timeout: '100ms', ...ONCE });
    await gateway.createSubscription({ url: byName(subscriber), types: ['healthy'] });
    const stuck = await gateway.publish('patient');
    await until(() => dns.asked.includes('slow.test'));

    assert.match((await firstAttempt(gateway, 'hasty')).error, /timed out resolving/);
    assert.equal((await firstAttempt(gateway, 'healthy')).status, 204);
    await gateway.stop();

    dns.names['slow.test'] = ['127.0.0.1'];
    await gateway.start();
    assert.equal((await gateway.eventIs(stuck.id, 'completed')).deliveries[0].attempts, 1);
  });

  test('traffic follows a name that moves, although the old connection is alive', async (t) => {
    const { gateway, dns } = await startWithNames(t, { 'hooks.test': ['127.0.0.1'] });
    const old = await startReceiver(t);
    const moved = await startReceiver(t, receiver.accepts(), { host: '127.0.0.2', port: old.port });
    await gateway.createSubscription({ url: byName(old) });
    await firstAttempt(gateway);

    dns.names['hooks.test'] = ['127.0.0.2'];

    await until(async () => (await firstAttempt(gateway)) && moved.requests.length);
    const count = old.requests.length;
    for (let n = 0; n < 5; n++) await firstAttempt(gateway);
    assert.deepEqual([old.requests.length, moved.requests.length], [count, 6]);
  });

  test('when only the IPv4 address listens, the first attempt finds it', async (t) => {
    const names = { 'hooks.test': ['::1', '127.0.0.1'] };
    const { gateway } = await startWithNames(t, names, { allow: '127.0.0.1,::1' });
    await gateway.createSubscription({ url: byName(await startReceiver(t)) });
    assert.equal((await firstAttempt(gateway)).status, 204);
  });
});

describe('the address guard', { concurrency: true }, () => {
  test('loopback is refused in every spelling, with the flag that would allow it', async (t) => {
    const gateway = await startGateway(t, { allow: null });
    const { port } = await startReceiver(t);
    const { path } = await gateway.createSubscription();
    for (const [host, range] of [
      ['127.0.0.1', '127.0.0.1/32'],
      ['LocalHost', '127.0.0.1/32'],
      ['127.1', '127.0.0.1/32'],
      ['2130706433', '127.0.0.1/32'],
      ['0x7f.0.0.1', '127.0.0.1/32'],
      ['[::ffff:127.0.0.1]', '127.0.0.1/32'],
      ['[::1]', '::1/128'],
    ]) {
      const document = { url: `http://${host}:${port}/` };
      const advice = new RegExp(`--allow-network ${range}`);
      assertProblem(await gateway.request('POST', '/v1/subscriptions', document), 422, advice);
      assertProblem(await gateway.request('PATCH', path, document), 422, advice);
    }
  });

  test('what was allowed once is checked again at each attempt', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts());

    await gateway.restart('SIGTERM', { allow: '127.0.0.2/32' });

    assert.match((await firstAttempt(gateway)).error, /--allow-network 127\.0\.0\.1\/32/);
    assert.equal(subscriber.connections, 0);
  });

  test('a name whose answer changes never leads to a refused address', async (t) => {
    const names = { 'hooks.test': ['127.0.0.2', '127.0.0.1'] };
    const { gateway, dns } = await startWithNames(t, names, { allow: '127.0.0.1/32' });
    const allowed = await startReceiver(t);
    const refused = await startReceiver(t, undefined, { host: '127.0.0.2', port: allowed.port });
    await gateway.createSubscription({ url: byName(allowed), ...ONCE });
    assert.equal((await firstAttempt(gateway)).status, 204);

    dns.names['hooks.test'] = ['127.0.0.2', '::ffff:127.0.0.2'];

    const error = await until(async () => (await firstAttempt(gateway)).error);
    assert.match(error, /--allow-network 127\.0\.0\.2\/32/);
    assert.equal(refused.connections, 0);
  });
});

describe('a proxy', { concurrency: true }, () => {
  test('it is used when the flag asks, and never because of the environment', async (t) => {
    const proxy = await startReceiver(t);
    const env = { http_proxy: proxy.url, ALL_PROXY: proxy.url, no_proxy: '', NO_PROXY: '' };
    const gateway = await startGateway(t, { env });
    const subscriber = await gateway.subscribe(receiver.accepts());
    await firstAttempt(gateway);
    assert.deepEqual([proxy.connections, subscriber.requests.length], [0, 1]);

    await gateway.restart('SIGTERM', {
      flags: ['--proxy', proxy.url.replace('//', '//ann:word@')],
      env: { no_proxy: '*' },
    });

    await firstAttempt(gateway);
    assert.deepEqual([proxy.requests.length, subscriber.requests.length], [1, 1]);
    assert.equal(proxy.requests[0].url, `${subscriber.url}/hook`);
    assert.equal(proxy.requests[0].headers['proxy-authorization'], `Basic ${btoa('ann:word')}`);
  });

  test('it may be at a private address, but a refused target never reaches it', async (t) => {
    const proxy = await startReceiver(t);
    const { gateway } = await startWithNames(
      t,
      { 'hooks.test': ['127.0.0.2'], 'refused.test': ['127.0.0.1'] },
      { allow: '127.0.0.2/32', flags: ['--proxy', proxy.url] },
    );
    const { path } = await gateway.createSubscription({
      url: byName(proxy, 'refused.test'),
      ...ONCE,
    });

    assert.match((await firstAttempt(gateway)).error, /--allow-network/);
    assert.equal(proxy.connections, 0);

    await gateway.api('PATCH', path, { url: byName(proxy) });
    assert.equal((await firstAttempt(gateway)).status, 204);
  });

  test("HTTPS is tunnelled, and the tunnel's 200 is not taken for the subscriber's", async (t) => {
    const authority = await makeAuthority(t);
    const tls = await authority.issue('IP:127.0.0.1');
    const subscriber = await startReceiver(t, receiver.answers(500), { tls });
    const proxy = await startSocketServer(t, (socket) =>
      socket.once('data', () => {
        socket.write('HTTP/1.1 200 Connected\r\n\r\n');
        const onward = net.connect(subscriber.port, '127.0.0.1').on('error', () => socket.end());
        socket.pipe(onward).pipe(socket);
      }),
    );
    const gateway = await startGateway(t, {
      flags: ['--proxy', proxy.url, '--ca-file', authority.file],
    });
    await gateway.createSubscription({ url: subscriber.url, ...ONCE });

    assert.equal((await firstAttempt(gateway)).status, 500);
    assert.equal(proxy.sockets.length, 1);

    subscriber.behaviour = (_, response) => void response.destroy();
    assert.equal((await firstAttempt(gateway)).status, null);
  });
});
