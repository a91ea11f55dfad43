import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import {
  AWKWARD_PAYLOADS,
  feedPath,
  idsOf,
  openStream,
  publishAwkward,
  readFeed,
  untilPruned,
} from './support/feed.js';
import { assertProblem, SANITIZER, startGateway } from './support/gateway.js';
import { inParallel, until } from './support/wait.js';

const page = (gateway, query = {}) => gateway.api('GET', feedPath(query));
const ask = (gateway, query, headers) =>
  gateway.request('GET', feedPath(query), undefined, headers);
const BULKY = () => ({ payload: 'x'.repeat(3000) });

/** Publishes from several producers at once, and returns the ids in order. */
async function publishConcurrently(gateway) {
  const ids = await inParallel(300, 12, (n) =>
    gateway.publishMany('order.placed', n % 10 ? 1 : 200),
  );
  return ids.flat().sort();
}

async function publishApart(gateway, count) {
  const events = [];
  while (events.length < count) {
    events.push(await gateway.publish('order.placed'));
    await until(() => Date.now() > Date.parse(events.at(-1).created_at));
  }
  return events;
}

describe('the feed', { concurrency: true }, () => {
  test('gives envelopes oldest first, and always a cursor to go on from', async (t) => {
    const gateway = await startGateway(t);
    const empty = await page(gateway);
    assert.deepEqual([empty.data, empty.more], [[], false]);

    const { id, created_at } = await gateway.publish('a.b', { n: 1 }, { tenant: 't', key: 'k' });
    const others = await gateway.publishMany('a.c', 150);
    const first = await page(gateway, { cursor: empty.next });
    assert.deepEqual(first.data[0], {
      ...{ id, type: 'a.b', tenant: 't', key: 'k', created_at },
      ...{ content_type: 'application/json', payload: { n: 1 } },
    });
    assert.deepEqual([first.data.length, first.more], [100, true]);

    await gateway.restart('SIGKILL');
    const second = await page(gateway, { cursor: first.next, limit: 51 });
    assert.deepEqual([idsOf(second.data), second.more], [others.slice(99), false]);
    assert.deepEqual(await page(gateway, { cursor: second.next }), { ...second, data: [] });
  });

  test('keeps the spelling of JSON, and marks other payloads and erased ones', async (t) => {
    const gateway = await startGateway(t);
    const erased = await gateway.publish('thing.made', { secret: 'a marker' });
    await publishAwkward(gateway);
    await gateway.api('DELETE', `/v1/events/${erased.id}/payload`);

    const answer = await ask(gateway, {});
    const [first, ...rest] = answer.json.data;
    assert.deepEqual([first.id, first.erased, first.payload], [erased.id, true, null]);
    assert.equal(rest.length, AWKWARD_PAYLOADS.length);
    for (const [index, { content_type, payload_encoding, payload }] of rest.entries()) {
      const [type, bytes] = AWKWARD_PAYLOADS[index];
      const encoding = { text: 'utf8', base64: 'base64' }[payload_encoding];
      assert.equal(content_type, type);
      if (encoding) assert.deepEqual(Buffer.from(payload, encoding), bytes);
      else assert.ok(answer.text.includes(`"payload":${bytes}}`), `${bytes}`);
    }
  });

  test('selects by tenant and by topic patterns', async (t) => {
    const gateway = await startGateway(t);
    const types = ['order.paid', 'order.line.added', 'invoice.paid'];
    await gateway.publishMany('', 6, (n) => ({ type: types[n % 3], tenant: n < 3 ? 'a' : 'b' }));
    const cases = [
      [{ tenant: 'b' }, [3, 4, 5]],
      [{ tenant: '*', types: 'order.*' }, [0, 3]],
      [{ tenant: 'a', types: 'order.#, *.paid' }, [0, 1, 2]],
      [{ tenant: 'nobody' }, []],
    ];
    for (const [query, expected] of cases) {
      const events = await readFeed(gateway, { ...query, limit: 2 });
      assert.deepEqual(
        events.map(({ payload }) => payload.n),
        expected,
      );
    }
  });

  test('finds a rare event past many others, and moves the cursor past those', async (t) => {
    const gateway = await startGateway(t);
    const ids = await gateway.publishMany('common', 12_000, (n) => n === 11_000 && { tenant: 'r' });
    const { data, next } = await page(gateway, { tenant: 'r', wait: '1m' });
    assert.deepEqual([idsOf(data), next], [[ids[11_000]], ids.at(-1)]);
  });

  test('since and until cut the log in two, and a cursor crosses the cut', async (t) => {
    const gateway = await startGateway(t);
    const events = await publishApart(gateway, 4);
    const cut = events[2].created_at;
    const before = await page(gateway, { until: cut });
    assert.deepEqual([idsOf(before.data), before.more], [idsOf(events.slice(0, 2)), false]);
    for (const query of [{ since: cut }, { cursor: before.next }]) {
      assert.deepEqual(idsOf(await readFeed(gateway, query)), idsOf(events.slice(2)));
    }
  });

  test('ends a page early when its payloads are large', async (t) => {
    const gateway = await startGateway(t);
    const ids = await gateway.publishMany('big', 5, () => ({ payload: 'x'.repeat(600_000) }));
    const { data, more } = await page(gateway);
    assert.deepEqual([data.length, more], [2, true]);
    assert.deepEqual(idsOf(await readFeed(gateway)), ids);
  });

  test('never skips or repeats an event under concurrent writes', async (t) => {
    const gateway = await startGateway(t);
    const follow = async (limit) => {
      const events = [];
      for (let cursor = ''; events.at(-1)?.type !== 'the.end'; ) {
        const { data, next } = await page(gateway, { cursor, limit, wait: '5m' });
        assert.notEqual(data.length, 0);
        events.push(...data);
        cursor = next;
      }
      return idsOf(events);
    };
    const followers = [37, 1000].map(follow);
    const ids = await publishConcurrently(gateway);
    ids.push((await gateway.publish('the.end')).id);
    for (const seen of await Promise.all(followers)) assert.deepEqual(seen, ids);
  });

  test('a long poll waits for an event that it wants, its deadline or a shutdown', async (t) => {
    const gateway = await startGateway(t);
    const [wanted, stopped] = ['wanted', 'never'].map((types) =>
      ask(gateway, { types, wait: '5m' }),
    );
    const other = await gateway.publish('other');
    const started = performance.now();
    const timedOut = await page(gateway, { types: 'wanted', wait: '300ms' });
    assert.ok(performance.now() - started >= 295);
    assert.deepEqual(timedOut, { data: [], next: other.id, more: false });

    const { id } = await gateway.publish('wanted');
    assert.deepEqual(idsOf((await wanted).json.data), [id]);
    await gateway.stop();
    assert.deepEqual((await stopped).json, { data: [], next: id, more: false });
  });

  test('a cursor behind retention gets 410, even where older events are kept', async (t) => {
    const gateway = await startGateway(t, { flags: ['--retention', '1s'] });
    await gateway.createSubscription({ types: ['owed'] });
    const kept = await gateway.publish('owed');
    const [missed, last] = await gateway.publishMany('unwanted', 2);
    await untilPruned(gateway, last);
    await gateway.restart('SIGKILL', { flags: [] });
    const fresh = await gateway.publish('unwanted');

    for (const query of [{ cursor: kept.id }, { cursor: missed }, { since: kept.created_at }]) {
      for (const accept of ['application/json', 'text/event-stream']) {
        const answer = await ask(gateway, query, { accept });
        assertProblem(answer, 410, /past retention.*start again/);
        assert.equal(answer.json.field, Object.keys(query)[0]);
      }
    }
    for (const query of [{}, { cursor: last }, { cursor: last, since: kept.created_at }]) {
      assert.deepEqual(idsOf(await readFeed(gateway, query)), [fresh.id]);
    }
  });

  test('what --max-disk prunes gives 410 too, and a stream is told so', async (t) => {
    const gateway = await startGateway(t, { flags: ['--max-disk', '32MiB'] });
    const stream = await openStream(gateway);
    stream.response.pause();
    const ids = [];
    while (ids.length < 100) ids.push((await gateway.publish('big', 'x'.repeat(600_000))).id);
    await untilPruned(gateway, ids[40]);
    assertProblem(await ask(gateway, { cursor: ids[0] }), 410);

    stream.response.resume();
    assert.equal(await stream.ending, true);
    assert.deepEqual(idsOf(stream.events), ids.slice(0, stream.events.length));
    const { event, data } = stream.blocks.at(-1);
    assert.deepEqual([event, JSON.parse(data).status], ['problem', 410]);
  });

  test('erasing a tenant is no gap', async (t) => {
    const gateway = await startGateway(t);
    const ids = await gateway.publishMany('a.b', 4, (n) => n % 2 && { tenant: 'gone' });
    await gateway.api('DELETE', '/v1/tenants/gone');
    await until(async () => (await readFeed(gateway)).length === 2);
    assert.deepEqual(idsOf(await readFeed(gateway, { cursor: ids[0] })), [ids[2]]);
  });

  test('names what is wrong with a request', async (t) => {
    const gateway = await startGateway(t);
    const stream = { accept: 'text/event-stream' };
    const cases = [
      [{ cursor: '17' }, /cursor must be an id/],
      [{ types: 'order.*,' }, /types is patterns.*%23/],
      [{ types: Array(257).fill('a').join() }, /more than 256/],
      [{ type: 'a.b' }, /not known here.*types/],
      [{ limit: 10_001 }, /from 1 to 10000/],
      [{ wait: '6m' }, /wait must be from/],
      [{ since: '2030-01-02T00:00:00Z', until: '2030-01-01T00:00:00Z' }, /before since/],
      [{ until: '2030-01-01T00:00:00Z' }, /no end/, stream],
      [{}, /Last-Event-ID must be an id/, { ...stream, 'last-event-id': '17' }],
    ];
    for (const [query, detail, headers] of cases) {
      assertProblem(await ask(gateway, query, headers), 422, detail);
    }
    assertProblem(await ask(gateway, {}, { authorization: null }), 401);
  });
});

