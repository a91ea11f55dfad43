import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { everyRoute, issue, openPortal } from './support/access.js';
import { startGateway } from './support/gateway.js';
import { receiver } from './support/receiver.js';
import { until } from './support/wait.js';

const ROUTES = everyRoute().filter((route) => !route.open);
const nameOf = ({ method, path }) => `${method} ${path}`;
const endsItsToken = (route) => route.path.endsWith('/logout');

const NOT_FOR_THIS_TOKEN = /This takes a token|A portal link does not allow/;
const SECRET = 'a-secret-that-read-must-not-see';

/** What a "{}" stands for, by the word before it. A route with a new word must be added here. */
const NOUNS = {
  subscriptions: 'subscription',
  endpoint: 'subscription',
  events: 'event',
  msg: 'event',
  tenants: 'tenant',
  app: 'tenant',
  'app-portal-access': 'tenant',
  'dashboard-access': 'tenant',
  sources: 'source',
  schedules: 'schedule',
  tasks: 'task',
  tokens: 'token',
  attempt: 'attempt',
  'event-types': 'type',
  'event-type': 'type',
};

const ABSENT = {
  tenant: 'nobody',
  subscription: 'sub_10000000000001',
  event: 'evt_10000000000002',
  source: 'src_10000000000003',
  schedule: 'sch_10000000000004',
  task: 'task_10000000000005',
  token: 'tok_10000000000006',
  attempt: 'none',
  type: 'no.such.type',
};

/** Bodies good enough to get as far as the look-up. */
const BODIES = [
  [/^(POST|PUT) .*\/endpoint(\/\{\})?$/, { url: 'https://example.com/' }],
  [/^(POST|PUT) .*\/app(\/\{\})?$/, { name: 'Renamed' }],
  [/^POST .*\/msg$/, { eventType: 'a.b', payload: {} }],
  [/\/headers$/, { headers: {} }],
  [/\/(recover|replay-missing)$/, { since: new Date().toISOString() }],
  [/\/send-example$/, { eventType: 'a.b' }],
];

function nounsOf({ path }) {
  return [...path.matchAll(/([\w-]+)\/\{\}/g)].map(([, word]) => {
    assert.ok(NOUNS[word], `What does {} stand for after "${word}" in ${path}?`);
    return NOUNS[word];
  });
}

/** Takes the id for each "{}" in turn from one of `owners`. */
function call(caller, route, owners, headers) {
  const ids = nounsOf(route).map((noun, i) => owners[i][noun]);
  let path = route.path.replaceAll('{}', () => ids.shift());
  if (path.endsWith('/diff')) path += `?from=${owners[0].event}`;
  const body = BODIES.find(([pattern]) => pattern.test(nameOf(route)))?.[1] ?? {};
  const bare = route.method === 'GET' || route.method === 'DELETE';
  return caller.request(route.method, path, bare ? undefined : body, headers);
}

/** Gives the tenant one of everything, and returns their ids. */
async function furnish(gateway, tenant) {
  const make = (what, fields) => gateway.api('POST', `/v1/${what}`, { tenant, ...fields });
  await gateway.api('PATCH', `/v1/tenants/${tenant}`, { name: `${tenant} Ltd` });
  const subscriber = await gateway.subscribe(receiver.accepts(), {
    tenant,
    headers: { 'x-key': SECRET },
  });
  const event = await gateway.publish('a.b', { of: tenant }, { tenant, wait: '30s' });
  const task = await gateway.api('POST', `${subscriber.path}/replay`, {});
  await until(async () => (await gateway.api('GET', `/v1/tasks/${task.id}`)).finished_at);
  const token = await make('tokens', { scope: 'read' });
  return {
    ...ABSENT,
    tenant,
    subscription: subscriber.id,
    event: event.id,
    task: task.id,
    token: token.id,
    source: (await make('sources', { name: tenant, provider: 'github', secret: SECRET })).id,
    schedule: (await make('schedules', { cron: '0 0 1 1 *', type: 'a.b' })).id,
    secrets: [SECRET, subscriber.secret, token.token],
  };
}

/** Every way to take each of so many segments from one of the two. */
function mixtures(count, a, b) {
  return Array.from({ length: 2 ** count }, (_, bits) =>
    Array.from({ length: count }, (_, i) => ((bits >> i) & 1 ? b : a)),
  );
}

