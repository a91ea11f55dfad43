import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { assertSound } from './support/folder.js';
import { send, startGateway } from './support/gateway.js';
import {
  drained,
  gate,
  numberOf,
  QUICK_RETRY,
  range,
  roundTrip,
  setState,
  statsAre,
} from './support/lanes.js';
import { receiver } from './support/receiver.js';
import { seededRandom, until } from './support/wait.js';

const arrivals = (subscriber) => subscriber.requests.map(numberOf);

const report = (url, status, more) => send('POST', url, { body: { status, ...more } });

describe('priority', { concurrency: true }, () => {
  const oneAtATime = { state: 'paused', max_concurrency: 1 };

  test('high goes before a backlog, even one that a restart left on disk', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), oneAtATime);
    await gateway.publishMany('a', 203, (n) => ({ priority: n < 200 ? 'normal' : 'high' }));
    await gateway.restart('SIGKILL');

    await setState(gateway, subscriber, 'active');

    await subscriber.received(203);
    assert.deepEqual(arrivals(subscriber), [200, 201, 202, ...range(200)]);
  });

  test('high takes the next free slot of a busy lane', async (t) => {
    const gateway = await startGateway(t);
    const answer = gate();
    const subscriber = await gateway.subscribe(answer, { max_concurrency: 1 });
    await gateway.publishMany('a', 100);
    await subscriber.received(1);

    const { id } = await gateway.publish('a', {}, { priority: 'high' });
    answer.open();

    assert.equal((await subscriber.received(2))[1].id, id);
  });

  test('low gets one turn in ten while there is other work', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), oneAtATime);
    await gateway.publishMany('a', 200, (n) => ({ priority: n < 100 ? 'low' : 'normal' }));

    await setState(gateway, subscriber, 'active');

    await subscriber.received(200);
    const low = arrivals(subscriber)
      .slice(0, 100)
      .filter((n) => n < 100);
    assert.deepEqual(low, range(10));
  });

  test('a bulk replay yields to new events in the same way', async (t) => {
    const gateway = await startGateway(t);
    const old = await gateway.publishMany('a', 100);
    const subscriber = await gateway.subscribe(receiver.accepts(), oneAtATime);
    await gateway.api('POST', `${subscriber.path}/replay`, { which: 'missing' });
    await statsAre(gateway, subscriber, { pending: 100 });
    await gateway.publishMany('a', 100);

    await setState(gateway, subscriber, 'active');

    const first = (await subscriber.received(200)).slice(0, 100);
    assert.equal(first.filter(({ id }) => old.includes(id)).length, 10);
  });
});

describe('ordering', { concurrency: true }, () => {
  test('strict sends one at a time in publish order, whatever the priority', async (t) => {
    const gateway = await startGateway(t);
    const fields = { ordering: 'strict', retry: QUICK_RETRY };
    const subscriber = await gateway.subscribe(receiver.failsFirst(1), fields);

    await gateway.publishMany('a', 12, (n) => ({ priority: ['low', 'normal', 'high'][n % 3] }));

    await drained(gateway, subscriber);
    assert.deepEqual(
      arrivals(subscriber),
      range(12).flatMap((n) => [n, n]),
    );
    assert.equal(subscriber.peakInFlight, 1);
  });

  test('a stuck key holds back only its own events, until it is cancelled', async (t) => {
    const gateway = await startGateway(t);
    const failsZero = (request) => (numberOf(request) === 0 ? 500 : 204);
    const fields = { ordering: 'key', retry: { initial: '1h' } };
    const subscriber = await gateway.subscribe(failsZero, fields);
    const keyOf = (n) => (n < 500 ? 'stuck' : n < 520 ? 'free' : undefined);
    const ids = await gateway.publishMany('a', 530, (n) => ({ key: keyOf(n) }));

    await statsAre(gateway, subscriber, { pending: 500, in_flight: 0 });
    assert.equal(subscriber.requests.length, 31);

    await gateway.api('POST', `/v1/events/${ids[1]}/cancel`);
    await roundTrip(gateway);
    assert.equal(subscriber.requests.length, 31);
    await gateway.api('POST', `/v1/events/${ids[0]}/cancel`);
    await subscriber.received(31 + 20);
    assert.deepEqual(arrivals(subscriber).slice(31, 51), range(22).slice(2));
  });

  for (const ordering of ['strict', 'key']) {
    test(`${ordering}: a final failure releases the next event`, async (t) => {
      const gateway = await startGateway(t);
      const fields = { ordering, retry: { ...QUICK_RETRY, max_attempts: 2 } };
      const subscriber = await gateway.subscribe((r) => (numberOf(r) === 1 ? 500 : 204), fields);
      await gateway.publishMany('a', 3, () => ({ key: 'k' }));

      assert.equal((await drained(gateway, subscriber)).failed, 1);
      assert.deepEqual(arrivals(subscriber), [0, 1, 1, 2]);
    });

    test(`${ordering}: the next event waits for a deferred completion`, async (t) => {
      const gateway = await startGateway(t);
      const fields = { ordering, completion: 'async' };
      const subscriber = await gateway.subscribe(receiver.answers(202), fields);
      await gateway.publishMany('a', 3, () => ({ key: 'k' }));
      const urlOf = (n) => subscriber.requests[n].headers['postern-completion-url'];
      await statsAre(gateway, subscriber, { awaiting: 1 });
      await gateway.restart('SIGKILL');
      await report(urlOf(0), 'working');
      await roundTrip(gateway);
      assert.deepEqual(arrivals(subscriber), [0]);

      await report(urlOf(0), 'completed');
      await subscriber.received(2);
      await report(urlOf(1), 'failed', { retry: false });

      await subscriber.received(3);
      assert.deepEqual(arrivals(subscriber), [0, 1, 2]);
    });
  }

  test('a scheduled event takes its place when it is due, and holds nothing up', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), { ordering: 'strict' });
    await gateway.publishMany('a', 3, (n) => (n === 0 ? { delay: '1h' } : {}));
    await subscriber.received(2);
    assert.deepEqual(arrivals(subscriber), [1, 2]);
  });
});

