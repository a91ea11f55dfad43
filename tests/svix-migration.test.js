// What a team that moves from Svix relies on beyond each operation's own job.
import assert from 'node:assert/strict';
import { generateKeyPairSync, verify } from 'node:crypto';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import * as older from 'svix-1';
import { receiver } from './support/receiver.js';
import { assertInvalid, assertRefused, connect, idsOf, startSvix, walk } from './support/svix.js';
import { inParallel } from './support/wait.js';

const URL_NOWHERE = 'http://127.0.0.1:9/';
const native = (id) => id.replace(/^msg_/, 'evt_').replace(/^ep_/, 'sub_');

describe('the 1.x SDK', { concurrency: true }, () => {
  test('manages endpoints under its older names, publishes and verifies', async (t) => {
    const { gateway, svix, app, listen, post, attempts } = await startSvix(t, { Sdk: older.Svix });
    await svix.eventType.create({ name: 'a.b', description: 'A' });
    const hook = await listen({ filterTypes: ['a.b'], rateLimit: 500, version: 1 });

    await post({ eventType: 'other' });
    const message = await post({ eventId: 'one' });

    const [{ body, headers }] = await hook.received(1);
    const { key } = await svix.endpoint.getSecret(app, hook.id);
    assert.deepEqual(new older.Webhook(key).verify(body, headers), { n: 1 });
    assert.deepEqual((await svix.message.get(app, 'one')).payload, { n: 1 });
    assert.equal((await attempts(message, 1))[0].status, older.MessageStatus.Success);
    await svix.messageAttempt.resend(app, message.id, hook.id);
    await hook.received(2);
    assert.deepEqual([hook.endpoint.filterTypes, hook.endpoint.rateLimit], [['a.b'], 500]);
    const newer = await connect(gateway).endpoint.get(app, hook.id);
    assert.deepEqual([newer.eventTypes, newer.throttleRate], [['a.b'], 500]);

    const updated = await svix.endpoint.update(app, hook.id, { url: URL_NOWHERE });
    assert.deepEqual([updated.filterTypes, updated.rateLimit], [null, null]);
    await svix.endpoint.updateHeaders(app, hook.id, { headers: { 'X-A': '1' } });
    assert.deepEqual((await svix.endpoint.getHeaders(app, hook.id)).headers, { 'X-A': '1' });
    assert.equal((await svix.application.update(app, { name: 'B', rateLimit: 3 })).rateLimit, 3);
    assert.equal((await svix.eventType.update('a.b', { description: 'B' })).description, 'B');
    assert.match((await svix.authentication.dashboardAccess(app)).url, /portal/);
    await svix.application.delete(app);
    assert.deepEqual((await svix.application.list()).data, []);
  });
});

