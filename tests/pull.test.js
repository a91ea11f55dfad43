import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { describe, test } from 'node:test';
import { assertProblem, startGateway, TOKEN } from './support/gateway.js';
import {
  DISTANT_RETRY,
  deliveriesIn,
  deliveryHas,
  deliveryOf,
  pull,
  pullOne,
  report,
  reported,
} from './support/lifecycle.js';
import { receiver, startReceiver } from './support/receiver.js';
import { until } from './support/wait.js';

async function startQueue(t, fields) {
  const gateway = await startGateway(t);
  return { gateway, queue: await gateway.createSubscription(fields) };
}

const idsOf = (leased) => leased.map(({ event }) => event.id);

const complete = (gateway, leased) =>
  gateway.api('POST', '/v1/completions', {
    data: leased.map(({ completion_url }) => ({ completion_url, status: 'completed' })),
  });

/** Sends a long poll on a socket of its own, and returns once the gateway has had it. */
async function startLongPoll(gateway, queue) {
  const body = '{"wait":"5m"}';
  const socket = connect(gateway.port, '127.0.0.1').setEncoding('utf8');
  const consumer = { socket, text: '' };
  socket.on('data', (text) => {
    consumer.text += text;
  });
  const head = `host: gateway\r\nauthorization: Bearer ${TOKEN}\r\ncontent-length: ${body.length}`;
  await new Promise((sent) =>
    socket.write(`POST ${queue.path}/pull HTTP/1.1\r\n${head}\r\n\r\n${body}`, sent),
  );
  // A later, short poll that has come and gone shows that this one has its place in the line.
  assert.deepEqual(await pull(gateway, queue, { wait: '50ms' }), []);
  return consumer;
}

