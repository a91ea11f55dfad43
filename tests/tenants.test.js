import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { issue, openPortal } from './support/access.js';
import { idsOf } from './support/feed.js';
import { assertProblem, startGateway } from './support/gateway.js';
import { receiver } from './support/receiver.js';
import { inParallel, until } from './support/wait.js';

async function startWithTenant(t) {
  const gateway = await startGateway(t);
  return [gateway, await issue(gateway, 'manage', { tenant: 'acme' })];
}

const SOURCE = { name: 'github', provider: 'github', secret: 'shared with the provider' };
const SCHEDULE = { cron: '0 0 1 1 *', type: 'new.year' };

describe('tenants', { concurrency: true }, () => {
  test('they have names and metadata, and are listed once something is theirs', async (t) => {
    const gateway = await startGateway(t);
    const fields = { id: 'acme', name: 'Acme', alias: 'cus_1', metadata: { plan: 'gold' } };
    const acme = await gateway.api('POST', '/v1/tenants', fields);
    await gateway.createSubscription({ tenant: 'subscriber' });
    await gateway.createSubscription({ tenant: '*' });
    await issue(gateway, 'read', { tenant: 'reader' });
    await gateway.restart();

    const all = await gateway.list('/v1/tenants?limit=2');
    assert.deepEqual(idsOf(all), ['acme', 'subscriber', 'reader']);
    assert.deepEqual(all[0], { ...acme, ...fields });
    const renamed = await gateway.api('PATCH', '/v1/tenants/acme', { ...acme, name: 'Acme Ltd' });
    assert.deepEqual(renamed, { ...acme, name: 'Acme Ltd', updated_at: renamed.updated_at });

    for (const taken of [{ id: 'acme' }, { id: 'cus_1' }, { id: 'new', alias: 'reader' }]) {
      assertProblem(await gateway.request('POST', '/v1/tenants', taken), 409);
    }
    for (const wrong of [{ id: 'other' }, { metadata: { n: 1 } }, { max_tokens: -1 }]) {
      assertProblem(await gateway.request('PATCH', '/v1/tenants/acme', wrong), 422);
    }
  });

  test('erasing one revokes its tokens and links', async (t) => {
    const [gateway, acme] = await startWithTenant(t);
    const portal = await openPortal(gateway, 'acme');
    await gateway.api('DELETE', '/v1/tenants/acme');
    for (const caller of [acme, portal]) {
      assertProblem(await caller.request('GET', '/v1/whoami'), 401);
    }
    assert.deepEqual(await gateway.list('/v1/tenants'), []);
  });
});

