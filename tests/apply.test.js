import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { startConfigured } from './support/configuration.js';
import { assertProblem, ROOT } from './support/gateway.js';
import { receiver, startReceiver, verify } from './support/receiver.js';

const EXAMPLE = readFileSync(join(ROOT, 'examples/configuration/postern.yaml'), 'utf8');
const SECRETS = {
  CRM_TOKEN: 'hush-1',
  SLACK_URL: 'https://slack.example/hush-2',
  GITHUB_SECRET: 'hush-3',
};
const PRUNE = { flags: ['--prune'] };
const whsec = (letter) => `whsec_${btoa(letter.repeat(24))}`;
const queues = (...names) => ({ subscriptions: names.map((name) => ({ name })) });
const namesIn = async (gateway) => (await gateway.list('/v1/subscriptions')).map((s) => s.name);

describe('apply', { concurrency: true }, () => {
  test('makes all that the example lists, and a second run changes nothing', async (t) => {
    const gateway = await startConfigured(t);
    const page = readFileSync(join(ROOT, 'docs/configuration-as-code.md'), 'utf8');
    assert.ok(page.includes(EXAMPLE), 'the page shows the example as it is');
    const empty = await gateway.everything();
    const planned = await gateway.apply(EXAMPLE, { env: SECRETS, flags: ['--dry-run'] });
    assert.deepEqual(await gateway.everything(), empty);

    const made = await gateway.apply(EXAMPLE, { env: SECRETS });
    assert.deepEqual(made.slice(0, -1), planned.slice(0, -1));
    assert.equal(made.at(-1), '7 created, 0 unchanged.');
    const crm = await gateway.named('crm', 'acme');
    assert.equal(crm.fallback.subscription, (await gateway.named('undelivered', 'acme')).id);
    assert.equal(crm.retry.max_age, '7d');
    assert.equal((await gateway.api('GET', '/v1/tenants/acme')).publish_limit, '100/s');
    assert.equal((await gateway.api('GET', '/v1/event-types/invoice.paid')).example.amount, 125);
    assertProblem(await gateway.request('POST', '/in/github', {}), 401, /X-Hub-Signature-256/);

    await gateway.restart('SIGKILL');
    const before = await gateway.everything();
    assert.equal(before.at(-1).length, 7, 'the audit log has each');
    const again = await gateway.apply(EXAMPLE, { env: SECRETS, flags: ['--prune', '--check'] });
    assert.deepEqual(again, ['Nothing to do; 7 unchanged.']);
    await gateway.apply(EXAMPLE, { env: SECRETS, ...PRUNE });
    assert.deepEqual(await gateway.everything(), before);
  });

  test('a field that leaves the file returns to its default, and the rest stays', async (t) => {
    const gateway = await startConfigured(t);
    const hook = { name: 'hook', url: 'https://a.example/' };
    const { id, created_at, updated_at, name, ...defaults } = await gateway.api(
      'GET',
      (await gateway.createSubscription({ url: hook.url })).path,
    );
    const settings = {
      types: ['a.*'],
      filter: { n: 1 },
      headers: { a: '1', b: '2' },
      retry: { factor: 1.1, max_attempts: 3 },
      batch: { max_events: 5, split_on: [400] },
      hmac_header: { name: 'X-Mac', secret: 'hush' },
      metadata: { team: 'a' },
      state: 'paused',
      fallback: 'spare',
    };
    const file = (fields) => ({ subscriptions: [{ ...hook, ...fields }, { name: 'spare' }] });
    await gateway.apply(file(settings));
    const [first, secret] = [await gateway.named('hook'), await gateway.secretOf('hook')];

    const fewer = { ...settings, headers: { b: '2' }, retry: { max_attempts: 3 }, batch: {} };
    assert.deepEqual(await gateway.apply(file(fewer)), [
      '~ subscription hook',
      '    batch.max_events: 5 -> 1000',
      '    batch.split_on: [400] -> [400,413,422]',
      '    headers.a: *** -> (none)',
      '    retry.factor: 1.1 -> 3',
      '1 updated, 1 unchanged.',
    ]);
    await gateway.apply(file({}));
    const last = await gateway.named('hook');
    assert.deepEqual(last, { ...first, ...defaults, updated_at: last.updated_at });
    assert.equal(await gateway.secretOf('hook'), secret);
  });

  test('a change is in force at once, and a new secret may overlap the old', async (t) => {
    const gateway = await startConfigured(t);
    const subscriber = await startReceiver(t, receiver.accepts());
    const file = (fields) => ({ subscriptions: [{ name: 'a', url: subscriber.url, ...fields }] });
    await gateway.apply(file({ secret: whsec('a'), types: ['other'], overlap: '1h' }));
    await gateway.apply(file({ secret: whsec('b'), overlap: '1h' }));
    await gateway.publish('a.b');
    await subscriber.received(1);
    for (const letter of 'ab') verify(subscriber.requests[0], whsec(letter));

    await gateway.apply(file({ secret: whsec('c') }));
    await gateway.publish('a.b');
    await subscriber.received(2);
    verify(subscriber.requests[1], whsec('c'));
    assert.throws(() => verify(subscriber.requests[1], whsec('b')));

    assert.match((await gateway.apply(file({})))[0], /Nothing to do/);
    await gateway.apply(file({ signing: 'ed25519' }));
    const { public_key } = await gateway.named('a');
    await gateway.apply(file({ signing: 'ed25519', timeout: '1s' }));
    assert.match(public_key, /^whpk_/);
    assert.equal((await gateway.named('a')).public_key, public_key);
  });

  test('shows that a secret or a variable differs, and never its value', async (t) => {
    const gateway = await startConfigured(t);
    const file = (n) => ({
      subscriptions: [
        {
          name: 'a',
          url: `https://a.example/?key=\${KEY}`,
          secret: whsec(n),
          headers: { key: `hush${n}` },
          oauth: { token_url: 'https://a.example/', client_id: 'me', client_secret: `hush${n}` },
        },
        { name: 'b', url: `https://me:hush${n}@b.example/` },
      ],
      sources: [{ name: 'in', provider: 'github', secret: `hush${n}`, overlap: '1h' }],
    });
    await gateway.apply(file('1'), { env: { KEY: 'hush1' } });
    const env = { KEY: 'hush2' };
    const checked = await gateway.attempt(file('2'), { env, flags: ['--check'] });
    assert.equal(checked.code, 6);
    const changed = [...checked.stdout.matchAll(/^ +(\S+): changed$/gm)].map((match) => match[1]);
    assert.equal(changed.join(), 'url,secret,oauth.client_secret,headers.key,url,secret');

    const [json] = await gateway.apply(file('2'), { env, flags: ['--json'] });
    assert.equal(JSON.parse(json).changes.length, 3);
    assert.doesNotMatch(checked.stdout + json + gateway.output, /hush|whsec/);
    assert.ok((await gateway.list('/v1/sources'))[0].previous_secret_until);
  });

  test('reports every mistake with its line, and changes nothing', async (t) => {
    const gateway = await startConfigured(t, { flags: ['--require-event-types'] });
    await gateway.api('POST', '/v1/sources', { name: 'in', provider: 'github', secret: 's' });
    await gateway.api('POST', '/v1/tenants', { id: 'old', alias: 'taken' });
    const before = await gateway.everything();
    const file = `schedules:
  - {name: fine, cron: "0 0 * * *", type: listed}
  - {name: a, cron: "0 0 * * *", type: unlisted}
  - name: b
    type: listed
    cron: 61 * * * *
subscription: []
subscriptions:
  - name: fine
  - url: https://a.example/
  - name: fine
  - name: b
    retry:
      initial: 1s
      max_age: soon
  - name: c
    types:
      - a
      - a..b
  - name: d
    filter:
      a.b: 1
      $or:
        - {x: 1}
        - y.z: {$gtt: 1}
  - {name: e, fallback: absent}
  - {name: f, fallback: f}
  - {name: g, url: "http://10.0.0.1/"}
  - {name: h, tiemout: 1s}
  - {name: i, overlap: long}
  - just text
sources:
  - {name: in, provider: stripe, secret: s}
  - {name: new, provider: github, secret: "***"}
event_types: [{name: listed}]
tenants:
  - {id: one, alias: taken}
  - {id: two, alias: same}
  - {id: three, alias: same}
`;
    await gateway.refuses(file, [
      [3, /unlisted is not in the catalogue/],
      [6, /cron/],
      [7, /subscription is not known/],
      [10, /name is required/],
      [11, /earlier entry has the name fine/],
      [15, /retry.max_age must be a duration/],
      [19, /types\[1\]/],
      [25, /\$gtt/],
      [26, /no subscription named absent/],
      [27, /its own fallback/],
      [28, /url is refused/],
      [29, /tiemout is not known/],
      [30, /overlap must be a duration/],
      [31, /must be a map/],
      [33, /provider cannot be changed/],
      [34, /mask/],
      [37, /id or alias/],
      [39, /id or alias/],
    ]);
    assert.deepEqual(await gateway.everything(), before);

    const answer = await gateway.request('POST', '/v1/configuration', { sources: [{}, {}] });
    assertProblem(answer, 422, /Nothing was changed/);
    assert.equal(answer.json.errors[1].field, 'sources[1].name');
    assertProblem(await gateway.request('POST', '/v1/configuration?prune=true', ''), 400);
  });

  test('prunes only what the same configuration made', async (t) => {
    const gateway = await startConfigured(t);
    await gateway.createSubscription({ name: 'manual' });
    await gateway.apply(queues('theirs'), { file: 'theirs.yaml' });
    await gateway.apply(queues('kept', 'gone', 'remade', 'manual', 'theirs'));
    await gateway.api('DELETE', (await gateway.named('remade')).path);
    await gateway.createSubscription({ name: 'remade' });

    assert.match((await gateway.apply(queues('kept')))[0], /^\? subscription gone .*--prune/);
    const needing = 'subscriptions:\n  - {name: kept, fallback: gone}';
    await gateway.refuses(needing, [[2, /gone .* would be pruned/]], PRUNE);
    assert.deepEqual(await gateway.apply(queues('kept'), PRUNE), [
      '- subscription gone',
      '1 deleted, 1 unchanged.',
    ]);
    assert.deepEqual(await namesIn(gateway), ['manual', 'theirs', 'kept', 'remade']);

    const taking = 'subscriptions:\n  - {name: theirs, timeout: 1s}\n  - name: manual';
    await gateway.refuses(taking, [[2, /made by the configuration theirs.*--adopt/]]);
    await gateway.apply(taking, { flags: ['--adopt'] });
    await gateway.apply({}, { file: 'theirs.yaml', ...PRUNE });
    assert.equal((await namesIn(gateway)).length, 4);
    await gateway.apply({}, PRUNE);
    assert.deepEqual(await namesIn(gateway), ['remade']);
  });

  test('tells a file that has moved from another of the same name', async (t) => {
    const gateway = await startConfigured(t);
    const elsewhere = { file: 'b/postern.yaml', ...PRUNE };
    await gateway.apply(queues('a', 'old'), { file: 'a/postern.yaml' });
    await gateway.refuses(queues('b'), [[1, /a\/postern.yaml.*a name of its own/]], elsewhere);
    await gateway.apply({ name: 'b', ...queues('b') }, elsewhere);
    await gateway.apply(queues('a'), { file: 'moved/postern.yml', ...PRUNE });
    assert.deepEqual(await namesIn(gateway), ['a', 'b']);
  });

  test("pruning a tenant takes its settings, and none of its history or others' work", async (t) => {
    const gateway = await startConfigured(t);
    await gateway.apply({
      tenants: [{ id: 'acme', name: 'Acme' }, { id: 'idle' }],
      event_types: [{ name: 'a.b' }],
      sources: [{ name: 'in', tenant: 'idle', provider: 'github', secret: 's' }],
      schedules: [{ name: 'tick', tenant: 'idle', cron: '@yearly', type: 'a.b' }],
    });
    const queue = await gateway.createSubscription({ tenant: 'acme' });
    const events = [
      await gateway.publish('a.b', {}, { tenant: 'acme' }),
      await gateway.publish('a.b', {}, { tenant: 'idle' }),
    ];
    await gateway.apply({}, PRUNE);

    const [tenants, types, subscriptions, sources, schedules] = await gateway.everything();
    assert.deepEqual([tenants.length, tenants[0].id, tenants[0].name], [1, 'acme', null]);
    assert.deepEqual([types, sources, schedules, subscriptions[0].id], [[], [], [], queue.id]);
    assertProblem(await gateway.request('POST', '/in/in', {}), 404);
    for (const { id } of events) await gateway.api('GET', `/v1/events/${id}/payload`);
  });

  test('takes thousands of subscriptions, each the fallback of the one before', async (t) => {
    const gateway = await startConfigured(t);
    const COUNT = 2000;
    const subscriptions = Array.from({ length: COUNT }, (_, n) => ({
      name: `s${n}`,
      types: [`t${n}`],
      fallback: `s${(n + 1) % COUNT}`,
    }));
    assert.equal((await gateway.apply({ subscriptions })).at(-1), `${COUNT} created, 0 unchanged.`);
    const { id } = await gateway.publish('t1999');
    const last = await gateway.named('s1999');
    assert.equal((await gateway.event(id)).deliveries[0].subscription, last.id);
    assert.equal(last.fallback.subscription, (await gateway.named('s0')).id);
  });
});

