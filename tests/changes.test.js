// format: "changes": which event is compared with which, and how long it is kept for that.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import jsonPatch from 'fast-json-patch';
import { batchesOf, rowsOf } from './support/batches.js';
import { assertSound, countRows } from './support/folder.js';
import { startGateway } from './support/gateway.js';
import { drained, QUICK_RETRY, range, setState } from './support/lanes.js';
import { deliveryHas, holds, NO_RETRY, pull, pullOne, reported } from './support/lifecycle.js';
import { receiver, verify } from './support/receiver.js';
import { seededRandom, until } from './support/wait.js';

const CHANGES = { format: 'changes', types: ['order.approved', 'order.shipped'] };
const BRIEFLY = { flags: ['--retention', '1s'] };

async function startWatching(t, fields, options, behaviour = receiver.accepts()) {
  const gateway = await startGateway(t, options);
  const sink = await gateway.subscribe(behaviour, { ...CHANGES, ...fields });
  return {
    gateway,
    sink,
    /** Publishes a status of one order, and returns the event's id. */
    publish: async (status, payload, query) =>
      (await gateway.publish(`order.${status}`, payload, { key: 'o-1', ...query })).id,
    /** Waits for the request about this event, and returns its body. */
    changeOf: async (id) =>
      JSON.parse((await until(() => sink.requests.findLast((request) => request.id === id))).body),
  };
}

const isPruned = (gateway, id) =>
  until(
    async () => (await gateway.request('GET', `/v1/events/${id}`)).status === 404,
    `${id} to go`,
  );

/** Waits until pruning has gone past everything published so far. */
const pruningPasses = async (gateway) => isPruned(gateway, (await gateway.publish('marker')).id);

const holdsOnly = (gateway, count) =>
  until(async () => {
    const { events = 0, pins = 0 } = await countRows(gateway.data);
    return events === count && pins === count;
  }, `${count} events and pins to be left`);