describe('the feed as server-sent events', { concurrency: true }, () => {
  test('sends the same envelopes, each on one line under its id', async (t) => {
    const gateway = await startGateway(t);
    await gateway.publish('before.opening');
    const stream = await openStream(gateway);
    assert.equal(stream.response.headers['content-type'], 'text/event-stream');
    await publishAwkward(gateway);
    await stream.received(AWKWARD_PAYLOADS.length + 1);
    assert.deepEqual(stream.events, await readFeed(gateway));
    assert.deepEqual(idsOf(stream.blocks.filter(({ data }) => data)), idsOf(stream.events));
  });

  test('Last-Event-ID resumes with no gap or repeat, and overrides the cursor', async (t) => {
    const gateway = await startGateway(t);
    const { next: cursor } = await page(gateway);
    const writing = publishConcurrently(gateway).then(async (ids) => [
      ...ids,
      (await gateway.publish('the.end')).id,
    ]);
    const events = [];
    for (let lastId = ''; events.at(-1)?.type !== 'the.end'; lastId = events.at(-1).id) {
      const stream = await openStream(gateway, { cursor }, { 'last-event-id': lastId });
      await stream.received(1);
      events.push(...stream.events.slice(0, 700));
      stream.close();
    }
    assert.deepEqual(idsOf(events), await writing);
  });

  test('heartbeats outlast the request timeout, and carry the cursor forward', async (t) => {
    const gateway = await startGateway(t, { flags: ['--request-timeout', '2s'] });
    const stream = await openStream(gateway, { tenant: 'quiet', heartbeat: '100ms' });
    const { id } = await gateway.publish('of.another.tenant');
    await until(() => stream.blocks.filter((block) => block[''] === 'heartbeat').length > 25);
    assert.deepEqual([stream.lastId, stream.events], [id, []]);
  });

  test('clients that stop reading cost little memory, pin no log and miss nothing', async (t) => {
    const gateway = await startGateway(t, { flags: ['--request-timeout', '10m'] });
    const ids = await gateway.publishMany('bulky', 6000, BULKY);
    await gateway.restart();
    const residentMib = () =>
      /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${gateway.pid}/status`, 'utf8'))[1] / 1024;
    const beforeMib = residentMib();
    const streams = await inParallel(8, 8, async () => {
      const stream = await openStream(gateway);
      stream.response.pause();
      return stream;
    });

    // An erasure gets 503 for as long as a reader holds the log.
    const { id } = await gateway.publish('secret');
    const erase = () => gateway.request('DELETE', `/v1/events/${id}/payload`);
    await until(async () => (await erase()).status === 204);
    streams[0].response.resume();
    await streams[0].received(ids.length + 1);
    assert.deepEqual(idsOf(streams[0].events), [...ids, id]);
    // The others are owed over 100 MiB. A sanitizer keeps what is freed, so its size says nothing.
    assert.ok(SANITIZER || residentMib() - beforeMib < 32);
    await gateway.stop();
  });

  test('a client that takes nothing for the request timeout is cut off', async (t) => {
    // Connections to PostgreSQL would open meanwhile, and be counted.
    const gateway = await startGateway(t, { sqlite: true });
    await gateway.publishMany('bulky', 6000, BULKY);
    await gateway.restart('SIGTERM', { flags: ['--request-timeout', '1s'] });
    const descriptors = () => readdirSync(`/proc/${gateway.pid}/fd`).length;
    const whenIdle = descriptors();
    const stream = await openStream(gateway);
    stream.response.pause();
    await until(() => descriptors() <= whenIdle);
    stream.response.resume();
    assert.equal(await stream.ending, false);
  });

  test('a client that hangs up is let go', async (t) => {
    const gateway = await startGateway(t, { flags: ['--max-connections', '1'] });
    (await openStream(gateway, { heartbeat: '100ms' })).close();
    await until(async () => {
      const answer = await gateway.request('HEAD', '/v1/feed', undefined, {
        accept: 'text/event-stream',
      });
      return answer.status === 200;
    });
  });

  test('a shutdown ends it properly, at a place to resume from', async (t) => {
    const gateway = await startGateway(t);
    const stream = await openStream(gateway, { types: 'wanted' });
    await gateway.publish('wanted');
    const other = await gateway.publish('other');
    await gateway.restart();
    assert.deepEqual([await stream.ending, stream.lastId], [true, other.id]);

    const { id } = await gateway.publish('wanted');
    const resumed = await openStream(gateway, { types: 'wanted' }, { 'last-event-id': other.id });
    await resumed.received(1);
    assert.deepEqual(idsOf(resumed.events), [id]);
  });
});
