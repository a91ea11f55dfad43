// What a batch holds, when it closes, and how it is retried and halved.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  allAre,
  batchesOf,
  idsOf,
  linesOf,
  plainBody,
  refusesBadRows,
  rowsOf,
  startWithBatch,
} from './support/batches.js';
import { assertSound, countRows, KIB, MIB } from './support/folder.js';
import { assertProblem, startGateway } from './support/gateway.js';
import { drained, QUICK_RETRY, range, setState, statsAre } from './support/lanes.js';
import { deliveryOf } from './support/lifecycle.js';
import { receiver, verify } from './support/receiver.js';
import { seededRandom, until } from './support/wait.js';

const sizesOf = (requests) => requests.map((request) => linesOf(request).length);
const sortedIds = (requests) => requests.flatMap(idsOf).sort();

describe('closing', { concurrency: true }, () => {
  test('max_events closes a batch, and the rest wait for the next', async (t) => {
    const gateway = await startGateway(t);
    const sink = await gateway.subscribe(receiver.accepts(), { batch: batchesOf(10) });

    const ids = await gateway.publishMany('row', 25);
    await statsAre(gateway, sink, { pending: 5 });
    assert.deepEqual(sortedIds(sink.requests), ids.slice(0, 20));
    ids.push(...(await gateway.publishMany('row', 5)));

    await drained(gateway, sink);
    assert.deepEqual(sizesOf(sink.requests), [10, 10, 10]);
    assert.deepEqual(idsOf(sink.requests[2]), ids.slice(20));
    assert.equal(sink.counts.size, 3);
  });

  test('max_bytes closes a batch, and a larger event goes alone', async (t) => {
    const gateway = await startGateway(t);
    const batch = batchesOf(1000, { max_bytes: '10KiB' });
    const sink = await gateway.subscribe(receiver.accepts(), { batch, max_concurrency: 1 });

    await gateway.publishMany('row', 8, (n) => ({ payload: 'x'.repeat(n < 7 ? 3000 : 20_000) }));

    await drained(gateway, sink);
    assert.deepEqual(sizesOf(sink.requests), [3, 3, 1, 1]);
    assert.ok(sink.requests.slice(0, 3).every(({ body }) => body.length <= 10 * KIB));
  });

  test('max_wait counts from the oldest event, however many follow', async (t) => {
    const gateway = await startGateway(t);
    const sink = await gateway.subscribe(receiver.accepts(), {
      batch: { max_events: 10_000, max_wait: '300ms' },
    });
    const started = performance.now();

    await until(async () => (await gateway.publish('row')) && sink.requests.length);

    assert.ok(sink.requests[0].at - started >= 295);
  });

  test('a high-priority event closes the batch, and so does a test event', async (t) => {
    const gateway = await startGateway(t);
    const sink = await gateway.subscribe(receiver.accepts(), { batch: batchesOf(100) });
    const ids = await gateway.publishMany('row', 3, (n) => ({
      priority: ['low', 'normal', 'high'][n],
    }));
    assert.deepEqual(idsOf((await sink.received(1))[0]), ids);

    await gateway.api('POST', `${sink.path}/test`, {});

    assert.equal(rowsOf((await sink.received(2))[1])[0].test, true);
  });

  test('a backlog on disk goes in full batches of the largest size', async (t) => {
    const gateway = await startGateway(t);
    const batch = batchesOf(10_000, { max_bytes: '4MiB' });
    const sink = await gateway.subscribe(receiver.accepts(), { batch, state: 'paused' });
    const ids = await gateway.publishMany('row', 20_000);
    await gateway.restart();

    await setState(gateway, sink, 'active');

    assert.deepEqual(sizesOf(await sink.received(2)), [10_000, 10_000]);
    assert.deepEqual(sortedIds(sink.requests), ids);
  });
});

