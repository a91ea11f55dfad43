// Each limit of docs/limits.md that a request can meet: at it, one past it, and far past it.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { runCommand } from './support/feed.js';
import { KIB, MIB } from './support/folder.js';
import { assertProblem, startGateway } from './support/gateway.js';
import { range } from './support/lanes.js';
import { withinCaps } from './support/usage.js';
import { inParallel } from './support/wait.js';

const DAY_S = 86_400;
const NOWHERE = 'http://127.0.0.1:1/';

let serial = 0;
/** Text of so many bytes that is new each time, as a name must be. */
const text = (bytes) => `${serial++}`.padStart(bytes, 'x');
const seconds = (count) => `${count}s`;
const same = (value) => value;
const many = (count, item = 'a') => Array(count).fill(item);
const names = (count) => range(count).map((n) => `n${n}`);
const members = (count, value) => Object.fromEntries(names(count).map((name) => [name, value]));
const nested = (depth, open, inner, close) => open.repeat(depth) + inner + close.repeat(depth);
/** A document that has so many bytes once `fill` has been given the right text. */
const sized = (fill) => (bytes) => fill('x'.repeat(bytes - JSON.stringify(fill('')).length));

const post = (path, usual) => (fields) => ['POST', path, { ...usual?.(), ...fields }];
const line = (fields) => post('/v1/events/batch', () => ({ type: 'a', payload: 1 }))(fields);
const subscription = post('/v1/subscriptions', () => ({ url: NOWHERE, types: [] }));
const source = post('/v1/sources', () => ({ name: text(9), provider: 'hmac', secret: 's' }));
const schedule = post('/v1/schedules', () => ({ cron: '@yearly', type: 'a' }));
const tenant = post('/v1/tenants', () => ({ id: text(9) }));
const eventType = post('/v1/event-types', () => ({ name: text(9) }));
const token = post('/v1/tokens', () => ({ scope: 'read' }));
const pull = post('QUEUE/pull');
const query = (path) => (fields) => ['GET', `${path}?${new URLSearchParams(fields)}`];
const oauth = (fields) =>
  subscription({ oauth: { token_url: NOWHERE, client_id: 'i', client_secret: 's', ...fields } });
const hmacHeader = (fields) =>
  subscription({ hmac_header: { name: 'X-S', secret: 's', ...fields } });
const within = (name) => (fields) => subscription({ [name]: fields });
const filter = within('filter');
const template = (value) => subscription({ format: 'template', template: value });
const script = (fields) => ['POST', '/v1/subscriptions', `{"types": [], ${fields}}`];
const cloudEvent = { specversion: '1.0', type: 'a', source: 's' };

/** Rows for fields whose refusal names them. `value` makes a value of a given measure. */
const fields = (request, value, limits) =>
  Object.entries(limits).map(([name, limit]) => ({
    name,
    limit,
    request: (measure) => request({ [name]: value(measure) }),
    detail: new RegExp(name),
  }));
const row = (name, limit, request, detail, more) => ({ name, limit, request, detail, ...more });

