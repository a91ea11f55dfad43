import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { describe, test } from 'node:test';
import { Webhook } from 'standardwebhooks';
import { assertProblem, startGateway } from './support/gateway.js';
import { receiver, verify } from './support/receiver.js';
import { inParallel } from './support/wait.js';
import { connectTo, postHead } from './support/wire.js';

const EVERY_BYTE = Buffer.from(Array.from({ length: 512 }, (_, index) => index % 256));

/** Asserts that the subscriber and the API both have exactly these bytes, under this type. */
async function assertKept(gateway, subscriber, id, payload, contentType) {
  await subscriber.receivedAll([id]);
  const stored = await gateway.request('GET', `/v1/events/${id}/payload`);
  assert.deepEqual(stored.bytes, Buffer.from(payload));
  assert.equal(stored.headers['content-type'], contentType);
  for (const request of subscriber.requests.filter((each) => each.id === id)) {
    assert.deepEqual(request.body, Buffer.from(payload));
    assert.equal(request.headers['content-type'], contentType);
  }
}

describe('publishing one event', { concurrency: true }, () => {
  test('the answer is 202 with the event, which then completes', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.answers(200, '{"ok": true}'));

    const answer = await gateway.request('POST', '/v1/events?type=invoice.paid&key=inv+1', {});

    assert.equal(answer.status, 202);
    const { id, created_at, deliveries, ...rest } = answer.json;
    assert.match(id, /^evt_[0-9a-f]{14}$/);
    assert.match(created_at, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
    assert.deepEqual(rest, {
      type: 'invoice.paid',
      tenant: 'default',
      key: 'inv 1',
      state: 'pending',
    });
    assert.deepEqual(
      deliveries.map((each) => [each.subscription, each.state, each.attempts]),
      [[subscriber.id, 'pending', 0]],
    );
    const [done] = (await gateway.eventIs(id, 'completed')).deliveries;
    assert.deepEqual([done.id, done.attempts, done.result], [deliveries[0].id, 1, { ok: true }]);
  });

  test('an event that nobody wants is kept as unmatched', async (t) => {
    const gateway = await startGateway(t);
    const event = await gateway.publish('nobody.cares');
    assert.equal(event.state, 'unmatched');
    assert.deepEqual(await gateway.event(event.id), event);
  });

  test("all of GitHub's example payloads arrive byte for byte, and verify", async (t) => {
    const examples = createRequire(import.meta.url)('@octokit/webhooks-examples').flatMap((kind) =>
      kind.examples.map((example, index) => ({
        type: `github.${kind.name}`,
        text: JSON.stringify(example, null, index % 3),
      })),
    );
    assert.equal(examples.length, 329);
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts());

    const events = await inParallel(examples.length, 16, (index) =>
      gateway.publish(examples[index].type, examples[index].text),
    );

    const requests = await subscriber.received(examples.length);
    for (const [index, { type, text }] of examples.entries()) {
      const request = requests.find(({ id }) => id === events[index].id);
      assert.ok(request.body.equals(Buffer.from(text)), type);
      assert.equal(request.headers['postern-event-type'], type);
      new Webhook(subscriber.secret).verify(request.body, request.headers);
    }
  });

  test('any bytes of any content type are kept exactly', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts());
    for (const [contentType, payload] of [
      ['application/json', '{"s":"a\\u0000b"}'],
      ['application/json', '{"n": 1.10, "n": 1E400, "big": 12345678901234567890123}\r\n'],
      ['application/json', '\ufeff{"not": closed'],
      ['application/x-www-form-urlencoded', 'a=1&b=%20+c&type=other'],
      ['multipart/form-data; boundary="X y"', '--X y\r\n\r\nhello\r\n--X y--\r\n'],
      ['Text/Plain; charset=ISO-8859-1', Buffer.from('café', 'latin1')],
      ['application/x-protobuf', EVERY_BYTE],
      ['text/plain', ''],
      [null, Buffer.alloc(1024 * 1024, EVERY_BYTE)],
    ]) {
      const { id } = await gateway.publish('a.b', payload, {}, { 'content-type': contentType });
      await assertKept(gateway, subscriber, id, payload, contentType ?? 'application/octet-stream');
    }
  });

  test('no spelling of a character changes, and the signature covers the bytes', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts());
    const payload = '{"raw":"😀\u2028<&>","escaped":"\\ud83d\\uDE00\\u2028\\u003c\\/\\u0000"}';

    const { id } = await gateway.publish('a.b', payload);

    await assertKept(gateway, subscriber, id, payload, 'application/octet-stream');
    verify(subscriber.requests[0], subscriber.secret);
  });

  test('a retry after a restart carries the same bytes', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.answers(500), {
      retry: { initial: '200ms', factor: 1 },
    });
    const payloads = ['{"z":1, "a":{"y":2,"b":3}}', EVERY_BYTE, ''];
    const events = await Promise.all(payloads.map((payload) => gateway.publish('a.b', payload)));
    await subscriber.receivedAll(events.map(({ id }) => id));

    await gateway.stop();
    subscriber.behaviour = receiver.accepts();
    await gateway.start();

    for (const [index, { id }] of events.entries()) {
      await gateway.eventIs(id, 'completed');
      assert.ok(subscriber.counts.get(id) >= 2);
      await assertKept(gateway, subscriber, id, payloads[index], 'application/octet-stream');
    }
  });

  test('a chunked body is put together', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts());
    const socket = await connectTo(gateway);

    socket.write(postHead('/v1/events?type=a.b', 'Transfer-Encoding: chunked'));
    socket.write('3\r\none\r\n4\r\n two\r\n0\r\n\r\n');

    const { id } = (await socket.answer()).json;
    await assertKept(gateway, subscriber, id, 'one two', 'application/octet-stream');
  });

  test('a stored page cannot run in a browser as one of ours', async (t) => {
    const gateway = await startGateway(t);
    const { id } = await gateway.publish('a.b', '<p>', {}, { 'content-type': 'text/html' });
    const { headers } = await gateway.request('GET', `/v1/events/${id}/payload`);
    assert.match(headers['content-security-policy'], /sandbox/);
    assert.equal(headers['x-content-type-options'], 'nosniff');
  });
});

