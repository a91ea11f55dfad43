import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { CloudEvent, HTTP } from 'cloudevents';
import fc from 'fast-check';
import { scratchFolder } from './support/cleanup.js';
import { assertProblem, runPostern, startGateway, TOKEN } from './support/gateway.js';
import { receiver, verify } from './support/receiver.js';

const STRUCTURED = { 'content-type': 'application/cloudevents+json' };
const BATCHED = { 'content-type': 'application/cloudevents-batch+json' };
const BINARY_OUT = { format: 'cloudevents', cloudevents_mode: 'binary' };
const PARENT = '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01';
const OTHER_PARENT = '00-11111111111111111111111111111111-2222222222222222-00';

const least = (more) => ({ specversion: '1.0', id: '1', source: '/shop', type: 'a.b', ...more });
const asHeaders = (attributes) =>
  Object.fromEntries(Object.entries(attributes).map(([name, value]) => [`ce-${name}`, value]));
const post = (gateway, body, headers, query = '') =>
  gateway.request('POST', `/v1/events${query}`, body, headers);
const accept = (gateway, body, headers, query = '') =>
  gateway.api('POST', `/v1/events${query}`, body, headers);
const payloadOf = (gateway, id) => gateway.request('GET', `/v1/events/${id}/payload`);
const decode = ({ headers, body }) => HTTP.toEvent({ headers, body: body.toString() });

async function arrival(subscriber, id) {
  await subscriber.receivedAll([id]);
  return subscriber.requests.find((request) => request.id === id);
}

