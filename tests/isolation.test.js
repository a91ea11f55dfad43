import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startFaultyGateway } from './support/faults.js';
import { assertSound } from './support/folder.js';
import { assertProblem, startGateway } from './support/gateway.js';
import {
  drained,
  gate,
  numberOf,
  QUICK_RETRY,
  roundTrip,
  setState,
  startCramped,
  statsAre,
} from './support/lanes.js';
import { receiver, startReceiver } from './support/receiver.js';
import { inParallel, until } from './support/wait.js';

const notices = (gateway) => gateway.subscribe(undefined, { types: ['postern.subscription.*'] });

function noticeOf(watcher, what) {
  const type = `postern.subscription.${what}`;
  const payloads = () => watcher.requests.map((request) => JSON.parse(request.body));
  return until(() => payloads().find((payload) => payload.type === type), type);
}

const isDisabled = (gateway, { path }) =>
  until(() => gateway.api('GET', path).then((found) => found.state === 'disabled' && found));

async function subscribeHanging(t, gateway, count, fieldsOf) {
  const hung = await startReceiver(t, receiver.hangs());
  await inParallel(count, 16, (n) =>
    gateway.createSubscription({ url: `${hung.url}/${n}`, timeout: '2m', ...fieldsOf(n) }),
  );
  return hung;
}

describe('windows', { concurrency: true }, () => {
  test('a hung subscriber gets four requests, and a healthy one all of its own', async (t) => {
    const gateway = await startGateway(t);
    const hung = await gateway.subscribe(receiver.hangs(), { timeout: '2m' });
    const healthy = await gateway.subscribe(receiver.accepts());

    await healthy.receivedAll(await gateway.publishMany('a', 1000));

    assert.equal((await hung.received(4)).length, 4);
    await statsAre(gateway, hung, { pending: 1000, in_flight: 4, concurrency: 4, held: null });
  });

  test('a window grows while work waits, and not under a trickle', async (t) => {
    const gateway = await startGateway(t);
    const slow = await gateway.subscribe(() => sleep(20, 204));
    for (let n = 0; n < 10; n++) await gateway.publish('a', {}, { wait: '30s' });
    assert.equal((await drained(gateway, slow)).concurrency, 4);

    await gateway.publishMany('a', 600);

    assert.ok((await drained(gateway, slow)).concurrency > 32);
  });

  for (const [status, concurrency] of Object.entries({ 429: 2, 503: 2, 500: 4, 404: 4 })) {
    test(`four answers of ${status} at once leave a window of ${concurrency}`, async (t) => {
      const gateway = await startGateway(t);
      const answer = gate();
      const subscriber = await gateway.subscribe(answer, { retry: { initial: '1h' } });
      await gateway.publishMany('a', 4);
      await subscriber.received(4);

      answer.open(Number(status));

      assert.equal(
        (await statsAre(gateway, subscriber, { in_flight: 0 })).concurrency,
        concurrency,
      );
    });
  }

  test('timeouts shrink the window, and then open the breaker', async (t) => {
    const gateway = await startGateway(t);
    const hung = await gateway.subscribe(receiver.hangs(), { timeout: '100ms' });
    await gateway.publishMany('a', 50);
    await statsAre(gateway, hung, { held: 'unreachable', concurrency: 1, pending: 50 });
  });
});

