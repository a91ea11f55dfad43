import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, startGateway } from './support/gateway.js';
import {
  completionUrl,
  DISTANT_RETRY,
  deliveriesIn,
  deliveryHas,
  deliveryOf,
  holds,
  pull,
  pullOne,
  QUICK_RETRY,
  report,
  reported,
  responseRecorded,
  timePassed,
} from './support/lifecycle.js';
import { receiver } from './support/receiver.js';

const EXPIRED = { state: 'failed', error: 'its ttl passed before it was delivered' };

/** Accepts, and notes when by the wall clock. */
const notesTime = (request) => {
  request.wallMs = Date.now();
  return 204;
};

const cancel = (gateway, id, body) => gateway.api('POST', `/v1/events/${id}/cancel`, body);

/** Sends one more event through, and returns the ids of all that came before it. */
async function idsSentSoFar(gateway, subscriber) {
  subscriber.behaviour = receiver.accepts();
  const { id } = await gateway.publish('marker');
  await subscriber.receivedAll([id]);
  return subscriber.requests.map((request) => request.id).filter((each) => each !== id);
}

describe('deliver_at and delay', { concurrency: true }, () => {
  test('a scheduled event waits for its time, and holds up no other', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(notesTime);
    const distant = await gateway.publish('reminder', {}, { delay: '366d' });
    const soon = await gateway.publish('reminder', {}, { delay: '300ms' });

    const [request] = await subscriber.received(1);

    assert.equal(Date.parse(soon.deliver_at) - Date.parse(soon.created_at), 300);
    assert.ok(request.wallMs >= Date.parse(soon.deliver_at));
    assert.deepEqual(await idsSentSoFar(gateway, subscriber), [soon.id]);
    assert.deepEqual(await gateway.list('/v1/events?state=scheduled'), [distant]);
    assert.equal(distant.deliveries[0].next_attempt_at, distant.deliver_at);
  });

  test('deliver_at takes any offset, and a past time means now', async (t) => {
    const gateway = await startGateway(t);
    await gateway.subscribe(receiver.accepts());
    const day = new Date(Date.now() + 3 * 86_400_000).toISOString().slice(0, 10);

    // Pasted as it is, with the "+" that a query reads as a space.
    const pasted = await gateway.api('POST', `/v1/events?type=a&deliver_at=${day}T09:00:00+07:00`);
    const past = await gateway.publish('a', {}, { deliver_at: '2001-01-01T00:00:00Z', wait: '1m' });

    assert.deepEqual([pasted.state, pasted.deliver_at], ['scheduled', `${day}T02:00:00.000Z`]);
    assert.equal(past.state, 'completed');
  });

  test('1,000 scheduled events survive a kill, and none is early', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(notesTime);
    const start = Date.now() + 500;
    const due = (n) => start + ((n * 37) % 500);
    const ids = await gateway.publishMany('reminder', 1000, (n) => ({
      deliver_at: new Date(due(n)).toISOString(),
    }));

    await gateway.restart('SIGKILL');

    await subscriber.receivedAll(ids);
    for (const { wallMs, body } of subscriber.requests)
      assert.ok(wallMs >= due(JSON.parse(body).n));
  });

  test('a long poll is given a scheduled event when it falls due', async (t) => {
    const gateway = await startGateway(t);
    const queue = await gateway.createSubscription();
    const { id, deliver_at } = await gateway.publish('reminder', {}, { delay: '200ms' });

    assert.equal((await pullOne(gateway, queue)).event.id, id);
    assert.ok(Date.now() >= Date.parse(deliver_at));
  });

  test('a bad time is refused, and nothing is published', async (t) => {
    const gateway = await startGateway(t);
    for (const [query, detail] of [
      ['delay=10', /delay/],
      ['delay=-1s', /delay/],
      ['delay=367d', /delay/],
      ['deliver_at=tomorrow', /deliver_at/],
      ['deliver_at=2001-01-01T09:00:00', /deliver_at/],
      ['deliver_at=2001-02-30T09:00:00Z', /deliver_at/],
      ['deliver_at=9999-01-01T00:00:00Z', /366 days/],
      ['deliver_at=2001-01-01T00:00:00Z&delay=1s', /not both/],
      ['ttl=0', /ttl/],
      ['ttl=367d', /ttl/],
    ]) {
      assertProblem(await gateway.request('POST', `/v1/events?type=a&${query}`, {}), 422, detail);
    }
    assert.deepEqual(await gateway.list('/v1/events'), []);
  });
});

