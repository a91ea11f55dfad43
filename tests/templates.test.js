import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, startGateway } from './support/gateway.js';
import { receiver, startReceiver, verify } from './support/receiver.js';
import { documentedJson, issueLabeled, PREVIEW, spelled } from './support/shaping.js';

const format = 'template';
const ONCE = { max_attempts: 1 };

async function render(gateway, template, payload) {
  const { body, error } = await gateway.api('POST', PREVIEW, { format, template, payload });
  assert.equal(error, null);
  return body;
}

describe('templates', { concurrency: true }, () => {
  test('the reshaped body is what is sent and signed, and the original is kept', async (t) => {
    const gateway = await startGateway(t);
    const template = { who: '{{payload.user.name}}', about: ['{{event.type}} {{ event.key }}'] };
    const shaped = await gateway.subscribe(receiver.failsFirst(1), {
      format,
      template,
      retry: { initial: '10ms' },
    });
    await gateway.restart();
    const raw = await gateway.subscribe(receiver.accepts());
    const payload = '{ "user": {"name": "Ada"} }';
    const headers = { 'content-type': 'text/plain' };
    const { id } = await gateway.publish('user.made', payload, { key: 'u1' }, headers);

    for (const request of await shaped.received(2)) {
      assert.equal(request.body.toString(), '{"who":"Ada","about":["user.made u1"]}');
      assert.equal(request.headers['content-type'], 'application/json');
      verify(request, shaped.secret);
    }
    assert.equal((await raw.received(1))[0].body.toString(), payload);
    assert.equal((await gateway.request('GET', `/v1/events/${id}/payload`)).text, payload);
    assert.deepEqual((await gateway.api('GET', shaped.path)).template, template);
  });

  test('a placeholder alone keeps its value’s type, and among text becomes text', async (t) => {
    const gateway = await startGateway(t);
    const payload = {
      n: 0,
      s: '',
      no: false,
      nil: null,
      o: { k: 1 },
      l: [{ x: 'a' }, { x: 2 }],
      e: [],
    };
    for (const [template, expected] of [
      ['{{payload}}', payload],
      ['{{payload.n}}', 0],
      ['{{payload.nil}}', null],
      ['{{payload.o}}', { k: 1 }],
      ['{{payload.l.x}}', ['a', 2]],
      ['{{payload.l.1.x}}', 2],
      ['{{payload.e.x}}', []],
      ['{{payload.n}}/{{payload.no}}/{{payload.nil}}/{{payload.o}}', '0/false//{"k":1}'],
      ['tags: {{payload.l.x}}', 'tags: a, 2'],
      ['{{payload.n | text}}', '0'],
      ['{{payload.l.x | json}}', '["a",2]'],
      ["{{'{{'}}x}} { {{payload.n}}}", '{{x}} { 0}'],
      [
        [1, true, null, {}, []],
        [1, true, null, {}, []],
      ],
    ]) {
      assert.deepEqual(await render(gateway, template, payload), expected, template);
    }
  });

  test('a default stands in for what is missing or null, and for nothing else', async (t) => {
    const gateway = await startGateway(t);
    const payload = { n: 0, s: '', no: false, nil: null, e: [], name: 'Ada' };
    for (const [template, expected] of [
      ["{{payload.gone | default: 'none'}}", 'none'],
      ['{{payload.nil.deeper|DEFAULT:"a | b }}"}}', 'a | b }}'],
      ["{{payload.nil | default: 'it\\'s'}}", "it's"],
      ['{{payload.e.x | default: -1.5}}', -1.5],
      ['{{payload.gone | default: null}}', null],
      ['{{payload.gone | default: {}}}', {}],
      ['{{payload.gone | default: []}}', []],
      ["{{payload.gone | default: event.key | default: payload.name | default: 'x'}}", 'Ada'],
      [
        '{{payload.n | default: 9}},{{payload.s | default: 9}},{{payload.no | default: 9}}',
        '0,,false',
      ],
    ]) {
      assert.deepEqual(await render(gateway, template, payload), expected, template);
    }
  });

  test('truncate keeps to its length and splits no character', async (t) => {
    const gateway = await startGateway(t);
    for (const [text, expected] of [
      ['123456', '123456'],
      ['1234567', '12345…'],
      ['1234😀7', '1234…'],
      ['1234e\u0301x', '1234…'],
      ['12🇧🇷🇧🇷', '12…'],
      ['1👩‍👩‍👧', '1…'],
      ['1👍🏽👍🏽', '1👍🏽…'],
    ]) {
      assert.equal(await render(gateway, '{{payload.text | truncate: 6}}', { text }), expected);
    }
  });

  test('data cannot break out of its string, and is never read as a template', async (t) => {
    const gateway = await startGateway(t);
    const template = { alone: '{{payload.s}}', among: '\\{{payload.s}}"', admin: false };
    for (const s of ['","admin":true,"x":"', '\\', '\0\n\x1f\u2028😀', '{{event.id}}', '%s%n']) {
      const expected = { alone: s, among: `\\${s}"`, admin: false };
      assert.deepEqual(await render(gateway, template, { s }), expected);
    }
    assert.equal(await render(gateway, '<{{payload.s}}>', { s: 'cut \ud83d' }), '<cut \ufffd>');
  });

  test('numbers keep their spelling, the payload’s and the template’s', async (t) => {
    const gateway = await startGateway(t);
    const template = '["{{payload.n}}", "is {{payload.n.0}}", 0.10, 12345678901234567890123]';
    const hook = await startReceiver(t);
    await gateway.createSubscription(
      spelled({ url: `"${hook.url}"`, format: '"template"', template }),
    );
    await gateway.publish('a', '{"n":[1.50,18446744073709551615,1E+400,-0]}');
    assert.equal(
      (await hook.received(1))[0].body.toString(),
      '[[1.50,18446744073709551615,1E+400,-0],"is 1.50",0.10,12345678901234567890123]',
    );
  });

  test('a template can read the event’s own fields, and a payload that is plain text', async (t) => {
    const gateway = await startGateway(t);
    const names = [
      'id',
      'type',
      'tenant',
      'key',
      'created_at',
      'content_type',
      'priority',
      'collapsed',
    ];
    const template = [...names.map((name) => `{{event.${name}}}`), '{{payload}}'];
    const hook = await gateway.subscribe(receiver.accepts(), { format, template });
    const headers = { 'content-type': 'text/plain' };
    const event = await gateway.publish('disk.full', 'sda "90%"', { priority: 'high' }, headers);
    assert.deepEqual(JSON.parse((await hook.received(1))[0].body), [
      ...[event.id, 'disk.full', 'default', null, event.created_at, 'text/plain', 'high', 0],
      'sda "90%"',
    ]);
  });

  test('a render failure is a failed attempt that names the cause, and can be replayed', async (t) => {
    const gateway = await startGateway(t);
    const hook = await gateway.subscribe(receiver.accepts(), {
      format,
      template: ['{{payload}}', '{{payload.user.name}}', ...Array(9).fill('{{payload.user}}')],
      retry: ONCE,
    });
    const ids = [];
    for (const [payload, cause] of [
      [{ user: {} }, /payload\.user\.name, which is missing/],
      ['words', /the payload is not JSON/],
      [Buffer.from([0xff]), /not UTF-8/],
      [{ user: { name: 'x'.repeat(600_000) } }, /more than 4 MiB larger/],
    ]) {
      const { id } = await gateway.publish('a', payload);
      const { deliveries } = await gateway.eventIs(id, 'failed');
      assert.match(deliveries[0].error, cause);
      assert.match((await gateway.attempts(id))[0].error, cause);
      ids.push(id);
    }
    assert.equal(hook.requests.length, 0);

    await gateway.api('PATCH', hook.path, { template: "{{payload.user.name | default: '?'}}" });
    await gateway.api('POST', `/v1/events/${ids[0]}/replay`);
    assert.equal((await hook.received(1))[0].body.toString(), '"?"');
  });

  test('a corrected template is used by the next retry', async (t) => {
    const gateway = await startGateway(t);
    const fields = { format, template: '{{payload.nmae}}', retry: { initial: '20ms', factor: 1 } };
    const hook = await gateway.subscribe(receiver.accepts(), fields);
    const { id } = await gateway.publish('a', { name: 'Ada' });
    await gateway.eventIs(id, ({ deliveries }) => deliveries[0].attempts > 0);
    await gateway.api('PATCH', hook.path, { template: '{{payload.name}}' });
    assert.equal((await hook.received(1))[0].body.toString(), '"Ada"');
  });

  test('a pull gets the rendered body in place of the payload', async (t) => {
    const gateway = await startGateway(t);
    const { path } = await gateway.createSubscription({ format, template: { m: '{{payload.n}}' } });
    const bad = await gateway.publish('a', {});
    await gateway.publish('a', { n: 1 });
    const { data } = await gateway.api('POST', `${path}/pull`, { max: 10, wait: '5s' });
    assert.deepEqual(
      data.map(({ event }) => event.payload),
      [{ m: 1 }],
    );
    await gateway.eventIs(bad.id, ({ deliveries }) => /payload\.n/.test(deliveries[0].error));
  });

  test('a bad template is refused with its place and the cure', async (t) => {
    const gateway = await startGateway(t);
    const save = (fields) => gateway.request('POST', '/v1/subscriptions', fields);
    for (const [template, detail] of [
      [{ a: ['', 'é {{payload.x'] }, /^template\.a\[1\], at character 14, needs }}/],
      ['{{issue.title}}', /^template, at character 3, needs a value: payload\.PATH/],
      ['{{}}', /character 3, needs a value/],
      ['{{event.name}}', /character 9, names no field of the event; the choices are id/],
      ['{{payload.a | upper}}', /character 15, has an unknown modifier/],
      ['{{payload.a | default: none}}', /character 24, .*'text in quotes'/],
      ["{{payload.a | default: 'x}}", /character 24, has a quote that is never closed/],
      ['{{payload.a | truncate: 0}}', /a length from 1/],
      ['{{payload.a[0]}}', /labels\.0\.name/],
      ['{{payload.}}', /empty name/],
      [`{{payload${' | default: 1'.repeat(8)}}}`, /more than 7 defaults/],
      [{ '{{payload.a}}': 1 }, /placeholder in its name/],
      ['{{payload}}'.repeat(257), /256 placeholders/],
      [JSON.parse(`${'['.repeat(33)}${']'.repeat(33)}`), /more than 32 deep/],
      ['x'.repeat(32 * 1024), /32 KiB/],
    ]) {
      assertProblem(await save({ format, template }), 422, detail);
    }
    assertProblem(await save({ format }), 422, /template is required/);
    assertProblem(await save({ template: {} }), 422, /needs format "template" or "slack"/);
    assertProblem(await save({ format: 'xml' }), 422, /raw, envelope, template, slack/);
  });

  test('an envelope wraps any payload with its event, and leaves JSON as written', async (t) => {
    const gateway = await startGateway(t);
    const hook = await gateway.subscribe(receiver.accepts(), { format: 'envelope' });
    const deliver = async (payload) => {
      const event = await gateway.publish('a', payload, { key: 'k' }, { 'content-type': 'x/y' });
      await hook.receivedAll([event.id]);
      verify(hook.requests.at(-1), hook.secret);
      const { id, type, tenant, key, created_at, content_type, ...rest } = JSON.parse(
        hook.requests.at(-1).body,
      );
      assert.deepEqual(
        [id, type, tenant, key, created_at, content_type],
        [event.id, 'a', 'default', 'k', event.created_at, 'x/y'],
      );
      return rest;
    };
    assert.deepEqual(await deliver('{"z": 1.50}'), { payload: { z: 1.5 } });
    assert.ok(hook.requests[0].body.includes('"payload":{"z": 1.50}'));
    assert.deepEqual(await deliver('a"b'), { payload_encoding: 'text', payload: 'a"b' });
    assert.deepEqual(await deliver(''), { payload_encoding: 'text', payload: '' });
    assert.deepEqual(await deliver(Buffer.of(0, 255)), {
      payload_encoding: 'base64',
      payload: 'AP8=',
    });
  });
});