describe('CloudEvents', () => {
  test("the SDK's events come back the same, from either mode into either mode", async (t) => {
    const gateway = await startGateway(t);
    const subscribers = [
      await gateway.subscribe(receiver.accepts(), { format: 'cloudevents' }),
      await gateway.subscribe(receiver.accepts(), BINARY_OUT),
    ];
    const contents = [
      { datacontenttype: 'application/json', data: { total: 12, note: 'né 🙂' } },
      { datacontenttype: 'text/plain', data: 'two\nlines' },
    ];
    for (const mode of ['binary', 'structured']) {
      for (const content of contents) {
        const sent = new CloudEvent({
          type: 'com.example.order.placed',
          source: 'https://example.com/shop?x=1',
          subject: 'orders/7',
          dataschema: 'https://example.com/order.json',
          region: 'eu-west',
          ...content,
        });
        const { headers, body } = HTTP[mode](sent);
        const { id, key } = await accept(gateway, body, headers);
        assert.equal(key, 'orders/7');
        for (const subscriber of subscribers) {
          const request = await arrival(subscriber, id);
          verify(request, subscriber.secret);
          assert.deepEqual(decode(request).toJSON(), sent.toJSON());
        }
      }
    }
    assert.match(subscribers[0].requests[0].headers['content-type'], /^application\/cloudevents\+/);
    assert.equal(subscribers[1].requests[0].headers['ce-specversion'], '1.0');

    const bytes = Buffer.from([0, 255, 1, 128]);
    const image = new CloudEvent(least({ datacontenttype: 'image/png', data: bytes }));
    const { headers, body } = HTTP.structured(image);
    const { id } = await accept(gateway, body, headers);
    assert.deepEqual(Buffer.from(decode(await arrival(subscribers[0], id)).data), bytes);
    assert.deepEqual((await arrival(subscribers[1], id)).body, bytes);
  });

  test('data is the payload, byte for byte, and the rest are attributes', async (t) => {
    const gateway = await startGateway(t);
    const out = await gateway.subscribe(receiver.accepts(), { format: 'cloudevents' });
    const data = '{"z": 1.10, "big":12345678901234567890, "s":"\\u0000\\ud83d"}';
    const context = least({ count: 3, urgent: true, unset: null, partitionKey: 'p', subject: 's' });
    const text = `\ufeff${JSON.stringify(context).slice(0, -1)},\r\n"data": ${data}}\r\n`;
    const type = { 'content-type': 'Application/CloudEvents+JSON; charset=UTF-8' };
    const { id } = await accept(gateway, text, type, '?priority=high');

    assert.equal((await payloadOf(gateway, id)).text, data);
    const event = await gateway.event(id);
    const kept = { id: '1', source: '/shop', count: 3, urgent: true, subject: 's' };
    assert.deepEqual(event.attributes, { ...kept, partitionkey: 'p' });
    assert.equal(event.key, 'p');
    const { body } = await arrival(out, id);
    assert.ok(body.includes(`"data":${data}`));
    assert.equal(JSON.parse(body).time, undefined);

    const empty = await accept(gateway, least({ id: '2' }), STRUCTURED);
    assert.deepEqual(JSON.parse((await arrival(out, empty.id)).body), least({ id: '2' }));
  });

  test('headers are percent-decoded on the way in and encoded on the way out', async (t) => {
    const gateway = await startGateway(t);
    const own = { 'CE-Source': '/elsewhere' };
    const out = await gateway.subscribe(receiver.accepts(), { ...BINARY_OUT, headers: own });
    const loose = { quoted: '"a \\"b\\""', share: '100%', blank: '' };
    const first = await accept(gateway, 'x', asHeaders(least(loose)));
    const { quoted, share, blank } = (await gateway.event(first.id)).attributes;
    assert.deepEqual([quoted, share, blank], ['a "b"', '100%', '']);
    const { headers } = await arrival(out, first.id);
    const sent = [headers['ce-quoted'], headers['ce-share'], headers['ce-blank']];
    assert.deepEqual(sent, ['a%20%22b%22', '100%25', '']);
    assert.equal(headers['ce-source'], '/elsewhere');

    const texts = fc.fullUnicodeString().filter((text) => !/\p{Cc}/u.test(text));
    for (const [n, note] of fc.sample(texts, { seed: 7, numRuns: 25 }).entries()) {
      const context = least({ id: `n${n}`, note: encodeURIComponent(note) });
      const { id, attributes } = await accept(gateway, '', asHeaders(context));
      assert.equal(attributes.note, note);
      assert.equal(decodeURIComponent((await arrival(out, id)).headers['ce-note']), note);
    }
  });

  test('source and id are the idempotency key, in every mode and within a tenant', async (t) => {
    const gateway = await startGateway(t);
    const event = least({ data: { n: 1 } });
    const { id } = await accept(gateway, event, STRUCTURED);
    const binary = { ...asHeaders(least()), 'content-type': 'application/json; charset=utf-8' };
    assert.equal((await accept(gateway, '{"n":1}', { ...binary, 'idempotency-key': 'k' })).id, id);
    const moved = { ...event, source: '/other' };
    const { data } = await accept(gateway, [event, moved, moved], BATCHED);
    assert.equal(data[0].id, id);
    assert.notEqual(data[1].id, id);
    assert.equal(data[2].id, data[1].id);
    assert.notEqual((await accept(gateway, event, STRUCTURED, '?tenant=b')).id, id);

    const changed = least({ data: 2 });
    assertProblem(await post(gateway, changed, STRUCTURED), 409, /source and id/);
    assertProblem(await post(gateway, [least({ id: 'x' }), changed], BATCHED), 409, /^Event 2: /);
    assert.equal((await gateway.list('/v1/events')).length, 3);
  });

  test('batches go in whole and come out as a batch that the SDK reads', async (t) => {
    const gateway = await startGateway(t);
    const batch = { max_events: 3, max_wait: '1h' };
    const out = await gateway.subscribe(receiver.accepts(), { format: 'cloudevents', batch });
    const sent = [1, 2, 3].map((n) =>
      new CloudEvent(
        least({ id: `${n}`, datacontenttype: 'application/json', data: { n } }),
      ).toJSON(),
    );
    assert.deepEqual(await accept(gateway, [], BATCHED), { data: [] });
    await gateway.api('POST', '/v1/events/batch', sent, BATCHED);
    const [request] = await out.received(1);
    assert.match(request.headers['content-type'], /^application\/cloudevents-batch\+json/);
    assert.deepEqual(
      decode(request).map((event) => event.toJSON()),
      sent,
    );
  });

  test('any other event is given the attributes that it lacks', async (t) => {
    const gateway = await startGateway(t);
    const out = await gateway.subscribe(receiver.accepts(), { format: 'cloudevents' });
    const queue = await gateway.createSubscription({ format: 'cloudevents' });
    const event = await gateway.publish('user.created', { n: 1 }, { key: 'user-1' });
    const expected = {
      specversion: '1.0',
      type: 'user.created',
      id: event.id,
      source: '/tenants/default',
      time: event.created_at,
      subject: 'user-1',
      datacontenttype: 'application/json',
      data: { n: 1 },
    };
    const request = await arrival(out, event.id);
    assert.deepEqual(JSON.parse(request.body), expected);
    assert.ok(decode(request).validate());
    const pulled = await gateway.api('POST', `${queue.path}/pull`, { wait: '30s' });
    assert.deepEqual(pulled.data[0].event.payload, expected);

    const broken = await gateway.publish('a', '{"cut', {}, { 'content-type': 'application/json' });
    assert.equal(JSON.parse((await arrival(out, broken.id)).body).data_base64, btoa('{"cut'));
  });

  test('what is not a CloudEvent is refused with its cause', async (t) => {
    const gateway = await startGateway(t);
    const structured = [
      [{ id: undefined }, /attribute "id"/],
      [{ id: 7 }, /attribute "id", as a string/],
      [{ source: '' }, /"source" must be a string/],
      [{ specversion: '0.3' }, /must be "1.0"/],
      [{ type: 'a b' }, /type must be words/],
      [{ type: 'postern.event.failed' }, /kept for the gateway/],
      [{ time: 'yesterday' }, /"time" must be a time/],
      [{ 'my-name': 1 }, /only letters and digits/],
      [{ nested: {} }, /string, a boolean or a whole number/],
      [{ large: 2 ** 31 }, /32 bits/],
      [{ ID: '2' }, /given twice/],
      [{ subject: 'a\r\nb: c' }, /control character/],
      [{ datacontenttype: 'a\r\nb: c' }, /control character/],
      [{ note: 'x'.repeat(9000) }, /at most 8192 bytes/],
      [{ data: 1, data_base64: 'AA==' }, /not both/],
      [{ data_base64: '!' }, /in base64/],
    ];
    for (const [change, cause] of structured) {
      assertProblem(await post(gateway, least(change), STRUCTURED), 422, cause);
    }
    assertProblem(await post(gateway, '{"id":', STRUCTURED), 400, /malformed/);
    assertProblem(await post(gateway, least(), STRUCTURED, '?type=c'), 422, /own type/);
    assertProblem(
      await post(gateway, 'x', { 'content-type': 'application/cloudevents+avro' }),
      415,
    );
    assertProblem(await post(gateway, '', asHeaders(least({ note: '%C0%A0' }))), 422, /UTF-8/);
    assertProblem(await post(gateway, '', asHeaders(least({ note: 'a%0Ab' }))), 422, /control/);
    assertProblem(await post(gateway, least(), BATCHED), 400, /JSON array/);
    assertProblem(await post(gateway, [least(), 5], BATCHED), 400, /^Event 2: /);
    assertProblem(await post(gateway, [least()], BATCHED, '?wait=1s'), 422, /one event/);
    assert.deepEqual(await gateway.list('/v1/events'), []);

    const url = 'http://127.0.0.1:1/';
    for (const fields of [{ url, format: 'raw' }, { url, batch: {} }, {}]) {
      const answer = await gateway.request('POST', '/v1/subscriptions', {
        ...BINARY_OUT,
        ...fields,
      });
      assertProblem(answer, 422, /binary needs/);
    }
  });

  test('attributes survive an export and an import', async (t) => {
    const [first, second] = [await startGateway(t), await startGateway(t)];
    const headers = { ...STRUCTURED, traceparent: PARENT };
    const { attributes } = await accept(first, least({ count: 2, data: [1] }), headers);
    const run = (gateway, ...args) =>
      runPostern([...args, '--url', gateway.url], { env: { POSTERN_TOKEN: TOKEN } });
    const file = join(scratchFolder(t), 'events.ndjson');
    writeFileSync(file, (await run(first, 'export')).stdout);
    const { code, stderr } = await run(second, 'import', file);
    assert.equal(code, 0, stderr);
    const [event] = await second.list('/v1/events');
    assert.deepEqual(event.attributes, { id: '1', source: '/shop', count: 2, traceparent: PARENT });
    assert.deepEqual(event.attributes, attributes);

    const line = { type: 'a', payload: 1, attributes: { data: 1 } };
    assertProblem(await second.request('POST', '/v1/events/batch', line), 422, /another purpose/);
  });
});