describe("a tenant's token", { concurrency: true }, () => {
  test('makes things in its own tenant, and can name no other', async (t) => {
    const [gateway, acme] = await startWithTenant(t);
    const queue = await acme.createSubscription();
    for (const [path, body] of [
      ['subscriptions', {}],
      ['sources', SOURCE],
      ['schedules', SCHEDULE],
    ]) {
      assert.equal((await acme.api('POST', `/v1/${path}`, body)).tenant, 'acme');
      assertProblem(await acme.request('POST', `/v1/${path}`, { ...body, tenant: 'default' }), 403);
    }
    assertProblem(await acme.request('POST', '/v1/subscriptions', { tenant: '*' }), 403);
    assertProblem(await acme.request('PATCH', queue.path, { tenant: '*' }), 422);
    assertProblem(await acme.request('POST', '/v1/events?type=a.b&tenant=default', {}), 403);
    const line = (fields) => JSON.stringify({ type: 'a.b', payload: 1, ...fields });
    const mixed = `${line()}\n\n${line({ tenant: 'other' })}`;
    assertProblem(await acme.request('POST', '/v1/events/batch', mixed), 403, /^Line 3/);

    const cloudEvent = { specversion: '1.0', id: '1', source: '/shop', type: 'a.b' };
    const structured = { 'content-type': 'application/cloudevents+json' };
    const own = [
      (await acme.publish('a.b')).id,
      (await acme.api('POST', '/v1/events', cloudEvent, structured)).id,
      ...(await acme.publishMany('a.b', 2)),
    ];
    await gateway.publish('a.b');
    assert.deepEqual(idsOf(await gateway.list('/v1/events?tenant=acme&order=oldest')), own);
    assert.deepEqual(idsOf((await acme.api('GET', '/v1/feed?tenant=*')).data), own);
  });

  test("learns nothing by giving another's ids or names", async (t) => {
    const [gateway, acme] = await startWithTenant(t);
    const theirs = await gateway.createSubscription({ tenant: 'other', name: 'orders' });
    const everyone = await gateway.createSubscription({ tenant: '*' });
    const secret = await gateway.publish(
      'a.b',
      {},
      { tenant: 'other' },
      { 'idempotency-key': 'k' },
    );
    const queue = await acme.createSubscription({ name: 'orders' });
    const own = await acme.publish('c.d', {}, {}, { 'idempotency-key': 'k' });

    const preview = (body) => acme.request('POST', '/v1/subscriptions/preview', body);
    const bySubscription = [
      (id) => acme.request('PATCH', queue.path, { fallback: { subscription: id } }),
      (id) => acme.request('POST', `/v1/events/${own.id}/replay`, { subscription: id }),
      (id) => acme.request('POST', `/v1/events/${own.id}/cancel`, { subscription: id }),
      (id) => preview({ subscription: id, payload: {} }),
    ];
    const byEvent = [
      (id) => acme.request('GET', `/v1/events/${own.id}/diff?from=${id}`),
      (id) => preview({ event: id, format: 'envelope' }),
    ];
    for (const [asks, ids] of [
      [bySubscription, [theirs.id, everyone.id]],
      [byEvent, [secret.id]],
    ]) {
      for (const ask of asks) {
        const absent = await ask(`${ids[0].slice(0, 4)}10000000000001`);
        assert.match(absent.text, /no such|does not exist|no delivery/);
        for (const id of ids) assert.equal((await ask(id)).text, absent.text);
      }
    }

    await gateway.api('POST', '/v1/sources', { ...SOURCE, tenant: 'other' });
    assert.deepEqual(await acme.list('/v1/sources?name=github'), []);
    const source = await acme.api('POST', '/v1/sources', SOURCE);
    assert.match(source.name, /^github-[0-9a-f]{16}$/);
    const kept = await acme.api('PATCH', `/v1/sources/${source.id}`, { name: source.name });
    assert.equal(kept.url, source.url);
  });

  test("gets cursors that are its own events' ids", async (t) => {
    const [gateway, acme] = await startWithTenant(t);
    await gateway.createSubscription({ tenant: 'other' });
    await acme.createSubscription();
    const ids = await gateway.publishMany('a.b', 40, (n) => ({ tenant: n % 2 ? 'other' : 'acme' }));
    const page = await acme.api('GET', '/v1/events?state=pending&order=oldest&limit=3');
    assert.deepEqual([idsOf(page.data), page.next], [[ids[0], ids[2], ids[4]], ids[4]]);
  });

  test('sees no trace of the subscriptions that span tenants', async (t) => {
    const [gateway, acme] = await startWithTenant(t);
    const failing = await gateway.subscribe(receiver.answers(500, 'for the operator'), {
      tenant: '*',
      types: ['order.*'],
      retry: { initial: '1ms', max_attempts: 3 },
    });
    const stuck = await gateway.createSubscription({ tenant: '*', types: ['slow.*'] });
    const alarms = await gateway.subscribe(receiver.accepts(), {
      tenant: '*',
      types: ['postern.delivery.failed'],
    });
    const own = await acme.subscribe(receiver.accepts(), { types: ['*.placed'] });
    const notices = await acme.subscribe(receiver.accepts(), { types: ['postern.#'] });

    const placed = await acme.publish('order.placed');
    const unwanted = await acme.publish('slow.other');
    const waited = await acme.publish('slow.placed', {}, { wait: '60s' });
    await gateway.eventIs(placed.id, 'failed');
    await Promise.all([alarms.received(1), notices.received(1)]);
    await acme.api('POST', `/v1/events/${placed.id}/replay`, {});
    await until(async () => (await acme.attempts(placed.id)).length === 2);

    assert.deepEqual([waited.state, unwanted.state], ['completed', 'unmatched']);
    assert.equal(failing.requests.length, 3);
    const inState = (state) => acme.list(`/v1/events?state=${state}&type=order.placed`);
    assert.deepEqual(
      [idsOf(await inState('completed')), await inState('failed')],
      [[placed.id], []],
    );
    assert.ok(idsOf(await acme.list('/v1/events?state=unmatched')).includes(unwanted.id));
    const attempts = await acme.list(`/v1/events/${placed.id}/attempts?limit=1`);
    assert.deepEqual(
      attempts.map(({ subscription }) => subscription),
      [own.id, own.id],
    );
    const seen = JSON.stringify([
      placed,
      await acme.list('/v1/events'),
      await acme.list(`/v1/events/${placed.id}/explain`),
      await acme.api('GET', '/v1/feed'),
    ]);
    for (const hidden of [failing.id, stuck.id, alarms.id, 'for the operator']) {
      assert.ok(!seen.includes(hidden), hidden);
    }
  });

  test('is held to quotas that it cannot raise, and the operator is not', async (t) => {
    const [gateway, acme] = await startWithTenant(t);
    const quotas = { max_subscriptions: 2, max_sources: 1, max_schedules: 0, max_tokens: 2 };
    await gateway.api('PATCH', '/v1/tenants/acme', quotas);
    for (const [path, body, room] of [
      ['subscriptions', {}, 2],
      ['sources', SOURCE, 1],
      ['schedules', SCHEDULE, 0],
      ['tokens', { scope: 'read' }, 1],
      ['tenants/acme/portal-links', {}, 2],
    ]) {
      const answers = await inParallel(4, 4, () => acme.request('POST', `/v1/${path}`, body));
      const refused = answers.filter(({ status }) => status !== 201);
      assert.equal(refused.length, 4 - room, path);
      assertProblem(refused[0], 403, /has reached its max_/);
    }
    assertProblem(await acme.request('PATCH', '/v1/tenants/acme', { max_tokens: 9 }), 403);
    const [first] = await acme.list('/v1/subscriptions');
    await acme.api('PATCH', `/v1/subscriptions/${first.id}`, { state: 'paused' });
    await gateway.createSubscription({ tenant: 'acme' });
  });

  test('cannot flood the gateway with tests or replays', async (t) => {
    const [gateway, acme] = await startWithTenant(t);
    await gateway.api('PATCH', '/v1/tenants/acme', { publish_limit: '2/h' });
    const { path } = await acme.createSubscription();
    const refusals = async (count, what) =>
      (await inParallel(count, 16, () => acme.request('POST', `${path}/${what}`, {})))
        .map(({ status }) => status)
        .filter((status) => status !== 202);
    assert.deepEqual(await refusals(3, 'test'), [429]);
    assert.deepEqual(await refusals(62, 'replay'), [429, 429]);
  });
});
