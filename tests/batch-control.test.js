// Batches that are already formed, under everything else that can happen to a delivery.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { allAre, batchesOf, idsOf, rowsOf, startWithBatch } from './support/batches.js';
import { assertSound } from './support/folder.js';
import { startGateway } from './support/gateway.js';
import { drained, QUICK_RETRY, roundTrip, setState, statsAre } from './support/lanes.js';
import {
  DISTANT_RETRY,
  deliveryHas,
  holds,
  NO_RETRY,
  pull,
  reported,
  timePassed,
} from './support/lifecycle.js';
import { receiver } from './support/receiver.js';
import { until } from './support/wait.js';

const without = (ids, gone) => ids.filter((id) => id !== gone);
const replay = (gateway, id) => gateway.api('POST', `/v1/events/${id}/replay`, {});

/** A batch that has failed once, and whose retry is far off. The receiver would now take it. */
async function startWithWaitingBatch(t, fields) {
  const started = await startWithBatch(t, receiver.answers(500), {
    retry: DISTANT_RETRY,
    ...fields,
  });
  await deliveryHas(started.gateway, started.ids[3], { attempts: 1 });
  started.sink.behaviour = receiver.accepts();
  return started;
}

describe('a subscriber in trouble', { concurrency: true }, () => {
  test('429 makes the batch wait, whole', async (t) => {
    const throttles = ({ seen }) =>
      seen > 1 ? 204 : { status: 429, headers: { 'retry-after': 1 } };
    const { gateway, sink, ids, first } = await startWithBatch(t, throttles);

    await allAre(gateway, ids, 'completed');
    const [, second] = sink.requests;
    assert.deepEqual([second.id, second.body], [first.id, first.body]);
    assert.ok(second.at - first.at >= 990);
  });

  test('an outage opens the breaker, and afterwards everything arrives once', async (t) => {
    const gateway = await startGateway(t);
    const batch = { max_events: 20, max_wait: '10ms' };
    const sink = await gateway.subscribe(receiver.accepts(), { batch, retry: QUICK_RETRY });
    await sink.stop();
    const ids = await gateway.publishMany('row', 300);
    await statsAre(gateway, sink, { held: 'unreachable' });
    ids.push(...(await gateway.publishMany('row', 301)));

    await sink.start();

    await drained(gateway, sink);
    assert.deepEqual(sink.requests.flatMap(idsOf).sort(), ids);
  });

  test('an outage past max_age fails members and waiting events alike', async (t) => {
    const gateway = await startGateway(t);
    const retry = { ...QUICK_RETRY, max_age: '500ms' };
    const sink = await gateway.subscribe(receiver.accepts(), { batch: batchesOf(10), retry });
    await sink.stop();

    await gateway.publishMany('row', 500);

    await statsAre(gateway, sink, { pending: 0, failed: 500 });
    assert.equal((await assertSound(gateway.data)).unfinished, 0);
  });

  test('410 fails every member and disables the subscription', async (t) => {
    const { gateway, sink, ids } = await startWithBatch(t, receiver.answers(410));

    await allAre(gateway, ids, 'failed');
    assert.equal((await statsAre(gateway, sink, { held: 'disabled' })).failed, 4);
  });

  test('rate_limit counts requests, not rows', async (t) => {
    const gateway = await startGateway(t);
    const fields = { batch: batchesOf(4), rate_limit: '1/h' };
    const sink = await gateway.subscribe(receiver.accepts(), fields);

    const ids = await gateway.publishMany('row', 12);

    await allAre(gateway, ids.slice(0, 4), 'completed');
    await roundTrip(gateway);
    assert.equal(sink.requests.length, 1);
  });
});