describe('the comparison', { concurrency: true }, () => {
  test('is between two statuses, whatever drafts came between', async (t) => {
    const { sink, publish, changeOf } = await startWatching(t);
    await publish('drafted', { status: 'draft' });
    const approved = await publish('approved', '{"status": "approved", "total": 10.50}');
    await publish('drafted', { status: 'draft', total: 99 });
    const shipped = await publish('shipped', '{"status": "shipped", "total": 10.50}');

    const [first, second] = [await changeOf(approved), await changeOf(shipped)];
    assert.deepEqual([first.from, first.previous], [null, null]);
    assert.deepEqual(first.patch, [{ op: 'replace', path: '', value: first.to }]);
    assert.deepEqual([second.event.id, second.previous], [shipped, first.event]);
    assert.deepEqual([second.from, second.to], [first.to, { status: 'shipped', total: 10.5 }]);
    assert.deepEqual(second.patch, [{ op: 'replace', path: '/status', value: 'shipped' }]);
    for (const request of sink.requests) {
      verify(request, sink.secret);
      assert.match(request.body.toString(), /10\.50/);
    }
  });

  test('keeps tenants, keys and subscriptions apart, and skips events with no key', async (t) => {
    const { gateway, changeOf } = await startWatching(t, { tenant: '*' });
    const other = await gateway.createSubscription({ format: 'changes', tenant: 'a' });
    const owners = [
      { tenant: 'a', key: 'bc' },
      { tenant: 'ab', key: 'c' },
      { tenant: 'b', key: 'bc' },
      { tenant: 'a', key: 'BC' },
      { tenant: 'a' },
    ];
    await gateway.publishMany('order.approved', 5, (n) => owners[n]);
    await gateway.publish('order.drafted', { n: 'draft' }, owners[0]);

    const ids = await gateway.publishMany('order.shipped', 5, (n) => owners[n]);

    const froms = (await Promise.all(ids.map(changeOf))).map(({ from }) => from);
    assert.deepEqual(froms, [{ n: 0 }, { n: 1 }, { n: 2 }, { n: 3 }, null]);
    const { event } = await until(async () =>
      (await pull(gateway, other, { max: 100 })).find((lease) => lease.event.id === ids[0]),
    );
    assert.deepEqual(event.payload.from, { n: 'draft' });
  });

  test('passes over what the filter refused, and test events', async (t) => {
    const { gateway, sink, publish, changeOf } = await startWatching(t, { filter: { big: true } });
    await publish('approved', { big: true, n: 1 });
    await publish('approved', { big: false, n: 2 });
    const probe = await gateway.api('POST', `${sink.path}/test`, {});

    const id = await publish('shipped', { big: true, n: 3 });

    assert.equal((await changeOf(id)).from.n, 1);
    assert.equal((await changeOf(probe.id)).from, null);
  });

  test('is the same on a retry after a kill, though later events have come', async (t) => {
    const { gateway, sink, publish, changeOf } = await startWatching(t);
    await gateway.eventIs(await publish('approved', { n: 1 }), 'completed');
    sink.behaviour = receiver.hangs();
    const second = await publish('shipped', { n: 2 });
    const before = await changeOf(second);
    await publish('shipped', { n: 3 });
    sink.behaviour = receiver.accepts();

    await gateway.restart('SIGKILL');

    await gateway.eventIs(second, 'completed');
    assert.deepEqual(await changeOf(second), before);
    assert.deepEqual((await changeOf(await publish('shipped', { n: 4 }))).from, { n: 3 });
  });

  test('starts afresh after a payload that is not JSON, which itself fails', async (t) => {
    const { gateway, publish, changeOf } = await startWatching(t, { retry: NO_RETRY });
    await publish('approved', { n: 1 });
    const text = await publish('approved', 'not JSON');

    const { from, previous } = await changeOf(await publish('shipped', { n: 3 }));

    assert.deepEqual([from, previous], [null, null]);
    assert.match((await deliveryHas(gateway, text, { state: 'failed' })).error, /not JSON/);
  });

  test('starts afresh after an erased payload', async (t) => {
    const { gateway, publish, changeOf } = await startWatching(t);
    await gateway.api('DELETE', `/v1/events/${await publish('approved', { n: 1 })}/payload`);

    assert.equal((await changeOf(await publish('shipped', { n: 2 }))).from, null);
  });

  for (const batch of [null, batchesOf(1)]) {
    test(`does not send a payload erased while the next ${batch ? 'batch' : 'one'} waits`, async (t) => {
      const fields = { max_concurrency: 1, batch };
      const { gateway, sink, publish } = await startWatching(t, fields, {}, holds());
      const erased = await publish('approved', { name: 'private' });
      (await sink.received(1))[0].answer(204);
      await publish('approved', {}, { key: 'another' });
      const [, blocker] = await sink.received(2);
      await publish('shipped', { name: 'public' });
      // The delivery is read ahead by now, or else after the erasure.
      await gateway.eventIs((await gateway.publish('marker')).id, 'unmatched');

      await gateway.api('DELETE', `/v1/events/${erased}/payload`);
      blocker.answer(204);

      const [, , next] = await sink.received(3);
      next.answer(204);
      assert.equal(JSON.parse(next.body).from, null);
    });
  }

  test('covers a backfill in order, and goes on from it', async (t) => {
    const gateway = await startGateway(t);
    await gateway.publishMany('order.approved', 600, (n) => ({ key: `k${n % 3}` }));
    const sink = await gateway.subscribe(receiver.accepts(), CHANGES);

    await gateway.api('POST', `${sink.path}/replay`, { which: 'missing' });
    await sink.received(600);
    await gateway.publish('order.shipped', { n: 600 }, { key: 'k0' });

    for (const { body } of await sink.received(601)) {
      const { from, to } = JSON.parse(body);
      assert.deepEqual(from, to.n < 3 ? null : { n: to.n - 3 });
    }
  });

  test('is the payload of a pull', async (t) => {
    const gateway = await startGateway(t);
    const queue = await gateway.createSubscription({ ...CHANGES, ordering: 'key' });
    await gateway.publishMany('order.approved', 2, () => ({ key: 'o-1' }));
    await reported((await pullOne(gateway, queue)).completion_url, 'completed');

    const { from, patch } = (await pullOne(gateway, queue)).event.payload;

    assert.deepEqual([from, patch], [{ n: 0 }, [{ op: 'replace', path: '/n', value: 1 }]]);
  });
});

