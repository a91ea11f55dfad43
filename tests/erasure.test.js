import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { allAre, batchesOf, idsOf, startWithBatch } from './support/batches.js';
import { assertSound, folderText } from './support/folder.js';
import { assertProblem, startGateway } from './support/gateway.js';
import { drained, gate, QUICK_RETRY, range, setState } from './support/lanes.js';
import { receiver } from './support/receiver.js';
import { seededRandom, until } from './support/wait.js';

const echoes = (request) => ({ status: 200, body: request.body });

/** Text of about this size, any twenty bytes of which give away its number. */
const marked = (n, size) => `<mark${n}>`.repeat(Math.ceil(size / 10));

function marksIn(folder) {
  const found = folderText(folder).matchAll(/<mark(\d+)>/g);
  return new Set(Array.from(found, (match) => Number(match[1])));
}

function assertErased(folder, numbers) {
  const marks = marksIn(folder);
  assert.deepEqual(
    numbers.filter((n) => marks.has(n)),
    [],
  );
}

const erasePayload = (gateway, id) => gateway.api('DELETE', `/v1/events/${id}/payload`);

async function taskEnds(gateway, { id }) {
  const ended = (task) => task.state === 'completed' && task;
  return until(() => gateway.api('GET', `/v1/tasks/${id}`).then(ended), 'the erasure to end');
}

const eraseTenant = async (gateway, tenant) =>
  taskEnds(gateway, await gateway.api('DELETE', `/v1/tenants/${tenant}`));