describe('an operator', { concurrency: true }, () => {
  test('sees every member in the stats and in a check', async (t) => {
    const { gateway, sink, first } = await startWithBatch(t, holds());
    await gateway.publishMany('row', 2);

    await statsAre(gateway, sink, { pending: 6, in_flight: 1 });
    assert.equal((await gateway.list(`${sink.path}/deliveries?state=pending`)).length, 6);
    assert.equal((await assertSound(gateway.data)).unfinished, 6);
    first.answer(204);
    await statsAre(gateway, sink, { pending: 2, in_flight: 0 });
    assert.equal((await assertSound(gateway.data)).unfinished, 2);
  });

  test('pauses, and the batch is kept for the resume', async (t) => {
    const { gateway, sink, ids, first } = await startWithBatch(t, holds(), { retry: QUICK_RETRY });
    await setState(gateway, sink, 'paused');
    sink.behaviour = receiver.accepts();
    first.answer(500);
    await deliveryHas(gateway, ids[3], { attempts: 1 });
    await roundTrip(gateway);
    assert.equal(sink.requests.length, 1);

    await setState(gateway, sink, 'active');

    await allAre(gateway, ids, 'completed');
    assert.deepEqual([sink.requests[1].id, sink.requests[1].body], [first.id, first.body]);
  });

  test('disables, and every member fails until it is replayed under a new id', async (t) => {
    const { gateway, sink, ids, first } = await startWithBatch(t, holds(), { retry: QUICK_RETRY });
    await setState(gateway, sink, 'disabled');
    sink.behaviour = receiver.accepts();
    first.answer(500);
    await allAre(gateway, ids, 'failed');

    await setState(gateway, sink, 'active');
    await gateway.api('POST', `${sink.path}/replay`, {});

    await allAre(gateway, ids, 'completed');
    assert.deepEqual(sink.requests.slice(1).flatMap(idsOf), ids);
    assert.notEqual(sink.requests[1].id, first.id);
  });

  test('deletes the subscription, and every member is cancelled', async (t) => {
    const { gateway, sink, ids, first } = await startWithBatch(t, holds());
    ids.push(...(await gateway.publishMany('row', 6)));

    await gateway.api('DELETE', sink.path);
    first.answer(400);

    await allAre(gateway, ids, 'cancelled');
    assert.equal((await assertSound(gateway.data)).unfinished, 0);
  });

  const removals = { cancels: ['POST', 'cancel'], erases: ['DELETE', 'payload'] };
  for (const [verb, who, index, attempt] of [
    ['cancels', 'oldest', 0, 1],
    ['cancels', 'oldest', 0, 2],
    ['cancels', 'third', 2, 2],
    ['erases', 'oldest', 0, 2],
    ['erases', 'third', 2, 1],
  ]) {
    for (const status of [204, 500]) {
      test(`${verb} the ${who} member while attempt ${attempt} gets ${status}`, async (t) => {
        const { gateway, sink, ids, first } = await startWithBatch(t, holds(), {
          retry: QUICK_RETRY,
        });
        if (attempt > 1) first.answer(500);
        const held = (await sink.received(attempt)).at(-1);
        sink.behaviour = receiver.accepts();
        const [method, route] = removals[verb];
        const rest = without(ids, ids[index]);

        await gateway.api(method, `/v1/events/${ids[index]}/${route}`);
        held.answer(status);

        await allAre(gateway, rest, 'completed');
        const later = sink.requests.slice(attempt).map((request) => [request.id, idsOf(request)]);
        if (status === 500 || later.length) assert.deepEqual(later, [[first.id, rest]]);
        assert.equal((await gateway.event(ids[index])).state, 'cancelled');
        assert.equal((await assertSound(gateway.data)).unfinished, 0);
      });
    }
  }

  test('erases a member of a batch that waits in memory, and it is not sent', async (t) => {
    const { gateway, sink, ids, first } = await startWithBatch(t, holds(), { max_concurrency: 1 });
    first.answer(400);
    const [, half] = await sink.received(2);
    sink.behaviour = receiver.accepts();

    await gateway.api('DELETE', `/v1/events/${ids[3]}/payload`);
    half.answer(204);

    await drained(gateway, sink);
    assert.deepEqual(sink.requests.slice(1).map(idsOf), [ids.slice(0, 2), [ids[2]]]);
  });

  test('cancels every member, and nothing is left', async (t) => {
    const { gateway, sink, ids } = await startWithWaitingBatch(t);

    for (const id of [...ids].reverse()) await gateway.api('POST', `/v1/events/${id}/cancel`);

    assert.equal((await assertSound(gateway.data)).unfinished, 0);
    assert.equal(sink.requests.length, 1);
  });

  test('replays the oldest member of a waiting batch, which hurries it', async (t) => {
    const { gateway, sink, ids, first } = await startWithWaitingBatch(t);

    await replay(gateway, ids[0]);

    await allAre(gateway, ids, 'completed');
    assert.deepEqual([sink.requests[1].id, sink.requests[1].body], [first.id, first.body]);
  });

  test('replays a completed member, which goes in a new batch', async (t) => {
    const { gateway, sink, ids, first } = await startWithBatch(t, receiver.accepts());
    await allAre(gateway, ids, 'completed');

    await replay(gateway, ids[2]);
    const more = await gateway.publishMany('row', 3);

    const [, second] = await sink.received(2);
    assert.deepEqual(idsOf(second), [ids[2], ...more]);
    assert.notEqual(second.id, first.id);
  });
});

