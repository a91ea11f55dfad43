import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, startGateway, TOKEN } from './support/gateway.js';
import {
  deliveriesIn,
  deliveryHas,
  NO_RETRY,
  pull,
  pullOne,
  QUICK_RETRY,
  reported,
} from './support/lifecycle.js';
import { receiver, verify } from './support/receiver.js';

const NOTICES = { types: ['postern.#'] };

/** A gateway with a queue of notices, and a function that takes the next one's payload. */
async function startWatched(t, types, options) {
  const gateway = await startGateway(t, options);
  const inbox = await gateway.createSubscription({ types });
  return { gateway, inbox, next: async () => (await pullOne(gateway, inbox)).event.payload };
}

const finish = (gateway, query) => gateway.publish('user.created', {}, { wait: '1m', ...query });

const typesStored = async (gateway) =>
  (await gateway.list('/v1/events?order=oldest')).map(({ type }) => type);

describe('notices', { concurrency: true }, () => {
  test('event.completed comes once, signed, after the last delivery, with results', async (t) => {
    const gateway = await startGateway(t);
    const producer = await gateway.subscribe(receiver.accepts(), NOTICES);
    await gateway.subscribe(receiver.answers(200, 'mailed'));
    const queue = await gateway.createSubscription();
    const { id } = await gateway.publish('user.created', {}, { key: 'user-7' });
    await deliveryHas(gateway, id, { state: 'completed' });
    assert.deepEqual(await typesStored(gateway), ['user.created']);

    const { completion_url } = await pullOne(gateway, queue);
    for (const result of ['made', 'again']) await reported(completion_url, 'completed', { result });

    const [request] = await producer.received(1);
    verify(request, producer.secret);
    const type = 'postern.event.completed';
    assert.deepEqual(JSON.parse(request.body), { type, event: await gateway.event(id) });
    assert.equal((await gateway.eventIs(request.id, 'completed')).key, id);
    assert.deepEqual(await typesStored(gateway), ['user.created', type]);
  });

  test('each delivery that fails for good has one, and then so has the event', async (t) => {
    const { gateway, inbox } = await startWatched(t, ['postern.*.failed']);
    const retry = { ...QUICK_RETRY, max_attempts: 2 };
    const first = await gateway.subscribe(receiver.answers(500), { retry });
    const second = await gateway.subscribe(receiver.answers(500), { retry });
    await gateway.subscribe(receiver.failsFirst(1), { retry });

    const event = await finish(gateway);

    const notices = (await pull(gateway, inbox, { max: 10 })).map((one) => one.event.payload);
    assert.deepEqual(notices.pop(), { type: 'postern.event.failed', event });
    assert.deepEqual(
      notices.map(({ type, event, delivery }) => [type, event.id, delivery.subscription]).sort(),
      [first, second].map(({ id }) => ['postern.delivery.failed', event.id, id]),
    );
    assert.match(notices[0].delivery.error, /answered 500/);
  });

  test('an expiry is announced; a cancelled or unmatched event is not', async (t) => {
    const { gateway, next } = await startWatched(t, ['postern.event.*']);
    await finish(gateway);
    await gateway.createSubscription();
    await gateway.api('POST', `/v1/events/${(await gateway.publish('a')).id}/cancel`);

    const { id } = await finish(gateway, { ttl: '1ms' });

    const { type, event } = await next();
    assert.deepEqual([type, event.id], ['postern.event.failed', id]);
  });

  test('a notice is committed with its cause, and a replay brings another', async (t) => {
    const { gateway, next } = await startWatched(t, ['postern.event.*']);
    await gateway.subscribe(receiver.failsFirst(1), { retry: NO_RETRY });
    const { id } = await finish(gateway);

    await gateway.restart('SIGKILL');
    assert.equal((await next()).type, 'postern.event.failed');
    await gateway.api('POST', `/v1/events/${id}/replay`);
    assert.equal((await next()).type, 'postern.event.completed');
  });

  test('five failures in a row are failing, once, and a success is recovered', async (t) => {
    const { gateway, inbox, next } = await startWatched(t, ['postern.subscription.*']);
    const subscriber = await gateway.subscribe(receiver.answers(500), {
      name: 'billing',
      retry: NO_RETRY,
    });
    for (let n = 0; n < 4; n++) await finish(gateway);
    assert.deepEqual(await pull(gateway, inbox), []);

    for (let n = 0; n < 4; n++) await finish(gateway);
    const { type, subscription, reason } = await next();
    assert.deepEqual(
      [type, subscription.id, subscription.name, reason],
      ['postern.subscription.failing', subscriber.id, 'billing', 'the subscriber answered 500'],
    );
    assert.doesNotMatch(JSON.stringify(subscription), /hook/);

    subscriber.behaviour = receiver.accepts();
    await gateway.restart('SIGKILL');
    await finish(gateway);
    const recovered = await next();
    assert.equal(recovered.type, 'postern.subscription.recovered');
    assert.equal(recovered.subscription.failing_since, null);
  });

  test('a recovery that a test event finds is announced too', async (t) => {
    const { gateway, inbox, next } = await startWatched(t, ['postern.subscription.*']);
    const subscriber = await gateway.subscribe(receiver.answers(500), { retry: NO_RETRY });
    for (let n = 0; n < 5; n++) await finish(gateway);
    assert.equal((await next()).type, 'postern.subscription.failing');

    subscriber.behaviour = receiver.accepts();
    await gateway.eventIs((await gateway.api('POST', `${subscriber.path}/test`)).id, 'completed');

    const notices = await pull(gateway, inbox);
    assert.equal(notices[0]?.event.type, 'postern.subscription.recovered');
  });

  test('a run of 429s is announced once, as throttled', async (t) => {
    const { gateway, inbox, next } = await startWatched(t, ['postern.subscription.*']);
    await gateway.subscribe(receiver.failsFirst(8, 429), { retry: QUICK_RETRY });

    await finish(gateway);

    assert.equal((await next()).type, 'postern.subscription.throttled');
    assert.deepEqual(await pull(gateway, inbox), []);
  });

  test('a 410, or failing for too long, is announced as disabled', async (t) => {
    const flags = ['--disable-after', '1s'];
    const { gateway, next } = await startWatched(t, ['postern.subscription.disabled'], { flags });
    for (const [status, reason] of [
      [410, /410/],
      [500, /every attempt failed for 1s/],
    ]) {
      const { id } = await gateway.subscribe(receiver.answers(status), {
        retry: { initial: '50ms', factor: 1 },
      });
      await gateway.publish('user.created');

      const notice = await next();
      assert.deepEqual([notice.subscription.id, notice.subscription.state], [id, 'disabled']);
      assert.match(notice.reason, reason);
    }
  });

  test('only patterns that start with postern. match, or else nothing is stored', async (t) => {
    const gateway = await startGateway(t);
    const types = ['#', '*.*.*', '#.failed', '*.event.completed'];
    await gateway.subscribe(({ seen }) => (seen === 1 ? 204 : 410), { types });
    await gateway.createSubscription({ types: ['postern.subscription.recovered'] });

    const { id } = await finish(gateway);
    await gateway.api('POST', `/v1/events/${id}/replay`);
    await gateway.eventIs(id, 'failed');

    assert.deepEqual(await typesStored(gateway), ['user.created']);
  });

  test('a notice stays in its tenant, and a producer cannot publish one', async (t) => {
    const { gateway, inbox } = await startWatched(t, NOTICES.types);
    const own = await gateway.createSubscription({ ...NOTICES, tenant: 'acme' });
    const operator = await gateway.createSubscription({ ...NOTICES, tenant: '*' });
    await gateway.subscribe(receiver.accepts(), { tenant: 'acme' });

    await finish(gateway, { tenant: 'acme' });
    const forged = await gateway.request('POST', '/v1/events?type=postern.event.completed', {});

    assertProblem(forged, 422, /postern\./);
    for (const queue of [own, operator]) {
      assert.equal((await pullOne(gateway, queue, { max: 5 })).event.tenant, 'acme');
    }
    assert.deepEqual(await pull(gateway, inbox), []);
  });

  test('a failing subscriber to failure notices causes no more of them', async (t) => {
    const gateway = await startGateway(t);
    const retry = { ...QUICK_RETRY, max_attempts: 6 };
    const listeners = [];
    for (const behaviour of [receiver.answers(500), receiver.answers(429), receiver.answers(410)]) {
      listeners.push(
        await gateway.subscribe(behaviour, { ...NOTICES, retry: { ...retry, max_age: '1s' } }),
      );
    }
    await gateway.subscribe(receiver.failsFirst(5), { ...NOTICES, retry });
    await gateway.subscribe(receiver.answers(500), { retry: NO_RETRY });

    await finish(gateway);

    for (const listener of listeners) await deliveriesIn(gateway, listener, 'failed', 2);
    const events = await gateway.list('/v1/events');
    for (const { id } of events) await gateway.eventIs(id, 'failed');
    assert.deepEqual(await typesStored(gateway), [
      'user.created',
      'postern.delivery.failed',
      'postern.event.failed',
    ]);
  });

  test('notices that are fed back in as events stop after eight hops', async (t) => {
    const gateway = await startGateway(t);
    const headers = { authorization: `Bearer ${TOKEN}` };
    const url = `${gateway.url}/v1/events?type=fed.back`;
    const loop = await gateway.createSubscription({
      types: ['postern.event.failed'],
      url,
      headers,
      retry: NO_RETRY,
    });
    await gateway.subscribe(receiver.answers(500), { retry: NO_RETRY });

    await gateway.publish('user.created');

    const [{ error }] = await deliveriesIn(gateway, loop, 'failed', 1);
    assert.match(error, /508/);
    assert.equal((await typesStored(gateway)).length, 16);
  });
});