describe('ttl', { concurrency: true }, () => {
  test('it counts from when the event is due', async (t) => {
    const gateway = await startGateway(t);
    const later = await gateway.publish('code.sent', {}, { delay: '1h', ttl: '5s' });
    assert.equal(Date.parse(later.expires_at) - Date.parse(later.deliver_at), 5000);
  });

  test('it fails a delivery that waits for a retry', async (t) => {
    const gateway = await startGateway(t);
    await gateway.subscribe(receiver.answers(500), { retry: DISTANT_RETRY });

    const event = await gateway.publish('code.sent', {}, { ttl: '500ms', wait: '1m' });

    assert.equal(event.state, 'failed');
    assert.ok(Date.now() >= Date.parse(event.expires_at));
  });

  test('it fails what a pause holds, and resuming sends only the rest', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), { state: 'paused' });
    const stale = await gateway.publish('code.sent', {}, { ttl: '50ms' });
    const fresh = await gateway.publish('code.sent', {}, { ttl: '1h' });

    await deliveryHas(gateway, stale.id, { ...EXPIRED, attempts: 0 });
    await gateway.api('PATCH', subscriber.path, { state: 'active' });

    await gateway.eventIs(fresh.id, 'completed');
    assert.deepEqual(await idsSentSoFar(gateway, subscriber), [fresh.id]);
  });

  test('it empties a queue that nobody reads, across a kill', async (t) => {
    const gateway = await startGateway(t);
    const queue = await gateway.createSubscription();
    await gateway.publishMany('code.sent', 700, () => ({ ttl: '300ms' }));

    await gateway.restart('SIGKILL');

    for (const { error } of await deliveriesIn(gateway, queue, 'failed', 700)) {
      assert.equal(error, EXPIRED.error);
    }
    assert.deepEqual(await pull(gateway, queue), []);
  });

  test('work already in hand may finish late, but is not retried', async (t) => {
    const gateway = await startGateway(t);
    const fields = { retry: QUICK_RETRY, timeout: '5m', completion: 'async' };
    const subscribers = [];
    for (let n = 0; n < 3; n++) subscribers.push(await gateway.subscribe(holds(), fields));
    const { id, expires_at } = await gateway.publish('code.sent', {}, { ttl: '3s' });
    const [succeeds, fails, defers] = await Promise.all(
      subscribers.map(async (subscriber) => (await subscriber.received(1))[0]),
    );
    defers.answer(202);

    await timePassed(expires_at);
    const { deliveries } = await gateway.api('GET', `/v1/events/${id}?wait=100ms`);
    assert.deepEqual(
      deliveries.map(({ state }) => state),
      ['pending', 'pending', 'awaiting'],
    );
    succeeds.answer(204);
    fails.answer(500);
    await reported(completionUrl(defers), 'completed');

    assert.deepEqual(
      (await gateway.eventIs(id, 'failed')).deliveries.map((one) => [one.state, one.attempts]),
      [
        ['completed', 1],
        ['failed', 1],
        ['completed', 1],
      ],
    );
  });

  test('it fails a delivery that waits behind another of its key', async (t) => {
    const gateway = await startGateway(t);
    const queue = await gateway.createSubscription({ ordering: 'key' });
    const ids = await gateway.publishMany('a', 3, (n) => ({
      key: 'k',
      ttl: n === 1 ? '50ms' : '1h',
    }));
    const first = await pullOne(gateway, queue, { max: 3 });

    await deliveryHas(gateway, ids[1], EXPIRED);
    assert.deepEqual(await pull(gateway, queue), []);
    await reported(first.completion_url, 'completed');

    assert.equal((await pullOne(gateway, queue)).event.id, ids[2]);
  });
});

describe('cancelling', { concurrency: true }, () => {
  test('a cancelled event is never sent, even after a kill', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), { state: 'paused' });
    const queued = await gateway.publish('reminder');
    const scheduled = await gateway.publish('reminder', {}, { delay: '300ms' });

    for (const { id } of [queued, scheduled, queued]) {
      assert.equal((await cancel(gateway, id)).state, 'cancelled');
    }
    await gateway.restart('SIGKILL');
    await gateway.api('PATCH', subscriber.path, { state: 'active' });

    await timePassed(scheduled.deliver_at);
    assert.deepEqual(await idsSentSoFar(gateway, subscriber), []);
  });

  test('what waits in memory for a slot is stopped; what is in flight stays cancelled', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(holds(), { max_concurrency: 1, timeout: '5m' });
    const ids = await gateway.publishMany('reminder', 3);
    const [request] = await subscriber.received(1);

    for (const id of ids) await cancel(gateway, id);
    request.answer(204);

    await responseRecorded(gateway, ids[0]);
    const { state, attempts } = await deliveryOf(gateway, ids[0]);
    assert.deepEqual([state, attempts], ['cancelled', 1]);
    assert.deepEqual(await idsSentSoFar(gateway, subscriber), [ids[0]]);
  });

  test('a consumer learns of a cancellation when it next reports', async (t) => {
    const gateway = await startGateway(t);
    const queue = await gateway.createSubscription();
    const { id } = await gateway.publish('job.made');
    const { completion_url } = await pullOne(gateway, queue);

    await cancel(gateway, id);

    for (const status of ['working', 'completed', 'failed']) {
      assertProblem(await report(completion_url, status), 409, /cancelled/);
    }
  });

  test('one delivery can be cancelled, and those that have ended are left alone', async (t) => {
    const gateway = await startGateway(t);
    await gateway.subscribe(receiver.accepts());
    await gateway.subscribe(receiver.answers(500), { retry: DISTANT_RETRY });
    const queue = await gateway.createSubscription();
    const { id } = await gateway.publish('job.made');
    await deliveryHas(gateway, id, { state: 'completed' });
    const states = (event) => [event.state, ...event.deliveries.map(({ state }) => state)];

    const one = await cancel(gateway, id, { subscription: queue.id });
    const all = await cancel(gateway, id);

    assert.deepEqual(states(one), ['pending', 'completed', 'pending', 'cancelled']);
    assert.deepEqual(states(all), ['completed', 'completed', 'cancelled', 'cancelled']);
  });

  test('a bad cancel changes nothing', async (t) => {
    const gateway = await startGateway(t);
    await gateway.createSubscription();
    const stranger = await gateway.createSubscription({ types: ['other'] });
    const { id } = await gateway.publish('job.made');
    const post = (body, query = '') =>
      gateway.request('POST', `/v1/events/${id}/cancel${query}`, body);

    assertProblem(await post({ subscription: stranger.id }), 404, /no delivery/);
    assertProblem(await post({ subscription: 'billing' }), 422, /subscription/);
    assertProblem(await post({ subscriber: stranger.id }), 422, /subscriber/);
    assertProblem(await post(undefined, `?subscription=${stranger.id}`), 422, /subscription/);
    assertProblem(await gateway.request('POST', '/v1/events/nothing/cancel'), 404);
    assert.equal((await gateway.event(id)).state, 'pending');
  });
});
