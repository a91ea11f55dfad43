import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startFaultyGateway } from './support/faults.js';
import { MIB } from './support/folder.js';
import { assertProblem, startGateway } from './support/gateway.js';
import { drained, gate, QUICK_RETRY, range, roundTrip, statsAre } from './support/lanes.js';
import { receiver } from './support/receiver.js';
import { until } from './support/wait.js';

const HOUR_MS = 3_600_000;

const tryPublish = (gateway, tenant) =>
  gateway.request('POST', `/v1/events?type=a&tenant=${tenant}`, {});

describe("a subscription's limits", { concurrency: true }, () => {
  test('rate_limit spaces requests evenly, retries included', async (t) => {
    const gateway = await startGateway(t);
    const fields = { rate_limit: '20/s', retry: QUICK_RETRY };
    const subscriber = await gateway.subscribe(receiver.failsFirst(1), fields);
    const started = performance.now();
    await gateway.publishMany('a', 10);

    for (const [n, { at }] of (await subscriber.received(20)).entries()) {
      assert.ok(at - started >= n * 50 - 5, `request ${n} came after ${at - started} ms`);
    }
  });

  test('lifting rate_limit takes effect at once', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), { rate_limit: '1/h' });
    const ids = await gateway.publishMany('a', 20);
    await statsAre(gateway, subscriber, { pending: 19 });
    await roundTrip(gateway);
    assert.equal(subscriber.requests.length, 1);

    await gateway.api('PATCH', subscriber.path, { rate_limit: null });

    await subscriber.receivedAll(ids);
  });

  for (const limit of [1, 3, 10]) {
    test(`max_concurrency ${limit} is reached and never passed`, async (t) => {
      const gateway = await startGateway(t);
      const last = gate();
      const subscriber = await gateway.subscribe(
        () => (subscriber.requests.length <= 40 ? sleep(2, 204) : last()),
        { max_concurrency: limit },
      );
      await gateway.publishMany('a', 100);
      await subscriber.received(40 + limit);
      await roundTrip(gateway);
      last.open();

      await drained(gateway, subscriber);
      assert.equal(subscriber.peakInFlight, limit);
    });
  }
});

describe('429', { concurrency: true }, () => {
  const refusesOnce = (retryAfter) => {
    let requests = 0;
    return () => (requests++ ? 204 : { status: 429, headers: { 'retry-after': retryAfter() } });
  };

  const waits = {
    seconds: () => '2',
    'a date': () => new Date(Date.now() + 3000).toUTCString(),
  };
  for (const [form, retryAfter] of Object.entries(waits)) {
    test(`the whole lane waits for Retry-After as ${form}`, async (t) => {
      const gateway = await startGateway(t);
      const fields = { retry: QUICK_RETRY, max_concurrency: 1 };
      const subscriber = await gateway.subscribe(refusesOnce(retryAfter), fields);
      await gateway.publishMany('a', 10);

      const [refused, next] = await subscriber.received(11);

      assert.ok(next.at - refused.at >= 1950);
    });
  }

  for (const value of ['Sun, 06 Nov 1994 08:49:37 GMT', '0.4', '-1', '9'.repeat(20), 'soon']) {
    test(`Retry-After: ${value} falls back on the lane's own delay`, async (t) => {
      const gateway = await startGateway(t);
      const fields = { retry: { initial: '200ms' }, max_concurrency: 1 };
      const subscriber = await gateway.subscribe(
        refusesOnce(() => value),
        fields,
      );
      await gateway.publishMany('a', 3);

      const [refused, next] = await subscriber.received(4);

      assert.ok(next.at - refused.at >= 95);
    });
  }

  test('the wait is an hour at most, holds new events too, and holds no other lane', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(refusesOnce(() => '999999999'));
    await gateway.publish('a');
    const stats = await statsAre(gateway, subscriber, { held: 'throttled' });
    const waitMs = Date.parse(stats.held_until) - Date.now();
    assert.ok(waitMs > HOUR_MS / 2 && waitMs < HOUR_MS + 1000);

    await gateway.publish('a', {}, { priority: 'high' });
    await roundTrip(gateway);

    assert.equal(subscriber.requests.length, 1);
  });

  for (const batch of [null, { max_wait: '0s' }]) {
    test(`429s use up none of max_attempts${batch ? ' for a batch' : ''}`, async (t) => {
      const gateway = await startGateway(t);
      const retry = { initial: '10ms', max_delay: '40ms', max_attempts: 2 };
      const statuses = [429, 429, 500, 429, 429, 500];
      await gateway.subscribe(({ seen }) => statuses[seen - 1], { retry, batch });

      for (const id of await gateway.publishMany('alert', batch ? 2 : 1)) {
        await gateway.eventIs(id, 'failed');
        assert.deepEqual(
          (await gateway.attempts(id)).map(({ status }) => status),
          statuses,
        );
      }
    });
  }

  test('100 alerts all reach a subscriber that takes few at a time, without a storm', async (t) => {
    const gateway = await startGateway(t, { flags: ['--disable-after', '100ms'] });
    const accepted = new Set();
    let openAt = 0;
    const limited = ({ id, at }) => {
      if (at < openAt) return 429;
      openAt = at + 10;
      return accepted.add(id) && 204;
    };
    const subscriber = await gateway.subscribe(limited, { retry: { initial: '20ms' } });
    await gateway.publishMany('alert', 100);

    assert.equal((await drained(gateway, subscriber)).failed, 0);
    assert.equal(accepted.size, 100);
    assert.ok(subscriber.requests.length < 500, `${subscriber.requests.length} requests`);
  });
});

