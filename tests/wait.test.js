import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { describe, test } from 'node:test';
import { assertProblem, startGateway } from './support/gateway.js';
import {
  completionUrl,
  DISTANT_RETRY,
  holds,
  NO_RETRY,
  QUICK_RETRY,
  reported,
} from './support/lifecycle.js';
import { receiver } from './support/receiver.js';
import { until } from './support/wait.js';

const RESULT_MAX = 16 * 1024;

const publish = (gateway, query, headers) =>
  gateway.request('POST', `/v1/events?type=user.created&${query}`, {}, headers);

describe('waiting for an event', { concurrency: true }, () => {
  test('a waiting publish answers 200 with each response as a result', async (t) => {
    const gateway = await startGateway(t);
    const json = await gateway.subscribe(receiver.answers(201, '{"id":12345678901234567890}\n'));
    const text = await gateway.subscribe(receiver.answers(200, 'done "here" <b>é</b>'));
    const empty = await gateway.subscribe(receiver.accepts());

    const answer = await publish(gateway, 'wait=1m');

    assert.equal(answer.status, 200);
    assert.equal(answer.json.state, 'completed');
    const results = new Map(answer.json.deliveries.map((one) => [one.subscription, one.result]));
    assert.equal(typeof results.get(json.id), 'object');
    assert.match(answer.text, /"result":\{"id":12345678901234567890\}/);
    assert.equal(results.get(text.id), 'done "here" <b>é</b>');
    assert.equal(results.get(empty.id), null);
  });

  test('Prefer: wait works however it is spelt, and among other preferences', async (t) => {
    const gateway = await startGateway(t);
    await gateway.subscribe(receiver.accepts());
    for (const prefer of ['wait=60', 'respond-async, WAIT = 60', 'wait="60"; x', 'wait=86400']) {
      const answer = await publish(gateway, '', { prefer });
      assert.deepEqual([answer.status, answer.json.state], [200, 'completed'], prefer);
    }
    for (const prefer of ['return=minimal', 'wait=0', ',']) {
      assert.equal((await publish(gateway, '', { prefer })).status, 202, prefer);
    }
  });

  test('the parameter outranks the header', async (t) => {
    const gateway = await startGateway(t);
    await gateway.createSubscription();
    assert.equal((await publish(gateway, 'wait=10ms', { prefer: 'wait=300' })).status, 202);
  });

  test('a wait lasts through retries and until the last subscriber is done', async (t) => {
    const gateway = await startGateway(t);
    await gateway.subscribe(receiver.failsFirst(2), { retry: QUICK_RETRY });
    const slow = await gateway.subscribe(receiver.answers(202), { completion: 'async' });

    const waiting = publish(gateway, 'wait=1m');
    const [request] = await slow.received(1);
    await gateway.eventIs(request.id, ({ deliveries }) => deliveries[0].state === 'completed');
    await reported(completionUrl(request), 'completed', { result: { account: 7 } });

    const { status, json } = await waiting;
    assert.equal(status, 200);
    assert.deepEqual(
      json.deliveries.map(({ attempts, result }) => [attempts, result]),
      [
        [3, null],
        [1, { account: 7 }],
      ],
    );
  });

  test('failed, unmatched and cancelled are final too, and answer 200', async (t) => {
    const gateway = await startGateway(t);
    const unmatched = await publish(gateway, 'wait=1m');
    assert.deepEqual([unmatched.status, unmatched.json.state], [200, 'unmatched']);

    await gateway.subscribe(receiver.answers(400, '{"why":"no plan"}'), { retry: NO_RETRY });
    const failed = await publish(gateway, 'wait=1m');
    assert.deepEqual([failed.status, failed.json.state], [200, 'failed']);
    assert.deepEqual(failed.json.deliveries[0].result, { why: 'no plan' });
    assert.match(failed.json.deliveries[0].error, /answered 400/);

    const { id } = await gateway.publish('user.created', {}, { delay: '1h' });
    const waiting = gateway.request('GET', `/v1/events/${id}?wait=1m`);
    await gateway.api('POST', `/v1/events/${id}/cancel`);
    assert.deepEqual([(await waiting).status, (await waiting).json.state], [200, 'cancelled']);
  });

  test('at the deadline the answer is 202, delivery goes on, and GET waits again', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(holds(), { timeout: '5m' });

    const started = performance.now();
    const early = await publish(gateway, 'wait=200ms');
    assert.ok(performance.now() - started >= 190);
    assert.deepEqual([early.status, early.json.state], [202, 'pending']);
    const path = `/v1/events/${early.json.id}`;
    assert.equal((await gateway.request('GET', `${path}?wait=20ms`)).status, 202);
    assert.equal((await gateway.request('GET', path)).status, 200);

    const waiters = [
      gateway.request('GET', `${path}?wait=1m`),
      gateway.request('GET', path, undefined, { prefer: 'wait=60' }),
    ];
    (await subscriber.received(1))[0].answer({ status: 200, body: 'late' });
    const afterwards = () => gateway.request('GET', `${path}?wait=5m`);
    for (const { status, json } of [...(await Promise.all(waiters)), await afterwards()]) {
      assert.deepEqual([status, json.state, json.deliveries[0].result], [200, 'completed', 'late']);
    }
  });

  test('the event is durable while its producer waits, and a repeat waits for it', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.hangs(), { timeout: '5m' });
    const key = { 'idempotency-key': 'sign-up-1' };

    const lost = assert.rejects(publish(gateway, 'wait=1m', key));
    const [{ id }] = await subscriber.received(1);
    subscriber.behaviour = receiver.answers(200, 'made');
    await gateway.restart('SIGKILL');
    await lost;

    const { status, json } = await publish(gateway, 'wait=2m', key);
    assert.deepEqual([status, json.id, json.deliveries[0].result], [200, id, 'made']);
  });

  test('stopping the gateway answers a waiting producer with 202', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.answers(500), { retry: DISTANT_RETRY });
    const waiting = publish(gateway, 'wait=5m');
    await subscriber.received(1);

    await gateway.stop();

    assert.deepEqual([(await waiting).status, (await waiting).json.state], [202, 'pending']);
  });

  test('deleting the subscription ends a wait for it', async (t) => {
    const gateway = await startGateway(t);
    const queue = await gateway.createSubscription();
    const waiting = publish(gateway, 'wait=1m');
    await until(async () => (await gateway.list('/v1/events')).length === 1);

    await gateway.api('DELETE', queue.path);

    assert.deepEqual([(await waiting).status, (await waiting).json.state], [200, 'cancelled']);
  });

  test('300 producers wait on no extra thread, and each gets its own answer', async (t) => {
    const gateway = await startGateway(t);
    const echo = await gateway.subscribe(({ body }) => ({ status: 200, body }), {
      state: 'paused',
    });
    const threads = () => readdirSync(`/proc/${gateway.pid}/task`).length;
    const before = threads();

    const waiting = Array.from({ length: 300 }, (_, n) =>
      gateway.publish('user.created', { n }, { wait: '2m' }),
    );
    await until(async () => (await gateway.list('/v1/events?limit=1000')).length === 300);
    assert.equal(threads(), before);
    await gateway.api('PATCH', echo.path, { state: 'active' });

    for (const [n, event] of (await Promise.all(waiting)).entries()) {
      assert.deepEqual(event.deliveries[0].result, { n });
    }
  });

  test('a result past 16 KiB is cut, marked, and given as text', async (t) => {
    const gateway = await startGateway(t);
    await gateway.subscribe(({ body }) => ({ status: 200, body }));
    const resultOf = async (body) =>
      (await gateway.publish('echo', body, { wait: '1m' })).deliveries[0];
    const jsonOfSize = (size) => `["${'x'.repeat(size - 4)}"]`;

    const whole = await resultOf(jsonOfSize(RESULT_MAX));
    assert.deepEqual([whole.result[0].length, whole.result_truncated], [RESULT_MAX - 4, undefined]);
    for (const body of [jsonOfSize(RESULT_MAX + 1), jsonOfSize(500_000), '7'.repeat(20_000)]) {
      const cut = await resultOf(body);
      assert.deepEqual([cut.state, cut.result_truncated], ['completed', true]);
      assert.equal(cut.result, body.slice(0, RESULT_MAX));
    }
    const split = await resultOf(`x${'😀'.repeat(5000)}`);
    assert.match(split.result, /^x(😀){4095}\uFFFD*$/u);
  });

  test('of a failure 1 KiB is kept, and bytes that are not text still make JSON', async (t) => {
    const gateway = await startGateway(t);
    await gateway.subscribe(receiver.answers(500, 'e'.repeat(2000)), { retry: NO_RETRY });
    await gateway.subscribe(receiver.answers(200, Buffer.from([0x61, 0, 0xff, 0x62])));

    const [failed, binary] = (await publish(gateway, 'wait=1m')).json.deliveries;

    assert.deepEqual([failed.result, failed.result_truncated], ['e'.repeat(1024), true]);
    assert.equal(binary.result, 'a\uFFFD\uFFFDb');
  });

  test('results past 1 MiB in one event are left out and marked', async (t) => {
    const gateway = await startGateway(t);
    const { url } = await gateway.subscribe(receiver.answers(200, 'r'.repeat(RESULT_MAX)));
    for (let n = 1; n < 66; n++) await gateway.createSubscription({ url });

    const { deliveries } = (await publish(gateway, 'wait=1m')).json;

    assert.equal(deliveries.filter(({ result }) => result?.length === RESULT_MAX).length, 64);
    assert.equal(deliveries.filter((one) => one.result === null && one.result_truncated).length, 2);
  });

  test('a bad wait is refused, and nothing is published', async (t) => {
    const gateway = await startGateway(t);
    for (const wait of ['5', 'soon', '-1s', '301s', '1e3s', '99999999999999999999s']) {
      assertProblem(await publish(gateway, `wait=${wait}`), 422, /wait/);
    }
    for (const prefer of ['wait', 'wait=', 'wait=5s', 'wait=-1', 'wait=0.5']) {
      assertProblem(await publish(gateway, '', { prefer }), 422, /whole seconds/);
    }
    assert.deepEqual(await gateway.list('/v1/events'), []);

    const { id } = await gateway.publish('user.created');
    assertProblem(await gateway.request('GET', `/v1/events/${id}?wait=6m`), 422, /wait/);
    assertProblem(await gateway.request('GET', '/v1/events/nothing?wait=5m'), 404);
  });
});