describe('the breaker', { concurrency: true }, () => {
  test('a dead subscriber gets single, spaced probes, and its backlog drains by itself', async (t) => {
    const gateway = await startGateway(t);
    const watcher = await notices(gateway);
    const retry = { initial: '60ms', max_delay: '60ms' };
    const subscriber = await gateway.subscribe(receiver.answers(503), { retry });
    const ids = await gateway.publishMany('a', 1000);
    await statsAre(gateway, subscriber, { held: 'unreachable', in_flight: 0 });

    const before = subscriber.requests.length;
    const probes = (await subscriber.received(before + 8)).slice(before, before + 8);
    for (let i = 1; i < probes.length; i++) assert.ok(probes[i].at - probes[i - 1].at >= 25);
    assert.equal((await gateway.event(ids[500])).deliveries[0].attempts, 0);
    assert.equal((await noticeOf(watcher, 'failing')).subscription.id, subscriber.id);

    const answer = gate();
    const failures = subscriber.requests.length;
    let answered = 0;
    subscriber.behaviour = () => (answered++ ? answer() : 204);
    await subscriber.received(failures + 2);
    await roundTrip(gateway);
    assert.ok(subscriber.inFlight <= 2, 'it is not flooded on its return');
    answer.open();

    const stats = await drained(gateway, subscriber);
    assert.deepEqual([stats.failed, stats.held, stats.failing_since], [0, null, null]);
    assert.equal(subscriber.requests.length, failures + ids.length);
    await noticeOf(watcher, 'recovered');
  });

  test('a subscriber that refuses connections gets everything when it is back', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), { retry: QUICK_RETRY });
    await subscriber.stop();
    const ids = await gateway.publishMany('a', 300);
    await statsAre(gateway, subscriber, { held: 'unreachable' });
    await gateway.restart('SIGKILL');
    await statsAre(gateway, subscriber, { held: 'unreachable', pending: 300 });

    await subscriber.start();

    await subscriber.receivedAll(ids);
  });

  test('old payloads that crash the subscriber cannot keep the lane shut', async (t) => {
    const gateway = await startGateway(t);
    const crashes = (request) => (numberOf(request) < 20 ? 502 : 204);
    const subscriber = await gateway.subscribe(crashes, { retry: QUICK_RETRY });
    const ids = await gateway.publishMany('a', 40);
    await subscriber.receivedAll(ids.slice(20));
  });

  test('errors from a subscriber that answers do not open it', async (t) => {
    const gateway = await startGateway(t);
    const retry = { initial: '1h' };
    const subscriber = await gateway.subscribe(receiver.answers(500), { retry });
    await subscriber.receivedAll(await gateway.publishMany('a', 100));
    assert.equal((await statsAre(gateway, subscriber, { in_flight: 0 })).held, null);
  });

  test("a dead subscriber's backlog fails at max_age untried, and can be replayed", async (t) => {
    const gateway = await startGateway(t);
    const retry = { initial: '100ms', max_age: '1s' };
    const subscriber = await gateway.subscribe(receiver.answers(503), { retry });
    await gateway.publishMany('a', 1000);

    await statsAre(gateway, subscriber, { pending: 0, failed: 1000 });
    assert.ok(subscriber.requests.length < 50);

    subscriber.behaviour = receiver.accepts();
    await gateway.api('PATCH', subscriber.path, { retry: { max_age: '1h' } });
    await gateway.api('POST', `${subscriber.path}/replay`, { which: 'failed' });
    await statsAre(gateway, subscriber, { pending: 0, failed: 0 });
  });
});

describe('disabling, pausing and deleting', { concurrency: true }, () => {
  test('410 disables at once, with a notice, and what it missed can be replayed', async (t) => {
    const gateway = await startGateway(t);
    const watcher = await notices(gateway);
    const subscriber = await gateway.subscribe(receiver.answers(410), { types: ['a'] });
    const ids = await gateway.publishMany('a', 100);

    assert.match((await isDisabled(gateway, subscriber)).disabled_reason, /410/);
    assert.match((await noticeOf(watcher, 'disabled')).reason, /410/);
    ids.push((await gateway.publish('a')).id);
    await statsAre(gateway, subscriber, { failed: 101, held: 'disabled' });
    assert.ok(subscriber.requests.length <= 4);
    assertProblem(await gateway.request('POST', `${subscriber.path}/replay`, {}), 409, /active/);

    subscriber.behaviour = receiver.accepts();
    assert.equal((await setState(gateway, subscriber, 'active')).disabled_reason, null);
    await gateway.api('POST', `${subscriber.path}/replay`, {});
    await statsAre(gateway, subscriber, { pending: 0, failed: 0 });
    await subscriber.receivedAll(ids);
  });

  for (const status of [500, 503]) {
    test(`unbroken ${status} disables after --disable-after, and no sooner`, async (t) => {
      const gateway = await startGateway(t, { flags: ['--disable-after', '1s'] });
      const watcher = await notices(gateway);
      const fields = { types: ['a'], retry: QUICK_RETRY };
      const subscriber = await gateway.subscribe(receiver.answers(status), fields);
      const started = performance.now();
      await gateway.publish('a');

      await isDisabled(gateway, subscriber);

      assert.ok(performance.now() - started >= 990);
      assert.match((await noticeOf(watcher, 'disabled')).reason, /every attempt failed for 1s/);
    });
  }

  test('a restart does not forget how long a subscriber has been failing', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.answers(500), { retry: QUICK_RETRY });
    await gateway.publish('a');
    const since = await until(
      async () => (await gateway.api('GET', subscriber.path)).failing_since,
    );
    await gateway.restart('SIGKILL');
    assert.equal((await statsAre(gateway, subscriber, {})).failing_since, since);
  });

  for (const status of [404, 503]) {
    test(`a spell of ${status} under load disables nothing and loses nothing`, async (t) => {
      const gateway = await startGateway(t);
      const retry = { initial: '50ms', max_delay: '200ms' };
      const subscriber = await gateway.subscribe(receiver.answers(status), { retry });
      const ids = [];
      for (let round = 1; round <= 8; round++) {
        ids.push(...(await gateway.publishMany('a', 40)));
        await subscriber.received(subscriber.requests.length + 1);
      }
      const accepted = new Set();
      subscriber.behaviour = ({ id }) => accepted.add(id) && 204;

      assert.equal((await drained(gateway, subscriber)).failed, 0);
      assert.equal(accepted.size, ids.length);
      assert.equal((await gateway.api('GET', subscriber.path)).state, 'active');
    });
  }

  test('a paused backlog outlives max_age and retention', async (t) => {
    const { gateway, faults } = await startFaultyGateway(t);
    const fields = { types: ['a'], state: 'paused', retry: QUICK_RETRY };
    const subscriber = await gateway.subscribe(receiver.failsFirst(1), fields);
    const { id } = await gateway.publish('a');
    const younger = `/v1/events/${(await gateway.publish('unmatched')).id}`;
    await gateway.stop();
    faults.set({ clockStepS: 40 * 24 * 3600 });
    await gateway.start();
    await until(async () => (await gateway.request('GET', younger)).status === 404);
    assert.equal(subscriber.requests.length, 0);

    await setState(gateway, subscriber, 'active');

    assert.equal((await subscriber.received(2))[1].id, id);
  });

  test('a large backlog is kept by a pause, and nothing is sent after a delete', async (t) => {
    const count = 20_000;
    const gateway = await startGateway(t);
    const first = gate();
    const subscriber = await gateway.subscribe(first, { max_concurrency: 1, timeout: '2m' });
    const ids = await gateway.publishMany('a', count);
    await subscriber.received(1);

    await setState(gateway, subscriber, 'paused');
    first.open();
    await statsAre(gateway, subscriber, { pending: count - 1, in_flight: 0, held: 'paused' });
    await roundTrip(gateway);
    assert.equal(subscriber.requests.length, 1);

    const second = gate();
    subscriber.behaviour = second;
    await setState(gateway, subscriber, 'active');
    await subscriber.received(2);
    await gateway.api('DELETE', subscriber.path);
    second.open();
    assertProblem(await gateway.request('GET', subscriber.path), 404);
    await roundTrip(gateway);
    await gateway.restart('SIGKILL');

    const { deliveries } = await gateway.eventIs(ids[2], 'cancelled');
    assert.match(deliveries[0].error, /deleted/);
    assert.equal(subscriber.requests.length, 2);
    assert.equal((await assertSound(gateway.data)).unfinished, 0);
  });
});

