// A ClickHouse server of the test's own, on loopback, with its settings and data in a scratch folder.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterTest, scratchFolder } from './cleanup.js';
import { send } from './gateway.js';
import { unusedPort } from './ports.js';
import { until } from './wait.js';

const settings = (folder, port) => `<yandex>
  <logger><console>1</console><level>warning</level></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>${port}</http_port>
  <path>${folder}/data/</path>
  <tmp_path>${folder}/tmp/</tmp_path>
  <mark_cache_size>16777216</mark_cache_size>
  <timezone>UTC</timezone>
  <users_config>config.xml</users_config>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><profile>default</profile><quota>default</quota>
    <networks><ip>127.0.0.1</ip></networks>
  </default></users>
</yandex>`;

class ClickHouse {
  constructor(folder, port) {
    Object.assign(this, { folder, url: `http://127.0.0.1:${port}` });
    writeFileSync(join(folder, 'config.xml'), settings(folder, port));
  }

  async start() {
    const child = spawn('clickhouse-server', ['--config-file', join(this.folder, 'config.xml')], {
      cwd: this.folder,
      // Debian keeps it off an ordinary user's path.
      env: { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` },
    });
    let output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        output += text;
      });
    }
    await once(child, 'spawn');
    Object.assign(this, { child, closed: once(child, 'close') });
    await until(() => {
      assert.equal(child.exitCode ?? child.signalCode, null, output);
      return this.query('SELECT 1').catch(() => false);
    }, 'ClickHouse to start');
    return this;
  }

  async kill() {
    this.child?.kill('SIGKILL');
    await this.closed;
  }

  /** Returns the rows, each an array of strings. */
  async query(sql) {
    const { status, text } = await send('POST', this.url, { body: sql, agent: false });
    assert.equal(status, 200, text);
    return text
      .split('\n')
      .filter(Boolean)
      .map((line) => line.split('\t'));
  }
}

export async function startClickHouse(t) {
  const server = new ClickHouse(scratchFolder(t), await unusedPort());
  afterTest(t, () => server.kill());
  return server.start();
}
