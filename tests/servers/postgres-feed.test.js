import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { test } from 'node:test';
import { afterTest, scratchFolder } from '../support/cleanup.js';
import { accessTo, idsOf, publishAwkward, readFeed, untilPruned } from '../support/feed.js';
import { ROOT, startGateway } from '../support/gateway.js';
import { startPostgres } from '../support/postgres.js';
import { until } from '../support/wait.js';

/** Runs the recipe in a process group of its own, so that a kill takes its curl and psql too. */
function startRecipe(gateway, postgres) {
  const env = { PATH: process.env.PATH, TMPDIR: scratchFolder(gateway.t) };
  const child = spawn(join(ROOT, 'examples/postgres/follow.sh'), {
    env: { ...env, ...accessTo(gateway), ...postgres.env },
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const recipe = { stderr: '', ended: once(child, 'close') };
  child.stderr.on('data', (text) => {
    recipe.stderr += text;
  });
  recipe.kill = () => {
    if (child.exitCode === null && !child.signalCode) process.kill(-child.pid, 'SIGKILL');
    return recipe.ended;
  };
  afterTest(gateway.t, recipe.kill);
  return recipe;
}

function untilLoaded(postgres, id) {
  const select = `SELECT id FROM postern_events WHERE id = '${id}'`;
  return until(async () => (await postgres.query(select).catch(() => [])).length, `row ${id}`);
}

test('the feed lands in PostgreSQL, once, through a crash of each part', async (t) => {
  const [gateway, postgres] = await Promise.all([startGateway(t), startPostgres(t)]);
  await publishAwkward(gateway, { tenant: 'acme', key: 'a ,"content_type": \\. key' });
  let recipe = startRecipe(gateway, postgres);
  const crashes = [
    () => gateway.restart('SIGKILL'),
    () => postgres.crash().then(postgres.start),
    async () => {
      await recipe.kill();
      recipe = startRecipe(gateway, postgres);
    },
  ];
  for (const crash of crashes) {
    const ids = await gateway.publishMany('order.placed', 12_000, (n) => ({ tenant: `t${n % 7}` }));
    await untilLoaded(postgres, ids[0]);
    await crash();
  }
  await untilLoaded(postgres, (await gateway.publish('the.end')).id);

  const events = await readFeed(gateway);
  const rows = await postgres.query('SELECT * FROM postern_events ORDER BY id COLLATE "C"');
  assert.deepEqual(idsOf(rows), idsOf(events));
  assert.deepEqual(idsOf(rows.filter(({ unparsed }) => unparsed)), [events[0].id]);
  for (const [index, row] of rows.entries()) {
    const { type, tenant, key, created_at, payload } = events[index];
    assert.deepEqual([row.type, row.tenant, row.key], [type, tenant, key]);
    assert.equal(Date.parse(row.created_at), Date.parse(created_at));
    assert.deepEqual(row.unparsed ? JSON.parse(row.unparsed).payload : row.payload, payload);
  }
});

test('the recipe stops at a gap, and says how to go on', async (t) => {
  const [gateway, postgres] = await Promise.all([startGateway(t), startPostgres(t)]);
  const first = startRecipe(gateway, postgres);
  await untilLoaded(postgres, (await gateway.publish('a.b')).id);
  await first.kill();
  const missed = await gateway.publish('a.b');
  await gateway.restart('SIGTERM', { flags: ['--retention', '1s'] });
  await untilPruned(gateway, missed.id);

  const second = startRecipe(gateway, postgres);
  assert.equal((await second.ended)[0], 1);
  assert.match(second.stderr, /answered 410.*start again with no cursor/);
});
