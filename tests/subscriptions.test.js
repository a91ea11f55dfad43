import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, startGateway } from './support/gateway.js';
import { receiver, startReceiver, verify } from './support/receiver.js';
import { inParallel, until } from './support/wait.js';

const secretOf = (key) => `whsec_${Buffer.from(key).toString('base64')}`;
const routesOf = (event) => event.deliveries.map(({ subscription }) => subscription);
const signatures = (request) => request.headers['webhook-signature'].split(' ');

/** Publishes an event, and returns the request that it causes. */
async function nextRequest(gateway, subscriber) {
  const { id } = await gateway.publish('a.b');
  await subscriber.receivedAll([id]);
  return subscriber.requests.find((request) => request.id === id);
}

describe('managing subscriptions', { concurrency: true }, () => {
  test('a new one has the documented defaults, and outlives a crash', async (t) => {
    const gateway = await startGateway(t);

    const answer = await gateway.request('POST', '/v1/subscriptions', {});

    assert.equal(answer.status, 201);
    const { secret, ...shown } = answer.json;
    assert.match(shown.id, /^sub_[0-9a-f]{14}$/);
    assert.match(secret, /^whsec_[A-Za-z0-9+/]{43}=$/);
    assert.deepEqual(shown, {
      ...shown,
      tenant: 'default',
      name: null,
      url: null,
      types: ['#'],
      method: 'POST',
      headers: {},
      timeout: '15s',
      retry: { initial: '1s', factor: 3, max_delay: '1h', max_age: '3d', max_attempts: null },
      max_concurrency: 256,
      state: 'active',
    });
    await gateway.restart('SIGKILL');
    assert.deepEqual(await gateway.api('GET', `/v1/subscriptions/${shown.id}`), shown);
    assert.deepEqual(await gateway.api('GET', `/v1/subscriptions/${shown.id}/secret`), { secret });
  });

  test('a change touches only what it names, and null restores a default', async (t) => {
    const gateway = await startGateway(t);
    const { path, secret, ...before } = await gateway.createSubscription({
      name: 'Café "one" \\ <b>',
      timeout: '3s',
      retry: { initial: '2s', max_attempts: 4 },
    });

    const after = await gateway.api('PATCH', path, { timeout: null, retry: { factor: 1.5 } });

    assert.deepEqual(after, {
      ...before,
      name: 'Café "one" \\ <b>',
      timeout: '15s',
      retry: { ...before.retry, factor: 1.5 },
      updated_at: after.updated_at,
    });
    assertProblem(await gateway.request('PATCH', path, { name: 'x', timeout: 'soon' }), 422);
    assertProblem(await gateway.request('PATCH', path, { tenant: 'acme' }), 422, /cannot be/);
    assertProblem(await gateway.request('PATCH', path, { secret: null }), 422, /rotate/);
    assert.deepEqual(await gateway.api('GET', path), after);
    assert.deepEqual(await gateway.api('GET', `${path}/secret`), { secret });
  });

  test('a document typed by hand is tidied', async (t) => {
    const gateway = await startGateway(t);
    const text = '\ufeff{\r\n "Method": "put", "types": [" a.* "], "timeout": "1.5 S"\r\n}\r\n';
    const made = await gateway.api('POST', '/v1/subscriptions', text);
    assert.deepEqual([made.method, made.types, made.timeout], ['PUT', ['a.*'], '1500ms']);
  });

  test('a deleted one is gone, and its name is free', async (t) => {
    const gateway = await startGateway(t);
    const { path } = await gateway.createSubscription({ name: 'crm' });
    assertProblem(await gateway.request('POST', '/v1/subscriptions', { name: 'crm' }), 409, /name/);
    await gateway.createSubscription({ name: 'crm', tenant: 'acme' });

    assert.equal((await gateway.request('DELETE', path)).status, 204);

    for (const method of ['GET', 'PATCH', 'DELETE']) {
      assertProblem(await gateway.request(method, path, method === 'PATCH' ? {} : undefined), 404);
    }
    await gateway.restart();
    assert.equal((await gateway.publish('a.b')).state, 'unmatched');
    await gateway.createSubscription({ name: 'crm' });
  });

  test('they are listed oldest first, in pages, by tenant or by name', async (t) => {
    const gateway = await startGateway(t);
    const made = await inParallel(9, 1, (n) =>
      gateway.createSubscription({ name: `s${n}`, tenant: n % 3 ? 'default' : 'acme' }),
    );
    const names = async (query) =>
      (await gateway.list(`/v1/subscriptions?${query}`)).map(({ name }) => name);

    assert.deepEqual(
      await names('limit=2'),
      made.map(({ name }) => name),
    );
    assert.deepEqual(await names('limit=1&tenant=acme'), ['s0', 's3', 's6']);
    assert.deepEqual(await names('name=s1'), ['s1']);
    assert.deepEqual(await names('name=s3&tenant=acme'), ['s3']);
    assert.deepEqual(await names('name=s1&tenant=acme'), []);
  });

  test('credentials are masked, and survive being sent back masked', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await startReceiver(t);
    const { path, secret, ...made } = await gateway.createSubscription({
      url: subscriber.url.replace('//', '//ann:hidden-1@'),
      headers: { 'X-Api-Key': 'hidden-2' },
    });

    const read = await gateway.api('GET', path);
    const changed = await gateway.api('PATCH', path, { ...read, name: 'renamed' });

    for (const shown of [made, read, changed, ...(await gateway.list('/v1/subscriptions'))]) {
      assert.doesNotMatch(JSON.stringify(shown), /hidden|whsec_/);
      assert.match(shown.url, /^http:\/\/ann:\*\*\*@127/);
      assert.deepEqual(shown.headers, { 'X-Api-Key': '***' });
    }
    const request = await nextRequest(gateway, subscriber);
    assert.equal(request.headers.authorization, `Basic ${btoa('ann:hidden-1')}`);
    assert.equal(request.headers['x-api-key'], 'hidden-2');
    verify(request, secret);
  });
});