describe('every route', { concurrency: true }, () => {
  test('is marked within the rules', () => {
    const names = (keep) => ROUTES.filter(keep).map(nameOf);
    assert.ok(ROUTES.length >= 55, `${ROUTES.length} routes`);

    const writes = (route) => route.method !== 'GET' && !endsItsToken(route);
    assert.deepEqual(
      names((route) => writes(route) && ['read', 'token'].includes(route.need)),
      ['POST /v1/subscriptions/preview'],
    );
    for (const name of names((route) => route.need === 'publish')) {
      assert.match(name, /^POST .*\/(events|batch|msg)$/);
    }
    for (const name of names((route) => route.openTo === 'portal')) {
      assert.doesNotMatch(name, /^POST .*\/(events|batch|msg)$|tokens|portal|audit|\/tenants/);
    }
    for (const name of names((route) => writes(route) && route.openTo !== 'operator')) {
      assert.doesNotMatch(name, /\/(tenants|app|event-types?)(\/\{\})?$|configuration/);
    }
  });

  test('refuses no token, and lets in just the scopes and tenants that it is for', async (t) => {
    const gateway = await startGateway(t);
    const levels = ['operator', 'tenant', 'portal'];
    const callers = [];
    for (const scope of ['publish', 'read', 'manage']) {
      callers.push([scope, 0, await issue(gateway, scope)]);
      callers.push([scope, 1, await issue(gateway, scope, { tenant: 'acme' })]);
    }
    callers.push(['manage', 2, await openPortal(gateway, 'acme')]);
    callers.push(['read', 2, await openPortal(gateway, 'acme', { read_only: true })]);
    const nothing = [ABSENT, ABSENT, ABSENT, ABSENT];

    for (const route of [...ROUTES].sort((a, b) => endsItsToken(a) - endsItsToken(b))) {
      const bare = await call(gateway, route, nothing, { authorization: null });
      assert.equal(bare.status, 401, nameOf(route));
      for (const [scope, level, caller] of callers) {
        const answer = await call(caller, route, nothing);
        const allowed =
          level <= levels.indexOf(route.openTo) &&
          (scope === 'manage' || route.need === 'token' || route.need === scope);
        const what = `${nameOf(route)} as ${levels[level]} with ${scope}: ${answer.text}`;
        assert.ok(answer.status !== 401 && answer.status < 500, what);
        assert.equal(answer.status === 403 && NOT_FOR_THIS_TOKEN.test(answer.text), !allowed, what);
      }
    }
  });

  test("treats another tenant's things exactly as absent ones, and changes none", async (t) => {
    const gateway = await startGateway(t);
    const victim = await furnish(gateway, 'victim');
    const own = await furnish(gateway, 'curious');
    const caller = await issue(gateway, 'manage', { tenant: 'curious' });
    const telling = Object.keys(ABSENT).filter((noun) => victim[noun] !== ABSENT[noun]);
    /** An answer may repeat what the request said. */
    const unnamed = (text, owner) =>
      telling.reduce((rest, noun) => rest.replaceAll(owner[noun].slice(-14), noun), text);
    const holdings = () =>
      Promise.all(
        ['audit', 'events', 'subscriptions'].map((it) => gateway.list(`/v1/${it}?tenant=victim`)),
      );
    const before = await holdings();

    for (const route of ROUTES.filter((each) => !endsItsToken(each))) {
      const count = nounsOf(route).length;
      const absent = mixtures(count, own, ABSENT);
      for (const [i, owners] of mixtures(count, own, victim).entries()) {
        if (!nounsOf(route).some((noun, n) => owners[n] === victim && telling.includes(noun))) {
          if (route.method !== 'GET') continue;
          const { text } = await call(caller, route, owners);
          assert.equal(unnamed(text, victim), text, nameOf(route));
          continue;
        }
        const foreign = await call(caller, route, owners);
        const missing = await call(caller, route, absent[i]);
        assert.deepEqual(
          [foreign.status, unnamed(foreign.text, victim)],
          [missing.status, unnamed(missing.text, ABSENT)],
          nameOf(route),
        );
      }
      if (count === 0 && route.method === 'GET') {
        const { text } = await caller.request('GET', `${route.path}?tenant=victim`);
        assert.equal(unnamed(text, victim), text, `${nameOf(route)}?tenant=victim`);
      }
    }
    assert.deepEqual(await holdings(), before);
  });

  test("shows a tenant's reader its own things, and no secret", async (t) => {
    const gateway = await startGateway(t);
    const own = await furnish(gateway, 'acme');
    const readers = [
      await issue(gateway, 'read'),
      await issue(gateway, 'read', { tenant: 'acme' }),
    ];

    for (const route of ROUTES.filter(({ method }) => method === 'GET')) {
      const exists = nounsOf(route).every((noun) => own[noun] !== ABSENT[noun]);
      for (const reader of readers) {
        const { status, text } = await call(reader, route, [own, own, own, own]);
        assert.ok(!exists || status === 200 || status === 403, `${nameOf(route)}: ${text}`);
        assert.ok(!own.secrets.some((secret) => text.includes(secret)), nameOf(route));
      }
    }
  });
});