describe('pulling from a queue', { concurrency: true }, () => {
  test('a pull leases the oldest event, and a report completes it', async (t) => {
    const { gateway, queue } = await startQueue(t);
    assert.deepEqual((await gateway.api('POST', `${queue.path}/pull`)).data, []);
    const ids = await gateway.publishMany('job.made', 3, () => ({ key: 'k' }));

    const [first, ...more] = await pull(gateway, queue);
    assert.deepEqual(more, []);
    const { id, type, key, payload } = first.event;
    assert.deepEqual([id, type, key, payload], [ids[0], 'job.made', 'k', { n: 0 }]);
    const { state, attempts, deadline } = await deliveryOf(gateway, id);
    assert.deepEqual([state, attempts, deadline], ['awaiting', first.attempt, first.deadline]);
    assert.deepEqual(idsOf(await pull(gateway, queue, { max: 10 })), ids.slice(1));
    assert.deepEqual(await pull(gateway, queue), []);

    await reported(first.completion_url, 'completed', { result: 'ok' });
    await deliveryHas(gateway, id, { state: 'completed', result: 'ok' });
  });

  test('a completion URL starts with the address that its consumer used', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const pullVia = async (host) => {
      await gateway.publish('job.due');
      const { data } = await gateway.api('POST', `${queue.path}/pull`, { wait: '30s' }, { host });
      return new URL(data[0].completion_url).origin;
    };

    assert.equal(await pullVia('gateway.internal:81'), 'http://gateway.internal:81');
    assert.equal(await pullVia('a"b'), gateway.url);
    await gateway.restart('SIGTERM', { flags: ['--public-url', 'https://hooks.example'] });
    assert.equal(await pullVia('gateway.internal:81'), 'https://hooks.example');
  });

  test('a long poll is held until an event comes, and its producer gets the result', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const started = performance.now();
    assert.deepEqual(await pull(gateway, queue, { wait: '200ms' }), []);
    assert.ok(performance.now() - started >= 190);

    const consumer = pullOne(gateway, queue, { max: 100 });
    const producer = gateway.publish('sum', [1, 2], { wait: '1m' });
    await reported((await consumer).completion_url, 'completed', { result: 3 });

    assert.equal((await producer).deliveries[0].result, 3);
  });

  test('when a lease ends the delivery is offered again, until attempts run out', async (t) => {
    const { gateway, queue } = await startQueue(t, { retry: { initial: '1h', max_attempts: 2 } });
    const { id } = await gateway.publish('job.made');

    const first = await pullOne(gateway, queue, { lease: '100ms' });
    const second = await pullOne(gateway, queue, { lease: '100ms' });

    assert.ok(Date.now() >= Date.parse(first.deadline));
    assert.deepEqual([second.event.id, second.attempt], [id, 2]);
    assert.match((await deliveryHas(gateway, id, { state: 'failed' })).error, /lease ended/);
    assert.equal((await gateway.attempts(id)).length, 2);
  });

  test('a consumer whose lease ended can still complete, but not fail or renew', async (t) => {
    const { gateway, queue } = await startQueue(t);
    await gateway.publish('job.made');
    const { completion_url } = await pullOne(gateway, queue, { lease: '10ms' });
    await pullOne(gateway, queue);

    assertProblem(await report(completion_url, 'working'), 409, /attempt is over/);
    assert.equal(await reported(completion_url, 'failed', { retry: false }), 'awaiting');
    assert.equal(await reported(completion_url, 'completed'), 'completed');
  });

  test('working renews a lease by its own length, and failed waits for the backoff', async (t) => {
    const { gateway, queue } = await startQueue(t, { retry: DISTANT_RETRY });
    const { id } = await gateway.publish('job.made');
    const { completion_url } = await pullOne(gateway, queue, { lease: '2h' });

    const before = Date.now();
    await reported(completion_url, 'working');
    assert.ok(Date.parse((await deliveryOf(gateway, id)).deadline) >= before + 7_200_000);

    assert.equal(await reported(completion_url, 'failed'), 'pending');
    assert.deepEqual(await pull(gateway, queue), []);
    assert.ok(Date.parse((await deliveryOf(gateway, id)).next_attempt_at) >= before + 1_800_000);
  });

  test('waiting consumers are served in turn', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const consumers = [];
    for (let n = 0; n < 3; n++) consumers.push(await startLongPoll(gateway, queue));

    const ids = await gateway.publishMany('job.made', 3);

    await until(() => consumers.every(({ text }) => text.includes('completion_url')));
    assert.deepEqual(
      consumers.map(({ text }) => /"id":"(\w+)"/.exec(text)[1]),
      ids,
    );
    for (const { socket } of consumers) socket.destroy();
  });

  test('competing consumers get 3,000 events once each between them', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const taken = [];
    const consume = async (max) => {
      while (taken.length < 3000) {
        const leased = await pull(gateway, queue, { max, wait: '100ms' });
        taken.push(...idsOf(leased));
        assert.ok(leased.length <= max);
        await complete(gateway, leased);
      }
    };
    const backlog = await gateway.publishMany('job.made', 1500);

    const [live] = await Promise.all([
      gateway.publishMany('job.made', 1500),
      ...[1, 7, 100, 1000].map(consume),
    ]);

    assert.deepEqual(taken.sort(), [...backlog, ...live].sort());
    await deliveriesIn(gateway, queue, 'completed', 3000);
  });

  test('a consumer that hung up is leased nothing', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const { socket } = await startLongPoll(gateway, queue);
    await once(socket.destroy(), 'close');

    await gateway.publish('job.made');

    assert.equal((await pullOne(gateway, queue)).attempt, 1);
  });

  test('leases and the backlog survive a kill', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const ids = await gateway.publishMany('job.made', 3);
    const held = await pullOne(gateway, queue, { lease: '1h' });
    await pullOne(gateway, queue, { lease: '300ms' });

    await gateway.restart('SIGKILL');

    const offered = [await pullOne(gateway, queue), await pullOne(gateway, queue)];
    assert.deepEqual(idsOf(offered).sort(), ids.slice(1));
    assert.deepEqual(await pull(gateway, queue), []);
    assert.equal(await reported(held.completion_url, 'completed'), 'completed');
  });

  test('one request carries many reports, each with its own outcome', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const ids = await gateway.publishMany('job.made', 4);
    const leased = await pull(gateway, queue, { max: 4 });
    await gateway.api('POST', `/v1/events/${ids[3]}/cancel`);

    const { data } = await gateway.api('POST', '/v1/completions', {
      data: ['completed', 'failed', 'working', 'completed'].map((status, n) => ({
        completion_url: leased[n].completion_url,
        status,
        retry: false,
        result: { n },
      })),
    });

    assert.deepEqual(data, [
      { event: ids[0], state: 'completed' },
      { event: ids[1], state: 'failed' },
      { event: ids[2], state: 'awaiting' },
      {
        event: ids[3],
        state: 'cancelled',
        error: 'The delivery is cancelled already, and that is final.',
      },
    ]);
    assert.deepEqual((await deliveryOf(gateway, ids[1])).result, { n: 1 });
  });

  test('one malformed report refuses the whole request, and names its place', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const { id } = await gateway.publish('job.made');
    const { completion_url } = await pullOne(gateway, queue);
    const good = { completion_url, status: 'completed' };
    const post = (body, headers) => gateway.request('POST', '/v1/completions', body, headers);

    for (const bad of [
      { status: 'completed' },
      { completion_url },
      { ...good, status: 'done' },
      { ...good, completion_url: `${completion_url}x` },
      completion_url,
      null,
    ]) {
      assertProblem(await post({ data: [good, bad] }), 422, /data\[1\]/);
    }
    assertProblem(await post({ data: good }), 422, /array/);
    assertProblem(await post({}), 422, /array/);
    assertProblem(await post({ data: Array(1001).fill(good) }), 422, /at most 1000/);
    assertProblem(await post({ data: [good] }, { authorization: null }), 401);
    assert.equal((await deliveryOf(gateway, id)).state, 'awaiting');
  });

  test('browsing a queue leases nothing', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const ids = await gateway.publishMany('job.made', 5);
    const browse = async (state) =>
      (await gateway.list(`${queue.path}/deliveries?state=${state}&order=oldest&limit=2`)).map(
        ({ event }) => event,
      );

    assert.deepEqual(await browse('pending'), ids);
    assert.deepEqual(await gateway.api('GET', `/v1/events/${ids[4]}/payload`), { n: 4 });
    const leased = await pull(gateway, queue, { max: 2 });
    assert.deepEqual([leased[0].attempt, leased[1].attempt], [1, 1]);
    assert.deepEqual(await browse('awaiting'), ids.slice(0, 2));
    assert.deepEqual(await browse('pending'), ids.slice(2));
  });

  test('JSON is embedded as it came, other text as a string, and bytes as base64', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const exact = '{"z":1.10, "a":12345678901234567890,"s":"\\ud83d\\ude00 😀"}';
    await gateway.publish('job.made', exact);
    assert.ok((await gateway.request('POST', `${queue.path}/pull`)).text.includes(exact));

    for (const [body, type, encoding] of [
      ['a,"b"\r\né\u2028', 'text/csv', 'text'],
      ['{"broken":', 'application/json', 'text'],
      ['\uFEFF{}', 'application/json', 'text'],
      ['', 'text/plain', 'text'],
      ['a\u0000b', 'text/plain', 'base64'],
      [Buffer.from([0xff, 0, 0xfe]), 'image/png', 'base64'],
    ]) {
      await gateway.publish('job.made', body, {}, { 'content-type': type });
      const { event } = await pullOne(gateway, queue);
      assert.deepEqual([event.content_type, event.payload_encoding], [type, encoding]);
      const bytes = Buffer.from(event.payload, encoding === 'text' ? 'utf8' : 'base64');
      assert.deepEqual(bytes, Buffer.from(body));
    }
  });

  test('an answer stops at about 4 MiB of payloads, and the rest come next', async (t) => {
    const { gateway, queue } = await startQueue(t);
    for (let n = 0; n < 7; n++) await gateway.publish('job.made', 'x'.repeat(1024 * 1024));

    for (let left = 7; left > 0; ) {
      const { length } = await pull(gateway, queue, { max: 100, wait: '1m' });
      assert.ok(length >= 1 && length <= 4, `${length} payloads`);
      left -= length;
    }
  });

  test('a paused queue gives nothing until it is resumed', async (t) => {
    const { gateway, queue } = await startQueue(t, { state: 'paused' });
    const { id } = await gateway.publish('job.made');
    assert.deepEqual(await pull(gateway, queue, { wait: '50ms' }), []);

    const consumer = pullOne(gateway, queue);
    await gateway.api('PATCH', queue.path, { state: 'active' });

    assert.equal((await consumer).event.id, id);
  });

  test('a queue that is given a url pushes its backlog', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const subscriber = await startReceiver(t, receiver.accepts());
    const ids = await gateway.publishMany('job.made', 3);
    await pullOne(gateway, queue, { lease: '50ms' });

    await gateway.api('PATCH', queue.path, { url: subscriber.url });

    await subscriber.receivedAll(ids);
    assertProblem(await gateway.request('POST', `${queue.path}/pull`), 409, /pushed/);
  });

  test('deleting a queue, or stopping, sends waiting consumers away empty', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const deleted = await startLongPoll(gateway, queue);
    const stopped = await startLongPoll(gateway, await gateway.createSubscription());

    await gateway.api('DELETE', queue.path);
    await until(() => deleted.text.endsWith('{"data":[]}'));
    await gateway.stop();
    await until(() => stopped.text.endsWith('{"data":[]}'));

    for (const { text } of [deleted, stopped]) assert.match(text, /^HTTP\/1.1 200/);
  });

  test('delete_after_idle removes a queue nobody reads, with what it held', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const { id } = await gateway.publish('job.made');

    await gateway.api('PATCH', queue.path, { delete_after_idle: '1s' });
    await gateway.restart('SIGKILL');

    await deliveryHas(gateway, id, { state: 'cancelled', error: 'the subscription was deleted' });
    assertProblem(await gateway.request('POST', `${queue.path}/pull`), 404);
  });

  test('a queue is not idle while it is paused, waited on or has a lease out', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const idle = { delete_after_idle: '100ms' };
    const paused = await gateway.createSubscription({ ...idle, state: 'paused' });
    const { socket } = await startLongPoll(gateway, queue);
    const leased = await gateway.createSubscription();
    await gateway.api('POST', `${leased.path}/test`);
    const { completion_url } = await pullOne(gateway, leased);
    for (const { path } of [queue, leased]) await gateway.api('PATCH', path, idle);

    const unread = await gateway.createSubscription({ delete_after_idle: '500ms' });
    const deleted = ({ path }) =>
      until(async () => (await gateway.request('GET', path)).status === 404, `${path} to go`);
    await deleted(unread);

    const left = (await gateway.list('/v1/subscriptions')).map(({ id }) => id);
    assert.deepEqual(left.sort(), [queue.id, paused.id, leased.id]);
    await reported(completion_url, 'completed');
    await deleted(leased);
    socket.destroy();
  });

  test('a bad pull is refused and leases nothing', async (t) => {
    const { gateway, queue } = await startQueue(t);
    const { id } = await gateway.publish('job.made');

    for (const [name, values] of Object.entries({
      max: [0, 1001, 1.5, 'all'],
      wait: ['6m', 'long', 5],
      lease: ['1ms', '31d', '-1s'],
      limit: [10],
    })) {
      for (const value of values) {
        const answer = await gateway.request('POST', `${queue.path}/pull`, { [name]: value });
        assertProblem(answer, 422, new RegExp(name));
      }
    }
    assertProblem(await gateway.request('POST', `${queue.path}/pull?max=5`), 422, /max/);
    assertProblem(await gateway.request('POST', '/v1/subscriptions/nothing/pull'), 404);
    const pushed = { url: gateway.url, delete_after_idle: '1h' };
    assertProblem(await gateway.request('POST', '/v1/subscriptions', pushed), 422, /no url/);
    assert.equal((await deliveryOf(gateway, id)).attempts, 0);
  });
});