describe('publish limits', { concurrency: true }, () => {
  test("a tenant's own limit gives 429, lasts over a restart, and can be lifted", async (t) => {
    const gateway = await startGateway(t);
    const limited = await gateway.api('PATCH', '/v1/tenants/acme', { publish_limit: '3/h' });
    assert.deepEqual([limited.id, limited.publish_limit], ['acme', '3/h']);
    await gateway.restart();
    for (let n = 0; n < 3; n++) assert.equal((await tryPublish(gateway, 'acme')).status, 202);

    const refused = await tryPublish(gateway, 'acme');

    assertProblem(refused, 429, /acme is over its limit of 3\/h/);
    assert.ok(refused.headers['retry-after'] > 1000 && refused.headers['retry-after'] <= 1200);
    assert.equal((await gateway.list('/v1/events?tenant=acme')).length, 3);
    await gateway.publishMany('a', 50);
    await gateway.api('PATCH', '/v1/tenants/acme', { publish_limit: null });
    assert.equal((await tryPublish(gateway, 'acme')).status, 202);
  });

  test('--publish-limit counts each tenant apart, and yields to its own limit', async (t) => {
    const gateway = await startGateway(t, { flags: ['--publish-limit', '1/h'] });
    await gateway.api('PATCH', '/v1/tenants/large', { publish_limit: '100/h' });
    const statuses = [];
    for (const tenant of ['a', 'a', 'b', 'b', 'large', 'large']) {
      statuses.push((await tryPublish(gateway, tenant)).status);
    }
    assert.deepEqual(statuses, [202, 429, 202, 429, 202, 202]);
  });

  test('a batch may overdraw, and is refused whole if a tenant in it has', async (t) => {
    const gateway = await startGateway(t, { flags: ['--publish-limit', '5/h'] });
    await gateway.publishMany('a', 20, () => ({ tenant: 'spent' }));

    const lines = ['fresh', 'spent'].map((tenant) =>
      JSON.stringify({ type: 'a', payload: 1, tenant }),
    );

    assertProblem(
      await gateway.request('POST', '/v1/events/batch', lines.join('\n')),
      429,
      /spent/,
    );
    assert.deepEqual(await gateway.list('/v1/events?tenant=fresh'), []);
  });

  test('a publisher that waits for Retry-After is let in', async (t) => {
    const gateway = await startGateway(t, { flags: ['--publish-limit', '2/s'] });
    const refused = await until(() =>
      tryPublish(gateway, 'a').then((answer) => answer.status === 429 && answer),
    );
    await sleep(refused.headers['retry-after'] * 1000);
    assert.equal((await tryPublish(gateway, 'a')).status, 202);
  });

  test('a limit that is not a rate is refused', async (t) => {
    const gateway = await startGateway(t);
    for (const limit of ['fast', '0/s', '-1/s', '10/fortnight']) {
      const answer = await gateway.request('PATCH', '/v1/tenants/a', { publish_limit: limit });
      assertProblem(answer, 422, /publish_limit/);
    }
  });

  test('when the disk cannot keep up, the surplus gets 503 and is not stored', async (t) => {
    const { gateway, faults } = await startFaultyGateway(t, { sqlite: true });
    const payload = Buffer.alloc(MIB);
    const answers = [];
    faults.set({ holdSyncs: 1 });
    const all = range(24).map(async () => {
      answers.push(await gateway.request('POST', '/v1/events?type=a', payload));
    });

    await until(() => answers.length >= 8).finally(() => faults.set({ holdSyncs: 0 }));
    for (const answer of answers) {
      assertProblem(answer, 503, /overloaded/);
      assert.ok(answer.headers['retry-after'] >= 1);
    }

    await Promise.all(all);
    const taken = answers.filter(({ status }) => status === 202).map(({ json }) => json.id);
    const stored = (await gateway.list('/v1/events')).map(({ id }) => id);
    assert.deepEqual(stored.sort(), taken.sort());
    await gateway.publish('a', payload);
  });
});
