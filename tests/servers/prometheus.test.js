import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchFolder } from '../support/cleanup.js';
import { ROOT, startGateway } from '../support/gateway.js';
import { receiver } from '../support/receiver.js';

const RULES = join(ROOT, 'examples/prometheus/alerts.yml');
const PAGE = readFileSync(join(ROOT, 'docs/monitoring.md'), 'utf8');

function promtool(args, input) {
  const { status, stdout, stderr, error } = spawnSync('promtool', args, { input });
  assert.equal(status, 0, `${error ?? ''}${stdout}${stderr}`);
}

const namesIn = (text) => new Set(text.match(/\b(postern|process)_[a-z_]+/g));

test('the metrics pass promtool, and are the ones that the rules and the manual name', async (t) => {
  const gateway = await startGateway(t, { flags: ['--max-disk', '1GiB'] });
  await gateway.subscribe(receiver.failsFirst(1), { retry: { initial: '5ms' } });
  await gateway.eventIs((await gateway.publish('a.b')).id, 'completed');

  const { text } = await gateway.request('GET', '/metrics');

  promtool(['check', 'metrics'], text);
  promtool(['check', 'rules', RULES]);
  for (const name of namesIn(readFileSync(RULES, 'utf8') + PAGE)) {
    assert.ok(namesIn(text).has(name), `${name} is not served`);
  }
  for (const [, name] of text.matchAll(/^# TYPE (\S+)/gm)) {
    assert.ok(namesIn(PAGE).has(name), `${name} is not documented`);
  }
});

test("the manual's scrape configuration is valid", (t) => {
  const file = join(scratchFolder(t), 'prometheus.yml');
  writeFileSync(file, PAGE.split('```yaml\n')[1].split('```')[0]);
  promtool(['check', 'config', '--syntax-only', file]);
});
