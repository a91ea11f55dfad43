import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, startGateway } from './support/gateway.js';
import { receiver } from './support/receiver.js';
import { inParallel, until } from './support/wait.js';

const idsOf = (items) => items.map(({ id }) => id);
const search = (gateway, query, path = '/v1/events') =>
  gateway.list(`${path}?${new URLSearchParams(query)}`);

/** Event `n` of a long history. Most are filler, and the rest are spread evenly through it. */
function lineOf(n) {
  if (n % 101 !== 0) return { type: 'filler', tenant: n % 2 ? 'default' : 'bulk' };
  const turn = n / 101;
  const type = ['completed', 'failed', 'pending', 'unmatched', 'scheduled'][turn % 5];
  return {
    type,
    tenant: ['default', 'acme', 'bulk'][turn % 3],
    key: turn % 7 ? `key-${turn % 7}` : null,
    delay: type === 'scheduled' ? '1d' : null,
  };
}

/** Publishes the history, in which each type ends in the state of that name. */
async function publishHistory(gateway, count) {
  const fields = (...types) => ({ tenant: '*', types, retry: { max_attempts: 1 } });
  const pushed = await gateway.subscribe(
    ({ headers }) => (headers['postern-event-type'] === 'failed' ? 400 : 204),
    fields('completed', 'failed'),
  );
  await gateway.createSubscription(fields('pending', 'scheduled'));
  const ids = await gateway.publishMany('filler', count, lineOf);
  await until(async () => {
    const pending = await search(gateway, { state: 'pending' }, `${pushed.path}/deliveries`);
    return pending.length === 0;
  });
  const model = ids.map((id, n) => {
    const line = lineOf(n);
    return { id, ...line, state: line.type === 'filler' ? 'unmatched' : line.type };
  });
  return { pushed, model };
}

const FILTERS = [
  { tenant: 'acme' },
  { tenant: 'nobody' },
  { type: 'completed' },
  { type: 'failed', tenant: 'default' },
  { type: 'unmatched', tenant: 'bulk' },
  { key: 'key-3' },
  { key: 'key-3', state: 'failed' },
  { key: 'key-1', tenant: 'acme', type: 'pending', state: 'pending' },
  { state: 'completed' },
  { state: 'failed' },
  { state: 'pending' },
  { state: 'scheduled' },
  { state: 'cancelled' },
  { state: 'unmatched', tenant: 'acme' },
];

async function assertListsFit(gateway, { pushed, model }) {
  const fitting = (filter) =>
    model.filter((event) => Object.entries(filter).every(([name, value]) => event[name] === value));
  for (const filter of FILTERS) {
    const expected = idsOf(fitting(filter));
    const oldest = await search(gateway, { ...filter, order: 'oldest', limit: 37 });
    assert.deepEqual(idsOf(oldest), expected, JSON.stringify(filter));
    assert.deepEqual(idsOf(await search(gateway, filter)), expected.reverse());
  }
  for (const filter of [{}, { state: 'failed' }, { state: 'completed' }, { key: 'key-2' }]) {
    const expected = fitting(filter).filter(({ type }) => ['completed', 'failed'].includes(type));
    const deliveries = await search(gateway, { ...filter, limit: 23 }, `${pushed.path}/deliveries`);
    assert.deepEqual(
      deliveries.map(({ event, state }) => [event, state]),
      expected.map(({ id, state }) => [id, state]).reverse(),
    );
  }
}

describe('lists', { concurrency: true }, () => {
  test('every filter agrees with a simple model, across segments and a crash', async (t) => {
    const gateway = await startGateway(t);
    const history = await publishHistory(gateway, 54_000);
    await assertListsFit(gateway, history);

    await gateway.restart('SIGKILL');

    await assertListsFit(gateway, history);
    const busy = await search(gateway, { tenant: 'bulk', limit: 1000, order: 'oldest' });
    assert.deepEqual(idsOf(busy), idsOf(history.model.filter(({ tenant }) => tenant === 'bulk')));

    const sample = await search(gateway, { key: 'key-3' });
    const [since, before] = [sample.at(-10).created_at, sample[10].created_at];
    assert.deepEqual(
      await search(gateway, { key: 'key-3', since, until: before, limit: 9 }),
      sample.filter(({ created_at }) => created_at >= since && created_at < before),
    );
  });

  test('a cursor keeps its place through new events and a restart', async (t) => {
    const gateway = await startGateway(t);
    const ids = (await gateway.publishMany('a.b', 100)).reverse();
    const first = await gateway.api('GET', '/v1/events');
    assert.deepEqual(idsOf(first.data), ids.slice(0, 50));

    await gateway.publishMany('a.b', 10);
    await gateway.restart();

    const second = await gateway.api('GET', `/v1/events?cursor=${first.next}`);
    assert.deepEqual([idsOf(second.data), second.next], [ids.slice(50), null]);
  });

  test('attempts are listed in the order they began, in pages', async (t) => {
    const gateway = await startGateway(t);
    await inParallel(3, 3, () =>
      gateway.subscribe(receiver.failsFirst(2), { retry: { initial: '5ms' } }),
    );
    const { id } = await gateway.eventIs((await gateway.publish('a.b')).id, 'completed');

    const attempts = await gateway.attempts(id);

    const times = attempts.map(({ started_at }) => started_at);
    assert.deepEqual(times, [...times].sort());
    assert.deepEqual(attempts.map(({ number }) => number).sort(), [1, 1, 1, 2, 2, 2, 3, 3, 3]);
    assert.deepEqual(await gateway.list(`/v1/events/${id}/attempts?limit=2`), attempts);
    assertProblem(await gateway.request('GET', `/v1/events/${id}/attempts?cursor=x`), 422);
  });

  test('times come out in UTC in any zone, and go back in with any offset', async (t) => {
    // A rule rather than Asia/Bangkok, which would mean UTC on a machine with no zone files.
    const gateway = await startGateway(t, { env: { TZ: 'ICT-7' } });
    const startedMs = Date.now();
    const early = await gateway.publish('a.b');
    await until(() => Date.now() > Date.parse(early.created_at));
    const late = await gateway.publish('a.b');
    const lateMs = Date.parse(late.created_at);
    assert.ok(late.created_at.endsWith('Z') && lateMs >= startedMs && lateMs <= Date.now());

    const local = new Date(lateMs + 7 * 3_600_000).toISOString().replace('Z', '+07:00');
    for (const time of [late.created_at, local, encodeURIComponent(local)]) {
      assert.deepEqual(idsOf(await gateway.list(`/v1/events?since=${time}`)), [late.id]);
      assert.deepEqual(idsOf(await gateway.list(`/v1/events?until=${time}`)), [early.id]);
    }
    assert.deepEqual(await gateway.list('/v1/events?until=1970-01-01T00:00:00Z'), []);
  });
});
