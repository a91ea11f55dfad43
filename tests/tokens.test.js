import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { issue, openPortal } from './support/access.js';
import { openStream } from './support/feed.js';
import { assertProblem, startGateway } from './support/gateway.js';
import { clockAhead } from './support/preloads.js';
import { receiver } from './support/receiver.js';
import { until } from './support/wait.js';
import { connectTo } from './support/wire.js';

const whoami = (caller) => caller.request('GET', '/v1/whoami');
const revoke = (gateway, caller) => gateway.api('DELETE', `/v1/tokens/${caller.made.id}`);

describe('tokens', { concurrency: true }, () => {
  test('a secret is shown once, is stored only as a hash, and lasts until revoked', async (t) => {
    const gateway = await startGateway(t);
    const shop = await issue(gateway, 'publish', { tenant: 'acme', name: 'shop' });
    const { token, ...shown } = shop.made;
    assert.deepEqual(await gateway.list('/v1/tokens'), [shown]);
    assert.deepEqual(await gateway.api('GET', `/v1/tokens/${shown.id}`), shown);
    await gateway.api('PATCH', '/v1/tenants/acme', { name: 'Acme' });

    await gateway.restart();

    assert.deepEqual((await whoami(shop)).json, {
      token: shown.id,
      name: 'shop',
      scope: 'publish',
      tenant: 'acme',
      tenant_name: 'Acme',
      portal: false,
      expires_at: null,
    });
    for (const name of readdirSync(gateway.data)) {
      assert.ok(!readFileSync(join(gateway.data, name)).includes(token.slice(4)), name);
    }
    await revoke(gateway, shop);
    assertProblem(await whoami(shop), 401);
    assertProblem(await gateway.request('DELETE', `/v1/tokens/${shown.id}`), 404);
    assert.ok(!gateway.output.includes(token));
  });

  test('a token that makes no sense is refused, with the cause', async (t) => {
    const gateway = await startGateway(t);
    for (const [fields, cause] of [
      [{}, /scope is required/],
      [{ scope: 'admin' }, /publish, read, manage/],
      [{ scope: 'read', tenant: '*' }, /tenant may have only/],
      [{ scope: 'read', tenant: ' ' }, /tenant is empty/],
      [{ scope: 'read', tennant: 'acme' }, /not known/],
      [{ scope: 'read', portal: true }, /portal-links/],
      [{ scope: 'read', expires_in: 5 }, /duration with a unit/],
      [{ scope: 'read', expires_at: '2001-01-01T00:00:00Z' }, /in the past/],
      [{ scope: 'read', expires_at: '1970-01-01T00:00:00Z' }, /in the past/],
      [{ scope: 'read', expires_at: '2099-01-01T00:00:00Z', expires_in: '1h' }, /not both/],
    ]) {
      assertProblem(await gateway.request('POST', '/v1/tokens', fields), 422, cause);
    }
    assert.deepEqual(await gateway.list('/v1/tokens'), []);
    const loose = await issue(gateway, ' Read ', { Expires_In: '1h' });
    assert.ok(loose.made.expires_at);
  });

  test('a token makes none that is wider or lasts longer, and may revoke itself', async (t) => {
    const gateway = await startGateway(t);
    const parent = await issue(gateway, 'manage', { tenant: 'acme', expires_in: '10m' });

    const { made } = await issue(parent, 'manage', { tenant: null, expires_at: null });
    assert.deepEqual(
      [made.tenant, made.expires_at, made.created_by],
      ['acme', parent.made.expires_at, parent.made.id],
    );
    assert.equal((await openPortal(parent, 'acme')).made.expires_at, parent.made.expires_at);
    const ask = (fields) => parent.request('POST', '/v1/tokens', { scope: 'read', ...fields });
    assertProblem(await ask({ expires_in: '11m' }), 403, /outlive/);
    assertProblem(await ask({ tenant: 'other' }), 403, /only for the tenant "acme"/);

    await revoke(parent, parent);
    assertProblem(await whoami(parent), 401);
  });

  test('revoking cuts off long polls, pulls and streams, which get nothing more', async (t) => {
    const gateway = await startGateway(t);
    const queue = await gateway.createSubscription({ types: ['late'] });
    await gateway.createSubscription({ types: ['early'] });
    const early = await gateway.publish('early');
    const caller = await issue(gateway, 'manage');
    const held = [
      caller.request('GET', `/v1/feed?wait=60s&cursor=${early.id}`),
      caller.request('GET', `/v1/events/${early.id}?wait=60s`),
      caller.request('POST', `${queue.path}/pull`, { wait: '60s' }),
    ];
    const stream = await openStream(gateway, { cursor: early.id }, caller.headers);
    const cut = once(stream.response, 'error');
    await until(async () => (await gateway.api('GET', `${queue.path}/stats`)).consumers);

    await revoke(gateway, caller);
    const late = await gateway.publish('late');

    for (const answer of await Promise.all(held)) assertProblem(answer, 401);
    await cut;
    assert.deepEqual(stream.events, []);
    const { data } = await gateway.api('POST', `${queue.path}/pull`, { wait: '30s' });
    assert.equal(data[0].event.id, late.id);
  });

  test('a request whose body is still coming when its token goes is refused', async (t) => {
    const gateway = await startGateway(t);
    const caller = await issue(gateway, 'publish');
    const socket = await connectTo(gateway);
    socket.write(
      `POST /v1/events?type=a.b HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\n` +
        `Authorization: ${caller.headers.authorization}\r\nContent-Length: 2\r\n\r\n`,
    );
    assert.match(String(await once(socket, 'data')), /100 Continue/);
    await revoke(gateway, caller);
    socket.write('{}');
    assert.match(String(await once(socket, 'data')), /^HTTP\/1.1 401/);
    assert.deepEqual(await gateway.list('/v1/events'), []);
  });

  test('a token expires, in mid-wait too, and is dropped from the list a week later', async (t) => {
    const gateway = await startGateway(t);
    const brief = await issue(gateway, 'read', { expires_in: '300ms' });
    const lasting = await issue(gateway, 'read', { expires_in: '30d' });

    assertProblem(await brief.request('GET', '/v1/feed?wait=60s'), 401, /expired/);
    assertProblem(await whoami(brief), 401, /expired/);
    assert.equal((await gateway.list('/v1/tokens')).length, 2);

    await gateway.restart('SIGTERM', { env: clockAhead(8 * 86400) });
    await until(async () => (await gateway.list('/v1/tokens')).length === 1);
    assert.equal((await whoami(lasting)).status, 200);
  });
});

