// Every operation of Svix's API, through its own SDK.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { messageInRaw, Webhook } from 'svix';
import { ROOT } from './support/gateway.js';
import { receiver } from './support/receiver.js';
import {
  assertInvalid,
  assertRefused,
  connect,
  idsOf,
  startSvix,
  succeeded,
  walk,
} from './support/svix.js';
import { until } from './support/wait.js';

const SECRET = `whsec_${Buffer.from('a secret brought from Svix').toString('base64')}`;
const LONG_AGO = new Date('2020-01-01T00:00:00Z');
const only = (prefix, headers) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith(prefix)));
const verify = (secret, { body, headers }) =>
  new Webhook(secret).verify(body, only('svix-', headers));
const nextMillisecond = (time) => until(() => Date.now() > time.getTime() + 1);

/** For the routes that the SDK no longer has a method for. */
async function call(gateway, method, path) {
  const answer = await gateway.api(method, path);
  succeeded.add(`${method} ${path}`);
  return answer;
}

function assertEveryRouteSucceeded() {
  const text = readdirSync(join(ROOT, 'svix'))
    .map((name) => readFileSync(join(ROOT, 'svix', name), 'utf8'))
    .join('');
  const routes = [...text.matchAll(/\{"([A-Z]+)", "(\/[^"]*)"/g)].map((m) => `${m[1]} ${m[2]}`);
  const tried = (route) =>
    [...succeeded].some((line) => new RegExp(`^${route.replaceAll('{}', '[^/]+')}$`).test(line));
  assert.ok(routes.length >= 43);
  assert.deepEqual(
    routes.filter((route) => !tried(route)),
    [],
  );
}

describe("Svix's SDK", { concurrency: true }, () => {
  after(assertEveryRouteSucceeded);

  test('makes, reads, changes and deletes applications', async (t) => {
    const { svix, app } = await startSvix(t);
    assert.match(app, /^app_[0-9a-f]{14}$/);
    const fields = { name: 'Café', uid: 'cafe', throttleRate: 9, metadata: { plan: 'gold' } };

    const made = await svix.application.create(fields);
    assert.deepEqual(made, { ...made, ...fields });
    assert.deepEqual(await svix.application.get('cafe'), made);
    assert.deepEqual(await svix.application.getOrCreate({ name: 'Other', uid: 'cafe' }), made);
    await assertRefused(svix.application.create(fields), 409, 'conflict');

    const patched = await svix.application.patch(made.id, { throttleRate: null, uid: 'bistro' });
    assert.deepEqual(patched, { ...made, ...patched, throttleRate: null, uid: 'bistro' });
    assert.deepEqual([patched.name, patched.metadata], ['Café', { plan: 'gold' }]);
    const message = await svix.message.create('bistro', { eventType: 'a.b', payload: {} });
    assert.deepEqual(idsOf(await svix.message.list(made.id)), [message.id]);
    await assertRefused(svix.application.patch(app, { uid: 'bistro' }), 409);

    const replaced = await svix.application.upsert('bistro', { name: 'Bistro' });
    assert.deepEqual([replaced.id, replaced.uid, replaced.metadata], [made.id, 'bistro', {}]);
    const oldId = 'app_1srOrx2ZWZBpBUvZwXKQmoEYga2';
    const moved = await svix.application.upsert(oldId, { name: 'Moved', uid: 'moved' });
    assert.deepEqual([moved.id, (await svix.application.get('moved')).id], [oldId, oldId]);

    await svix.application.delete('bistro');
    await assertRefused(svix.application.get(made.id), 404, 'not_found');
    await assertRefused(svix.message.get(made.id, message.id), 404);
    await assertRefused(svix.message.create('bistro', { eventType: 'a.b', payload: {} }), 404);
  });

  test('lists applications in either order, and by their endpoints', async (t) => {
    const { svix, app, listen } = await startSvix(t);
    const ids = [app];
    for (const name of 'bcde') ids.push((await svix.application.create({ name })).id);
    await listen();
    await svix.endpoint.create(ids[1], { url: 'http://127.0.0.1:9/', disabled: true });

    const list = (options) => walk((page) => svix.application.list({ ...page, ...options }), 2);
    assert.deepEqual(await list(), ids);
    assert.deepEqual(await list({ order: 'descending' }), [...ids].reverse());
    assert.deepEqual(await list({ excludeAppsWithNoEndpoints: true }), ids.slice(0, 2));
    assert.deepEqual(
      await list({ excludeAppsWithDisabledEndpoints: true }),
      ids.filter((_, index) => index !== 1),
    );
    await assertInvalid(svix.application.list({ limit: 251 }), 'query.limit');
    await assertInvalid(svix.application.list({ iterator: 'nonsense' }), 'query.iterator');
  });

  test('makes, reads, changes and deletes endpoints', async (t) => {
    const { svix, app } = await startSvix(t);
    const url = 'http://127.0.0.1:9/hook';
    const fields = { url, uid: 'main', description: 'Main', eventTypes: ['a.b'], channels: ['c'] };

    const made = await svix.endpoint.create(app, { ...fields, metadata: { k: 'v' } });
    assert.match(made.id, /^ep_[0-9a-f]{14}$/);
    assert.deepEqual(made, { ...made, ...fields, disabled: false, metadata: { k: 'v' } });
    assert.deepEqual(await svix.endpoint.get(app, 'main'), made);
    await assertRefused(svix.endpoint.create(app, fields), 409, 'conflict');

    const change = { channels: null, disabled: true, throttleRate: 5, description: '' };
    const patched = await svix.endpoint.patch(app, made.id, change);
    assert.deepEqual(patched, { ...made, ...change, updatedAt: patched.updatedAt });

    const { key } = await svix.endpoint.getSecret(app, 'main');
    const bare = { eventTypes: null, throttleRate: null, metadata: {}, disabled: false };
    const replaced = await svix.endpoint.upsert(app, 'main', { url });
    assert.deepEqual(replaced, { ...patched, ...bare, updatedAt: replaced.updatedAt });
    assert.deepEqual(await svix.endpoint.getSecret(app, 'main'), { key });

    const second = await svix.endpoint.upsert(app, 'second', { url });
    assert.equal((await svix.endpoint.upsert(app, 'second', { url })).id, second.id);
    const list = (order) => walk((page) => svix.endpoint.list(app, { ...page, order }), 1);
    assert.deepEqual(await list(), [second.id, made.id]);
    assert.deepEqual(await list('ascending'), [made.id, second.id]);

    await svix.endpoint.delete(app, 'main');
    await assertRefused(svix.endpoint.get(app, made.id), 404);
  });

  test('verifies a delivery under either set of headers, with a secret brought along', async (t) => {
    const { svix, app, listen, post } = await startSvix(t);
    const hook = await listen({ secret: SECRET.slice('whsec_'.length) });

    const message = await post({ payload: { name: 'Zoë 🚪' } });

    const [request] = await hook.received(1);
    assert.deepEqual(await svix.endpoint.getSecret(app, hook.id), { key: SECRET });
    assert.match(message.id, /^msg_[0-9a-f]{14}$/);
    assert.equal(request.headers['svix-id'], message.id);
    assert.equal(request.headers['content-type'], 'application/json');
    verify(SECRET, request);
    new Webhook(SECRET).verify(request.body, only('webhook-', request.headers));
    assert.deepEqual(JSON.parse(request.body), { name: 'Zoë 🚪' });
  });

  test('rotates a secret, which signs on for its grace period', async (t) => {
    const { svix, app, listen, post } = await startSvix(t);
    const hook = await listen();
    const { key: first } = await svix.endpoint.getSecret(app, hook.id);

    await svix.endpoint.rotateSecret(app, hook.id, { key: SECRET });
    await post();
    const [during] = await hook.received(1);
    await svix.endpoint.rotateSecret(app, hook.id, { gracePeriodSeconds: 0 });
    await post();
    const [, later] = await hook.received(2);

    verify(first, during);
    verify(SECRET, during);
    verify((await svix.endpoint.getSecret(app, hook.id)).key, later);
    assert.throws(() => verify(SECRET, later));
    await assertInvalid(svix.endpoint.rotateSecret(app, hook.id, { key: 'short' }), 'body.key');
  });

  test("sets and patches an endpoint's headers, and never shows a sensitive one", async (t) => {
    const { svix, app, listen, post } = await startSvix(t);
    const hook = await listen({ headers: { 'X-First': '1' } });
    const shown = () => svix.endpoint.getHeaders(app, hook.id);
    assert.deepEqual(await shown(), { headers: { 'X-First': '1' }, sensitive: [] });

    const headers = { 'X-A': 'a', 'X-B': 'b', 'X-C': 'c', Authorization: 'Bearer x' };
    await svix.endpoint.setHeaders(app, hook.id, { headers });
    await svix.endpoint.patchHeaders(app, hook.id, {
      headers: { 'x-a': 'new', 'x-c': null },
      deleteHeaders: ['x-b'],
    });
    await post();

    assert.deepEqual(await shown(), { headers: { 'x-a': 'new' }, sensitive: ['Authorization'] });
    const [request] = await hook.received(1);
    assert.deepEqual(only('x-', request.headers), { 'x-a': 'new' });
    assert.equal(request.headers.authorization, 'Bearer x');
    for (const bad of [{ 'Svix-Signature': 'v1,x' }, { 'X-A': 'a\r\nb: c' }]) {
      await assertInvalid(svix.endpoint.setHeaders(app, hook.id, { headers: bad }), 'body.headers');
    }
  });

  test('routes a message by exact type and by channel', async (t) => {
    const { svix, app, listen, post } = await startSvix(t);
    const all = await listen();
    const typed = await listen({ eventTypes: ['a'] });
    const channelled = await listen({ channels: ['red', 'green'] });
    const reached = async (fields) => {
      const list = (page) => svix.messageAttempt.listAttemptedDestinations(app, id, page);
      const { id } = await post(fields);
      return (await walk(list, 1)).reverse();
    };

    assert.deepEqual(await reached({ eventType: 'a.b' }), [all.id]);
    assert.deepEqual(await reached({ eventType: 'a' }), [all.id, typed.id]);
    assert.deepEqual(await reached({ channels: ['gree', 'blue'] }), [all.id]);
    assert.deepEqual(await reached({ channels: ['blue', 'green'] }), [all.id, channelled.id]);
    await assertInvalid(listen({ eventTypes: ['a.*'] }), 'body.eventTypes');
    await assertInvalid(listen({ channels: [] }), 'body.channels');
  });

  test('reads messages by id or eventId, and lists them by each filter', async (t) => {
    const { svix, app, post } = await startSvix(t);
    const fields = { eventId: 'order-1', channels: ['red'], tags: ['rush'], payload: { n: 0 } };
    const sent = [await post(fields)];
    for (const eventType of ['b', 'c', 'b', 'd']) {
      await nextMillisecond(sent.at(-1).timestamp);
      sent.push(await post({ eventType }));
    }
    const listed = async (options) => {
      const ids = await walk((page) => svix.message.list(app, { ...page, ...options }), 2);
      return ids.map((id) => sent.findIndex((message) => message.id === id));
    };

    const first = await svix.message.get(app, 'order-1', { withContent: true });
    assert.deepEqual(first, { ...sent[0], ...fields });
    assert.deepEqual((await svix.message.get(app, first.id, { withContent: false })).payload, {});
    assert.deepEqual(await listed(), [4, 3, 2, 1, 0]);
    assert.deepEqual(await listed({ eventTypes: ['b'] }), [3, 1]);
    assert.deepEqual(await listed({ eventTypes: ['b', 'c'] }), [3, 2, 1]);
    assert.deepEqual(await listed({ channel: 'red' }), [0]);
    assert.deepEqual(await listed({ tag: 'rush' }), [0]);
    assert.deepEqual(await listed({ tag: 'red' }), []);
    assert.deepEqual(await listed({ after: sent[0].timestamp, before: sent[3].timestamp }), [2, 1]);

    const { prevIterator } = await svix.message.list(app);
    const idle = await svix.message.list(app, { iterator: prevIterator });
    const newer = await post();
    const polled = await svix.message.list(app, { iterator: idle.prevIterator });
    assert.deepEqual([idsOf(idle), idsOf(polled)], [[], [newer.id]]);
  });

  test('sends a raw payload, and one for later, and makes an application on the way', async (t) => {
    const { gateway, svix, app, listen, post } = await startSvix(t);
    const hook = await listen();
    const deliverAt = new Date(Date.now() + 3_600_000);

    const later = await post({ deliverAt });
    const raw = await svix.message.create(app, messageInRaw('a.b', ' <a>\n</a> ', 'text/xml'));

    const [request] = await hook.received(1);
    assert.deepEqual([request.id, `${request.body}`], [raw.id, ' <a>\n</a> ']);
    assert.equal(request.headers['content-type'], 'text/xml');
    assert.equal((await gateway.event(later.id)).state, 'scheduled');
    const { data } = await svix.messageAttempt.listAttemptedMessages(app, hook.id, { status: 1 });
    assert.deepEqual(data.at(-1), { ...data.at(-1), deliverAt, nextAttempt: deliverAt });

    const message = { eventType: 'a.b', payload: {}, application: { name: 'New', uid: 'new' } };
    await assertInvalid(svix.message.create('other', message), 'body.application.uid');
    await Promise.all([1, 2, 3].map(() => svix.message.create('new', message)));
    assert.equal((await svix.application.get('new')).name, 'New');
    assert.equal((await svix.message.list('new')).data.length, 3);
  });

  test('lists, reads and expunges attempts', async (t) => {
    const { gateway, svix, app, listen, post, retry, attempts } = await startSvix(t);
    const flaky = await listen({ uid: 'flaky' }, ({ seen }) => ({
      status: seen === 1 ? 500 : 200,
      body: `answer ${seen}`,
    }));
    const steady = await listen({ eventTypes: ['b'] }, receiver.answers(200, 'fine'));
    await retry(flaky, { initial: '5ms' });
    const first = await post();
    const [success, failure] = await attempts(first, 2);
    const second = await post({ eventType: 'b', channels: ['red'] });
    const others = await attempts(second, 3);

    const common = { msgId: first.id, endpointId: flaky.id, url: flaky.endpoint.url };
    assert.deepEqual(failure, { ...failure, ...common, status: 2, statusText: 'fail' });
    assert.deepEqual([failure.responseStatusCode, failure.response], [500, 'answer 1']);
    assert.deepEqual([success.status, success.statusText, success.triggerType], [0, 'success', 0]);
    assert.deepEqual(await svix.messageAttempt.get(app, first.id, failure.id), failure);

    const newest = others.filter(({ endpointId }) => endpointId === flaky.id).map(({ id }) => id);
    const byEndpoint = (options) =>
      walk((page) => svix.messageAttempt.listByEndpoint(app, 'flaky', { ...page, ...options }), 1);
    assert.deepEqual(await byEndpoint(), [...newest, success.id, failure.id]);
    assert.deepEqual(await byEndpoint({ status: 2 }), [newest[1], failure.id]);
    assert.deepEqual(await byEndpoint({ statusCodeClass: 200 }), [newest[0], success.id]);
    assert.deepEqual(await byEndpoint({ channel: 'red' }), newest);
    assert.deepEqual(await byEndpoint({ before: success.timestamp }), [failure.id]);
    assert.deepEqual(await byEndpoint({ after: failure.timestamp, eventTypes: ['a.b'] }), [
      success.id,
    ]);
    const { data } = await svix.messageAttempt.listByEndpoint(app, steady.id, { withMsg: true });
    assert.equal(data[0].msg.id, second.id);
    const narrowed = await svix.messageAttempt.listByMsg(app, second.id, { endpointId: 'flaky' });
    assert.deepEqual(idsOf(narrowed), newest);
    const path = `/api/v1/app/${app}/msg/${second.id}`;
    assert.deepEqual(idsOf(await call(gateway, 'GET', `${path}/endpoint/flaky/attempt`)), newest);
    assert.equal((await call(gateway, 'GET', `${path}/attempt`)).data.length, 3);

    await svix.messageAttempt.expungeContent(app, first.id, failure.id);
    await svix.messageAttempt.expungeContent(app, second.id, data[0].id);
    const responses = async (message) => (await attempts(message, 1)).map((it) => it.response);
    assert.deepEqual(await responses(first), ['answer 2', '']);
    assert.deepEqual((await responses(second)).sort(), ['', 'answer 1', 'answer 2']);
    assert.doesNotMatch(JSON.stringify(await gateway.event(second.id)), /fine/);
    await assertRefused(svix.messageAttempt.get(app, second.id, failure.id), 404);
  });

  test('counts and filters deliveries by status', async (t) => {
    const { gateway, svix, app, listen, post, retry, attempts } = await startSvix(t);
    const hook = await listen({}, ({ body }) => JSON.parse(body).answer);
    const answered = async (answer) => {
      const message = await post({ payload: { answer } });
      await attempts(message, 1);
      return message;
    };
    await retry(hook, { max_attempts: 1 });
    const [success, fail] = [await answered(204), await answered(500)];
    await retry(hook, { max_attempts: null, initial: '1h' });
    await nextMillisecond(fail.timestamp);
    const [sending, canceled] = [await answered(500), await answered(500)];
    await gateway.api('POST', `/v1/events/${canceled.id}/cancel`);
    const pending = await post({ deliverAt: new Date(Date.now() + 3_600_000) });

    const each = { success, pending, fail, sending, canceled };
    for (const [status, [text, message]] of Object.entries(each).entries()) {
      const options = { status, expandedStatuses: true };
      const { data } = await svix.messageAttempt.listAttemptedMessages(app, hook.id, options);
      const seen = data.map((it) => [it.id, it.status, it.statusText]);
      assert.deepEqual(seen, [[message.id, status, text]]);
    }
    const ones = { success: 1, pending: 1, fail: 1, sending: 1, canceled: 1 };
    const stats = (range) => svix.endpoint.getStats(app, hook.id, range);
    assert.deepEqual(await stats(), ones);
    assert.deepEqual(await stats({ since: LONG_AGO }), ones);
    assert.deepEqual(await stats({ since: sending.timestamp }), { ...ones, success: 0, fail: 0 });
  });

  test('resends one message, recovers the failed, and replays the missing', async (t) => {
    const { gateway, svix, app, listen, post, retry, attempts } = await startSvix(t);
    const earlier = await post();
    const hook = await listen({}, receiver.answers(500));
    await retry(hook, { max_attempts: 1 });
    const [one, two] = [await post(), await post()];
    await Promise.all([one, two].map(({ id }) => gateway.eventIs(id, 'failed')));
    hook.behaviour = receiver.accepts();

    await svix.messageAttempt.resend(app, one.id, hook.id);
    const [manual] = await attempts(one, 2);
    const task = await svix.endpoint.recover(app, hook.id, { since: LONG_AGO });
    await attempts(two, 2);
    assert.deepEqual([manual.triggerType, manual.status], [1, 0]);
    assert.deepEqual([task.task, task.status], ['endpoint.recover', 'running']);
    assert.equal(hook.counts.has(earlier.id), false);

    await svix.endpoint.replayMissing(app, hook.id, { since: LONG_AGO });
    await attempts(earlier, 1);
    assert.deepEqual(Object.fromEntries(hook.counts), {
      [one.id]: 2,
      [two.id]: 2,
      [earlier.id]: 1,
    });

    await svix.message.expungeContent(app, one.id);
    const expunged = await svix.message.get(app, one.id, { withContent: true });
    assert.deepEqual(expunged.payload, { expired: true });
    await assertRefused(svix.messageAttempt.resend(app, one.id, hook.id), 410);
  });

  test('keeps a catalogue of event types', async (t) => {
    const { svix } = await startSvix(t);
    const schemas = { 1: { type: 'object' } };
    const fields = { name: 'b.made', description: 'Two\nlines', schemas, groupName: 'B' };
    const list = (options) => walk((page) => svix.eventType.list({ ...page, ...options }), 1);

    const made = await svix.eventType.create(fields);
    assert.deepEqual(made, { ...made, ...fields, archived: false, deprecated: false });
    assert.deepEqual(await svix.eventType.get('b.made'), made);
    await assertRefused(svix.eventType.create(fields), 409);
    const patched = await svix.eventType.patch('b.made', { deprecated: true, groupName: null });
    assert.deepEqual([patched.deprecated, patched.groupName], [true, null]);
    assert.deepEqual((await svix.eventType.list({ withContent: true })).data[0].schemas, schemas);
    const replaced = await svix.eventType.upsert('b.made', { description: '' });
    assert.deepEqual([replaced.schemas, replaced.deprecated], [null, false]);

    for (const name of ['-a', '_a', '-b']) await svix.eventType.upsert(name, { description: 'x' });
    await svix.eventType.delete('b.made');
    assert.deepEqual(await list(), ['-a', '-b', '_a']);
    assert.deepEqual(await list({ includeArchived: true, order: 'descending' }), [
      'b.made',
      '_a',
      '-b',
      '-a',
    ]);
    assert.equal((await svix.eventType.create(fields)).archived, false);
    await svix.eventType.delete('b.made', { expunge: true });
    await assertRefused(svix.eventType.get('b.made'), 404);
    await assertRefused(svix.eventType.patch('b.made', {}), 404);
  });

  test("sends one of a type's examples to one endpoint", async (t) => {
    const { svix, app, listen } = await startSvix(t);
    const [hook] = [await listen(), await listen()];
    const schemas = { 1: { examples: [{ n: 0 }, { n: 1 }] } };
    await svix.eventType.create({ name: 'a.b', description: 'A', schemas });
    const send = (exampleIndex, eventType = 'a.b') =>
      svix.endpoint.sendExample(app, hook.id, { eventType, exampleIndex });

    const message = await send(1);

    const [request] = await hook.received(1);
    assert.deepEqual([request.id, `${request.body}`], [message.id, '{"n":1}']);
    const reached = await svix.messageAttempt.listAttemptedDestinations(app, message.id);
    assert.deepEqual(idsOf(reached), [hook.id]);
    await assertRefused(send(2), 400);
    await assertRefused(send(0, 'unknown'), 404);
  });

  test('gives out portal links, and ends them', async (t) => {
    const { gateway, svix, app } = await startSvix(t);
    const portal = async (fields) => {
      const { url, token } = await svix.authentication.appPortalAccess(app, fields);
      assert.equal(url, `${gateway.url}/portal#token=${token}`);
      return connect(gateway, { token });
    };
    const [full, viewer] = [await portal({}), await portal({ capabilities: ['ViewBase'] })];
    const endpoint = { url: 'http://127.0.0.1:9/' };

    const { id } = await full.endpoint.create(app, endpoint);
    assert.deepEqual(idsOf(await viewer.endpoint.list(app)), [id]);
    await assertRefused(viewer.endpoint.getSecret(app, id), 403, 'insufficient_access');
    await assertRefused(full.message.create(app, { eventType: 'a', payload: {} }), 403);
    await assertInvalid(portal({ capabilities: ['CreateAttempts'] }), 'body.capabilities');

    await assertRefused(svix.authentication.logout(), 403);
    await full.authentication.logout();
    await assertRefused(full.endpoint.list(app), 401, 'authentication_failed');
    await viewer.endpoint.list(app);
    await svix.authentication.expireAll(app, {});
    await assertRefused(viewer.endpoint.list(app), 401);

    await svix.authentication.appPortalAccess('new', { application: { name: 'N', uid: 'new' } });
    assert.match((await call(gateway, 'POST', '/api/v1/auth/dashboard-access/new')).url, /portal/);
  });

  test('asks after health with no token', async (t) => {
    const { gateway } = await startSvix(t);
    await connect(gateway, { token: 'none' }).health.get();
    await call(gateway, 'GET', '/api/v1/health/ping');
    assert.equal((await gateway.request('HEAD', '/api/v1/health/')).status, 204);
  });
});