describe('publishing a batch', { concurrency: true }, () => {
  test('each payload is kept as written, or decoded as its line says', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts());
    const json = '{"z":1.10, "s":"\\u0000\\"},😀", "payload":[1E400 ]}';
    const cases = [
      [`"payload": ${json} `, json, 'application/json'],
      ['"payload":null', 'null', 'application/json'],
      ['"payload":"quoted"', '"quoted"', 'application/json'],
      ['"payload":"a\\u0000é\\n","payload_encoding":"text"', 'a\0é\n', 'text/plain; charset=utf-8'],
      ['"payload":"a,b","payload_encoding":"text","content_type":"text/csv"', 'a,b', 'text/csv'],
      ['"payload":"","payload_encoding":"base64"', '', 'application/octet-stream'],
      [
        `"payload_encoding":"base64","payload":"${EVERY_BYTE.toString('base64')}"`,
        EVERY_BYTE,
        'application/octet-stream',
      ],
    ];

    const lines = cases.map(([members]) => `{${members},"type":"a.b"}`);
    const answer = await gateway.request('POST', '/v1/events/batch', lines.join('\n'));

    assert.equal(answer.status, 202, answer.text);
    assert.equal(answer.json.data.length, cases.length);
    for (const [index, [, payload, contentType]] of cases.entries()) {
      await assertKept(gateway, subscriber, answer.json.data[index].id, payload, contentType);
    }
  });

  test('a byte-order mark, CRLF, blank lines and stray spaces make no difference', async (t) => {
    const gateway = await startGateway(t);
    const body =
      '\ufeff{"type":"a.one","payload":1}\r\n\r\n \t{"Type":" a.two ","tenant":"acme","key":7,' +
      '"payload":2} \r\n\n';

    await gateway.api('POST', '/v1/events/batch', body);

    const events = await gateway.list('/v1/events?order=oldest');
    assert.deepEqual(
      events.map(({ type, tenant, key }) => [type, tenant, key]),
      [
        ['a.one', 'default', null],
        ['a.two', 'acme', '7'],
      ],
    );
  });

  test('one bad line refuses the whole batch, and is named', async (t) => {
    const gateway = await startGateway(t, { flags: ['--max-payload', '1KiB'] });
    for (const [line, status, detail] of [
      ['{"type":"a.b","payload":', 400, /malformed/],
      ['[{"type":"a.b","payload":1}]', 400, /object/],
      ['{"type":"a.b","payload":1,"payload":2}', 400, /duplicate/],
      ['{"type":"a.b","payload":1}{"type":"a.b","payload":1}', 400, /one whole object/],
      ['{"type":"a.b"}', 422, /payload is required/],
      ['{"payload":1}', 422, /type is required/],
      ['{"type":"a\\nb","payload":1}', 422, /line break/],
      ['{"type":"a.b","payload":1,"content_type":"a/b\\r\\nX: y"}', 422, /line break/],
      ['{"type":"a.b","payload":1,"colour":"red"}', 422, /colour is not known/],
      ['{"type":"a.b","payload":1,"payload_encoding":"text"}', 422, /must be a string/],
      ['{"type":"a.b","payload":"?!","payload_encoding":"base64"}', 422, /payload_encoding/],
      ['{"type":"a.b","payload":"","payload_encoding":"hex"}', 422, /json, text, base64/],
      [`{"type":"a.b","payload":"${'x'.repeat(1023)}"}`, 413, /1KiB/],
    ]) {
      const body = `{"type":"a.b","payload":1}\n\n${line}\n`;
      const answer = await gateway.request('POST', '/v1/events/batch', body);
      assertProblem(answer, status, detail);
      assert.equal(answer.json.line, 3);
    }
    assert.deepEqual(await gateway.list('/v1/events'), []);
  });

  test('an empty batch, and one past a limit, are refused', async (t) => {
    const gateway = await startGateway(t);
    const post = (body) => gateway.request('POST', '/v1/events/batch', body);
    assertProblem(await post('\r\n'), 422, /empty/);
    assertProblem(await post('{"type":"a","payload":1}\n'.repeat(10_001)), 413, /at most 10000/);
    assertProblem(await post(' '.repeat(8 * 1024 * 1024 + 1)), 413, /8MiB/);
    assert.deepEqual(await gateway.list('/v1/events'), []);
  });
});
