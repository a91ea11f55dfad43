import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import { assertProblem, startGateway } from './support/gateway.js';
import {
  createSource,
  hmac,
  nowInSeconds,
  PROVIDERS,
  SECRET,
  signedHeaders,
} from './support/providers.js';

const FORM = { 'content-type': 'application/x-www-form-urlencoded' };
const form = (fields) => String(new URLSearchParams(fields));
const labels = ({ type, key }) => [type, key];

async function setUp(t, provider, fields) {
  const gateway = await startGateway(t);
  return { gateway, source: await createSource(gateway, provider, fields) };
}

for (const provider of PROVIDERS) {
  describe(`a ${provider} source`, { concurrency: true }, () => {
    test('passes the original bytes on', async (t) => {
      const { gateway, source } = await setUp(t, provider);
      const subscriber = await gateway.subscribe(undefined, { types: [`${provider}.#`] });
      const body = '{ "z":1.10, "a":"\\ud83d\\ude00 😀 \u2028<&>",\r\n"n":12345678901234567890 }\n';
      const type = 'application/json; charset=utf-8';

      const answer = await source.send(body, { headers: { 'content-type': type } });

      assert.equal(answer.status, 200, answer.text);
      const [request] = await subscriber.received(1);
      assert.equal(request.body.toString(), body);
      assert.equal(request.headers['content-type'], type);
    });

    test('answers 401 to a bad signature, and stores nothing', async (t) => {
      const { gateway, source } = await setUp(t, provider);
      const body = '{"id":"one"}';
      const good = await signedHeaders(provider, body);
      const [name, value] = Object.entries(good)[0];

      assertProblem(await source.send(body, { secret: `whsec_${'A'.repeat(32)}` }), 401);
      for (const bad of [null, '', ',', value.slice(0, -2), `${value}0`, value.slice(0, 3)]) {
        assertProblem(await source.post(body, { ...good, [name]: bad }), 401);
      }
      if (provider !== 'token') assertProblem(await source.post(`${body} `, good), 401, /match/);

      assert.deepEqual(await gateway.list('/v1/events'), []);
      assert.equal((await source.post(body, good)).status, 200);
    });

    test('drops a redelivery even if its bytes differ, and after a restart', async (t) => {
      const { gateway, source } = await setUp(t, provider);
      const deliver = (id, attempt) => source.send({ id, event_id: id, attempt }, { id });

      const answers = await Promise.all([1, 2, 3, 4].map((attempt) => deliver('first', attempt)));
      await gateway.restart('SIGKILL');
      answers.push(await deliver('first', 5), await deliver('second', 1));

      assert.deepEqual(new Set(answers.map(({ status }) => status)), new Set([200]));
      assert.equal((await gateway.list('/v1/events')).length, 2);
    });
  });
}

describe('timestamps', { concurrency: true }, () => {
  for (const provider of ['stripe', 'slack', 'standard']) {
    test(`${provider}'s must be signed, and within the tolerance either way`, async (t) => {
      const { gateway, source } = await setUp(t, provider);
      const sendAt = (offset) => source.send({}, { timestamp: nowInSeconds() + offset });

      assertProblem(await sendAt(-400), 401, /more than 5m in the past/);
      assertProblem(await sendAt(400), 401, /in the future/);
      const timestamp = nowInSeconds() - 1000;
      const stale = JSON.stringify(await signedHeaders(provider, '{}', { timestamp }));
      for (const other of [nowInSeconds(), '9'.repeat(18), '9'.repeat(30)]) {
        const forged = stale.replace(RegExp(`(:?)${timestamp}`), (_, colon) =>
          colon ? `:"${other}"` : other,
        );
        assertProblem(await source.post('{}', JSON.parse(forged)), 401, /not match|no timestamp/);
      }
      assert.deepEqual(await gateway.list('/v1/events'), []);

      assert.equal((await sendAt(-200)).status, 200);
      await gateway.api('PATCH', source.path, { tolerance: '1h' });
      assert.equal((await sendAt(-400)).status, 200);
    });
  }
});

