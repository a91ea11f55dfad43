import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { afterTest, scratchFolder } from './support/cleanup.js';
import {
  AWKWARD_PAYLOADS,
  eventsIn,
  idsOf,
  linesOf,
  onTerminal,
  publishAwkward,
  readFeed,
  runCommand,
  startCommand,
  untilPruned,
} from './support/feed.js';
import { startGateway, TOKEN } from './support/gateway.js';
import { until } from './support/wait.js';

const exported = async (gateway, args = [], options = {}) =>
  idsOf(eventsIn((await runCommand(gateway, ['export', ...args], options)).stdout));

function openOutput(t, path) {
  const descriptor = fs.openSync(path, 'a');
  afterTest(t, () => fs.closeSync(descriptor));
  return descriptor;
}

async function assertFails(gateway, args, options, code, message) {
  const result = await startCommand(gateway, ['export', ...args], options).exit;
  assert.deepEqual([result.code, result.stdout], [code, ''], result.stderr);
  assert.match(result.stderr, message);
}

describe('postern export', { concurrency: true }, () => {
  test('writes every event on a line of its own, and nothing else', async (t) => {
    const gateway = await startGateway(t);
    await publishAwkward(gateway);
    await gateway.publishMany('bulky', 2500, () => ({ payload: 'x'.repeat(1000) }));
    const { stdout, stderr } = await runCommand(gateway, ['export']);
    const events = eventsIn(stdout);
    assert.deepEqual(
      events.map(({ payload_original, ...envelope }) => envelope),
      await readFeed(gateway),
    );
    assert.equal(events[1].payload_original, `${AWKWARD_PAYLOADS[1][1]}`);
    assert.equal(events[0].payload_original, undefined);
    assert.ok(stdout.includes(`"payload":${AWKWARD_PAYLOADS[0][1]}}\n`));
    assert.ok(!stdout.includes('\r'));
    assert.equal(stderr, '');
  });

  test('takes a range, a tenant and types', async (t) => {
    const gateway = await startGateway(t);
    const events = [];
    for (const [type, tenant] of ['ax', 'bx', 'cy', 'ay']) {
      events.push(await gateway.publish(`${type}.made`, {}, { tenant }));
      await until(() => Date.now() > Date.parse(events.at(-1).created_at));
    }
    const [a, b, c, d] = idsOf(events);
    const range = ['--since', events[1].created_at, '--until', events[3].created_at];
    assert.deepEqual(await exported(gateway, range), [b, c]);
    assert.deepEqual(await exported(gateway, ['--tenant', 'y']), [c, d]);
    assert.deepEqual(await exported(gateway, ['--types', 'a.#', '--types', 'b.*']), [a, b, d]);
  });

  test('writes CSV in which no cell is a formula', async (t) => {
    const gateway = await startGateway(t);
    const text = { 'content-type': 'text/plain' };
    const cases = [
      [['a.b', { n: 'x,"y"' }], 'a.b,default,,T,application/json,json,"{""n"":""x,\\""y\\""""}"'],
      [['a.b', '=1+1', { key: '+1' }, text], "a.b,default,'+1,T,text/plain,text,'=1+1"],
      [['-a', '\t=A1', { tenant: '@t' }, text], `'-a,'@t,,T,text/plain,text,"'\t=A1"`],
      [['a', ' @A1\nb', { key: '-1+1' }, text], `a,default,'-1+1,T,text/plain,text,"' @A1\nb"`],
      [['a', '-1.50', { key: 'é;=1' }, text], 'a,default,"é;=1",T,text/plain,json,-1.50'],
      [['a', Buffer.of(0xf8, 0), {}, text], "a,default,,T,text/plain,base64,'+AA="],
      [['a', 'secret', {}, text], 'a,default,,T,text/plain,erased,'],
    ];
    let expected = 'id,type,tenant,key,created_at,content_type,payload_encoding,payload\r\n';
    for (const [args, row] of cases) {
      const { id, created_at } = await gateway.publish(...args);
      if (args[1] === 'secret') await gateway.api('DELETE', `/v1/events/${id}/payload`);
      expected += `${id},${row.replace(',T,', `,${created_at},`)}\r\n`;
    }
    assert.equal((await runCommand(gateway, ['export', '--format', 'CSV'])).stdout, expected);
  });

  test('with a cursor file, each run appends only what is new', async (t) => {
    const gateway = await startGateway(t);
    const folder = scratchFolder(t);
    const args = ['export', '--format', 'csv', '--cursor-file', join(folder, 'cursor')];
    const output = openOutput(t, join(folder, 'rows'));
    const ids = [];
    for (const count of [0, 3, 0, 2]) {
      ids.push(...(await gateway.publishMany('a.b', count)));
      await runCommand(gateway, args, { output });
    }
    const rows = linesOf(fs.readFileSync(join(folder, 'rows'), 'utf8'));
    assert.deepEqual(
      rows.map((row) => row.split(',')[0]),
      ['id', ...ids],
    );
  });

  test('the cursor stays where it was if the rows cannot be written', async (t) => {
    const gateway = await startGateway(t);
    const [first, second] = await gateway.publishMany('a.b', 2);
    const file = join(scratchFolder(t), 'cursor');
    fs.writeFileSync(file, `\ufeff${first}\r\n`);
    const output = openOutput(t, '/dev/full');
    await assertFails(gateway, ['--cursor-file', file], { output }, 1, /No space left/);
    assert.deepEqual(await exported(gateway, ['--cursor-file', file]), [second]);
    assert.equal(fs.readFileSync(file, 'utf8'), `${second}\n`);
  });

  test('--follow gives each event once, through a crash of the gateway and its own stop', async (t) => {
    const gateway = await startGateway(t);
    const args = ['export', '--follow', '--cursor-file', join(scratchFolder(t), 'cursor')];
    const ids = [];
    let text = '';
    for (const signal of ['SIGINT', 'SIGTERM']) {
      ids.push(...(await gateway.publishMany('a.b', 20)));
      const run = startCommand(gateway, args);
      await until(() => run.stdout.includes(ids.at(-1)));
      await gateway.restart('SIGKILL');
      ids.push(...(await gateway.publishMany('a.b', 20)));
      await until(() => run.stdout.includes(ids.at(-1)));
      run.child.kill(signal);
      assert.equal((await run.exit).code, 0, run.stderr);
      text += run.stdout;
    }
    assert.deepEqual(idsOf(eventsIn(text)), ids);
  });

  test('stops at a gap rather than leave it out', async (t) => {
    const gateway = await startGateway(t, { flags: ['--retention', '1s'] });
    const [first, second] = await gateway.publishMany('a.b', 2);
    const file = join(scratchFolder(t), 'cursor');
    fs.writeFileSync(file, first);
    await untilPruned(gateway, second);
    await assertFails(gateway, ['--follow', '--cursor-file', file], {}, 1, /past retention/);
  });

  test('finds the local gateway by its folder, and keeps its token from any other', async (t) => {
    const other = await startGateway(t);
    const { id } = await other.publish('a.b');
    await other.restart('SIGTERM', { env: { POSTERN_TOKEN: '' } });
    const data = ['--data', other.data];
    assert.deepEqual(await exported(other, data, { env: {} }), [id]);
    assert.deepEqual(await exported(other, [...data, '--url', `${other.url}/`], { env: {} }), [id]);

    const elsewhere = await startGateway(t);
    await assertFails(other, data, { env: { POSTERN_URL: elsewhere.url } }, 2, /Set POSTERN_TOKEN/);
    const env = { POSTERN_TOKEN: TOKEN };
    assert.deepEqual(await exported(elsewhere, ['--data', elsewhere.data], { env }), []);
    await assertFails(other, data, { env }, 4, /token/);
  });

  test('names what is wrong', async (t) => {
    const gateway = await startGateway(t);
    await gateway.publish('a.b');
    const folder = scratchFolder(t);
    fs.writeFileSync(join(folder, 'notes'), 'not a cursor');
    const cases = [
      [['--format', 'xml'], 2, /--format must be one of: ndjson, csv/],
      [['--since', 'yesterday'], 2, /--since must be a time/],
      [['--types', 'a..b'], 2, /types is patterns/],
      [['--follow', '--until', '2030-01-01T00:00:00Z'], 2, /not both/],
      [['--url', `127.0.0.1:${gateway.port}`], 2, /--url must be an http/],
      [['--cursor-file', join(folder, 'notes')], 1, /does not hold a cursor/],
      [['--cursor-file', join(folder, 'no/such')], 1, /Cannot keep the cursor/],
    ];
    for (const [args, ...outcome] of cases) await assertFails(gateway, args, {}, ...outcome);
    await assertFails(gateway, ['--data', folder], { env: {} }, 2, /--data, or set POSTERN_URL/);
    await gateway.stop();
    await assertFails(gateway, [], {}, 3, /Cannot reach the gateway at http/);
  });

  test('shows progress on a terminal', async (t) => {
    const gateway = await startGateway(t);
    await gateway.publishMany('a.b', 7);
    const shown = await onTerminal(gateway, '"$POSTERN" export >/dev/null');
    assert.match(shown, /Exporting: 7 events, \d+\/s, up to 2.*\r.*Exported 7 events\./);
  });
});