const LIMITS = {
  requests: [
    row('a payload', MIB, (n) => ['POST', '/v1/events?type=a', Buffer.alloc(n)], /1MiB/, {
      status: 413,
      far: 16 * MIB,
    }),
    row(
      'a batch',
      8 * MIB,
      (n) => ['POST', '/v1/events/batch', '{"type":"a","payload":1}'.padEnd(n)],
      /8MiB/,
      { status: 413, far: 24 * MIB },
    ),
    row(
      'a document',
      64 * KIB,
      (n) => ['POST', '/v1/subscriptions', '{"types":[]}'.padEnd(n)],
      /64KiB/,
      { status: 413 },
    ),
    row(
      'a header',
      14_800,
      (n) => ['GET', '/v1/whoami', undefined, { 'x-large': text(n) }],
      /15KiB/,
      { status: 431, over: 15_200, far: 15_500 },
    ),
    row(
      'nesting in a document',
      1000,
      (n) => ['POST', '/v1/events/batch', `{"type":"a","payload":${nested(n - 1, '[', '', ']')}}`],
      /nested/,
      { status: 400, over: 2001, far: 2_000_000 },
    ),
    row(
      'values in a document',
      2000,
      (n) => line({ attributes: { a: many(n, {}) } }),
      /65536 values/,
      { status: 400, over: 65_536, far: 2_500_000 },
    ),
    ...fields(query('/v1/events'), same, { limit: 1000 }),
    ...fields(query('/v1/feed'), same, { limit: 10_000 }),
    ...fields(query('/v1/feed'), seconds, { wait: 300, heartbeat: 60 }),
    row('patterns of the feed', 256, (n) => query('/v1/feed')({ types: many(n) }), /256/, {
      far: 3000,
    }),
  ],
  events: [
    ...fields(line, text, {
      type: 255,
      tenant: 128,
      key: 256,
      idempotency_key: 256,
      content_type: 256,
    }),
    ...fields(line, seconds, { delay: 366 * DAY_S, ttl: 366 * DAY_S }),
    row(
      'deliver_at',
      365,
      (n) => line({ deliver_at: new Date(Date.now() + n * DAY_S * 1000) }),
      /366/,
      { over: 367 },
    ),
    row('words of a type', 32, (n) => line({ type: many(n).join('.') }), /32 words/),
    row('a payload in a batch', MIB, (n) => line({ payload: text(n - 2) }), /1MiB/, {
      status: 413,
      far: 7 * MIB,
    }),
    row('attributes', 8 * KIB, (n) => line({ attributes: sized((a) => ({ a }))(n) }), /8192/),
    row(
      'lines',
      10_000,
      (n) => ['POST', '/v1/events/batch', '{"type":"a","payload":1}\n'.repeat(n)],
      /10,?000/,
      { status: 413, far: 300_000 },
    ),
    row(
      'CloudEvents in a batch',
      10_000,
      (n) => [
        'POST',
        '/v1/events/batch',
        names(n).map((id) => ({ ...cloudEvent, id })),
        { 'content-type': 'application/cloudevents-batch+json' },
      ],
      /10,?000/,
      { status: 413, far: 100_000 },
    ),
    row('hops', 7, (n) => ['POST', '/v1/events?type=a', '', { 'postern-hops': n }], /8 gateways/, {
      status: 508,
    }),
  ],
  subscriptions: [
    ...fields(subscription, text, { name: 128, description: 1024 }),
    ...fields(subscription, (n) => NOWHERE.padEnd(n, 'x'), { url: 4096 }),
    ...fields(
      subscription,
      sized((a) => ({ a })),
      { metadata: 4 * KIB },
    ),
    ...fields(subscription, names, { types: 256, channels: 32 }),
    ...fields(subscription, (n) => members(n, 'v'), { headers: 32 }),
    ...fields(subscription, (n) => `whsec_${btoa(text(n))}`, { secret: 128 }),
    ...fields(subscription, same, { max_concurrency: 2048 }),
    ...fields(subscription, seconds, {
      timeout: 300,
      completion_timeout: 30 * DAY_S,
      collapse_window: DAY_S,
    }),
    ...fields(post('/v1/subscriptions'), seconds, { delete_after_idle: 365 * DAY_S }),
    row('bytes of headers', 8100, (n) => subscription({ headers: { a: text(n) } }), /8192/, {
      over: 8192,
    }),
    row('a channel', 128, (n) => subscription({ channels: [text(n)] }), /128/),
    ...fields(within('retry'), seconds, {
      initial: DAY_S,
      max_delay: 7 * DAY_S,
      max_age: 90 * DAY_S,
    }),
    ...fields(within('retry'), same, { factor: 100, max_attempts: 100_000 }),
    ...fields(within('batch'), same, { max_events: 10_000 }),
    ...fields(within('batch'), (n) => `${n}KiB`, { max_bytes: 4096 }),
    ...fields(within('batch'), seconds, { max_wait: 3600 }),
    ...fields(within('batch'), (n) => range(n).map((i) => 500 + (i % 100)), { split_on: 16 }),
    ...fields(oauth, text, {
      client_id: 1024,
      client_secret: 4096,
      scope: 2048,
      audience: 1024,
      resource: 1024,
    }),
    ...fields(hmacHeader, text, { name: 128, secret: 1024 }),
    ...fields(post('QUEUE/secret/rotate'), seconds, { overlap: 90 * DAY_S }),
    ...fields(hmacHeader, (n) => '{{signature}}'.padEnd(n, 'x'), { value: 128 }),
    ...fields(oauth, (n) => NOWHERE.padEnd(n, 'x'), { token_url: 4096 }),
    ...fields(subscription, (n) => `${n}/s`, { rate_limit: 1_000_000 }),
    ...fields(pull, same, { max: 1000 }),
    ...fields(pull, seconds, { lease: 30 * DAY_S }),
  ],
  filters: [
    row('bytes', 16 * KIB, (n) => filter(sized((a) => ({ a }))(n)), /16 ?KiB/),
    row('comparisons', 128, (n) => filter(members(n, 1)), /128/),
    row('values', 1000, (n) => filter({ a: { $in: many(n, 1) } }), /1000/),
    row(
      'nesting',
      16,
      (n) => script(`"filter": ${nested(n - 1, '{"$not":', '{"a":1}', '}')}`),
      /16/,
    ),
    row('names in a path', 16, (n) => filter({ [many(n).join('.')]: 1 }), /16/),
    row('bytes of a path', 512, (n) => filter({ [text(n)]: 1 }), /512/),
  ],
  templates: [
    row('bytes', 32 * KIB, (n) => template(text(n - 2)), /32 ?KiB/),
    row(
      'nesting',
      32,
      (n) => script(`"format": "template", "template": ${nested(n, '[', '1', ']')}`),
      /32/,
    ),
    row('placeholders', 256, (n) => template('{{payload}}'.repeat(n)), /256/),
    row('defaults', 7, (n) => template(`{{payload.a${' | default: 1'.repeat(n)}}}`), /7/),
    row('truncate', 1_000_000, (n) => template(`{{payload | truncate: ${n}}}`), /1,?000,?000/),
    row(
      'blocks for Slack',
      50,
      (n) => subscription({ format: 'slack', template: many(n, { type: 'divider' }) }),
      /50/,
    ),
  ],
  'sources and schedules': [
    ...fields(source, text, {
      name: 64,
      secret: 1024,
      type_prefix: 64,
      signature_header: 64,
      type_from: 512,
    }),
    ...fields(source, seconds, { tolerance: DAY_S }),
    ...fields(schedule, text, { name: 128, key: 256 }),
    ...fields(schedule, (n) => `${'1,'.repeat((n - 9) / 2)}${n % 2 ? 1 : 10} * * * *`, {
      cron: 1024,
    }),
  ],
  access: [
    ...fields(tenant, text, { id: 128, name: 256, alias: 256 }),
    ...fields(
      tenant,
      sized((a) => ({ a })),
      { metadata: 4 * KIB },
    ),
    ...fields(tenant, same, { max_subscriptions: 100_000 }),
    ...fields(token, text, { name: 128 }),
    ...fields(token, seconds, { expires_in: 3650 * DAY_S }),
    ...fields(post('/v1/tenants/acme/portal-links'), seconds, { expires_in: 30 * DAY_S }),
    ...fields(eventType, text, { description: 16 * KIB, group: 256 }),
  ],
  'the catalogue': [
    row(
      'types',
      10_000,
      (n) =>
        post('/v1/configuration?dry_run=true')({
          name: 'all',
          event_types: names(n).map((name) => ({ name })),
        }),
      /10000/,
      { far: 100_000 },
    ),
  ],
};