describe('portal links', { concurrency: true }, () => {
  test('a link lets a customer look after its own subscriptions', async (t) => {
    const gateway = await startGateway(t, { flags: ['--public-url', 'https://hooks.example/'] });
    await gateway.api('POST', '/v1/event-types', { name: 'order.placed' });
    const portal = await openPortal(gateway, 'acme');
    assert.equal(portal.made.url, `https://hooks.example/portal#token=${portal.made.token}`);
    assert.equal(Math.round((Date.parse(portal.made.expires_at) - Date.now()) / 600_000), 6);

    const subscriber = await portal.subscribe(receiver.accepts());
    const event = await gateway.publish('order.placed', {}, { tenant: 'acme', wait: '30s' });
    await portal.api('POST', `/v1/events/${event.id}/replay`, {});

    await until(() => subscriber.requests.length === 2);
    assert.equal((await portal.list('/v1/event-types')).length, 1);
    assert.equal((await whoami(portal)).json.portal, true);
    assertProblem(await portal.request('POST', '/v1/events?type=a.b', {}), 403, /portal/);
    const viewer = await openPortal(gateway, 'acme', { read_only: true });
    assert.equal((await viewer.event(event.id)).tenant, 'acme');
    assertProblem(await viewer.request('DELETE', subscriber.path), 403, /scope manage/);
  });

  test("all of a tenant's links can be expired at once, and nothing else is", async (t) => {
    const gateway = await startGateway(t);
    const links = [await openPortal(gateway, 'acme'), await openPortal(gateway, 'acme')];
    const others = [
      await openPortal(gateway, 'other'),
      await issue(gateway, 'read', { tenant: 'acme' }),
    ];

    await gateway.api('DELETE', '/v1/tenants/acme/portal-links');

    for (const link of links) assertProblem(await whoami(link), 401);
    for (const other of others) assert.equal((await whoami(other)).status, 200);
    const endless = { expires_in: '31d' };
    assertProblem(await gateway.request('POST', '/v1/tenants/acme/portal-links', endless), 422);
  });
});
