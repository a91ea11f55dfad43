import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, startGateway } from './support/gateway.js';
import {
  DISTANT_RETRY,
  deliveriesIn,
  deliveryHas,
  NO_RETRY,
  pull,
  pullOne,
  QUICK_RETRY,
  timePassed,
} from './support/lifecycle.js';
import { receiver, verify } from './support/receiver.js';
import { until } from './support/wait.js';

const settled = (gateway, id) => gateway.api('GET', `/v1/events/${id}?wait=1m`);

async function replay(gateway, id, body) {
  assert.equal((await gateway.request('POST', `/v1/events/${id}/replay`, body)).status, 202);
  return settled(gateway, id);
}

function taskEnded(gateway, { id }) {
  const probe = async () => {
    const task = await gateway.api('GET', `/v1/tasks/${id}`);
    return task.state !== 'running' && task;
  };
  return until(probe, `${id} to end`);
}

const startReplay = (gateway, { path }, body) => gateway.api('POST', `${path}/replay`, body);

const replayRange = async (gateway, subscription, body) =>
  taskEnded(gateway, await startReplay(gateway, subscription, body));

const pendingIds = async (gateway, { path }) =>
  (await gateway.list(`${path}/deliveries?state=pending&order=oldest&limit=1000`)).map(
    ({ event }) => event,
  );

describe('replaying one event', { concurrency: true }, () => {
  test('only those that missed it get it again, with the same id and bytes', async (t) => {
    const gateway = await startGateway(t);
    const well = await gateway.subscribe(receiver.accepts());
    const ill = await gateway.subscribe(receiver.failsFirst(3), {
      retry: { ...QUICK_RETRY, max_attempts: 2 },
    });
    const payload = '{"z":1, "a":2.0}';
    const { id } = await gateway.publish('invoice.paid', payload, { wait: '1m' });
    const [failed] = await deliveriesIn(gateway, ill, 'failed', 1);
    assert.deepEqual([failed.event, failed.error], [id, 'the subscriber answered 500']);

    const { state, deliveries } = await replay(gateway, id);

    assert.deepEqual([state, deliveries[1].attempts, deliveries[1].error], ['completed', 4, null]);
    const last = ill.requests[3];
    assert.deepEqual([last.id, String(last.body)], [id, payload]);
    verify(last, ill.secret);
    assert.equal(well.requests.length, 1);
    assert.equal((await gateway.attempts(id)).length, 5);

    await replay(gateway, id);
    assert.deepEqual([well.requests.length, ill.requests.length], [2, 5]);
  });

  test('a named subscription gets it, even one that never matched', async (t) => {
    const gateway = await startGateway(t);
    const { id } = await gateway.publish('invoice.paid');
    assertProblem(await gateway.request('POST', `/v1/events/${id}/replay`), 409, /Name a/);
    const late = await gateway.subscribe(receiver.accepts(), { types: ['other'] });

    assert.equal((await replay(gateway, id, { subscription: late.id })).state, 'completed');
    assert.equal((await deliveriesIn(gateway, late, 'completed', 1))[0].event, id);
  });

  test('a distant retry is brought forward, but a schedule is kept', async (t) => {
    const gateway = await startGateway(t);
    await gateway.subscribe(receiver.failsFirst(1), { retry: DISTANT_RETRY });
    const { id } = await gateway.publish('invoice.paid');
    await deliveryHas(gateway, id, { attempts: 1 });
    assert.equal((await replay(gateway, id)).state, 'completed');

    const later = await gateway.publish('invoice.due', {}, { delay: '1h' });
    for (const action of ['replay', 'cancel', 'replay']) {
      await gateway.api('POST', `/v1/events/${later.id}/${action}`);
    }
    const { state, deliveries } = await gateway.event(later.id);
    assert.deepEqual([state, deliveries[0].next_attempt_at], ['scheduled', later.deliver_at]);
  });

  test('a replay lifts the ttl', async (t) => {
    const gateway = await startGateway(t);
    const queue = await gateway.createSubscription();
    const { id } = await gateway.publish('code.sent', {}, { ttl: '1ms', wait: '1m' });

    await gateway.api('POST', `/v1/events/${id}/replay`);

    assert.equal((await pullOne(gateway, queue)).event.id, id);
  });

  test("it cannot reach another tenant's subscription, or send an erased payload", async (t) => {
    const gateway = await startGateway(t);
    const foreign = await gateway.createSubscription({ tenant: 'other' });
    const own = await gateway.createSubscription();
    const { id } = await gateway.publish('invoice.paid');
    const post = (body) => gateway.request('POST', `/v1/events/${id}/replay`, body);

    assertProblem(await post({ subscription: foreign.id }), 422, /another tenant/);
    assert.equal((await replayRange(gateway, foreign, { which: 'all' })).affected, 0);
    await gateway.api('DELETE', `/v1/events/${id}/payload`);
    assertProblem(await post(), 410, /erased/);
    assert.equal((await replayRange(gateway, own, { which: 'all' })).affected, 0);
    assertProblem(await gateway.request('POST', '/v1/events/nothing/replay'), 404);
  });
});

