import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, send, startGateway } from './support/gateway.js';
import { drained, range, setState, statsAre } from './support/lanes.js';
import { receiver } from './support/receiver.js';
import { seededRandom, until } from './support/wait.js';

const STATES = ['pending', 'awaiting', 'completed', 'failed'];
const SLOW_RETRY = { initial: '1h' };

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const idsOf = (items) => items.map(({ id }) => id);
const countsOf = (stats) => STATES.map((state) => stats[state]);

/** Checks every count, age and list by state against the events themselves. */
async function assertExact(gateway, queues) {
  const events = await gateway.list('/v1/events?order=oldest&limit=1000');
  const all = events.flatMap((event) => event.deliveries.map((each) => ({ ...each, of: event })));
  const assertFits = async (path, deliveries) => {
    const stats = await gateway.api('GET', path);
    const inState = (wanted) => deliveries.filter(({ state }) => state === wanted).length;
    assert.deepEqual(countsOf(stats), STATES.map(inState), path);
    const oldest = deliveries.find(({ state, of }) => /ing$/.test(state) && !of.deliver_at);
    assert.equal(stats.oldest_unfinished_at, oldest?.of.created_at ?? null, path);
  };
  await assertFits('/v1/stats', all);
  for (const { id, path, tenant } of queues) {
    const own = all.filter(({ subscription }) => subscription === id);
    await assertFits(`${path}/stats`, own);
    await assertFits(`/v1/stats?tenant=${tenant}`, own);
    for (const state of STATES) {
      const listed = await gateway.list(`${path}/deliveries?state=${state}&order=oldest&limit=7`);
      assert.deepEqual(idsOf(listed), idsOf(own.filter((each) => each.state === state)));
    }
  }
  for (const state of ['pending', 'scheduled', 'completed', 'failed']) {
    const listed = await gateway.list(`/v1/events?tenant=a&state=${state}&order=oldest&limit=3`);
    const expected = events.filter((event) => event.tenant === 'a' && event.state === state);
    assert.deepEqual(idsOf(listed), idsOf(expected), state);
  }
}

describe('counts', { concurrency: true }, () => {
  test('stay exact through random work, crashes and erasure', async (t) => {
    const gateway = await startGateway(t);
    const random = seededRandom(9);
    const pick = (items) => items[Math.floor(random() * items.length)];
    const queues = [];
    for (const tenant of ['a', 'b', '*']) {
      queues.push(await gateway.createSubscription({ tenant, retry: SLOW_RETRY }));
    }
    const ids = [];
    const publish = async () => {
      const line = () => ({ tenant: pick(['a', 'b']), delay: pick([null, null, null, '1d']) });
      ids.push(...(await gateway.publishMany('x', pick([1, 3, 9]), line)));
    };
    const work = async () => {
      const { data } = await gateway.api('POST', `${pick(queues).path}/pull`, { max: 4 });
      for (const { completion_url } of data) {
        const status = pick(['completed', 'completed', 'failed', 'failed', 'working']);
        await send('POST', completion_url, { body: { status, retry: pick([true, false]) } });
      }
    };
    const act = (action) => () => gateway.request('POST', `/v1/events/${pick(ids)}/${action}`, {});

    await publish();
    for (const round of range(3)) {
      for (const _ of range(50)) {
        await pick([publish, work, work, work, act('cancel'), act('replay')])();
      }
      if (round > 0) await gateway.restart('SIGKILL');
      await assertExact(gateway, queues);
    }
    assert.ok(countsOf(await gateway.api('GET', '/v1/stats')).every((count) => count > 5));

    await gateway.api('DELETE', '/v1/tenants/b');
    await until(async () => (await gateway.list('/v1/events?tenant=b')).length === 0);
    await assertExact(gateway, [queues[0], queues[2]]);
  });

  test('survive the summing up of their log', async (t) => {
    const gateway = await startGateway(t);
    const queues = await Promise.all(range(60).map(() => gateway.createSubscription()));
    for (const count of range(100)) {
      await statsAre(gateway, queues[count % 60], { pending: count });
      await gateway.publish('x');
    }
    await gateway.restart('SIGKILL');
    assert.equal((await gateway.api('GET', '/v1/stats')).pending, 6000);
  });
});