describe('GitHub', { concurrency: true }, () => {
  test('each of its example payloads gets its type, and issues their key', async (t) => {
    const { gateway, source } = await setUp(t, 'github');
    const kinds = createRequire(import.meta.url)('@octokit/webhooks-examples');
    const expected = new Map();
    await Promise.all(
      kinds.map(async ({ name, examples }) => {
        for (const payload of examples) {
          const { json } = await source.send(payload, { topic: name });
          expected.set(json.id, { name, payload });
        }
      }),
    );

    const events = await gateway.list('/v1/events?limit=1000');
    assert.equal(events.length, kinds.flatMap(({ examples }) => examples).length);
    for (const { id, type, key } of events) {
      const { name, payload } = expected.get(id);
      assert.equal(type, ['github', name, payload.action].filter(Boolean).join('.'));
      const number = (payload.issue ?? payload.pull_request)?.number;
      if (number) assert.equal(key, `${payload.repository.full_name}#${number}`);
      if (name === 'push') assert.equal(key, `${payload.repository.full_name}@${payload.ref}`);
      const run = payload.workflow_run?.id ?? payload.workflow_job?.run_id;
      if (run && !number) assert.equal(key, `${payload.repository.full_name}/runs/${run}`);
      if (name === 'star') assert.equal(key, null);
    }
  });

  test('a form-encoded delivery is labelled from its payload field, and kept as a form', async (t) => {
    const { gateway, source } = await setUp(t, 'github');
    const payload = { action: 'labeled', issue: { number: 7, title: 'é & + =' } };
    const body = form({
      payload: JSON.stringify({ ...payload, repository: { full_name: 'a/b' } }),
    });

    const event = await source.eventOf(body, { headers: FORM });

    assert.deepEqual(labels(event), ['github.issues.labeled', 'a/b#7']);
    assert.equal((await gateway.request('GET', `/v1/events/${event.id}/payload`)).text, body);
  });

  test('the SHA-1 signature alone is not enough', async (t) => {
    const { source } = await setUp(t, 'github');
    const headers = { 'x-hub-signature': `sha1=${hmac('{}', { algorithm: 'sha1' })}` };
    assertProblem(await source.post('{}', headers), 401, /X-Hub-Signature-256 is missing/);
  });
});

describe('Stripe', { concurrency: true }, () => {
  test('snapshot and thin events are keyed by their object', async (t) => {
    const { source } = await setUp(t, 'stripe');
    const snapshot = { data: { object: { id: 'in_1' } }, id: 'evt_1', type: 'invoice.paid' };
    const thin = { id: 'evt_2', type: 'v1.billing.meter.updated', related_object: { id: 'mtr_1' } };

    assert.deepEqual(labels(await source.eventOf(snapshot)), ['stripe.invoice.paid', 'in_1']);
    assert.deepEqual(labels(await source.eventOf(thin)), [`stripe.${thin.type}`, 'mtr_1']);
  });

  test('any v1 signature will do, and no other scheme', async (t) => {
    const { source } = await setUp(t, 'stripe');
    const now = nowInSeconds();
    const [right, wrong] = [hmac(`${now}.{}`), hmac('other')];
    const post = (items) => source.post('{}', { 'stripe-signature': items });

    assert.equal((await post(`t=${now},v1=${wrong},v1=${right},v0=${wrong}`)).status, 200);
    assertProblem(await post(`t=${now},v1=${wrong},v0=${right}`), 401, /not match/);
    assertProblem(await post(`t=${now},${'v1=0,'.repeat(32)}v1=${right}`), 401, /not match/);
    assertProblem(await post(`v1=${right}`), 401, /no timestamp/);
  });
});

describe('Slack', { concurrency: true }, () => {
  test('a signed challenge is echoed, and neither it nor a certificate check is stored', async (t) => {
    const { gateway, source } = await setUp(t, 'slack');
    const challenge = { token: 'x', challenge: 'a"b<c>', type: 'url_verification' };

    assert.deepEqual((await source.send(challenge)).json, { challenge: challenge.challenge });
    assertProblem(await source.post(JSON.stringify(challenge)), 401);
    assert.equal((await source.post(form({ ssl_check: 1, token: 'x' }), FORM)).status, 200);
    assert.deepEqual(await gateway.list('/v1/events'), []);
  });

  test('events, commands and interactions are keyed by their channel', async (t) => {
    const { source } = await setUp(t, 'slack');
    const callback = (event) => ({ type: 'event_callback', event });
    const action = { type: 'block_actions', trigger_id: '2', channel: { id: 'C5' } };
    const cases = [
      [callback({ type: 'app_mention', channel: 'C1' }), 'slack.app_mention', 'C1'],
      [callback({ type: 'message', subtype: 'bot_message' }), 'slack.message.bot_message', null],
      [callback({ type: 'reaction_added', item: { channel: 'C2' } }), 'slack.reaction_added', 'C2'],
      [callback({ type: 'channel_created', channel: { id: 'C3' } }), 'slack.channel_created', 'C3'],
      [form({ command: '/ship', text: '', channel_id: 'C4' }), 'slack.command.ship', 'C4'],
      [form({ payload: JSON.stringify(action) }), 'slack.block_actions', 'C5'],
    ];
    for (const [body, ...expected] of cases) {
      assert.deepEqual(labels(await source.eventOf(body)), expected);
    }
  });

  test('the answer to a command is empty, since Slack would show it', async (t) => {
    const { source } = await setUp(t, 'slack');
    const { status, text } = await source.send(form({ command: '/ship' }), { headers: FORM });
    assert.deepEqual([status, text], [200, '']);
  });
});