describe('preview', { concurrency: true }, () => {
  test('tries a saved subscription, with changes, on a stored event, and alters nothing', async (t) => {
    const gateway = await startGateway(t);
    const tenant = 'acme';
    const { id: event } = await gateway.publish('a.b', { n: 1 }, { tenant });
    const hook = await gateway.subscribe(receiver.accepts(), {
      tenant,
      filter: { n: 2 },
      format,
      template: '{{event.id}} {{payload.n}}',
    });
    const before = await gateway.api('GET', hook.path);
    const preview = (more) =>
      gateway.api('POST', PREVIEW, { subscription: hook.id, event, ...more });

    assert.deepEqual(await preview(), {
      matched: false,
      reason: 'filter',
      clause: 'filter.n',
      detail: 'The filter does not pass: n must be 2, but is 1.',
      body: `${event} 1`,
      error: null,
    });
    const changed = await preview({ filter: null, template: '{{payload.m}}' });
    assert.deepEqual([changed.matched, changed.body], [true, null]);
    assert.match(changed.error, /payload\.m, which is missing/);
    assert.equal((await preview({ types: ['c.*'] })).reason, 'type');
    assert.equal((await gateway.api('POST', PREVIEW, { event, filter: { n: 1 } })).matched, true);
    assert.equal((await gateway.api('POST', PREVIEW, { event, tenant: 'other' })).reason, 'tenant');

    assert.deepEqual(await gateway.list('/v1/subscriptions'), [before]);
    assert.equal((await gateway.list('/v1/events')).length, 1);
    assert.equal(hook.requests.length, 0);
  });

  test('refuses what saving would refuse, and a request with no event or two', async (t) => {
    const gateway = await startGateway(t);
    const { id: event } = await gateway.publish('a');
    const preview = (document) => gateway.request('POST', PREVIEW, document);
    assertProblem(await preview({ payload: {}, filter: { $x: 1 } }), 422, /filter\.\$x/);
    assertProblem(await preview({ payload: {}, fliter: {} }), 422, /fliter/);
    assertProblem(await preview({}), 422, /either event/);
    assertProblem(await preview({ event, payload: {} }), 422, /either event/);
    assertProblem(await preview({ event, subscription: 'sub_00000000000001' }), 404);
    assertProblem(await preview({ event: 'evt_00000000000001' }), 404);
    await gateway.api('DELETE', `/v1/events/${event}/payload`);
    assertProblem(await preview({ event }), 410);
  });
});