describe('the body', { concurrency: true }, () => {
  test('is a signed line for each envelope, of every tenant', async (t) => {
    const line = (n) => ({ tenant: `t${n}`, key: `k${n}` });
    const { gateway, sink, ids, first } = await startWithBatch(
      t,
      receiver.accepts(),
      { tenant: '*' },
      line,
    );

    verify(first, sink.secret);
    assert.match(first.id, /^batch_[0-9a-f]+$/);
    assert.equal(first.headers['content-type'], 'application/x-ndjson');
    assert.equal(first.headers['postern-batch-size'], '4');
    assert.equal(first.headers['postern-event-type'], undefined);
    const expected = (await allAre(gateway, ids, 'completed')).map(({ id, created_at }, n) => ({
      id,
      type: 'row',
      ...line(n),
      created_at,
      content_type: 'application/json',
      payload: { n },
    }));
    assert.deepEqual(rowsOf(first), expected);
  });

  test('can be an array of templated rows', async (t) => {
    const gateway = await startGateway(t);
    const sink = await gateway.subscribe(receiver.accepts(), {
      batch: batchesOf(3, { encoding: 'array' }),
      format: 'template',
      template: { id: '{{event.id}}', number: '{{payload.n}}' },
    });

    const ids = await gateway.publishMany('row', 3);

    const [request] = await sink.received(1);
    assert.equal(request.headers['content-type'], 'application/json');
    assert.deepEqual(
      JSON.parse(request.body),
      ids.map((id, number) => ({ id, number })),
    );
  });

  test('can be gzipped, and is signed as it was before that', async (t) => {
    const batch = batchesOf(4, { gzip: true });
    const { sink, first } = await startWithBatch(t, receiver.accepts(), { batch });

    assert.equal(first.headers['content-encoding'], 'gzip');
    assert.ok(first.body.length < plainBody(first).length);
    verify({ ...first, body: plainBody(first) }, sink.secret);
  });

  for (const fields of [{}, { format: 'template', template: { payload: '{{payload}}' } }]) {
    test(`holds pretty JSON on one line, as spelt (${fields.format ?? 'raw'})`, async (t) => {
      const gateway = await startGateway(t);
      const sink = await gateway.subscribe(receiver.accepts(), { batch: batchesOf(1), ...fields });
      const spellings = ['1.10', '1E+2', '-0', '12345678901234567890123', '"a\\n \\u00e9\u2028"'];
      const payload = `\r\n[\r\n\t${spellings.join(',\n  ')}\r]\n`;

      const { id } = await gateway.publish('row', payload);

      const [line, ...more] = linesOf((await sink.received(1))[0]);
      assert.deepEqual(more, []);
      assert.doesNotMatch(line, /\r/);
      assert.deepEqual(JSON.parse(line).payload, JSON.parse(payload));
      for (const spelling of spellings) assert.ok(line.includes(spelling), spelling);
      assert.equal((await gateway.request('GET', `/v1/events/${id}/payload`)).text, payload);
    });
  }

  test('carries what is not JSON as text or base64, and says which', async (t) => {
    const samples = [
      ['text', 'a,b\r\n"1",2\n'],
      ['text', ''],
      ['text', '{"broken":\n'],
      ['text', '{"a":"raw\nbreak"}'],
      ['text', '{"a":1}\n{"a":2}'],
      ['base64', Buffer.from([0, 255, 10, 13, 128])],
      ['base64', Buffer.from('{"a":"\xe9"}', 'latin1')],
    ];
    const gateway = await startGateway(t);
    const sink = await gateway.subscribe(receiver.accepts(), { batch: batchesOf(samples.length) });

    for (const [, payload] of samples) await gateway.publish('row', payload);

    assert.deepEqual(
      rowsOf((await sink.received(1))[0]).map((row) => [row.payload_encoding, row.payload]),
      samples.map(([encoding, payload]) => [encoding, payload.toString('base64')]),
    );
  });
});