test("Shopify's topics become types, and its 64-bit ids stay exact", async (t) => {
  const { source } = await setUp(t, 'shopify');
  const created = await source.eventOf({ admin_graphql_api_id: 'gid://shopify/Order/1' });
  const deleted = await source.eventOf('{"id":820982911946154508}', { topic: 'orders/delete' });

  assert.deepEqual(labels(created), ['shopify.orders.create', 'gid://shopify/Order/1']);
  assert.deepEqual(labels(deleted), ['shopify.orders.delete', 'shop.example/820982911946154508']);
});

describe('Standard Webhooks', { concurrency: true }, () => {
  test("Svix's header names and several signatures are read, and the id is signed", async (t) => {
    const { gateway, source } = await setUp(t, 'standard', { name: 'clerk' });
    const body = '{"type":"user.created"}';
    const signed = await signedHeaders('standard', body);
    const headers = {
      'svix-id': signed['webhook-id'],
      'svix-timestamp': signed['webhook-timestamp'],
      'svix-signature': `v1a,AAAA v1,AAAA ${signed['webhook-signature']}`,
    };

    const { json } = await source.post(body, headers);

    assert.equal((await gateway.event(json.id)).type, 'clerk.user.created');
    assertProblem(await source.post(body, { ...headers, 'svix-id': 'other' }), 401, /not match/);
    assertProblem(await source.post(body, { ...headers, 'svix-id': null }), 401, /missing/);
  });

  test('a gateway subscribed to its own source keeps the type, and the loop ends', async (t) => {
    const { gateway, source } = await setUp(t, 'standard', { name: 'up' });
    await gateway.createSubscription({
      url: source.url,
      secret: SECRET,
      retry: { max_attempts: 1 },
    });

    let event = await gateway.publish('order.placed');
    while (
      (await gateway.eventIs(event.id, ({ state }) => state !== 'pending')).state !== 'failed'
    ) {
      event = (await gateway.list('/v1/events?order=oldest')).find(({ id }) => id > event.id);
    }

    assert.equal(event.type, `${'up.'.repeat(7)}order.placed`);
    assert.equal((await gateway.attempts(event.id))[0].status, 508);
  });
});