describe('the manual', { concurrency: true }, () => {
  const title = `"@everyone" ${'😀&'.repeat(2000)}`;

  /** Saves the recipe as written, but for its URL, and returns what it sends for a long title. */
  async function follow(t, heading) {
    const gateway = await startGateway(t);
    const { url, ...recipe } = JSON.parse(documentedJson('templates.md', heading));
    const hook = await gateway.subscribe(receiver.accepts(), recipe);
    const payload = issueLabeled('P1', { title, body: null });
    await gateway.publish('github.issues.labeled', payload, { key: 'repo#1' });
    return { body: JSON.parse((await hook.received(1))[0].body), issue: payload.issue };
  }

  test('its Discord recipe keeps to Discord’s limits and mentions nobody', async (t) => {
    const { body, issue } = await follow(t, 'Discord');
    assert.deepEqual(body.allowed_mentions, { parse: [] });
    assert.ok(body.content.length <= 2000 && body.embeds[0].title.length <= 256);
    assert.equal(body.embeds[0].url, issue.html_url);
    assert.equal(body.embeds[0].description, 'No description.');
  });

  test('its Teams recipe is a message with an Adaptive Card', async (t) => {
    const { body, issue } = await follow(t, 'Microsoft Teams');
    const [{ contentType, content }] = body.attachments;
    assert.deepEqual(
      [body.type, contentType, content.type],
      ['message', 'application/vnd.microsoft.card.adaptive', 'AdaptiveCard'],
    );
    assert.ok(Buffer.byteLength(JSON.stringify(body)) < 28_000);
    assert.deepEqual(content.body[1].facts[1], { title: 'Labels', value: 'bug, P1' });
    assert.equal(content.actions[0].url, issue.html_url);
  });

  test('its PagerDuty recipe is a trigger with what the Events API requires', async (t) => {
    const { body } = await follow(t, 'PagerDuty');
    assert.deepEqual([body.event_action, body.dedup_key], ['trigger', 'repo#1']);
    assert.ok(body.routing_key && body.payload.source && body.payload.summary.length <= 1024);
    assert.equal(body.payload.severity, 'critical');
    assert.deepEqual(body.payload.custom_details.labels, ['bug', 'P1']);
  });

  test('its preview gives the answer that it shows', async (t) => {
    const gateway = await startGateway(t);
    assert.deepEqual(
      await gateway.api('POST', PREVIEW, documentedJson('templates.md', 'Preview')),
      JSON.parse(documentedJson('templates.md', 'The answer')),
    );
  });
});