describe('the two APIs', { concurrency: true }, () => {
  test("what is made through Svix's is there natively, after a crash too", async (t) => {
    const { gateway, svix } = await startSvix(t);
    await svix.application.create({ name: 'Shop', uid: 'shop', throttleRate: 7 });
    await svix.application.patch('shop', { uid: 'store' });
    const fields = { url: URL_NOWHERE, uid: 'main', channels: ['red'], throttleRate: 5 };
    const endpoint = await svix.endpoint.create('shop', fields);
    await gateway.restart('SIGKILL');
    const { id } = await svix.message.create('store', { eventType: 'a', eventId: 'x', payload: 1 });

    const tenant = await gateway.api('GET', '/v1/tenants/shop');
    assert.deepEqual([tenant.name, tenant.alias, tenant.delivery_limit], ['Shop', 'store', '7/s']);
    const [it] = await gateway.list('/v1/subscriptions?tenant=shop');
    assert.deepEqual(it, { ...it, id: native(endpoint.id), name: 'main', rate_limit: '5/s' });
    const [event] = await gateway.list('/v1/events?tenant=shop&key=x');
    assert.equal(event.id, native(id));
    assert.equal((await gateway.list(`/v1/events/${id}/explain`))[0].reason, 'channel');
  });

  test("what is made natively is there through Svix's, and keeps what Svix cannot say", async (t) => {
    const { gateway, svix } = await startSvix(t);
    const kept = { tenant: 'shop', types: ['a.*'], timeout: '3s' };
    const hook = await gateway.subscribe(receiver.accepts(), kept);
    await gateway.subscribe(receiver.accepts(), { tenant: '*' });
    const event = await gateway.publish('a.b', { n: 1 }, { tenant: 'shop' });
    const stray = await gateway.publish('a.b', 'text', { tenant: 'unrecorded' });
    await gateway.eventIs(event.id, 'completed');

    assert.equal((await svix.application.get('shop')).uid, 'shop');
    const [endpoint] = (await svix.endpoint.list('shop')).data;
    assert.deepEqual([native(endpoint.id), endpoint.eventTypes], [hook.id, ['a.*']]);
    const { data } = await svix.messageAttempt.listByMsg('shop', event.id);
    assert.deepEqual([data.length, data[0].endpointId], [1, endpoint.id]);
    assert.equal(hook.requests[0].headers['svix-id'], undefined);
    const [message] = (await svix.message.list('unrecorded', { withContent: true })).data;
    assert.deepEqual([native(message.id), message.payload], [stray.id, 'text']);

    await gateway.api('PATCH', hook.path, { state: 'paused' });
    await svix.endpoint.patch('shop', endpoint.id, { disabled: false, description: 'Ours' });
    const after = await gateway.api('GET', hook.path);
    assert.deepEqual(after, { ...after, ...kept, state: 'paused', description: 'Ours' });
  });

  test('a payload keeps its spelling, however the document around it is written', async (t) => {
    const { gateway, app, listen } = await startSvix(t);
    const hook = await listen();
    const odd = [
      '{"z":1.0, "a":12345678901234567890123,"a":"\\u00e9\\ud83d\\u0000"}',
      'null',
      '[ ]',
    ];
    const payloads = [...odd, ...fc.sample(fc.json(), { seed: 7, numRuns: 20 })];

    for (const [index, payload] of payloads.entries()) {
      const body = `\ufeff{\r\n "payload" : ${payload} ,\r\n "eventType": " a.b "}\r\n`;
      const answer = await gateway.request('POST', `/api/v1/app/${app}/msg/?unknown=1`, body);
      assert.equal(answer.status, 202, answer.text);
      assert.ok(answer.text.endsWith(`"payload":${payload}}`), answer.text);
      assert.equal(`${(await hook.received(index + 1))[index].body}`, payload);
    }
  });

  test('a field that cannot be honoured is refused', async (t) => {
    const { gateway, svix, app, post } = await startSvix(t);
    const headers = { 'x-other': '1' };
    const type = (fields) => svix.eventType.create({ name: 'a', description: 'A', ...fields });
    const raw = async (path, body) => {
      const { status, json } = await gateway.request('POST', `/api/v1/app/${app}/${path}`, body);
      throw Object.assign(new Error(JSON.stringify(json)), { code: status, body: json });
    };

    await assertInvalid(post({ payloadRetentionHours: 1 }), 'body.payloadRetentionHours');
    await assertInvalid(post({ payloadRetentionPeriod: 5 }), 'body.payloadRetentionPeriod');
    await assertInvalid(
      post({ transformationsParams: { headers } }),
      'body.transformationsParams.headers.x-other',
    );
    await assertInvalid(post({ deliverAt: new Date('2999-01-01') }), 'body.deliverAt');
    await assertInvalid(post({ eventType: 'postern.test' }), 'body.eventType');
    await assertInvalid(post({ payload: undefined }), 'body.payload');
    await assertInvalid(type({ featureFlags: ['beta'] }), 'body.featureFlags');
    await assertInvalid(type({ schemas: { 1: {}, 2: {} } }), 'body.schemas');
    await assertInvalid(raw('endpoint', { url: URL_NOWHERE, version: 2 }), 'body.version');
    await assertInvalid(raw('endpoint', { url: URL_NOWHERE, colour: 1 }), 'body.colour');
    await assertInvalid(raw('endpoint', {}), 'body.url');
    await assertInvalid(svix.endpoint.upsert(app, 'a\nb', { url: URL_NOWHERE }), 'body.uid');
    await assertRefused(raw('msg/%ff/endpoint/%ff/resend'), 404);
    await assertRefused(raw('msg', '{"eventType": '), 400);
    await assertRefused(post({ payload: 'x'.repeat(2 ** 20) }), 413);
    await assertRefused(svix.integration.list(app), 404);

    await post({ payloadRetentionPeriod: 90 });
    await post({ payloadRetentionPeriod: 30 });
    assert.equal((await svix.message.list(app)).data.length, 2);
  });

  test("an application's throttleRate paces its endpoints together, and each gets turns", async (t) => {
    const { svix, app, listen, post } = await startSvix(t);
    const hooks = [await listen(), await listen(), await listen()];
    await svix.application.patch(app, { throttleRate: 100 });
    const started = performance.now();

    await inParallel(20, 20, () => post());

    const times = await Promise.all(
      hooks.map(async (hook) => (await hook.received(20)).map(({ at }) => at)),
    );
    assert.ok(Math.max(...times.flat()) - started > 550);
    assert.ok(Math.max(...times.map((it) => it[0])) < Math.min(...times.map((it) => it[19])));
  });

  test('a list of types may be written as any of the SDKs writes it', async (t) => {
    const { gateway, app, post } = await startSvix(t);
    for (const eventType of 'abc') await post({ eventType, tags: [] });

    for (const query of [
      '=a%2Cb',
      '=a&event_types=b',
      '[]=a&event_types%5B%5D=b',
      '=a,%20b&tag=',
    ]) {
      const { data } = await gateway.api('GET', `/api/v1/app/${app}/msg?event_types${query}`);
      assert.equal(data.map(({ eventType }) => eventType).join(), 'b,a', query);
    }
  });

  test('an Ed25519 key can be brought along, and only its public half is shown', async (t) => {
    const { svix, app, listen, post } = await startSvix(t);
    const { privateKey, publicKey } = generateKeyPairSync('ed25519');
    const { d, x } = privateKey.export({ format: 'jwk' });
    const [seed, point] = [d, x].map((part) => Buffer.from(part, 'base64url'));
    const hook = await listen({
      secret: `whsk_${Buffer.concat([seed, point]).toString('base64')}`,
    });

    await post();

    const [{ body, headers }] = await hook.received(1);
    const signed = Buffer.from(`${headers['svix-id']}.${headers['svix-timestamp']}.${body}`);
    const signature = Buffer.from(headers['svix-signature'].replace('v1a,', ''), 'base64');
    assert.ok(verify(null, signed, publicKey, signature));
    const { key } = await svix.endpoint.getSecret(app, hook.id);
    assert.equal(key, `whpk_${point.toString('base64')}`);
  });

  test('a search that finds little goes on from where it gave up', async (t) => {
    const { gateway, svix, app, post } = await startSvix(t);
    const oldest = await post({ tags: ['rare'] });
    await gateway.publishMany('filler', 15_000, () => ({ tenant: app }));
    const newest = await post({ tags: ['rare'] });

    const list = (page) => svix.message.list(app, { ...page, tag: 'rare' });
    assert.equal((await list({ limit: 5 })).done, false);
    assert.deepEqual(await walk(list, 5), [newest.id, oldest.id]);
  });
});