describe('replaying a range', { concurrency: true }, () => {
  test('by default it sends what failed, and reports how much', async (t) => {
    const gateway = await startGateway(t);
    const failsOdd = ({ body, seen }) => (seen === 1 && JSON.parse(body).n % 2 ? 500 : 204);
    const subscriber = await gateway.subscribe(failsOdd, { retry: NO_RETRY });
    const ids = await gateway.publishMany('invoice.paid', 600);
    await deliveriesIn(gateway, subscriber, 'failed', 300);

    const started = await gateway.request('POST', `${subscriber.path}/replay`);
    assert.deepEqual([started.status, started.json.state], [202, 'running']);
    const { state, which, examined, affected, finished_at } = await taskEnded(
      gateway,
      started.json,
    );

    assert.deepEqual([state, which, examined, affected], ['completed', 'failed', 300, 300]);
    assert.ok(finished_at >= started.json.created_at);
    await deliveriesIn(gateway, subscriber, 'completed', 600);
    for (const [n, id] of ids.entries()) assert.equal(subscriber.counts.get(id), 1 + (n % 2));
  });

  test('missing backfills a new subscriber once, and all sends everything again', async (t) => {
    const gateway = await startGateway(t);
    const old = await gateway.publishMany('invoice.paid', 3);
    await gateway.publish('user.created');
    const subscriber = await gateway.subscribe(receiver.accepts(), { types: ['invoice.*'] });
    const live = await gateway.publish('invoice.paid', {}, { wait: '1m' });

    for (const [which, affected] of [
      ['failed', 0],
      ['missing', 3],
      ['missing', 0],
      ['all', 4],
    ]) {
      assert.equal((await replayRange(gateway, subscriber, { which })).affected, affected, which);
      await deliveriesIn(gateway, subscriber, 'pending', 0);
    }
    assert.deepEqual(subscriber.counts, new Map([...old, live.id].map((id) => [id, 2])));
  });

  test('since is in the range and until is not', async (t) => {
    const gateway = await startGateway(t);
    const events = [];
    for (let n = 0; n < 4; n++) {
      events.push(await gateway.publish('invoice.paid'));
      await timePassed(events[n].created_at);
    }
    const queue = await gateway.createSubscription();
    const range = { since: events[1].created_at, until: events[3].created_at };

    const { reached } = await replayRange(gateway, queue, { which: 'missing', ...range });

    assert.deepEqual(await pendingIds(gateway, queue), [events[1].id, events[2].id]);
    assert.equal(reached, events[2].created_at);
  });

  test('a range that ends at the epoch is not taken for an open one', async (t) => {
    const gateway = await startGateway(t);
    await gateway.publish('invoice.paid');
    const queue = await gateway.createSubscription();
    const range = { which: 'all', until: new Date(0).toISOString() };

    const answer = await gateway.request('POST', `${queue.path}/replay`, range);
    if (answer.status === 202) await taskEnded(gateway, answer.json);
    else assertProblem(answer, 422, /until/);

    assert.deepEqual(await pendingIds(gateway, queue), []);
  });

  test('a backfill skips the cancelled, the expired and tests, and keeps schedules', async (t) => {
    const gateway = await startGateway(t);
    const first = await gateway.createSubscription();
    const cancelled = await gateway.publish('a');
    await gateway.api('POST', `/v1/events/${cancelled.id}/cancel`);
    await gateway.publish('a', {}, { ttl: '1ms', wait: '1m' });
    await gateway.api('POST', `${first.path}/test`, { type: 'a' });
    const scheduled = await gateway.publish('a', {}, { delay: '1h' });
    const queue = await gateway.createSubscription();

    await replayRange(gateway, queue, { which: 'all' });

    assert.deepEqual(await pendingIds(gateway, queue), [scheduled.id]);
    assert.deepEqual(await pull(gateway, queue), []);
  });

  test('an event that was cancelled, replayed and then failed counts as failed', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.failsFirst(1), {
      retry: NO_RETRY,
      state: 'paused',
    });
    const { id } = await gateway.publish('invoice.paid');
    await gateway.api('POST', `/v1/events/${id}/cancel`);
    await gateway.api('PATCH', subscriber.path, { state: 'active' });
    assert.equal((await replay(gateway, id)).state, 'failed');

    assert.equal((await replayRange(gateway, subscriber)).affected, 1);
  });

  test('live events go ahead of a backfill', async (t) => {
    const gateway = await startGateway(t);
    await gateway.publishMany('invoice.paid', 50);
    const queue = await gateway.createSubscription();
    await replayRange(gateway, queue, { which: 'missing' });

    const { id } = await gateway.publish('invoice.paid');

    assert.equal((await pullOne(gateway, queue)).event.id, id);
  });

  test('a long replay goes on after each kill, and counts every event once', async (t) => {
    const gateway = await startGateway(t);
    await gateway.publishMany('invoice.paid', 20_000);
    const queue = await gateway.createSubscription();
    const task = await startReplay(gateway, queue, { which: 'all' });

    for (let kills = 0, examined = 0; kills < 3; kills++) {
      const seen = await until(async () => {
        const now = await gateway.api('GET', `/v1/tasks/${task.id}`);
        assert.ok(now.examined >= examined);
        return (now.examined > examined || now.state !== 'running') && now;
      });
      examined = seen.examined;
      await gateway.restart('SIGKILL');
    }

    const { state, examined, affected } = await taskEnded(gateway, task);
    assert.deepEqual([state, examined, affected], ['completed', 20_000, 20_000]);
    assert.equal(new Set(await pendingIds(gateway, queue)).size, 20_000);
  });

  test('a cancelled task keeps what it did, and does no more', async (t) => {
    const gateway = await startGateway(t);
    await gateway.publishMany('invoice.paid', 10_000);
    const queue = await gateway.createSubscription();
    const { id } = await startReplay(gateway, queue, { which: 'missing' });

    const stopped = await gateway.api('POST', `/v1/tasks/${id}/cancel`);
    await gateway.restart();

    // On a busy machine the task may end before the request to cancel it arrives.
    assert.equal(stopped.state, stopped.affected < 10_000 ? 'cancelled' : 'completed');
    const rest = await replayRange(gateway, queue, { which: 'missing' });
    assert.equal(stopped.affected + rest.affected, 10_000);
    assert.deepEqual(await gateway.api('POST', `/v1/tasks/${id}/cancel`), stopped);
  });

  test('what failed while a subscription was disabled is replayed once it is active', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), { state: 'disabled' });
    const ids = await gateway.publishMany('invoice.paid', 5);
    await deliveriesIn(gateway, subscriber, 'failed', 5);
    for (const path of [subscriber.path, `/v1/events/${ids[0]}`]) {
      assertProblem(await gateway.request('POST', `${path}/replay`), 409, /disabled/);
    }

    await gateway.api('PATCH', subscriber.path, { state: 'active' });
    await startReplay(gateway, subscriber);

    await subscriber.receivedAll(ids);
  });

  test('a bad range gets a clear 4xx and replays nothing', async (t) => {
    const gateway = await startGateway(t);
    await gateway.publish('invoice.paid');
    const queue = await gateway.createSubscription();

    for (const [fields, detail] of [
      [{ since: 'yesterday' }, /since/],
      [{ since: 1700000000 }, /since/],
      [{ until: '2030-01-01T00:00:00' }, /until/],
      [{ since: '2030-01-02T00:00:00Z', until: '2030-01-01T00:00:00Z' }, /before since/],
      [{ which: 'everything' }, /failed, missing/],
      [{ from: '2030-01-01T00:00:00Z' }, /from/],
    ]) {
      const body = { which: 'all', ...fields };
      assertProblem(await gateway.request('POST', `${queue.path}/replay`, body), 422, detail);
    }
    assertProblem(await gateway.request('POST', '/v1/subscriptions/nothing/replay'), 404);
    assertProblem(await gateway.request('GET', `/v1/tasks/${queue.id}`), 404);
    assertProblem(await gateway.request('POST', '/v1/tasks/nothing/cancel'), 404);
    assert.deepEqual(await pendingIds(gateway, queue), []);
  });
});

