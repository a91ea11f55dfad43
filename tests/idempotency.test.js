import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, startGateway } from './support/gateway.js';
import { clockAhead } from './support/preloads.js';
import { receiver } from './support/receiver.js';
import { inParallel } from './support/wait.js';

const HOUR_S = 3600;

function post(gateway, key, { body = { n: 0 }, query = 'type=a.b', headers } = {}) {
  const all = { 'idempotency-key': key, ...headers };
  return gateway.request('POST', `/v1/events?${query}`, body, all);
}

async function idOf(pending) {
  const answer = await pending;
  assert.equal(answer.status, 202, answer.text);
  return answer.json.id;
}

function postBatch(gateway, lines, headers) {
  const body = lines.map((line) => JSON.stringify({ type: 'a.b', payload: { n: 0 }, ...line }));
  return gateway.request('POST', '/v1/events/batch', body.join('\n'), headers);
}

describe('idempotency keys', { concurrency: true }, () => {
  test('fifty posts at once with one key make one event and one delivery', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts());

    const ids = await inParallel(50, 50, () => idOf(post(gateway, 'once')));

    assert.equal(new Set(ids).size, 1);
    await gateway.eventIs(ids[0], 'completed');
    assert.equal((await post(gateway, 'once')).json.state, 'completed');
    assert.equal((await gateway.list('/v1/events')).length, 1);
    assert.equal(subscriber.requests.length, 1);
  });

  test('of different requests that race with one key, one wins', async (t) => {
    const gateway = await startGateway(t);
    const answers = await inParallel(50, 50, (n) => post(gateway, 'once', { body: { n } }));
    assert.deepEqual(answers.map(({ status }) => status).sort(), [202, ...Array(49).fill(409)]);
  });

  test('any difference is a conflict, but each tenant has its own keys', async (t) => {
    const gateway = await startGateway(t);
    const first = await idOf(post(gateway, 'k'));
    for (const change of [
      { body: { n: 1 } },
      { headers: { 'content-type': 'text/plain' } },
      { query: 'type=a.c' },
      { query: 'type=a.b&key=x' },
      { query: 'type=a.b&priority=high' },
      { query: 'type=a.b&delay=1h' },
      { query: 'type=a.b&ttl=1h' },
    ]) {
      assertProblem(await post(gateway, 'k', change), 409, /different request/);
    }
    assert.equal(await idOf(post(gateway, 'k', { query: 'tenant=default&type=a.b' })), first);
    assert.notEqual(await idOf(post(gateway, 'k', { query: 'type=a.b&tenant=acme' })), first);
    assert.notEqual(await idOf(post(gateway, 'K')), first);
    assert.equal((await gateway.list('/v1/events')).length, 3);
  });

  test('a key holds after a stop and after a crash', async (t) => {
    const gateway = await startGateway(t);
    for (const signal of ['SIGTERM', 'SIGKILL']) {
      const first = await idOf(post(gateway, signal));
      await gateway.restart(signal);
      assert.equal(await idOf(post(gateway, signal)), first);
      assertProblem(await post(gateway, signal, { body: 'other' }), 409);
    }
  });

  test('a key holds for a day, and is then free again', async (t) => {
    const gateway = await startGateway(t);
    const first = await idOf(post(gateway, 'k'));

    await gateway.restart('SIGTERM', { env: clockAhead(23 * HOUR_S) });
    assert.equal(await idOf(post(gateway, 'k')), first);

    await gateway.restart('SIGTERM', { env: clockAhead(25 * HOUR_S) });
    const second = await idOf(post(gateway, 'k', { body: 'other' }));
    assert.notEqual(second, first);
    assert.equal(await idOf(post(gateway, 'k', { body: 'other' })), second);
  });

  test('lines of a batch share keys with each other and with single posts', async (t) => {
    const gateway = await startGateway(t);
    const old = await idOf(post(gateway, 'old'));

    const lines = ['old', 'new', 'old', 'new'].map((key) => ({ idempotency_key: key }));
    const { data } = (await postBatch(gateway, lines)).json;

    const fresh = await idOf(post(gateway, 'new'));
    assert.deepEqual(
      data.map(({ id }) => id),
      [old, fresh, old, fresh],
    );
    assert.equal((await gateway.list('/v1/events')).length, 2);
  });

  test('a conflict in a batch stores none of it, and uses up no key', async (t) => {
    const gateway = await startGateway(t);
    const lines = [{ idempotency_key: 'k' }, {}, { idempotency_key: 'k', payload: 2 }];

    const answer = await postBatch(gateway, lines);

    assertProblem(answer, 409);
    assert.deepEqual([answer.json.line, answer.json.field], [3, 'idempotency_key']);
    assertProblem(await postBatch(gateway, [{}], { 'idempotency-key': 'k' }), 422, /each line/);
    assert.deepEqual(await gateway.list('/v1/events'), []);
    await idOf(post(gateway, 'k', { body: 'other' }));
  });

  test('keys hold across the segments of the index, before and after a crash', async (t) => {
    const gateway = await startGateway(t);
    const keyed = (n) => ({ idempotency_key: `key-${n}` });
    const ids = await gateway.publishMany('a.b', 54_000, keyed);
    assert.equal(new Set(ids).size, ids.length);

    // Every 27th, so that each segment and the unindexed tail are all asked.
    const repeat = () =>
      gateway.publishMany('a.b', 2000, (n) => ({ ...keyed(n * 27), payload: { n: n * 27 } }));
    const expected = ids.filter((_, n) => n % 27 === 0);
    assert.deepEqual(await repeat(), expected);
    await gateway.restart('SIGKILL');
    assert.deepEqual(await repeat(), expected);

    assertProblem(await post(gateway, 'key-1'), 409);
    assert.equal((await gateway.api('GET', '/v1/events?limit=1')).data[0].id, ids.at(-1));
    await gateway.restart('SIGTERM', { env: clockAhead(25 * HOUR_S) });
    assert.ok((await idOf(post(gateway, 'key-1'))) > ids.at(-1));
  });
});
