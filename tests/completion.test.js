import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, send, startGateway } from './support/gateway.js';
import {
  completionUrl,
  DISTANT_RETRY,
  deliveryHas,
  deliveryOf,
  holds,
  NO_RETRY,
  QUICK_RETRY,
  report,
  reported,
  responseRecorded,
  timePassed,
} from './support/lifecycle.js';
import { receiver } from './support/receiver.js';

const ASYNC = { completion: 'async', timeout: '5m' };

/** A gateway with one event, whose first request is in the subscriber's hands, unanswered. */
async function startInFlight(t, fields = {}, options = {}) {
  const gateway = await startGateway(t, options);
  const subscriber = await gateway.subscribe(holds(), { ...ASYNC, ...fields });
  const { id } = await gateway.publish('user.created');
  const [request] = await subscriber.received(1);
  return { gateway, subscriber, id, request, url: completionUrl(request) };
}

/** The same, once the subscriber's 202 is on record. */
async function startAccepted(t, fields, options) {
  const started = await startInFlight(t, fields, options);
  started.request.answer(202);
  await responseRecorded(started.gateway, started.id);
  return started;
}

function orderings(items) {
  if (items.length < 2) return [items];
  return items.flatMap((first) =>
    orderings(items.filter((item) => item !== first)).map((rest) => [first, ...rest]),
  );
}