describe('the id', { concurrency: true }, () => {
  test('stands for the same bytes on every retry, while more events come', async (t) => {
    const { gateway, sink, ids, first } = await startWithBatch(t, receiver.failsFirst(3), {
      retry: QUICK_RETRY,
    });
    await gateway.publishMany('row', 6);

    await allAre(gateway, ids, 'completed');
    const tries = sink.requests.filter(({ id }) => id === first.id);
    assert.deepEqual(
      tries.map(({ headers, body }) => [headers['postern-attempt'], body]),
      ['1', '2', '3', '4'].map((attempt) => [attempt, first.body]),
    );
    for (const id of ids) {
      const statuses = (await gateway.attempts(id)).map(({ status }) => status);
      assert.deepEqual(statuses, [500, 500, 500, 204]);
    }
  });

  for (const signal of ['SIGKILL', 'SIGTERM']) {
    test(`and after ${signal} during its first send, whatever max_events is by then`, async (t) => {
      const { gateway, sink, ids, first } = await startWithBatch(t, receiver.hangs());
      await gateway.api('PATCH', sink.path, { batch: { max_events: 100 } });
      await gateway.publishMany('row', 3);
      sink.behaviour = receiver.accepts();

      await gateway.restart(signal);

      await allAre(gateway, ids, 'completed');
      assert.deepEqual([sink.requests[1].id, sink.requests[1].body], [first.id, first.body]);
    });
  }

  test('takes the place of {{batch.id}} in the URL and in a header', async (t) => {
    const gateway = await startGateway(t);
    const sink = await gateway.subscribe(receiver.accepts(), { batch: batchesOf(1) });
    const placeholder = '{{batch.id}}';
    await gateway.api('PATCH', sink.path, {
      url: `${sink.url}/${placeholder}?a=${placeholder}&b=${encodeURIComponent(placeholder)}&c=%7b%7bbatch.id%7d%7d`,
      headers: { 'Idempotency-Key': `load-${placeholder}` },
    });

    await gateway.publishMany('row', 2);

    for (const { id, url, headers } of await sink.received(2)) {
      assert.equal(url, `/${id}?a=${id}&b=${id}&c=${id}`);
      assert.equal(headers['idempotency-key'], `load-${id}`);
    }
  });
});

describe('halving', { concurrency: true }, () => {
  for (const [status, split_on] of [[400], [413], [422], [500, [500]]]) {
    test(`${status} halves a batch until each bad event fails alone`, async (t) => {
      const gateway = await startGateway(t);
      const sink = await gateway.subscribe(refusesBadRows(status), {
        batch: batchesOf(37, { split_on }),
        retry: { max_attempts: 1 },
      });
      const isBad = (n) => [0, 20, 21].includes(n);

      const ids = await gateway.publishMany('row', 37, (n) => ({ payload: { bad: isBad(n) } }));

      await statsAre(gateway, sink, { pending: 0, failed: 3 });
      const accepted = sink.requests.filter((request) => request.accepted);
      assert.deepEqual(
        sortedIds(accepted),
        ids.filter((_, n) => !isBad(n)),
      );
      assert.equal(sink.counts.size, sink.requests.length, 'each half has an id of its own');
      assert.ok(sink.requests.length <= 1 + 2 * 3 * 6);
      const last = (await gateway.attempts(ids[20])).at(-1);
      assert.deepEqual([last.status, last.response], [status, 'a bad row']);
      assert.equal((await deliveryOf(gateway, ids[1])).error, null);
      assert.ok(!(await gateway.attempts(ids[36]))[0].response, 'only the oldest keeps a response');
    });
  }

  test('any other status is retried whole, and fails every member in the end', async (t) => {
    const { gateway, sink, ids } = await startWithBatch(t, receiver.answers(400), {
      batch: batchesOf(4, { split_on: [] }),
      retry: { ...QUICK_RETRY, max_attempts: 3 },
    });

    for (const { deliveries } of await allAre(gateway, ids, 'failed')) {
      assert.equal(deliveries[0].attempts, 3);
      assert.match(deliveries[0].error, /400/);
    }
    assert.deepEqual(sizesOf(sink.requests), [4, 4, 4]);
  });

  test('a row that cannot be rendered holds up no other, and goes once it can be', async (t) => {
    const gateway = await startGateway(t);
    const sink = await gateway.subscribe(receiver.accepts(), {
      batch: batchesOf(9),
      retry: QUICK_RETRY,
      format: 'template',
      template: { id: '{{event.id}}', n: '{{payload.n}}' },
    });

    const ids = await gateway.publishMany('row', 9, (n) => (n === 5 ? { payload: {} } : {}));

    await statsAre(gateway, sink, { pending: 1 });
    assert.match((await deliveryOf(gateway, ids[5])).error, /payload\.n/);
    await gateway.api('PATCH', sink.path, { template: { id: '{{event.id}}' } });
    await drained(gateway, sink);
    assert.deepEqual(sortedIds(sink.requests), ids);
  });

  test('rows that a template swells past 16 MiB are halved before they are sent', async (t) => {
    const gateway = await startGateway(t);
    const sink = await gateway.subscribe(receiver.accepts(), {
      batch: batchesOf(600),
      format: 'template',
      template: { id: '{{event.id}}', padding: 'x'.repeat(30_000) },
    });

    const ids = await gateway.publishMany('row', 600);

    await drained(gateway, sink);
    assert.ok(sink.requests.every(({ body }) => body.length <= 16 * MIB));
    assert.deepEqual(sortedIds(sink.requests), ids);
  });
});