describe('fairness', { concurrency: true }, () => {
  test("one tenant's 200 hanging endpoints leave slots for another's alert", async (t) => {
    const gateway = await startCramped(t, 500);
    const hung = await subscribeHanging(t, gateway, 200, () => ({ tenant: 'noisy' }));
    const quiet = await gateway.subscribe(receiver.accepts(), { tenant: 'quiet' });
    await gateway.publishMany('a', 250, () => ({ tenant: 'noisy' }));
    await hung.received(50);

    await gateway.publish('alert', {}, { tenant: 'quiet' });

    await quiet.received(1);
    assert.equal(hung.requests.length, 50, 'half of the 100 slots, and none has ended');
  });

  test('a subscriber that answers is not held back by hanging ones of its tenant', async (t) => {
    const gateway = await startCramped(t, 500);
    const healthy = await gateway.subscribe(receiver.accepts());
    await gateway.publish('a', {}, { wait: '30s' });
    const hung = await subscribeHanging(t, gateway, 100, () => ({}));

    await healthy.receivedAll(await gateway.publishMany('a', 200));

    assert.ok(hung.requests.length <= 50);
  });

  test('busy lanes of a tenant do not shut out its new one', async (t) => {
    const gateway = await startCramped(t, 500);
    const slow = await startReceiver(t, () => sleep(100, 204));
    await inParallel(6, 6, () => gateway.createSubscription({ url: slow.url, types: ['bulk'] }));
    const quiet = await gateway.subscribe(receiver.accepts(), { types: ['alert'] });
    await gateway.publishMany('bulk', 1000);
    await slow.received(400);

    await gateway.publish('alert');

    await quiet.received(1);
    assert.ok(slow.requests.length < 4000, 'it waited for their backlogs to end');
  });

  test('with every slot held, publishing still answers, and lanes then take turns', async (t) => {
    const gateway = await startCramped(t, 256);
    const hung = await subscribeHanging(t, gateway, 150, (n) => ({ tenant: `t${n}` }));
    const answer = gate();
    hung.behaviour = answer;
    await gateway.publishMany('a', 1500, (n) => ({ tenant: `t${n % 150}` }));
    await hung.received(51);

    await inParallel(200, 20, () => gateway.publish('unmatched'));
    assert.equal(hung.openConnections, 51);

    answer.open();
    const requests = await hung.received(1500);
    assert.equal(new Set(requests.slice(0, 750).map(({ url }) => url)).size, 150);
    assert.ok(hung.peakConnections <= 51 + 64);
  });

  test('connections to one subscriber are reused', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), { max_concurrency: 16 });
    await subscriber.receivedAll(await gateway.publishMany('a', 3000));
    assert.ok(subscriber.connections <= 64, `${subscriber.connections} connections`);
  });
});
