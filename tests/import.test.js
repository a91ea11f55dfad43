import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { afterTest, scratchFolder } from './support/cleanup.js';
import {
  AWKWARD_PAYLOADS,
  onTerminal,
  publishAwkward,
  readFeed,
  runCommand,
  startCommand,
} from './support/feed.js';
import { startGateway } from './support/gateway.js';
import { until } from './support/wait.js';

const range = (count) => Array.from({ length: count }, (_, n) => n);
const line = (n) => `{"id":"old-${n}","type":"a.b","payload":${n}}\n`;
const lines = (count) => range(count).map(line).join('');
const payloads = async (gateway) => (await readFeed(gateway)).map(({ payload }) => payload);
const runImport = (gateway, input, ...args) => runCommand(gateway, ['import', ...args], { input });

describe('postern import', { concurrency: true }, () => {
  test('publishes an export again, in order and byte for byte', async (t) => {
    const [source, target] = await Promise.all([startGateway(t), startGateway(t)]);
    await publishAwkward(source, { tenant: 'acme', key: 'é "k"' });
    const largest = [Buffer.alloc(2 ** 20, 1), Buffer.from(`[${'\n'.repeat(2 ** 20 - 2)}]`)];
    for (const bytes of largest) await source.publish('thing.large', bytes);
    const file = join(scratchFolder(t), 'events.ndjson');
    writeFileSync(file, (await runCommand(source, ['export'])).stdout);

    const { stderr } = await runCommand(target, ['import', file]);
    const expected = [...AWKWARD_PAYLOADS.map(([, bytes]) => bytes), ...largest];
    assert.equal(stderr, `Imported ${expected.length} events.\n`);
    const [originals, copies] = await Promise.all([readFeed(source), readFeed(target)]);
    const timeless = (events) => events.map(({ id, created_at, ...rest }) => rest);
    assert.deepEqual(timeless(copies), timeless(originals));
    for (const [index, { id }] of copies.entries()) {
      const { bytes } = await target.request('GET', `/v1/events/${id}/payload`);
      assert.ok(bytes.equals(expected[index]), `payload ${index}`);
    }
  });

  test('publishes an event once however often it is imported, but again under a label', async (t) => {
    const gateway = await startGateway(t);
    await runImport(gateway, lines(1200));
    await gateway.restart('SIGKILL');
    await runImport(gateway, line(7) + lines(2500));
    assert.deepEqual(await payloads(gateway), range(2500));
    for (const _ of range(2)) await runImport(gateway, lines(2), '--label', 'again');
    assert.deepEqual(await payloads(gateway), [...range(2500), 0, 1]);
  });

  test('takes lines written by hand, with no id, as editors save them', async (t) => {
    const gateway = await startGateway(t);
    const tick = '{ "type": "tick", "payload": 1, "priority": "low", "key": null }';
    await runImport(gateway, `\ufeff${tick}\r\n\r\n  ${tick}  `);
    await runImport(gateway, `${tick}\n${tick}\n${tick}\n`, '-');
    assert.deepEqual(await payloads(gateway), [1, 1, 1]);
    assert.equal((await runImport(gateway, '')).stderr, 'Imported 0 events.\n');
  });

  test('leaves out, and counts, what cannot be published again', async (t) => {
    const gateway = await startGateway(t);
    const { id } = await gateway.publish('a.b', 'secret');
    await gateway.api('DELETE', `/v1/events/${id}/payload`);
    const { path } = await gateway.createSubscription();
    await gateway.api('POST', `${path}/test`);
    const { stdout } = await runCommand(gateway, ['export']);
    const { stderr } = await runImport(gateway, stdout + line(1));
    assert.match(stderr, /^Imported 1 event\.\nLeft out 1 with an erased.*\nLeft out 1 of the gat/);
  });

  test('stops at a bad line and gives its number, with all before it published', async (t) => {
    const gateway = await startGateway(t, { flags: ['--max-payload', '1KiB'] });
    const cases = [
      ['{"type":"a.b","payload":', /malformed.*one whole JSON object/],
      ['{"type":"a b","payload":1}', /type must be words/],
      ['{"type":"a.b"}', /payload is required/],
      ['{"type":"a.b","payload":1,"colour":2}', /colour is not known/],
      ['{"type":"a.b","payload":1,"payload":2}', /payload is given twice/],
      ['{"type":"a.b","payload":2,"payload_original":" 1"}', /payload_original differ/],
      ['{"id":"old-3","type":"a.b","payload":"changed"}', /used for a different request/],
      [`{"type":"a.b","payload":"${'x'.repeat(2000)}"}`, /limit of 1KiB/],
      [`{"type":"a.b","payload":"${'x'.repeat(9_000_000)}"}`, /limit of 8MiB/],
    ];
    for (const [bad, message] of cases) {
      const input = `\n${lines(1010)}\n${bad}\n${line(1010)}`;
      const { code, stderr } = await startCommand(gateway, ['import'], { input }).exit;
      assert.equal(code, 1, stderr);
      assert.match(stderr, /^Imported 1010 events\.\npostern: Line 1013: (?!Line)/);
      assert.match(stderr, message);
    }
    assert.deepEqual(await payloads(gateway), range(1010));
  });

  test('says so when the file is of another kind', async (t) => {
    const gateway = await startGateway(t);
    const cases = [
      [Buffer.from(`\ufeff${line(1)}`, 'utf16le'), /Line 1: .*save the file as UTF-8/],
      [gzipSync(line(1)), /Line 1: .*gunzip/],
      [`[${line(1)}]`, /Line 1: .*JSON array/],
      [(await runCommand(gateway, ['export', '--format', 'csv'])).stdout, /Line 1: This is CSV/],
      ['', /Cannot read .*Is a directory/, scratchFolder(t)],
      ['', /Cannot read .*No such file/, join(scratchFolder(t), 'missing')],
    ];
    for (const [input, message, file = '-'] of cases) {
      const { code, stderr } = await startCommand(gateway, ['import', file], { input }).exit;
      assert.equal(code, 1, stderr);
      assert.match(stderr, message);
    }
  });

  test('--rate spreads the events out', async (t) => {
    const gateway = await startGateway(t);
    const started = Date.now();
    await runImport(gateway, lines(50), '--rate', '50/s');
    const events = await readFeed(gateway);
    assert.equal(events.length, 50);
    for (const [n, { created_at }] of events.entries()) {
      assert.ok(Date.parse(created_at) - started >= (n - 2) * 20, `event ${n}`);
    }
  });

  test("waits out a tenant's limit", async (t) => {
    const gateway = await startGateway(t, { flags: ['--publish-limit', '500/s'] });
    await runImport(gateway, lines(1100));
    assert.deepEqual(await payloads(gateway), range(1100));
  });

  test('sends the same batch again, no sooner than a 429 or 503 asks', async (t) => {
    const calls = [];
    const server = http.createServer(async (request, response) => {
      const body = Buffer.concat(await request.toArray()).toString();
      const status = [429, 503, 202][calls.push({ body, atMs: performance.now() }) - 1];
      response.writeHead(status, { 'retry-after': 1 }).end('{"detail": "Not now."}');
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    afterTest(t, () => server.close());

    const mock = { t, url: `http://127.0.0.1:${server.address().port}` };
    const { stderr } = await runImport(mock, lines(3));
    assert.equal(stderr, 'Not now. Waiting to try again.\nImported 3 events.\n');
    assert.deepEqual([calls.length, new Set(calls.map(({ body }) => body)).size], [3, 1]);
    assert.ok(calls[1].atMs - calls[0].atMs >= 995 && calls[2].atMs - calls[1].atMs >= 995);
  });

  test('publishes from a pipe as lines come, and through a crash of the gateway', async (t) => {
    const gateway = await startGateway(t);
    const run = startCommand(gateway, ['import']);
    run.child.stdin.write(line(0) + line(1).slice(0, 9));
    await until(async () => (await payloads(gateway)).length === 1);
    // The answer to the first call may be lost in the crash, so a second shows that it came.
    run.child.stdin.write(line(1).slice(9));
    await until(async () => (await payloads(gateway)).length === 2);
    await gateway.stop('SIGKILL');
    run.child.stdin.end(line(2));
    await until(() => /Cannot reach.*Waiting/.test(run.stderr));
    await gateway.start();
    assert.equal((await run.exit).code, 0, run.stderr);
    assert.deepEqual(await payloads(gateway), range(3));
  });

  test('shows progress on a terminal', async (t) => {
    const gateway = await startGateway(t);
    const file = join(scratchFolder(t), 'events.ndjson');
    writeFileSync(file, lines(2000));
    const shown = await onTerminal(gateway, `"$POSTERN" import '${file}'`);
    assert.match(shown, /Importing: 1000 events, \d+\/s, \d+%.*\r.*Imported 2000 events\./s);
  });
});