describe('generic sources', { concurrency: true }, () => {
  test('an HMAC may be hexadecimal or base64, bare or labelled, over any bytes', async (t) => {
    const { gateway, source } = await setUp(t, 'hmac');
    const body = Buffer.from([0, 255, 37, 0, 38]);
    const hex = hmac(body);
    for (const spelling of [
      hex.toUpperCase(),
      `sha256=${hex}`,
      hmac(body, { encoding: 'base64' }),
    ]) {
      const { json } = await source.post(body, { 'x-signature': spelling });
      assert.deepEqual((await gateway.request('GET', `/v1/events/${json.id}/payload`)).bytes, body);
    }
    assert.equal((await source.post('', { 'x-signature': hmac('') })).status, 200);
  });

  test('the header, hash, timestamp and signed bytes can be described', async (t) => {
    const gateway = await startGateway(t);
    const [seconds, ms, text] = [nowInSeconds(), Date.now(), new Date().toISOString()];
    const cases = [
      [{ algorithm: 'sha1' }, { sig: `sha1=${hmac('{}', { algorithm: 'sha1' })}` }],
      [{ algorithm: 'SHA512' }, { sig: hmac('{}', { algorithm: 'sha512' }) }],
      [{ timestamp_header: 'At' }, { sig: hmac(`${ms}.{}`), at: ms }],
      [
        { timestamp_header: 'At', signed_content: '{{ timestamp }}{{body}}' },
        { sig: hmac(`${text}{}`), at: text },
      ],
      [
        {
          signature_prefix: 'h1=',
          timestamp_prefix: 'ts=',
          signed_content: '{{timestamp}}:{{body}}',
        },
        { sig: `ts=${seconds};h1=${hmac(`${seconds}:{}`)}` },
      ],
    ];
    for (const [index, [fields, headers]] of cases.entries()) {
      const all = { name: `s${index}`, signature_header: 'Sig', ...fields };
      const source = await createSource(gateway, 'hmac', all);
      assert.equal((await source.post('{}', headers)).status, 200, JSON.stringify(fields));
      assertProblem(await source.post('{}', { ...headers, sig: hmac('{}') }), 401);
    }
  });

  test('a token may be bare, a bearer token, a Basic password or in the query', async (t) => {
    const { gateway, source } = await setUp(t, 'token');
    const basic = (pair) => ({ authorization: `Basic ${Buffer.from(pair).toString('base64')}` });
    const gitlab = await createSource(gateway, 'token', {
      name: 'gitlab',
      signature_header: 'X-Gitlab-Token',
    });

    const accepted = [
      await source.post('{}', { authorization: SECRET }),
      await source.post('{}', { authorization: `bearer  ${SECRET}` }),
      await source.post('{}', basic(`anyone:${SECRET}`)),
      await source.post('{}', {}, `?${form({ token: SECRET, other: 1 })}`),
      await gitlab.post('{}', { 'x-gitlab-token': SECRET }),
    ];

    assert.deepEqual(new Set(accepted.map(({ status }) => status)), new Set([200]));
    assertProblem(await source.post('{}', basic(`${SECRET}:`)), 401);
    assertProblem(await source.post('{}', {}, '?token=wrong'), 401);
    assertProblem(await gitlab.post('{}', { authorization: SECRET }), 401, /X-Gitlab-Token/);
    assertProblem(await gateway.request('POST', '/in/token', '{}'), 401, /not the source's/);
  });

  test('recipes choose the type, key and id from headers, JSON and forms', async (t) => {
    const { source } = await setUp(t, 'token', {
      type_prefix: 'ci.jobs',
      type_from: '{{header.X-Kind}}.{{payload.status}} | {{payload.status}} | other',
      key_from: '{{payload.jobs.1.name}}',
      id_from: '{{body}}',
    });
    const job = { status: 'failed', jobs: [{}, { name: 'l\u00efnt' }] };
    const headers = { 'x-kind': 'Pipeline Hook' };

    const first = await source.eventOf(job, { headers });
    assert.deepEqual(labels(first), ['ci.jobs.Pipeline_Hook.failed', 'l\u00efnt']);
    assert.deepEqual((await source.send(job)).json, { id: first.id, duplicate: true });
    assert.deepEqual(labels(await source.eventOf('a=&status=ok')), ['ci.jobs.ok', null]);
    assert.deepEqual(labels(await source.eventOf('\ufeff{"status":0}\r\n')), ['ci.jobs.0', null]);
    assert.deepEqual(labels(await source.eventOf({ status: null })), ['ci.jobs.other', null]);
  });

  test('whatever is sent, the type is valid and a subject has one key of its own', async (t) => {
    const { gateway, source } = await setUp(t, 'token', {
      name: 's',
      key_from: '{{payload.type}}',
    });
    const typeOf = async (type) => (await source.eventOf({ type })).type;
    assert.equal(await typeOf('postern.delivery.failed'), 's.postern.delivery.failed');
    assert.equal(await typeOf('..a  b/#.*é.'), 's.a_b._._');
    assert.equal(await typeOf('./'), 's.received');
    assert.equal(await typeOf('x'.repeat(300)), `s.${'x'.repeat(253)}`);
    assert.equal(await typeOf('x.'.repeat(40)), `s${'.x'.repeat(31)}`);

    const subjects = new Map();
    const piece = fc.constantFrom('.', '/', '\n', '#', '😀', 'a', 'b.'.repeat(15), 'c'.repeat(125));
    const property = fc.asyncProperty(fc.array(piece, { minLength: 1 }), async (pieces) => {
      const subject = `(${pieces.join('')})`;
      const { type, key } = await source.eventOf({ type: subject });
      assert.equal((await gateway.publish(type, {}, { key })).key, key);
      assert.equal(subjects.get(key) ?? subject, subject);
      subjects.set(key, subject);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });
});