describe('past --retention', { concurrency: true }, () => {
  test('the latest event of a key is kept, until the next has been delivered', async (t) => {
    const { gateway, sink, publish, changeOf } = await startWatching(t, {}, BRIEFLY);
    const approved = await publish('approved', { n: 1 });
    await gateway.eventIs(approved, 'completed');
    await setState(gateway, sink, 'paused');
    await pruningPasses(gateway);
    const shipped = await publish('shipped', { n: 2 });
    await gateway.restart();
    await pruningPasses(gateway);

    await setState(gateway, sink, 'active');

    assert.deepEqual((await changeOf(shipped)).from, { n: 1 });
    await isPruned(gateway, approved);
  });

  test('a failed delivery keeps its previous event for a replay', async (t) => {
    const { gateway, sink, publish, changeOf } = await startWatching(
      t,
      { retry: NO_RETRY },
      BRIEFLY,
    );
    await gateway.eventIs(await publish('approved', { n: 1 }), 'completed');
    sink.behaviour = receiver.answers(500);
    const shipped = await publish('shipped', { n: 2 });
    await gateway.eventIs(shipped, 'failed');
    await pruningPasses(gateway);

    await gateway.api('POST', `/v1/events/${shipped}/replay`, {});

    await sink.received(3);
    assert.deepEqual((await changeOf(shipped)).from, { n: 1 });
  });

  for (const [how, fields] of [
    ['completed', {}],
    ['batched', { batch: { max_wait: '5ms' } }],
    ['collapsed', { collapse_window: '100ms' }],
  ]) {
    test(`one of 600 ${how} events is left for each key, and none after a delete`, async (t) => {
      const { gateway, sink } = await startWatching(t, fields, BRIEFLY);

      await gateway.publishMany('order.approved', 600, (n) => ({ key: `k${n % 3}` }));

      await holdsOnly(gateway, 3);
      await assertSound(gateway.data);
      await gateway.api('DELETE', sink.path);
      await holdsOnly(gateway, 0);
    });
  }

  test('a run of failures is let go once one delivery succeeds', async (t) => {
    const refusesFirst = ({ body }) => (JSON.parse(body).to.n < 4 ? 500 : 204);
    const { gateway } = await startWatching(t, { retry: NO_RETRY }, BRIEFLY, refusesFirst);

    await gateway.publishMany('order.approved', 5, () => ({ key: 'o-1' }));

    await holdsOnly(gateway, 1);
  });

  test('a change of format lets go of everything', async (t) => {
    const { gateway, sink } = await startWatching(t, {}, BRIEFLY);
    await gateway.publishMany('order.approved', 300, (n) => ({ key: `k${n}` }));
    await drained(gateway, sink);

    await gateway.api('PATCH', sink.path, { format: 'raw' });

    await holdsOnly(gateway, 0);
  });
});

/** Makes random documents, and small changes to them. */
function documents(seed) {
  const random = seededRandom(seed);
  const below = (limit) => Math.floor(random() * limit);
  const pick = (choices) => choices[below(choices.length)];
  const names = ['a', 'b', '', '0', '-', 'x/y', '~', '~1', 'é', '"\n'];
  const make = (depth) => {
    const items = range(depth ? below(5) : 0).map(() => make(depth - 1));
    const object = Object.fromEntries(items.map((item) => [pick(names), item]));
    return pick([items, object, object, pick([null, true, 0, 1, 1.5, '', '1', '😀'])]);
  };
  const change = (value) => {
    if (random() < 0.1) return make(3);
    if (value === null || typeof value !== 'object') return value;
    const entries = Object.entries(value).map(([name, item]) => [name, change(item)]);
    if (random() < 0.3) entries.splice(below(entries.length + 1), 0, [pick(names), make(2)]);
    if (random() < 0.2) entries.splice(below(entries.length), 1);
    return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  };
  return change;
}

test('fast-json-patch follows each key from nothing to its last event, through retries', async (t) => {
  const [events, keys] = [2000, 20];
  const fields = { batch: { max_events: 100, max_wait: '10ms' }, retry: QUICK_RETRY };
  const { gateway, sink } = await startWatching(t, fields, {}, receiver.failsFirst(1));
  const change = documents(6902);
  const payloads = [];
  for (const n of range(events)) payloads.push(change(payloads[n - keys] ?? { a: [{}] }));

  const line = (n) => ({ key: `k${n % keys}`, payload: payloads[n] });
  const ids = await gateway.publishMany('order.approved', events, line);

  await drained(gateway, sink);
  const rows = new Map(sink.requests.flatMap(rowsOf).map((row) => [row.event.id, row]));
  for (const [n, id] of ids.entries()) {
    const { from, to, patch } = rows.get(id);
    assert.deepEqual([from, to], [payloads[n - keys] ?? null, payloads[n]]);
    assert.deepEqual(jsonPatch.applyPatch(from, patch, true, false).newDocument, to);
  }
});
