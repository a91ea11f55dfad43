import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { issue } from './support/access.js';
import { idsOf } from './support/feed.js';
import { assertProblem, startGateway } from './support/gateway.js';
import { clockAhead } from './support/preloads.js';
import { inParallel, until } from './support/wait.js';

const ENTRIES = 10_000;
const summary = ({ action, kind, fields }) => [action, kind, ...fields].join(' ');

describe('the audit log', { concurrency: true }, () => {
  test('it says who changed which fields of what, and never their values', async (t) => {
    const gateway = await startGateway(t);
    const admin = await issue(gateway, 'manage', { name: 'deploy' });
    const queue = await admin.createSubscription({ tenant: 'acme' });
    const changes = { url: 'https://u:hush@example.com/hush', headers: { 'x-key': 'hush' } };
    await admin.api('PATCH', queue.path, changes);
    await admin.api('PATCH', queue.path, changes);
    assertProblem(await admin.request('PATCH', queue.path, { timeout: 'never' }), 422);
    const { secret } = await admin.api('POST', `${queue.path}/secret/rotate`, {});
    await admin.api('POST', '/v1/event-types', { name: 'a.b' });
    await admin.api('POST', '/v1/sources', { name: 'in', provider: 'github', secret: 'hush' });
    await admin.publish('a.b');
    await admin.api('DELETE', '/v1/tenants/acme');
    await gateway.restart('SIGKILL');

    const log = (await gateway.list('/v1/audit?limit=3')).reverse();
    assert.deepEqual(log.map(summary), [
      'created token',
      'created subscription',
      'updated subscription url headers',
      'updated subscription secret',
      'created event_type',
      'created source',
      'deleted subscription',
      'deleted tenant',
    ]);
    assert.deepEqual(log[0].actor, { token: null, name: null, tenant: null });
    assert.deepEqual(log[2].actor, { token: admin.made.id, name: 'deploy', tenant: null });
    assert.deepEqual([log[2].resource, log[2].tenant], [queue.id, 'acme']);
    for (const hidden of ['hush', secret, admin.made.token]) {
      assert.ok(!JSON.stringify(log).includes(hidden));
    }

    const found = async (query) => idsOf(await gateway.list(`/v1/audit?${query}`)).reverse();
    assert.deepEqual(
      await found(`resource=${queue.id}&limit=2`),
      idsOf([1, 2, 3, 6].map((i) => log[i])),
    );
    const at = log[4].at;
    assert.deepEqual(
      [...(await found(`until=${at}`)), ...(await found(`since=${at}`))],
      idsOf(log),
    );
    assert.ok((await found(`since=${at}`)).includes(log[4].id));
  });

  test("changes made through Svix's API are in it too", async (t) => {
    const gateway = await startGateway(t);
    await gateway.api('POST', '/api/v1/app', { name: 'Acme', uid: 'acme' });
    await gateway.api('POST', '/api/v1/app/acme/endpoint', { url: 'https://example.com/' });
    await gateway.api('PATCH', '/api/v1/app/acme', { name: 'Acme Ltd' });
    assert.deepEqual((await gateway.list('/v1/audit?tenant=acme')).map(summary), [
      'updated tenant name',
      'created subscription',
      'created tenant',
    ]);
  });

  test("a tenant reads its own entries, without the operator's tokens", async (t) => {
    const gateway = await startGateway(t);
    const admin = await issue(gateway, 'manage', { name: 'deploy' });
    const acme = await issue(admin, 'manage', { tenant: 'acme', name: 'theirs' });
    await gateway.createSubscription({ tenant: 'other' });
    await acme.createSubscription();

    assert.deepEqual(
      (await acme.list('/v1/audit')).map(({ kind, actor }) => [kind, actor]),
      [
        ['subscription', { token: acme.made.id, name: 'theirs', tenant: 'acme' }],
        ['token', { token: null, name: null, tenant: null }],
      ],
    );
  });

  test('what the gateway does by itself is left out, and old entries go', async (t) => {
    const gateway = await startGateway(t);
    await gateway.createSubscription({ delete_after_idle: '100ms' });
    await until(async () => (await gateway.list('/v1/subscriptions')).length === 0);
    assert.deepEqual((await gateway.list('/v1/audit')).map(summary), ['created subscription']);

    await gateway.restart('SIGTERM', { env: clockAhead(401 * 86400) });
    await gateway.api('POST', '/v1/tenants', { id: 'acme' });
    assert.deepEqual((await gateway.list('/v1/audit')).map(summary), ['created tenant']);
  });

  test("a busy tenant pushes out its own oldest entries, and no one else's", async (t) => {
    const gateway = await startGateway(t);
    await gateway.api('POST', '/v1/tenants', { id: 'quiet' });
    // Each link gives two entries: one as it is made, and one as all are expired.
    await inParallel(ENTRIES / 2 + 5, 32, () =>
      gateway.api('POST', '/v1/tenants/busy/portal-links', {}),
    );
    await gateway.api('DELETE', '/v1/tenants/busy/portal-links');

    const log = await gateway.list('/v1/audit?limit=1000');
    const count = (action) => log.filter((entry) => entry.action === action).length;
    assert.equal(log.at(-1).tenant, 'quiet');
    assert.deepEqual([log.length, count('deleted')], [ENTRIES + 1, ENTRIES / 2 + 5]);
  });
});
