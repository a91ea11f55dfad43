import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startClickHouse } from '../support/clickhouse.js';
import { ROOT, startGateway } from '../support/gateway.js';
import { drained, QUICK_RETRY, statsAre } from '../support/lanes.js';
import { followPage } from '../support/manual.js';
import { until } from '../support/wait.js';

const PAGE = readFileSync(join(ROOT, 'docs/warehouse.md'), 'utf8');
const ROUND_EVENTS = 5000;

const firstBlockIn = (language) => PAGE.split(`\`\`\`${language}\n`)[1].split('```')[0];

test('every command in the guide works as it is written', async (t) => {
  const clickhouse = await startClickHouse(t);

  const { stdout } = await followPage(t, 'docs/warehouse.md', {
    hosts: { 'http://127.0.0.1:8123': clickhouse.url },
    before: `postern serve; postern publish order.paid '{"cents": 5}' --tenant earlier`,
  });

  assert.match(stdout, /^Queued 1 delivery\.$.*^acme\t1250$/ms);
  const earlier = () => clickhouse.query("SELECT cents FROM orders WHERE tenant = 'earlier'");
  assert.deepEqual(await earlier(), [['5']]);
});

test('the documented recipe loads each good event once, though both sides are killed', async (t) => {
  const [clickhouse, gateway] = await Promise.all([startClickHouse(t), startGateway(t)]);
  await clickhouse.query(firstBlockIn('sql'));
  const recipe = JSON.parse(firstBlockIn('json').replace('http://127.0.0.1:8123', clickhouse.url));
  // Small batches, so that many are still to come at each kill.
  const batch = { ...recipe.batch, max_events: 100, max_wait: '20ms' };
  const loader = await gateway.createSubscription({ ...recipe, batch, retry: QUICK_RETRY });

  const expected = new Map();
  const countRows = async () => Number(await clickhouse.query('SELECT count() FROM orders'));
  async function streamUntilLoading() {
    const before = await countRows();
    const line = (n) => ({ tenant: `t${n % 7}`, payload: { cents: n, note: 'é"\n' } });
    const ids = await gateway.publishMany('order.paid', ROUND_EVENTS, line);
    for (const [n, id] of ids.entries()) expected.set(id, [id, `t${n % 7}`, String(n), 'é"\\n']);
    await until(async () => (await countRows()) > before, 'rows to arrive');
  }

  await streamUntilLoading();
  await gateway.restart('SIGKILL');
  await streamUntilLoading();
  await clickhouse.kill();
  const duringOutage = await gateway.publishMany('order.paid', 1000, (n) => ({
    payload: { cents: n === 550 ? 'a lot' : n },
  }));
  await statsAre(gateway, loader, { held: 'unreachable' });
  await gateway.restart('SIGKILL');
  await clickhouse.start();
  await drained(gateway, loader);

  const bad = duringOutage[550];
  for (const [n, id] of duringOutage.entries()) {
    if (id !== bad) expected.set(id, [id, 'default', String(n), '']);
  }
  const rows = await clickhouse.query(
    "SELECT id, tenant, cents, visitParamExtractString(payload, 'note') FROM orders FINAL ORDER BY id",
  );
  assert.deepEqual(rows, [...expected.values()]);
  const failed = await gateway.list('/v1/events?state=failed');
  assert.deepEqual(
    failed.map(({ id }) => id),
    [bad],
  );
  assert.match((await gateway.attempts(bad)).at(-1).response, /Cannot parse/);
  const [[time]] = await clickhouse.query(
    `SELECT created_at FROM orders WHERE id = '${rows[0][0]}'`,
  );
  assert.ok((await gateway.event(rows[0][0])).created_at.startsWith(time.replace(' ', 'T')), time);
});