describe('erasure', { concurrency: true }, () => {
  test('an erased payload, and each echo of it, is in no file once the answer comes', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(echoes);
    const sizes = [20, 3000, 8200, 300_000, 100];
    const ids = await gateway.publishMany('a', 5, (n) => ({ payload: marked(n, sizes[n]) }));
    await drained(gateway, subscriber);
    assert.equal(marksIn(gateway.data).size, 5);

    for (const id of ids.slice(0, 4)) await erasePayload(gateway, id);

    assert.deepEqual([...marksIn(gateway.data)], [4]);
    assert.equal((await gateway.event(ids[0])).state, 'completed');
    assertProblem(await gateway.request('GET', `/v1/events/${ids[0]}/payload`), 410, /erased/);
    assertProblem(await gateway.request('POST', `/v1/events/${ids[0]}/replay`), 410, /erased/);
    await erasePayload(gateway, ids[0]);
    await assertSound(gateway.data);
  });

  test('erasing a payload cancels the deliveries still owed', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(receiver.accepts(), { state: 'paused' });
    const [erased, kept] = await gateway.publishMany('a', 2);

    await erasePayload(gateway, erased);
    await setState(gateway, subscriber, 'active');

    await drained(gateway, subscriber);
    assert.deepEqual([...subscriber.counts.keys()], [kept]);
    assert.equal((await gateway.event(erased)).state, 'cancelled');
  });

  test('an echo that was in flight during the erasure is not stored', async (t) => {
    const gateway = await startGateway(t);
    const answer = gate();
    const subscriber = await gateway.subscribe((request) => answer().then(() => echoes(request)));
    const { id } = await gateway.publish('a', marked(1, 200));
    await subscriber.received(1);

    await erasePayload(gateway, id);
    answer.open();

    await until(async () => (await gateway.attempts(id)).length === 1);
    assertErased(gateway.data, [1]);
  });

  test('notices lose a result with its event, and those that show none are still sent', async (t) => {
    const gateway = await startGateway(t);
    await gateway.subscribe(echoes, { types: ['echoed'] });
    await gateway.subscribe(receiver.accepts(), { types: ['silent'] });
    const watcher = await gateway.subscribe(echoes, { types: ['postern.#'] });
    const line = (n) => ({ type: n < 3 ? 'echoed' : 'silent', payload: marked(n, 200) });
    const ids = await gateway.publishMany('', 2, line);
    await watcher.received(2);
    await drained(gateway, watcher);
    await setState(gateway, watcher, 'paused');
    ids.push(...(await gateway.publishMany('', 2, (n) => line(n + 2))));
    await allAre(gateway, ids, 'completed');

    for (const n of [0, 2, 3]) await erasePayload(gateway, ids[n]);

    assert.deepEqual([...marksIn(gateway.data)], [1]);
    await setState(gateway, watcher, 'active');
    await drained(gateway, watcher);
    assert.deepEqual(
      watcher.requests.slice(2).map(({ body }) => JSON.parse(body).event.id),
      [ids[3]],
    );
  });

  const markedLine = (n) => ({ payload: marked(n, 1) });

  for (const statuses of [[200], [500, 500, 200], [400, 200, 200]]) {
    test(`a member takes along the responses to its batches: ${statuses}`, async (t) => {
      const gateway = await startGateway(t);
      await gateway.createSubscription({ types: ['postern.#'] });
      const left = [...statuses];
      const quotes = ({ body }) => ({ status: left.shift(), body });
      await gateway.subscribe(quotes, { batch: batchesOf(4), retry: QUICK_RETRY });
      const ids = await gateway.publishMany('row', 4, markedLine);
      await allAre(gateway, ids, 'completed');
      assert.match((await gateway.attempts(ids[0]))[0].response, /<mark3>/);

      await erasePayload(gateway, ids[3]);

      assert.deepEqual([...marksIn(gateway.data)].sort(), [0, 1, 2]);
    });
  }

  for (const statuses of [[200], [500], [500, 200], [500, 500]]) {
    test(`a member erased in flight is not quoted later: ${statuses}`, async (t) => {
      const answer = gate();
      const quotes = async (request) => {
        if (idsOf(request).length < 4) return 204;
        if (request.seen === statuses.length) await answer();
        return { status: statuses[request.seen - 1], body: request.body };
      };
      const { gateway, sink, ids } = await startWithBatch(
        t,
        quotes,
        { retry: QUICK_RETRY },
        markedLine,
      );
      await sink.received(statuses.length);

      await erasePayload(gateway, ids[2]);
      answer.open();

      await drained(gateway, sink);
      assertErased(gateway.data, [2]);
    });
  }

  test("an erased tenant leaves nothing in the operator's batches and notices", async (t) => {
    const gateway = await startGateway(t);
    await gateway.createSubscription({ tenant: '*', types: ['postern.#'] });
    const fields = { tenant: '*', batch: batchesOf(2), retry: { max_attempts: 1 } };
    await gateway.subscribe(({ body }) => ({ status: 500, body }), fields);
    const line = (n) => ({ tenant: n ? 'leaving' : 'staying', key: marked(n, 1) });
    await allAre(gateway, await gateway.publishMany('row', 2, line), 'failed');

    await eraseTenant(gateway, 'leaving');

    assert.deepEqual([...marksIn(gateway.data)], [0]);
    assert.equal((await gateway.list('/v1/events?type=postern.delivery.failed')).length, 1);
    await assertSound(gateway.data);
  });

  test('an erased tenant leaves no payload, key, name or secret, and others keep all', async (t) => {
    const gateway = await startGateway(t);
    const tenant = 'leaving';
    const fields = { tenant, name: marked(9001, 1), headers: { 'x-key': marked(9002, 1) } };
    const served = await gateway.subscribe(echoes, fields);
    await gateway.createSubscription({ tenant });
    await gateway.api('PATCH', `/v1/tenants/${tenant}`, { publish_limit: '5000/s' });
    const everyone = await gateway.createSubscription({ tenant: '*' });
    const ids = await gateway.publishMany('a', 600, (n) => ({
      tenant: n % 2 ? 'staying' : tenant,
      key: marked(n, 1),
      idempotency_key: marked(n, 1),
      payload: marked(n, 200),
    }));
    await drained(gateway, served);

    assert.equal((await eraseTenant(gateway, tenant)).affected, 300);

    assertErased(gateway.data, [9001, 9002, ...range(300).map((n) => 2 * n)]);
    assert.equal(marksIn(gateway.data).size, 300);
    assert.ok(!folderText(gateway.data).includes(served.secret.slice('whsec_'.length)));
    assertProblem(await gateway.request('GET', `/v1/events/${ids[0]}`), 404);
    assert.deepEqual(await gateway.list(`/v1/subscriptions?tenant=${tenant}`), []);
    assert.equal((await gateway.api('GET', `/v1/tenants/${tenant}`)).publish_limit, null);
    assert.equal((await gateway.api('GET', `${everyone.path}/stats`)).pending, 300);
    await assertSound(gateway.data);
  });

  test("a tenant's erasure goes on after a crash", async (t) => {
    const gateway = await startGateway(t);
    await gateway.createSubscription({ tenant: 'leaving' });
    await gateway.publishMany('a', 6000, (n) => ({ tenant: 'leaving', payload: marked(n, 20) }));

    const task = await gateway.api('DELETE', '/v1/tenants/leaving');
    await gateway.restart('SIGKILL');

    await taskEnds(gateway, task);
    assertErased(gateway.data, range(6000));
    assert.equal((await assertSound(gateway.data)).events, 0);
  });

  // Deleting rows makes SQLite move their neighbours between pages, which can leave copies behind.
  for (const seed of [1, 2]) {
    test(`nothing erased survives a mix of pruning, erasing and sizes (seed ${seed})`, async (t) => {
      const random = seededRandom(seed);
      const gateway = await startGateway(t, { flags: ['--retention', '1s'] });
      await gateway.createSubscription({ tenant: '*', types: ['kept'] });
      const subscriber = await gateway.subscribe(echoes, { tenant: '*', types: ['kept'] });
      const events = range(1500).map((n) => ({
        n,
        type: random() < 0.3 ? 'pruned' : 'kept',
        tenant: `tenant-${Math.floor(random() * 4)}`,
        payload: marked(n, 20 + random() ** 4 * 12_000),
      }));
      const ids = await gateway.publishMany('', events.length, (n) => {
        const { type, tenant, payload } = events[n];
        return { type, tenant, payload };
      });
      await drained(gateway, subscriber);
      await until(async () => !(await gateway.api('GET', '/v1/events?type=pruned')).data.length);

      const erased = [];
      for (const tenant of ['tenant-0', 'tenant-1', 'tenant-2']) {
        const live = events.filter(({ n, type }) => type === 'kept' && !erased.includes(n));
        for (const { n } of live.filter(() => random() < 0.05)) {
          await erasePayload(gateway, ids[n]);
          erased.push(n);
        }
        assertErased(gateway.data, erased);
        await eraseTenant(gateway, tenant);
        erased.push(...events.filter((event) => event.tenant === tenant).map(({ n }) => n));
        assertErased(gateway.data, erased);
      }
      await assertSound(gateway.data);
    });
  }
});