describe('test events', { concurrency: true }, () => {
  test('one goes, signed and marked, to that subscription alone', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.answers(200, 'hello'), {
      tenant: 'acme',
      types: ['invoice.*'],
    });
    await gateway.createSubscription({ tenant: '*', types: ['#', 'postern.#'] });

    const { status, json } = await gateway.request('POST', `${subscriber.path}/test`);

    assert.deepEqual([status, json.type, json.test], [202, 'postern.test', true]);
    const { deliveries, tenant } = await settled(gateway, json.id);
    assert.deepEqual([tenant, ...deliveries.map(({ result }) => result)], ['acme', 'hello']);
    const [request] = subscriber.requests;
    assert.deepEqual(
      [request.headers['postern-test'], `${request.body}`],
      ['true', '{"test":true}'],
    );
    verify(request, subscriber.secret);
    assert.equal((await gateway.list('/v1/events')).length, 1);
  });

  test('it can have any type and payload, and is marked in a queue too', async (t) => {
    const gateway = await startGateway(t);
    const queue = await gateway.createSubscription();
    await gateway.publish('invoice.paid');
    await gateway.api('POST', `${queue.path}/test`, { type: 'invoice.paid', payload: { n: 1 } });

    const [{ event }, real] = await pull(gateway, queue, { max: 2 });

    assert.deepEqual([event.type, event.payload, event.test], ['invoice.paid', { n: 1 }, true]);
    assert.equal(real.event.test, undefined);
    assertProblem(
      await gateway.request('POST', `${queue.path}/test`, { type: 'a b' }),
      422,
      /type/,
    );
    assertProblem(await gateway.request('POST', '/v1/subscriptions/nothing/test'), 404);
  });
});