describe('trace context', () => {
  test('it reaches a subscriber, a retry after a restart, a pull and the feed', async (t) => {
    const gateway = await startGateway(t);
    const out = await gateway.subscribe(receiver.failsFirst(1), { retry: { initial: '300ms' } });
    const queue = await gateway.createSubscription();
    const { id } = await gateway.publish(
      'a',
      {},
      {},
      { traceparent: PARENT, tracestate: ['a=1', 'b="2'] },
    );
    await out.received(1);
    await gateway.restart();
    const trace = { traceparent: PARENT, tracestate: 'a=1,b="2' };
    for (const { headers } of await out.received(2)) {
      assert.deepEqual({ traceparent: headers.traceparent, tracestate: headers.tracestate }, trace);
    }
    const pulled = await gateway.api('POST', `${queue.path}/pull`, { wait: '30s' });
    assert.deepEqual(pulled.data[0].event.attributes, trace);
    assert.deepEqual((await gateway.api('GET', '/v1/feed')).data[0].attributes, trace);
    assert.deepEqual((await gateway.event(id)).attributes, trace);
  });

  test("an event's own trace outranks the request's, and a malformed one is dropped", async (t) => {
    const gateway = await startGateway(t);
    const out = await gateway.subscribe(receiver.accepts());
    const sentOn = async ({ id }) => (await arrival(out, id)).headers.traceparent;
    const headers = { traceparent: PARENT, tracestate: 'a=1' };

    const own = await accept(gateway, least({ traceparent: OTHER_PARENT }), {
      ...STRUCTURED,
      ...headers,
    });
    assert.equal(await sentOn(own), OTHER_PARENT);
    assert.equal(own.attributes.tracestate, undefined);
    const lines = await gateway.api('POST', '/v1/events/batch', { type: 'a', payload: 1 }, headers);
    assert.equal(await sentOn(lines.data[0]), PARENT);
    const source = { name: 'own', provider: 'token', secret: 'a-secret-of-some-length' };
    await gateway.api('POST', '/v1/sources', source);
    const bearer = { authorization: `Bearer ${source.secret}`, ...headers };
    assert.equal(await sentOn(await gateway.api('POST', '/in/own', {}, bearer)), PARENT);
    const later = `01${PARENT.slice(2)}-more`;
    assert.equal(await sentOn(await gateway.publish('a', {}, {}, { traceparent: later })), later);

    const zeros = PARENT.replace('00f067aa0ba902b7', '0'.repeat(16));
    const cut = PARENT.slice(0, 35);
    for (const traceparent of [
      'x',
      cut,
      zeros,
      PARENT.toUpperCase(),
      `${PARENT}-0`,
      `ff${PARENT.slice(2)}`,
    ]) {
      const event = await gateway.publish('a', {}, {}, { ...headers, traceparent });
      assert.equal(event.attributes, undefined);
      assert.equal(await sentOn(event), undefined);
    }
  });
});