test('statistics of a gateway in every kind of trouble', async (t) => {
  const gateway = await startGateway(t);
  const fields = (name, more) => ({ name, types: [name], tenant: 'acme', ...more });
  const once = { retry: { max_attempts: 1 } };
  const idle = await gateway.createSubscription(fields('idle', { tenant: 'other' }));
  const good = await gateway.subscribe(receiver.accepts(), fields('good'));
  await gateway.createSubscription(fields('short'));
  await gateway.createSubscription(fields('long', { tenant: 'other' }));
  const paused = await gateway.subscribe(receiver.accepts(), fields('paused', { state: 'paused' }));
  const failing = await gateway.subscribe(receiver.answers(500), fields('failing', once));
  const gone = await gateway.subscribe(receiver.answers(410), fields('gone'));
  const dead = await gateway.subscribe(
    receiver.answers(503),
    fields('dead', { retry: SLOW_RETRY }),
  );
  const throttled = await gateway.subscribe(
    receiver.answers(429, '', { 'retry-after': '600' }),
    fields('throttled'),
  );
  const published = { good: 20, short: 1, paused: 2, failing: 6, gone: 1, dead: 5, throttled: 1 };
  for (const [type, count] of Object.entries(published)) {
    await gateway.publishMany(type, count, () => ({ tenant: 'acme' }));
  }
  await gateway.publishMany('long', 9, () => ({ tenant: 'other' }));
  await drained(gateway, good);
  await statsAre(gateway, failing, { health: 'failing', failed: 6, held: null });
  await statsAre(gateway, gone, { health: 'disabled', failed: 1 });
  await statsAre(gateway, dead, { health: 'unreachable' });
  await statsAre(gateway, throttled, { health: 'throttled' });
  const names = async (query) =>
    (await gateway.list(`/v1/stats/subscriptions?${query}`)).map(({ name }) => name).join(' ');

  await t.test('the summary counts deliveries, and subscriptions by health', async () => {
    const whole = await gateway.api('GET', '/v1/stats');
    const unwell = { paused: 1, throttled: 1, failing: 1, unreachable: 1, disabled: 1 };
    assert.deepEqual(countsOf(whole), [18, 0, 20, 7]);
    assert.deepEqual(whole.subscriptions, { total: 9, healthy: 4, ...unwell });
    assert.ok(whole.accepting && whole.disk.used_bytes > 0 && whole.oldest_age_ms > 0);

    const acme = await gateway.api('GET', '/v1/stats?tenant=acme');
    assert.deepEqual([countsOf(acme), acme.disk], [[9, 0, 20, 7], undefined]);
    assert.deepEqual(acme.subscriptions, { total: 7, healthy: 2, ...unwell });
    assert.equal((await gateway.api('GET', '/v1/stats?tenant=nobody')).subscriptions.total, 0);
  });

  await t.test('subscriptions are listed in either order, in pages of any size', async () => {
    for (const limit of [1, 2, 7, 50]) {
      const expected = {
        'order=worst': 'gone dead failing throttled paused long short idle good',
        'order=created': 'idle good short long paused failing gone dead throttled',
        'order=worst&tenant=other': 'long idle',
        'order=worst&health=healthy': 'long short idle good',
        'health=healthy&tenant=acme': 'good short',
        'health=unreachable': 'dead',
        'health=paused&tenant=other': '',
      };
      for (const [query, list] of Object.entries(expected)) {
        assert.equal(await names(`${query}&limit=${limit}`), list, query);
      }
    }
    const [{ stats, ...subscription }] = await gateway.list(
      '/v1/stats/subscriptions?health=unreachable',
    );
    assert.deepEqual(subscription, await gateway.api('GET', dead.path));
    assert.deepEqual(
      [stats.pending, stats.held, stats.last_error],
      [5, 'unreachable', 'the subscriber answered 503'],
    );
  });

  await t.test('the series add up to what happened', async () => {
    const totals = { '': [45, 20, 7, 13], acme: [36, 20, 7, 13], other: [9, 0, 0, 0] };
    for (const window of ['10m', '24h']) {
      for (const [tenant, expected] of Object.entries(totals)) {
        const series = await until(async () => {
          const read = await gateway.api(
            'GET',
            `/v1/stats/series?window=${window}${tenant && `&tenant=${tenant}`}`,
          );
          return sum(read.failed_attempts) >= expected[3] && read;
        });
        const { time, published, completed, failed, failed_attempts, step_ms } = series;
        assert.deepEqual([published, completed, failed, failed_attempts].map(sum), expected);
        assert.equal(time.length * step_ms, window === '10m' ? 600_000 : 86_400_000);
        for (const [step, count] of completed.entries()) {
          assert.equal(series.latency_p50_ms[step] === null, count === 0);
          assert.ok(series.latency_p50_ms[step] <= series.latency_p99_ms[step]);
        }
      }
    }
  });

  await t.test("a tenant's portal link sees its own and no other's", async () => {
    const { token } = await gateway.api('POST', '/v1/tenants/other/portal-links', {});
    const get = (path) =>
      gateway.request('GET', path, undefined, { authorization: `Bearer ${token}` });
    const { json: summary } = await get('/v1/stats');
    assert.deepEqual([summary.tenant, summary.pending, summary.disk], ['other', 9, undefined]);
    assert.equal(sum((await get('/v1/stats/series')).json.published), 9);
    assert.equal((await get('/v1/stats/subscriptions?order=worst')).json.data.length, 2);
    assert.equal((await get(`${idle.path}/stats`)).json.health, 'healthy');
    assertProblem(await get(`${good.path}/stats`), 404);
    assertProblem(await get('/metrics'), 403);
    for (const route of ['', '/series', '/subscriptions']) {
      assertProblem(await get(`/v1/stats${route}?tenant=acme`), 403);
    }
  });

  await t.test('a bad parameter is named', async () => {
    const bad = { 'series?window=1y': /10m, 24h/, 'subscriptions?cursor=1-2': /cursor/ };
    for (const [path, detail] of Object.entries(bad)) {
      assertProblem(await gateway.request('GET', `/v1/stats/${path}`), 422, detail);
    }
  });

  await t.test('health follows changes, and what is stored of it outlasts a restart', async () => {
    await setState(gateway, paused, 'active');
    await gateway.api('DELETE', dead.path);
    await gateway.api('DELETE', throttled.path);
    await drained(gateway, paused);
    const expected = 'gone failing long short idle good paused';
    assert.equal(await names('order=worst'), expected);
    await gateway.restart();
    assert.equal(await names('order=worst'), expected);
  });
});