describe('changing the subscription', { concurrency: true }, () => {
  test('to batches gathers its backlog', async (t) => {
    const gateway = await startGateway(t);
    const sink = await gateway.subscribe(receiver.accepts(), { state: 'paused' });
    const ids = await gateway.publishMany('row', 5);

    await gateway.api('PATCH', sink.path, { batch: batchesOf(5), state: 'active' });

    await drained(gateway, sink);
    assert.deepEqual(sink.requests.map(idsOf), [ids]);
  });

  test('to a shorter max_wait closes the open batch', async (t) => {
    const gateway = await startGateway(t);
    const sink = await gateway.subscribe(receiver.accepts(), { batch: batchesOf(100) });
    const ids = await gateway.publishMany('row', 3);

    await gateway.api('PATCH', sink.path, { batch: { max_wait: '0s' } });

    assert.deepEqual((await sink.received(1)).map(idsOf), [ids]);
  });

  test('from batches sends members and waiting events singly', async (t) => {
    const { gateway, sink, ids, first } = await startWithBatch(t, holds(), { retry: QUICK_RETRY });
    ids.push(...(await gateway.publishMany('row', 2)));
    sink.behaviour = receiver.accepts();

    await gateway.api('PATCH', sink.path, { batch: null });
    first.answer(500);

    await drained(gateway, sink);
    assert.deepEqual([...sink.counts.keys()].slice(1).sort(), ids);
  });

  test('to pull hands out the members one by one', async (t) => {
    const { gateway, sink, ids, first } = await startWithBatch(t, holds(), { retry: QUICK_RETRY });

    await gateway.api('PATCH', sink.path, { batch: null, url: null });
    first.answer(500);

    const leases = [];
    await until(async () => leases.push(...(await pull(gateway, sink, { wait: '1m' }))) === 4);
    assert.deepEqual(leases.map(({ event }) => event.id).sort(), ids);
    for (const { completion_url } of leases) await reported(completion_url, 'completed');
    assert.equal((await assertSound(gateway.data)).unfinished, 0);
  });

  test('from pull strands nobody when a late report completes the oldest member', async (t) => {
    const gateway = await startGateway(t);
    const sink = await gateway.subscribe(receiver.failsFirst(1), { retry: DISTANT_RETRY });
    await gateway.api('PATCH', sink.path, { url: null });
    const ids = await gateway.publishMany('row', 3);
    const [lease] = await pull(gateway, sink, { lease: '10ms', wait: '1m' });
    await deliveryHas(gateway, ids[0], { state: 'pending', attempts: 1 });
    await gateway.api('PATCH', sink.path, { url: sink.url, batch: batchesOf(3) });
    await deliveryHas(gateway, ids[2], { attempts: 1 });

    await reported(lease.completion_url, 'completed');

    await allAre(gateway, ids, 'completed');
    assert.deepEqual(sink.requests.map(idsOf), [ids, ids.slice(1)]);
  });
});