describe('routing', { concurrency: true }, () => {
  test('direct, fan-out and topic patterns each get their events, once', async (t) => {
    const gateway = await startGateway(t);
    const types = ['order', 'order.paid', 'order.eu.paid', 'invoice.paid', 'Order.paid', 'orders'];
    const cases = [
      [['order.paid'], ['order.paid']],
      [['#'], types],
      [['*'], ['order', 'orders']],
      [['order.*'], ['order.paid']],
      [['order.#'], ['order', 'order.paid', 'order.eu.paid']],
      [['*.paid'], ['order.paid', 'invoice.paid', 'Order.paid']],
      [['order.#.paid'], ['order.paid', 'order.eu.paid']],
      [['#.eu.#', 'order.*.*', 'order.*.*'], ['order.eu.paid']],
    ];
    const subscribers = await inParallel(cases.length, 1, (index) =>
      gateway.subscribe(receiver.accepts(), { types: cases[index][0] }),
    );

    for (const type of types) await gateway.eventIs((await gateway.publish(type)).id, 'completed');

    for (const [index, [patterns, expected]] of cases.entries()) {
      const got = subscribers[index].requests.map(({ headers }) => headers['postern-event-type']);
      assert.deepEqual(got, expected, patterns.join());
    }
  });

  test('an event goes to its own tenant, and to subscriptions for every tenant', async (t) => {
    const gateway = await startGateway(t);
    const [usual, acme, all] = await inParallel(3, 1, (index) =>
      gateway.createSubscription({ tenant: ['default', 'acme', '*'][index] }),
    );
    const routes = async (query) => routesOf(await gateway.publish('a.b', {}, query));

    assert.deepEqual(await routes({}), [usual.id, all.id]);
    assert.deepEqual(await routes({ tenant: 'acme' }), [acme.id, all.id]);
    assert.deepEqual(await routes({ tenant: 'Acme' }), [all.id]);
  });

  test('making, changing and deleting all apply to the very next event', async (t) => {
    const gateway = await startGateway(t);
    await inParallel(40, 8, async (n) => {
      const routes = async (word) => routesOf(await gateway.publish(`${word}.n${n}`));
      const { id, path } = await gateway.createSubscription({ types: [`old.n${n}`] });
      assert.deepEqual(await routes('old'), [id]);
      await gateway.api('PATCH', path, { types: [`new.n${n}`] });
      assert.deepEqual(await Promise.all([routes('old'), routes('new')]), [[], [id]]);
      await gateway.api('DELETE', path);
      assert.deepEqual(await routes('new'), []);
    });
  });

  test('a new URL gets the next event, and the retries of earlier ones', async (t) => {
    const gateway = await startGateway(t);
    const old = await gateway.subscribe(receiver.answers(500), {
      retry: { initial: '100ms', factor: 1 },
    });
    const moved = await startReceiver(t);
    const earlier = await nextRequest(gateway, old);

    await gateway.api('PATCH', old.path, { url: moved.url });

    const next = await nextRequest(gateway, moved);
    await moved.receivedAll([earlier.id]);
    assert.ok(!old.counts.has(next.id));
  });
});

describe('secrets', { concurrency: true }, () => {
  test('an unpadded secret, and one with zero bytes, sign with the whole key', async (t) => {
    const gateway = await startGateway(t);
    const key = Buffer.from(`00ff00fbef${'00'.repeat(14)}7f`, 'hex');
    for (const [given, canonical] of [
      [secretOf(key), secretOf(key)],
      [secretOf(key).replace(/=+$/, ''), secretOf(key)],
      [` whsec_${key.toString('base64url')}\n`, secretOf(key)],
      [secretOf('k'.repeat(128)), secretOf('k'.repeat(128))],
    ]) {
      const subscriber = await gateway.subscribe(receiver.accepts(), { secret: given });
      assert.equal(subscriber.secret, canonical);
      verify(await nextRequest(gateway, subscriber), canonical);
    }
  });

  test('after a rotation both secrets sign, even after a restart', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts());

    const { secret } = await gateway.api('POST', `${subscriber.path}/secret/rotate`);

    assert.notEqual(secret, subscriber.secret);
    assert.deepEqual(await gateway.api('GET', `${subscriber.path}/secret`), { secret });
    const before = await nextRequest(gateway, subscriber);
    await gateway.restart('SIGKILL');
    for (const request of [before, await nextRequest(gateway, subscriber)]) {
      verify(request, secret);
      verify(request, subscriber.secret);
    }
  });

  test('the old secret stops signing when the overlap ends', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts());
    const secret = secretOf('a key of my own choosing');
    const rotatedMs = Date.now();

    await gateway.api('POST', `${subscriber.path}/secret/rotate`, { overlap: '400ms', secret });

    await until(async () => signatures(await nextRequest(gateway, subscriber)).length === 1);
    assert.ok(Date.now() - rotatedMs >= 400);
    verify(subscriber.requests.at(-1), secret);
  });

  test('four old secrets may overlap, and an overlap of 0s ends them all', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts());
    const path = `${subscriber.path}/secret/rotate`;
    await inParallel(4, 1, () => gateway.api('POST', path));

    assertProblem(await gateway.request('POST', path), 409, /overlap/);
    assert.equal(signatures(await nextRequest(gateway, subscriber)).length, 5);

    const { secret } = await gateway.api('POST', path, { overlap: '0s' });
    const request = await nextRequest(gateway, subscriber);
    assert.equal(signatures(request).length, 1);
    verify(request, secret);
  });
});