describe('idempotency', { concurrency: true }, () => {
  test('when every first answer is lost, the retries make nothing twice', async (t) => {
    const { gateway, svix, listen } = await startSvix(t);
    const { url } = await listen();
    const losing = async (address, init) => {
      const response = await fetch(address, init);
      return init.headers['svix-retry-count'] ? response : new Response('', { status: 502 });
    };
    const unlucky = connect(gateway, { fetch: losing });
    const schemas = { 1: { examples: [{}] } };

    const { id: app } = await unlucky.application.create({ name: 'Once' });
    await unlucky.eventType.create({ name: 'a', description: 'A', schemas });
    const endpoint = await unlucky.endpoint.create(app, { url });
    const { key } = await svix.endpoint.getSecret(app, endpoint.id);
    await unlucky.endpoint.rotateSecret(app, endpoint.id, {});
    const messages = [
      await unlucky.message.create(app, { eventType: 'a', payload: {} }),
      await unlucky.message.create(app, { eventType: 'a', payload: {}, eventId: 'x' }),
      await unlucky.endpoint.sendExample(app, endpoint.id, { eventType: 'a' }),
    ];

    assert.equal((await svix.application.list()).data.length, 2);
    assert.deepEqual(idsOf(await svix.endpoint.list(app)), [endpoint.id]);
    assert.deepEqual(idsOf(await svix.message.list(app)), idsOf({ data: [...messages].reverse() }));
    assert.notEqual((await svix.endpoint.getSecret(app, endpoint.id)).key, key);
    const audit = await gateway.list(`/v1/audit?resource=${native(endpoint.id)}`);
    assert.equal(audit.length, 2);
  });

  test('a key holds under a race and across a crash, and for one request only', async (t) => {
    const { gateway, svix, app, post } = await startSvix(t);
    const options = { idempotencyKey: 'k' };
    const both = async () => [
      (await post({}, options)).id,
      (await svix.endpoint.create(app, { url: URL_NOWHERE }, options)).id,
    ];

    const results = await inParallel(10, 10, both);
    await gateway.restart('SIGKILL');
    results.push(await both());

    assert.equal(new Set(results.flat()).size, 2);
    await assertRefused(post({ tags: ['other'] }, options), 409);
    await assertRefused(svix.endpoint.create(app, { url: `${URL_NOWHERE}2` }, options), 409);
  });

  test('an eventId is taken once in an application', async (t) => {
    const { gateway, svix, app, post } = await startSvix(t);
    const message = { eventType: 'a.b', payload: { n: 1 }, eventId: 'x' };
    const keyless = () => gateway.request('POST', `/api/v1/app/${app}/msg`, message);

    assert.deepEqual([(await keyless()).status, (await keyless()).status], [202, 409]);
    await assertRefused(post(message), 409, 'conflict');
    await svix.message.create((await svix.application.create({ name: 'B' })).id, message);
  });
});

