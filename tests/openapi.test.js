import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Validator } from '@seriousme/openapi-schema-validator';
import { everyRoute, issue, openPortal } from './support/access.js';
import { startGateway } from './support/gateway.js';
import { readDescription } from './support/openapi.js';
import { receiver, startReceiver } from './support/receiver.js';
import { until } from './support/wait.js';

const TRACE = { traceparent: `00-${'1'.repeat(32)}-${'2'.repeat(16)}-01` };
const TEXT = { 'content-type': 'text/plain' };

/** Data with every optional part in use. Returns what each part of a path is to name. */
async function furnish(gateway) {
  const tenant = 'furnished';
  const make = (what, fields) => gateway.api('POST', `/v1/${what}`, { tenant, ...fields });
  const metadata = { plan: 'gold' };
  await gateway.api('POST', '/v1/tenants', { id: tenant, delivery_limit: '9999/s', metadata });
  await gateway.api('POST', '/v1/event-types', { name: 'a.b', schema: {}, feature_flags: ['x'] });
  const queue = await gateway.createSubscription({ tenant, name: 'queue', types: ['a.b'] });
  const healthy = await gateway.subscribe(receiver.answers(200, '{"ok":true}'), {
    tenant,
    metadata,
    signing: 'ed25519',
    headers: { 'x-key': 'k' },
    hmac_header: { name: 'X-Hub-Signature-256', secret: 'shared' },
    fallback: { subscription: queue.id },
    rate_limit: '999/s',
  });
  const failing = { tenant, retry: { initial: '1h' } };
  await gateway.subscribe(receiver.answers(500, 'No'), failing);
  await gateway.subscribe(receiver.answers(500), { ...failing, batch: { max_wait: '0s' } });
  await gateway.subscribe(receiver.accepts(), { tenant, filter: { n: 0 }, channels: ['eu'] });
  const oauth = { token_url: healthy.url, client_id: 'id', client_secret: 'secret' };
  await make('subscriptions', { url: healthy.url, types: [], oauth });

  const options = { tenant, key: 'k', priority: 'high', ttl: '1h' };
  const event = await gateway.publish('a.b', '{\n"n": 1}', options, TRACE);
  await gateway.publish('a.b', 'plain', { tenant }, TEXT);
  await gateway.publish('a.b', Buffer.from([255]), { tenant });
  const later = await gateway.publish('a.b', { n: 2 }, { tenant, delay: '1h' });
  const erased = await gateway.publish('a.b', {}, { tenant });
  await gateway.api('DELETE', `/v1/events/${erased.id}/payload`);
  await until(async () => (await gateway.attempts(event.id)).length === 3);
  const lease = (await gateway.api('POST', `${queue.path}/pull`)).data[0];
  await gateway.api('POST', new URL(lease.completion_url).pathname, {
    status: 'working',
    result: 1,
  });

  const attempts = await gateway.api('GET', `/api/v1/app/${tenant}/attempt/msg/${event.id}`);
  const source = await make('sources', { name: 'in', provider: 'token', secret: 's'.repeat(16) });
  return {
    later: later.id,
    queue: queue.id,
    completion_url: lease.completion_url,
    receipt: lease.completion_url.split('/').pop(),
    tenant_id: tenant,
    app_id: tenant,
    event_id: event.id,
    msg_id: event.id,
    subscription_id: healthy.id,
    endpoint_id: healthy.id,
    attempt_id: attempts.data[0].id,
    type_name: 'a.b',
    source_id: source.id,
    source_name: source.name,
    schedule_id: (await make('schedules', { cron: '0 0 1 1 *', type: 'a.b', payload: [1] })).id,
    token_id: (await make('tokens', { scope: 'read', expires_in: '1h' })).id,
    task_id: (await gateway.api('POST', `${queue.path}/replay`, {})).id,
    file: /assets\/([^"]+)/.exec((await gateway.request('GET', '/docs')).text)[1],
  };
}

/** The requests for operations that need more than their example, or have more to show. */
async function specialRequests(gateway, parts) {
  const spare = async () =>
    (await gateway.createSubscription({ tenant: parts.app_id, types: [] })).id;
  const report = { completion_url: parts.completion_url, status: 'failed' };
  const fallback = { subscription: 'queue', after: '1m' };
  const subscriptions = [{ name: 'other', tenant: parts.tenant_id, fallback }];
  const cloudEvent = { specversion: '1.0', id: '1', source: '/s', type: 'c.d', data: 1, mine: 2 };
  const typed = (type) => ({ 'content-type': `application/${type}+json` });
  await gateway.api('POST', '/v1/event-types', { name: 'spare' });
  return {
    publishEvent: [
      { query: 'type=a.b' },
      { query: 'type=a.b&tenant=nobody&wait=5s', body: 'text', headers: TEXT },
      { body: cloudEvent, headers: typed('cloudevents') },
    ],
    publishEvents: [
      {},
      { body: [{ ...cloudEvent, id: '2' }], headers: typed('cloudevents-batch') },
    ],
    diffEvents: [{ query: `from=${parts.later}` }],
    cancelEvent: [{ event_id: parts.later }],
    readFeed: [{}, { headers: { accept: 'application/x-ndjson' } }],
    pullDeliveries: [{ subscription_id: parts.queue }],
    reportOnDeliveries: [{ body: { data: [report] } }],
    receiveWebhook: [{ query: `token=${'s'.repeat(16)}` }],
    getTenant: [{}, { tenant_id: 'unrecorded' }],
    getStats: [{}, { query: `tenant=${parts.tenant_id}` }],
    applyConfiguration: [
      {},
      { query: 'dry_run=true&adopt=true', body: { name: 'billing', subscriptions } },
      { body: { name: 'billing', subscriptions: [{ name: 'ledger' }] } },
    ],
    dumpConfiguration: [{}, { query: 'secrets=true' }],
    svixPutApplication: [{ app_id: 'put' }, { app_id: 'put' }],
    svixPutEndpoint: [{ endpoint_id: 'put' }, { endpoint_id: 'put' }],
    svixListEventTypes: [{}, { query: 'with_content=true' }],
    svixListAttempts: [{ query: 'with_msg=true&expanded_statuses=true' }],
    svixLogOut: [{ headers: (await openPortal(gateway, 'other')).headers }],
    deleteSubscription: [{ subscription_id: await spare() }],
    svixDeleteEndpoint: [{ endpoint_id: await spare() }],
    deleteEventType: [{ type_name: 'spare' }],
    eraseTenant: [{ tenant_id: 'acme' }],
    svixDeleteApplication: [{ app_id: 'globex' }],
  };
}

const pathOf = ({ path }, parts) => path.replace(/\{(\w+)\}/g, (_, name) => parts[name] ?? 'x');

/** The operation's own example, aimed at a receiver of ours. */
function exampleOf({ requestBody }, url) {
  const [type, { example } = {}] = Object.entries(requestBody?.content ?? {})[0] ?? [];
  const text = typeof example === 'string' ? example : JSON.stringify(example);
  return { type, text: text?.replaceAll('https://example.com', url) };
}

/** The names that a 422 offers in place of an unknown one. */
const choicesIn = ({ text }) => /the choices are (.*?)\."/.exec(text)?.[1].split(', ') ?? [];

test('the API description', async (t) => {
  const gateway = await startGateway(t);
  const description = await readDescription(gateway);
  const { document, operations } = description;
  const { schemas } = document.components;

  await t.test('is valid OpenAPI 3.1, in which every reference resolves', async () => {
    const validator = new Validator();
    assert.deepEqual(await validator.validate(structuredClone(document)), { valid: true });
    assert.equal(validator.version, '3.1');
    assert.equal(new Set(operations.map((it) => it.operationId)).size, operations.length);
    for (const { path, parameters = [] } of operations) {
      const named = parameters.filter((it) => it.in === 'path').map(({ name }) => `{${name}}`);
      assert.deepEqual(named, path.match(/\{\w+\}/g) ?? [], path);
      for (const { name, description } of parameters) assert.ok(description, `${path} ${name}`);
    }
  });

  await t.test('has every route in the source, with who may call it', () => {
    const described = operations.map(({ method, path, security: [token], ...rest }) => {
      const access = token ? `${token.token[0] ?? 'token'} ${rest['x-open-to']}` : 'open';
      return `${method} ${path.replace(/\{\w+\}/g, '{}')} ${access}`;
    });
    const routes = everyRoute().map(
      ({ method, path, open, need, openTo }) =>
        `${method} ${path} ${open ? 'open' : `${need} ${openTo}`}`,
    );
    assert.deepEqual(described.sort(), routes.sort());
  });

  await t.test('fails an answer with a member that it does not name, or without one', async () => {
    const whoAmI = operations.find(({ operationId }) => operationId === 'whoAmI');
    const answer = await gateway.request('GET', whoAmI.path);
    const check = (change) => () => {
      const text = JSON.stringify({ ...answer.json, ...change });
      description.assertAnswer(whoAmI, { ...answer, text });
    };
    assert.throws(check({ extra: 1 }), /additionalProperties/);
    assert.throws(check({ name: undefined }), /required/);
  });

  const parts = await furnish(gateway);

  await t.test('names the parameters and fields that each handler reads', async () => {
    let compared = 0;
    for (const operation of operations) {
      const { method, path, parameters = [], requestBody, security, operationId } = operation;
      const target = pathOf(operation, { ...parts, subscription_id: parts.queue });
      if (path.startsWith('/v1/') && security.length) {
        const answer = await gateway.request(method, `${target}?unknown=1`, requestBody && {});
        const names = parameters.filter((it) => it.in === 'query').map(({ name }) => name);
        description.assertAnswer(operation, answer);
        assert.deepEqual([answer.status, choicesIn(answer)], [422, names], operationId);
      }
      const { schema, 'x-itemSchema': item } = Object.values(requestBody?.content ?? {})[0] ?? {};
      const body = schemas[(item ?? schema)?.$ref?.split('/').pop()];
      if (!body) continue;
      const answer = await gateway.request(method, target, { unknown: 1 });
      description.assertAnswer(operation, answer);
      assert.equal(answer.status, 422, operationId);
      // A long list is cut short, and what is not supported is only named to be refused.
      const missing = choicesIn(answer).filter((name) => !(name in body.properties));
      assert.match(missing.join(), /^(sessionIds?|featureFlags,featureFlag)?$/, operationId);
      compared += choicesIn(answer).length;
    }
    assert.ok(compared > 150, `${compared} fields`);
  });

  await t.test('fits the refusals of every operation', async () => {
    const { headers } = await issue(gateway, 'publish', { tenant: 'nobody' });
    for (const operation of operations.filter((it) => it.security.length)) {
      const callers = [{ authorization: null }, headers];
      if (/\{(?!tenant)/.test(operation.path)) callers.push({});
      for (const caller of callers) {
        const body = operation.requestBody && '{';
        const answer = await gateway.request(operation.method, pathOf(operation, {}), body, caller);
        description.assertAnswer(operation, answer);
      }
    }
    const apply = operations.find(({ operationId }) => operationId === 'applyConfiguration');
    description.assertAnswer(apply, await gateway.request('POST', apply.path, { sources: [{}] }));
  });

  await t.test("fits every operation's example, and its real answer", async () => {
    const special = await specialRequests(gateway, parts);
    const { url } = await startReceiver(t);
    const stage = ({ method }) => ({ GET: 1, DELETE: 2 })[method] ?? 0;
    for (const operation of [...operations].sort((a, b) => stage(a) - stage(b))) {
      const { operationId, method, requestBody } = operation;
      const example = exampleOf(operation, url);
      for (const request of special[operationId] ?? [{}]) {
        const { query = '', body = example.text, ...rest } = request;
        const text = typeof body === 'object' ? JSON.stringify(body) : body;
        const headers = { 'content-type': example.type, ...request.headers };
        description.assertBody(
          requestBody?.content,
          headers['content-type'],
          text ?? '',
          operationId,
        );

        const path = `${pathOf(operation, { ...parts, ...rest })}?${query}`;
        const answer = await gateway.request(method, path, text, headers);

        assert.ok(answer.status < 300, `${operationId}: ${answer.text}`);
        description.assertAnswer(operation, answer);
        // An empty list would show nothing of its items.
        if (answer.text.startsWith('{"data":')) assert.ok(answer.json.data.length, operationId);
      }
    }
  });

  await t.test('fits each kind of delivery', async () => {
    const batch = { max_wait: '0s' };
    const kinds = [
      ['delivery', { svix_headers: true, completion: 'async' }],
      ['envelopeDelivery', { format: 'envelope' }],
      ['changesDelivery', { format: 'changes' }],
      ['cloudEventDelivery', { format: 'cloudevents' }],
      ['batchDelivery', { batch }],
      ['batchDelivery', { batch: { ...batch, encoding: 'array' } }],
      ['batchDelivery', { batch, format: 'cloudevents' }],
    ];
    assert.deepEqual([...new Set(kinds.map(([name]) => name))], Object.keys(document.webhooks));
    for (const [i, [name, fields]] of kinds.entries()) {
      const options = { tenant: `kind-${i}`, key: 'k' };
      const subscriber = await gateway.subscribe(receiver.accepts(), {
        tenant: options.tenant,
        ...fields,
      });
      for (const n of [1, 2]) {
        await gateway.publish('a.b', { n }, options, TRACE);
        description.assertDelivery(name, (await subscriber.received(n))[n - 1]);
      }
    }
  });
});