describe('ordering through failures and crashes', { concurrency: true }, () => {
  const COUNT = 90;

  /** Each subscribes in its own way, and hands every event's number to `work` for a verdict. */
  const modes = {
    sync: (gateway, fields, work) =>
      gateway.subscribe(async (request) => ((await work(numberOf(request))) ? 204 : 500), fields),

    async: (gateway, fields, work) =>
      gateway.subscribe(
        (request) => {
          finish(request.headers['postern-completion-url'], work(numberOf(request)));
          return 202;
        },
        { ...fields, completion: 'async', completion_timeout: '1s' },
      ),

    async pull(gateway, fields, work) {
      const queue = await gateway.createSubscription(fields);
      const consume = async () => {
        while (!queue.closed) {
          const { data } = await gateway
            .api('POST', `${queue.path}/pull`, { max: 3, wait: '100ms', lease: '1s' })
            .catch(() => sleep(10, { data: [] }));
          for (const { event, completion_url } of data)
            finish(completion_url, work(event.payload.n));
        }
      };
      return Object.assign(queue, { consumers: [consume(), consume()] });
    },
  };

  /** A report that meets a crash is lost, and the deadline brings the event back. */
  async function finish(url, verdict) {
    await report(url, (await verdict) ? 'completed' : 'failed').catch(() => {});
  }

  const cases = Object.keys(modes).flatMap((mode) => [
    { mode, ordering: 'strict', chains: 1 },
    { mode, ordering: 'key', chains: 5 },
  ]);
  for (const [seed, { mode, ordering, chains }] of cases.entries()) {
    test(`${ordering}, ${mode}: no event starts before the one ahead is done`, async (t) => {
      const random = seededRandom(seed + 1);
      const chainOf = range(COUNT).map(() => Math.floor(random() * chains));
      const ahead = (n) => chainOf.slice(0, n).lastIndexOf(chainOf[n]);
      const done = new Set([-1]);
      const early = [];
      const work = async (n) => {
        if (!done.has(ahead(n))) early.push(n);
        await sleep(random() * 4);
        return random() < 0.8 && done.add(n);
      };
      const gateway = await startGateway(t);
      const subscription = await modes[mode](gateway, { ordering, retry: QUICK_RETRY }, work);

      try {
        for (const start of [0, 30, 60]) {
          await gateway.publishMany('a', 30, (index) => ({
            payload: { n: start + index },
            key: `key-${chainOf[start + index]}`,
          }));
          await until(() => done.size > start + 10, 'some progress');
          if (start < 60) await gateway.restart('SIGKILL');
        }
        assert.equal((await drained(gateway, subscription)).failed, 0);
      } finally {
        subscription.closed = true;
        await Promise.all(subscription.consumers ?? []);
      }

      assert.deepEqual(early, []);
      assert.equal(done.size, COUNT + 1);
      await assertSound(gateway.data);
    });
  }
});