describe("a tenant's token", () => {
  test('works in its application, and learns nothing of another', async (t) => {
    const { gateway, svix, app, listen, post } = await startSvix(t);
    await svix.application.patch(app, { uid: 'theirs' });
    const [theirs, message] = [await listen(), await post()];
    await svix.application.create({ name: 'Ours', uid: 'ours' });
    const { token } = await gateway.api('POST', '/v1/tokens', { scope: 'manage', tenant: 'ours' });
    const ours = connect(gateway, { token });
    const body = { eventType: 'a.b', payload: {} };

    const endpoint = await ours.endpoint.create('ours', { url: theirs.url });
    await ours.message.create('ours', body);
    assert.deepEqual(idsOf(await ours.application.list()), ['ours']);
    await assertRefused(ours.application.patch('ours', { throttleRate: null }), 403);
    await assertRefused(ours.message.get('ours', message.id), 404);
    await assertRefused(ours.endpoint.getSecret('ours', theirs.id), 404);
    await assertRefused(ours.messageAttempt.resend('ours', message.id, endpoint.id), 404);

    const probes = [
      (name) => ours.application.get(name),
      (name) => ours.message.list(name),
      (name) => ours.message.create(name, { ...body, application: { name, uid: name } }),
      (name) => ours.endpoint.upsert(name, 'x', { url: theirs.url }),
      (name) => ours.authentication.appPortalAccess(name, { application: { name, uid: name } }),
    ];
    for (const probe of probes) {
      for (const name of [app, 'theirs', 'nobody']) {
        const refusal = await probe(name).catch((error) => error.body);
        assert.deepEqual(refusal, { code: 'not_found', detail: 'There is no such application.' });
      }
    }
  });
});