test('settings have defaults, are merged, and are refused with the cause', async (t) => {
  const gateway = await startGateway(t);
  const url = 'http://127.0.0.1:9/';
  const { path, batch } = await gateway.createSubscription({ url, batch: {} });
  assert.deepEqual(batch, {
    max_events: 1000,
    max_bytes: MIB,
    max_wait: '1s',
    split_on: [400, 413, 422],
    encoding: 'ndjson',
    gzip: false,
  });
  await gateway.api('PATCH', path, { batch: { gzip: true, split_on: [500] } });
  await gateway.api('PATCH', path, { batch: { max_wait: '0s' } });

  for (const [fields, cause] of [
    [{ batch: true }, /batch/],
    [{ batch: { size: 5 } }, /size/],
    [{ batch: { max_events: 0 } }, /batch\.max_events/],
    [{ batch: { max_events: 10_001 } }, /batch\.max_events/],
    [{ batch: { max_bytes: '5MiB' } }, /batch\.max_bytes/],
    [{ batch: { max_wait: '2h' } }, /batch\.max_wait/],
    [{ batch: { encoding: 'csv' } }, /ndjson/],
    ...[400, [200], [410], [429], [400.5], range(17).map((n) => 500 + n)].map((split_on) => [
      { batch: { split_on } },
      /batch\.split_on/,
    ]),
    [{ url: null }, /needs a url/],
    [{ format: 'slack' }, /slack/],
    [{ completion: 'async' }, /async/],
    [{ ordering: 'strict' }, /strict/],
    [{ headers: { 'X-Token': '{{ batch.id }}' } }, /exactly as/],
    [{ url: `${url}?token={{Batch.ID}}` }, /exactly as/],
    [{ url: `${url}?token={{batch.id}}`, batch: null }, /needs the field batch/],
  ]) {
    assertProblem(await gateway.request('PATCH', path, fields), 422, cause);
  }

  await gateway.restart();
  const changed = { ...batch, gzip: true, split_on: [500], max_wait: '0' };
  assert.deepEqual((await gateway.api('GET', path)).batch, changed);
});

for (const seed of [1, 2]) {
  test(`through kills and failures each event ends in one accepted batch (${seed})`, async (t) => {
    const random = seededRandom(seed);
    const gateway = await startGateway(t);
    const judge = refusesBadRows();
    const sink = await gateway.subscribe(
      (request, response) => {
        const chance = random();
        if (chance < 0.15) return 500;
        const verdict = judge(request);
        // The rows are stored, but the gateway is not told.
        if (chance < 0.3) return void response.destroy();
        return verdict;
      },
      {
        batch: { max_events: 40, max_wait: '5ms' },
        retry: QUICK_RETRY,
        ordering: seed % 2 ? 'none' : 'key',
      },
    );

    const good = [];
    for (let round = 0; round < 6; round++) {
      const bad = range(250).map(() => random() < 0.01);
      const line = (n) => ({ key: `k${n}`, payload: { bad: bad[n] } });
      const sent = sink.requests.length;
      good.push(...(await gateway.publishMany('row', 250, line)).filter((_, n) => !bad[n]));
      await sink.received(sent + 1 + Math.floor(random() * 5));
      await gateway.restart('SIGKILL');
    }

    await statsAre(gateway, sink, { pending: 0, failed: 1500 - good.length });
    const byId = new Map(sink.requests.map((request) => [request.id, request]));
    for (const { id, body } of sink.requests) assert.deepEqual(body, byId.get(id).body);
    const stored = new Set(sink.requests.filter(({ accepted }) => accepted).map(({ id }) => id));
    assert.deepEqual(sortedIds([...stored].map((id) => byId.get(id))), good);
    assert.equal((await assertSound(gateway.data)).unfinished, 0);
    assert.equal((await countRows(gateway.data)).manifests, undefined);
  });
}