for (const [subject, rows] of Object.entries(LIMITS)) {
  test(`limits of ${subject}`, async (t) => {
    const gateway = await startGateway(t);
    const queue = await gateway.createSubscription({ types: [] });
    await gateway.publish('so.that.the.feed.answers');
    const ask = ([method, path, ...rest]) =>
      withinCaps(gateway, () =>
        gateway.request(method, path.replace('QUEUE', queue.path), ...rest),
      );

    for (const { name, limit, request, detail, status = 422, ...sizes } of rows) {
      await t.test(`${name}: ${limit}`, async () => {
        const { over = limit + 1, far = 100 * limit } = sizes;
        const taken = await ask(request(limit));
        assert.ok(taken.status < 300, taken.text);
        assertProblem(await ask(request(over)), status, detail);
        // So far out, the limit of something that holds it may come first.
        const refused = await ask(request(far));
        assertProblem(refused, [400, 413].includes(refused.status) ? refused.status : status, /\d/);
      });
    }
  });
}

describe('limits on work', () => {
  const publish = (gateway, type, body) =>
    withinCaps(gateway, () => gateway.request('POST', `/v1/events?type=${type}`, body));
  const publishLines = (gateway, type, count) =>
    withinCaps(gateway, () =>
      gateway.request('POST', '/v1/events/batch', `{"type":"${type}","payload":1}\n`.repeat(count)),
    );
  const assertStored = async (gateway, count) =>
    assert.equal((await gateway.list('/v1/events')).length, count);

  async function startWith(t, count, fieldsOf) {
    const gateway = await startGateway(t);
    await inParallel(count, 16, (n) => gateway.createSubscription(fieldsOf(n)));
    return gateway;
  }

  test('comparisons times the length of an array', async (t) => {
    const filter = { $or: many(128, { a: { $prefix: 'none' } }) };
    const gateway = await startWith(t, 100, () => ({ filter }));

    assert.equal((await publish(gateway, 'a', { a: many(1900, 1) })).status, 202);
    assertProblem(await publish(gateway, 'a', { a: many(100_000, 1) }), 413, /50000000 steps/);
    await assertStored(gateway, 1);

    // An import sends fewer lines at a time until they fit.
    const line = `${JSON.stringify({ type: 'a', payload: { a: many(1000, 1) } })}\n`;
    await runCommand(gateway, ['import'], { input: line.repeat(2) });
    await assertStored(gateway, 3);
  });

  test('one path in many spellings is followed once', async (t) => {
    const name = 'abcdefghijklmn';
    const spelling = (n) =>
      name.replace(/./g, (letter, i) => ((n >> i) & 1 ? `\\${letter}` : letter));
    const absent = (n) => ({ [`list.${spelling(n)}`]: { $exists: false } });
    const gateway = await startWith(t, 100, (s) => ({
      filter: { $or: range(128).map((n) => absent(128 * s + n)) },
    }));

    assert.equal((await publish(gateway, 'a', { list: many(45_000, { [name]: 1 }) })).status, 202);
  });

  test('wildcards times the events of a batch', async (t) => {
    const pattern = (n) =>
      range(32)
        .map((i) => ((n >> i) & 1 ? '#' : '*'))
        .join('.');
    const gateway = await startWith(t, 4, (s) => ({
      types: range(256).map((n) => pattern(256 * s + n)),
    }));
    const type = many(32).join('.');

    assert.equal((await publishLines(gateway, type, 10)).status, 202);
    assertProblem(await publishLines(gateway, type, 10_000), 413, /50000000 steps/);
    await assertStored(gateway, 10);
  });

  test('subscriptions times the events of a batch', async (t) => {
    const gateway = await startWith(t, 101, () => ({}));

    assertProblem(await publishLines(gateway, 'a', 10_000), 413, /Line 9901: .*1000000 deliveries/);
    await assertStored(gateway, 0);
  });

  test('reports in one request', async (t) => {
    const gateway = await startGateway(t);
    const queue = await gateway.createSubscription();
    await gateway.publish('a');
    const [{ completion_url }] = (await gateway.api('POST', `${queue.path}/pull`, {})).data;
    const report = (count) =>
      withinCaps(gateway, () =>
        gateway.request('POST', '/v1/completions', {
          data: many(count, { completion_url, status: 'working' }),
        }),
      );

    assert.equal((await report(1000)).status, 200);
    for (const count of [1001, 50_000]) assertProblem(await report(count), 422, /at most 1000/);
  });

  test("answers remembered for a Svix application's idempotency keys", async (t) => {
    const gateway = await startGateway(t);
    const create = (app, key, description) =>
      gateway.request(
        'POST',
        `/api/v1/app/${app}/endpoint`,
        { url: NOWHERE, description },
        { 'idempotency-key': key },
      );
    for (const app of ['busy', 'quiet']) {
      await gateway.api('POST', '/api/v1/app', { name: app, uid: app });
      await create(app, 'first', 'one');
    }
    await inParallel(999, 32, (n) => create('busy', `k${n}`, 'one'));
    assert.equal((await create('busy', 'first', 'two')).status, 409);

    await create('busy', 'one more', 'one');

    assert.equal((await create('busy', 'first', 'two')).status, 201);
    assert.equal((await create('quiet', 'first', 'two')).status, 409);
  });
});