describe('other features', { concurrency: true }, () => {
  test('a ttl ends the wait for a batch, but takes no row out of one', async (t) => {
    const gateway = await startGateway(t);
    const sink = await gateway.subscribe(holds(), { batch: batchesOf(2), retry: QUICK_RETRY });
    await gateway.eventIs((await gateway.publish('row', {}, { ttl: '20ms' })).id, 'failed');
    const ids = await gateway.publishMany('row', 2, () => ({ ttl: '3s' }));
    const [first] = await sink.received(1);
    await timePassed((await gateway.event(ids[1])).expires_at);

    sink.behaviour = receiver.accepts();
    first.answer(500);

    await allAre(gateway, ids, 'completed');
    assert.deepEqual(sink.requests.map(idsOf), [ids, ids]);
  });

  test('ordering by key sends no event until the one before it is accepted', async (t) => {
    const gateway = await startGateway(t);
    const accepted = { a: [], b: [], c: [] };
    const sink = await gateway.subscribe(
      (request) => {
        if (request.seen === 1) return 500;
        for (const { key, payload } of rowsOf(request)) accepted[key].push(payload.n);
        return 204;
      },
      { batch: { max_wait: '5ms' }, ordering: 'key', retry: QUICK_RETRY },
    );

    await gateway.publishMany('row', 12, (n) => ({ key: 'abc'[n % 3] }));

    await drained(gateway, sink);
    assert.deepEqual(accepted, { a: [0, 3, 6, 9], b: [1, 4, 7, 10], c: [2, 5, 8, 11] });
    for (const rows of sink.requests.map(rowsOf)) {
      assert.equal(new Set(rows.map(({ key }) => key)).size, rows.length);
    }
  });

  for (const [when, retry, after] of [
    ['is late', DISTANT_RETRY, '200ms'],
    ['fails', NO_RETRY, '1h'],
  ]) {
    test(`the fallback gets each member of a batch that ${when}`, async (t) => {
      const gateway = await startGateway(t);
      const spare = await gateway.subscribe(receiver.accepts(), { types: [] });
      const fallback = { subscription: spare.id, after };
      await gateway.subscribe(receiver.answers(500), { batch: batchesOf(4), retry, fallback });

      const ids = await gateway.publishMany('row', 4);

      assert.deepEqual((await spare.received(4)).map(({ id }) => id).sort(), ids);
      await assertSound(gateway.data);
    });
  }

  test("a storm's summary keeps its count in its row", async (t) => {
    const gateway = await startGateway(t);
    const fields = { batch: batchesOf(2), collapse_window: '1s' };
    const sink = await gateway.subscribe(receiver.accepts(), fields);

    const ids = await gateway.publishMany('row', 5, () => ({ key: 'disk' }));

    const rows = rowsOf((await sink.received(1))[0]).map(({ id, collapsed }) => [id, collapsed]);
    assert.deepEqual(rows, [
      [ids[0], undefined],
      [ids[4], 4],
    ]);
  });

  test('every producer that waits is answered when the batch is accepted', async (t) => {
    const gateway = await startGateway(t);
    await gateway.subscribe(receiver.accepts(), { batch: batchesOf(3) });

    const events = await Promise.all(
      [1, 2, 3].map((n) => gateway.publish('row', { n }, { wait: '1m' })),
    );

    assert.deepEqual(
      events.map(({ state }) => state),
      ['completed', 'completed', 'completed'],
    );
  });

  test('each member has its own notices, which can be batched too', async (t) => {
    const gateway = await startGateway(t);
    const inbox = await gateway.subscribe(receiver.accepts(), {
      types: ['postern.event.*', 'postern.delivery.*'],
      batch: { max_wait: '10ms' },
    });
    await gateway.subscribe(receiver.answers(500), { batch: batchesOf(3), retry: NO_RETRY });

    const ids = await gateway.publishMany('row', 3);

    await until(() => inbox.requests.flatMap(rowsOf).length >= 6);
    await drained(gateway, inbox);
    const notices = inbox.requests.flatMap(rowsOf);
    for (const id of ids) {
      const about = notices.filter(({ payload }) => JSON.stringify(payload).includes(id));
      assert.deepEqual(about.map(({ type }) => type).sort(), [
        'postern.delivery.failed',
        'postern.event.failed',
      ]);
    }
  });
});