describe('dump', { concurrency: true }, () => {
  const AWKWARD = [
    'no',
    '010',
    '1e3',
    'null',
    '',
    ' a ',
    '#',
    '*',
    `\${A}`,
    `$\${{`,
    'é\n\t\u2028😀',
  ];

  async function furnish(gateway) {
    await gateway.apply(EXAMPLE, { env: SECRETS });
    const [spare, doomed] = [
      await gateway.createSubscription({ tenant: '*', signing: 'ed25519' }),
      await gateway.createSubscription(),
    ];
    await gateway.createSubscription({ name: 'true', fallback: { subscription: doomed.id } });
    await gateway.api('DELETE', doomed.path);
    await gateway.createSubscription({
      url: 'https://me:hush@a.example/',
      fallback: { subscription: spare.id },
      retry: { factor: 1.1 },
      batch: {},
      metadata: { '<<': '~', 1: '2' },
      hmac_header: { name: 'X-Mac', secret: 'hush' },
      format: 'template',
      template: Object.fromEntries(AWKWARD.map((text) => Array(2).fill(text.replace('{{', '')))),
    });
    const payload = `{ "n": [1.0, 1e400, -0, 12345678901234567890, {}],\n "t": ${JSON.stringify(AWKWARD)}, "e": "\\u00e9\\u0000" }`;
    await gateway.api(
      'POST',
      '/v1/schedules',
      `{"cron": "@yearly", "type": "a", "payload": ${payload}}`,
    );
    await gateway.api('POST', '/v1/event-types', { name: '1', example: AWKWARD, schema: {} });
  }

  test('hides secrets, and applies to the same gateway with no change', async (t) => {
    const gateway = await startConfigured(t);
    await furnish(gateway);
    const [before, dump] = [await gateway.everything(), await gateway.dump()];
    assert.doesNotMatch(dump, /hush|whsec|whsk/);
    for (const text of [
      dump,
      await gateway.dump('--secrets'),
      await gateway.dump('--tenant=acme'),
    ]) {
      assert.match((await gateway.apply(text, { file: 'dump.yaml', ...PRUNE }))[0], /^Nothing/);
    }
    assert.deepEqual(await gateway.everything(), before);
  });

  test('with secrets, rebuilds an empty gateway', async (t) => {
    const [gateway, empty] = await Promise.all([startConfigured(t), startConfigured(t)]);
    await furnish(gateway);
    const masked = await empty.attempt(await gateway.dump());
    assert.equal(masked.stderr.match(/^postern.yaml:\d+: .*mask/gm).length, 4, masked.stderr);

    const dump = await gateway.dump('--secrets');
    await empty.apply(dump);
    assert.equal(await empty.dump('--secrets'), dump);
    assert.equal(await empty.secretOf('true'), await gateway.secretOf('true'));
    const { text, json } = await empty.request('GET', '/v1/schedules');
    assert.ok(text.includes('"n":[1.0,1e400,-0,12345678901234567890,{}]'), text);
    assert.deepEqual(json.data[1].payload.t, AWKWARD);
  });
});