describe('completing later', { concurrency: true }, () => {
  test('a 202 leaves the delivery awaiting until the subscriber reports', async (t) => {
    const { gateway, id, url } = await startAccepted(t);
    const waiting = await gateway.event(id);
    assert.deepEqual([waiting.state, waiting.deliveries[0].state], ['pending', 'awaiting']);
    assert.ok(Date.parse(waiting.deliveries[0].deadline) >= Date.parse(waiting.created_at) + 3e5);

    const answer = await report(url, 'completed', { result: { account: 7 } });

    assert.deepEqual(answer.json, { event: id, state: 'completed' });
    const { state, deliveries } = await gateway.event(id);
    assert.deepEqual([state, deliveries[0].result], ['completed', { account: 7 }]);
    assert.equal((await gateway.attempts(id)).length, 1);
  });

  test('any other 2xx completes at once, as a 202 does without async', async (t) => {
    const gateway = await startGateway(t);
    for (const status of [200, 201, 204]) await gateway.subscribe(receiver.answers(status), ASYNC);
    const plain = await gateway.subscribe(receiver.answers(202, '', { location: '/jobs/1' }));

    assert.equal((await gateway.publish('user.created', {}, { wait: '1m' })).state, 'completed');
    assert.deepEqual(plain.requests.map(completionUrl), [undefined]);
  });

  test('working renews the deadline and records progress', async (t) => {
    const { gateway, id, url } = await startAccepted(t);
    const before = await deliveryOf(gateway, id);
    await timePassed(new Date(Date.parse(before.deadline) - 3e5).toISOString());

    assert.equal(await reported(url, 'working', { result: { percent: 40 } }), 'awaiting');
    const after = await deliveryOf(gateway, id);
    assert.ok(after.deadline > before.deadline);
    assert.deepEqual([after.progress, after.result, after.attempts], [{ percent: 40 }, null, 1]);

    await reported(url, 'working');
    assert.deepEqual((await deliveryOf(gateway, id)).progress, { percent: 40 });
    await reported(url, 'completed');
    const done = await deliveryOf(gateway, id);
    assert.deepEqual([done.progress, done.result], [undefined, null]);
  });

  test('a renewed deadline replaces the old one', async (t) => {
    const { gateway, subscriber, id, request, url } = await startInFlight(t, {
      completion_timeout: '4s',
      retry: NO_RETRY,
    });
    request.answer(202);
    const { deadline } = await deliveryHas(gateway, id, { state: 'awaiting' });
    await gateway.api('PATCH', subscriber.path, { completion_timeout: '1h' });
    await reported(url, 'working');

    await timePassed(deadline);

    assert.equal((await gateway.request('GET', `/v1/events/${id}?wait=200ms`)).status, 202);
  });

  test('a reported failure is retried, unless it says retry: false', async (t) => {
    const { gateway, subscriber, id, url } = await startAccepted(t, { retry: QUICK_RETRY });

    assert.equal(await reported(url, 'failed', { result: 'no capacity' }), 'pending');
    const second = (await subscriber.received(2))[1];
    assert.equal(second.headers['postern-attempt'], '2');
    assert.notEqual(completionUrl(second), url);
    second.answer(202);
    await reported(completionUrl(second), 'failed', { retry: false, result: 'name taken' });

    const { state, result, error, attempts } = await deliveryOf(gateway, id);
    assert.deepEqual([state, result, attempts], ['failed', 'name taken', 2]);
    assert.match(error, /reported a failure/);
    for (const attempt of await gateway.attempts(id)) assert.equal(attempt.error, error);
  });

  test("one attempt's failure is not shown as the next one's progress", async (t) => {
    const { gateway, subscriber, id, request } = await startInFlight(t, { retry: QUICK_RETRY });
    request.answer({ status: 500, body: 'out of memory' });
    (await subscriber.received(2))[1].answer(202);

    assert.equal((await deliveryHas(gateway, id, { state: 'awaiting' })).progress, null);
  });

  test('a missed deadline is a failed attempt, retried as usual', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.answers(202), {
      ...ASYNC,
      completion_timeout: '100ms',
      retry: { ...QUICK_RETRY, max_attempts: 3 },
    });

    const { id, state, deliveries } = await gateway.publish('user.created', {}, { wait: '1m' });

    assert.deepEqual([state, deliveries[0].attempts], ['failed', 3]);
    assert.ok(subscriber.requests[2].at - subscriber.requests[0].at >= 195);
    assert.deepEqual(
      (await gateway.attempts(id)).map(({ status, error }) => [status, error]),
      Array(3).fill([202, 'no report came before the completion deadline']),
    );
    assertProblem(await report(completionUrl(subscriber.requests[2]), 'completed'), 409, /failed/);
  });

  for (const response of [202, 500]) {
    test(`in any order of a ${response} and callbacks, the first final word stands`, async (t) => {
      const gateway = await startGateway(t);
      const subscriber = await gateway.subscribe(holds(), { ...ASYNC, retry: DISTANT_RETRY });

      for (const [n, order] of orderings([response, 'working', 'completed', 'failed']).entries()) {
        const { id } = await gateway.publish('user.created');
        const request = (await subscriber.received(n + 1))[n];
        // A 500 that comes before any report ends the attempt, so that only "completed" counts.
        const over = order[0] === 500;
        let final;
        for (const step of order) {
          if (step === response) {
            request.answer(response);
            await responseRecorded(gateway, id);
            continue;
          }
          const answer = await report(completionUrl(request), step, { result: step, retry: false });
          const refused = final ? step !== final : over && step === 'working';
          assert.equal(answer.status, refused ? 409 : 200, `${step} in ${order}`);
          if (step === 'completed' || (step === 'failed' && !over)) final ??= step;
        }
        const { state, result, attempts } = await deliveryOf(gateway, id);
        assert.deepEqual([state, result, attempts], [final, final, 1], String(order));
      }
      assert.equal(subscriber.requests.length, 24);
    });
  }

  test('a repeated callback is taken and changes nothing', async (t) => {
    const { gateway, id, url } = await startAccepted(t, { retry: DISTANT_RETRY });
    for (const status of ['failed', 'completed']) {
      const state = await reported(url, status, { result: 'first' });
      const before = [await gateway.event(id), await gateway.attempts(id)];

      const repeats = Array.from({ length: 10 }, () => reported(url, status, { result: 'again' }));

      assert.deepEqual(await Promise.all(repeats), Array(10).fill(state));
      assert.deepEqual([await gateway.event(id), await gateway.attempts(id)], before);
    }
  });

  test('from a superseded attempt only completed counts', async (t) => {
    const { gateway, subscriber, id, url } = await startAccepted(t, {
      completion_timeout: '20ms',
      retry: QUICK_RETRY,
    });
    const second = (await subscriber.received(2))[1];
    await gateway.api('PATCH', subscriber.path, { completion_timeout: '1h' });
    second.answer(202);
    const before = await deliveryHas(gateway, id, { state: 'awaiting', attempts: 2 });

    assertProblem(await report(url, 'working', { result: 'stale' }), 409, /attempt is over/);
    assert.equal(await reported(url, 'failed', { retry: false }), 'awaiting');
    assert.deepEqual(await deliveryOf(gateway, id), before);

    assert.equal(await reported(url, 'completed', { result: 'slow but sure' }), 'completed');
    assertProblem(await report(completionUrl(second), 'failed'), 409, /completed already/);
    const { result, error } = await deliveryOf(gateway, id);
    assert.deepEqual([result, error], ['slow but sure', null]);
  });

  test('a callback from before a replay cannot complete the replay', async (t) => {
    const { gateway, subscriber, id, url } = await startAccepted(t);
    await reported(url, 'completed');
    await gateway.api('POST', `/v1/events/${id}/replay`);
    const second = (await subscriber.received(2))[1];

    assertProblem(await report(url, 'completed'), 409, /attempt is over/);
    second.answer(204);
    await deliveryHas(gateway, id, { state: 'completed', attempts: 2 });
  });

  test('an awaiting delivery, its progress and its URL survive a kill', async (t) => {
    const { gateway, subscriber, id, url } = await startAccepted(t);
    await reported(url, 'working', { result: 'half' });
    const before = await gateway.event(id);

    await gateway.restart('SIGKILL');
    assert.deepEqual(await gateway.event(id), before);
    await reported(url, 'completed', { result: 'whole' });
    await gateway.restart('SIGKILL');

    assert.equal(await reported(url, 'completed'), 'completed');
    assert.equal((await deliveryOf(gateway, id)).result, 'whole');
    assert.equal(subscriber.requests.length, 1);
  });

  test('the URL of an attempt that a kill left unrecorded still works', async (t) => {
    const { gateway, subscriber, id, url } = await startInFlight(t);
    await gateway.restart('SIGKILL');
    const again = (await subscriber.received(2))[1];

    assert.equal(completionUrl(again), url);
    assert.equal(await reported(url, 'completed'), 'completed');
    again.answer(202);
    await responseRecorded(gateway, id);
    assert.equal((await gateway.event(id)).state, 'completed');
  });

  test('a deadline still falls after a restart', async (t) => {
    const { gateway, id } = await startAccepted(t, { completion_timeout: '1s', retry: NO_RETRY });
    await gateway.restart('SIGKILL');
    assert.match((await deliveryHas(gateway, id, { state: 'failed' })).error, /deadline/);
  });

  test('a paused subscription still takes reports; a deleted one refuses them', async (t) => {
    const { gateway, subscriber, id, url } = await startAccepted(t);
    await gateway.api('PATCH', subscriber.path, { state: 'paused' });
    assert.equal(await reported(url, 'working'), 'awaiting');

    await gateway.api('DELETE', subscriber.path);
    await gateway.eventIs(id, 'cancelled');
    assertProblem(await report(url, 'completed'), 409, /cancelled/);
  });

  test('a URL completes its own delivery only, and an altered one is unknown', async (t) => {
    const gateway = await startGateway(t);
    const first = await gateway.subscribe(receiver.answers(202), ASYNC);
    await gateway.subscribe(receiver.answers(202), ASYNC);
    const ids = await gateway.publishMany('user.created', 2);
    const awaiting = ({ deliveries }) => deliveries.every(({ state }) => state === 'awaiting');
    for (const id of ids) await gateway.eventIs(id, awaiting);
    const url = completionUrl(first.requests.find(({ id }) => id === ids[0]));

    const altered = [`${url}A`, `${url}=`, url.slice(0, -1)];
    for (let at = url.lastIndexOf('/') + 1; at < url.length; at++) {
      altered.push(url.slice(0, at) + (url[at] === 'A' ? 'B' : 'A') + url.slice(at + 1));
    }
    const other = await startGateway(t);
    for (const each of [...altered, url.replace(gateway.url, other.url)]) {
      assertProblem(await report(each, 'completed'), 404, /no such completion URL/);
    }
    await reported(url, 'completed');

    const events = await Promise.all(ids.map((id) => gateway.event(id)));
    assert.deepEqual(
      events.flatMap(({ deliveries }) => deliveries.map(({ state }) => state)),
      ['completed', 'awaiting', 'awaiting', 'awaiting'],
    );
    assert.ok(!gateway.output.includes(url.slice(-48)));
  });

  test('completion URLs start with --public-url', async (t) => {
    const flags = ['--public-url', 'https://hooks.example.com/postern/'];
    const { gateway, url } = await startAccepted(t, {}, { flags });
    const path = url.replace('https://hooks.example.com/postern', '');

    assert.match(path, /^\/\w[\w/-]+$/);
    assert.equal(await reported(gateway.url + path, 'completed'), 'completed');
  });

  test('a reported result keeps its spelling, and is cut past 16 KiB', async (t) => {
    const { gateway, id, url } = await startAccepted(t);
    const exact = '{"z":1.10, "n":12345678901234567890,"s":"a\\u0000b"}';
    const body = `\uFEFF{\r\n"status": " Working ",\r\n"result": ${exact}}\r\n`;
    assert.equal((await send('POST', url, { body })).status, 200);
    assert.ok((await gateway.request('GET', `/v1/events/${id}`)).text.includes(exact));

    await reported(url, 'completed', { result: ['x'.repeat(100_000)] });
    const { result, result_truncated } = await deliveryOf(gateway, id);
    assert.deepEqual([result.length, result_truncated], [16 * 1024, true]);
  });

  test('a bad callback gets a clear 4xx and changes nothing', async (t) => {
    const { gateway, id, url } = await startAccepted(t);
    const before = await gateway.event(id);

    for (const [body, status, detail] of [
      ['', 422, /status/],
      [{}, 422, /status/],
      [{ status: 'done' }, 422, /completed, failed/],
      [{ status: '' }, 422, /status/],
      [{ status: null }, 422, /status/],
      [{ status: 200 }, 422, /status/],
      [{ status: 'failed', retry: 'never' }, 422, /retry/],
      [{ status: 'completed', reslt: 1 }, 422, /reslt/],
      ['status=completed', 400, /JSON/],
      ['{"status":"completed","result":{]}', 400, /JSON/],
      [{ status: 'completed', result: 'x'.repeat(1024 * 1024) }, 413, /./],
    ]) {
      assertProblem(await send('POST', url, { body }), status, detail);
    }
    assertProblem(await report(`${url}?force=1`, 'completed'), 422, /force/);
    assertProblem(await send('GET', url), 405);
    assert.deepEqual(await gateway.event(id), before);
  });
});
