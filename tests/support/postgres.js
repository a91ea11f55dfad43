// A temporary PostgreSQL cluster on loopback, from Debian's postgresql package.
import assert from 'node:assert/strict';
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, readdirSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterTest, scratchFolder } from './cleanup.js';
import { until } from './wait.js';

const run = promisify(execFile);
const RELEASES = '/usr/lib/postgresql';

async function unusedPort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** PostgreSQL refuses to run as root, so root lends the folder to the package's own user. */
function ownerFor(folder) {
  if (process.getuid() !== 0) return {};
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'postgres'])));
  chownSync(folder, uid, gid);
  return { uid, gid };
}

/** Returns `url`, `env`, which points psql at it, and `query`, `execute`, `start` and `crash`. */
export async function startPostgres(t, settings = {}) {
  const programs = join(RELEASES, `${Math.max(...readdirSync(RELEASES).map(Number))}`, 'bin');
  const folder = scratchFolder(t);
  const options = { ...ownerFor(folder), cwd: folder, env: { PATH: process.env.PATH } };
  const port = await unusedPort();
  const env = { PGHOST: '127.0.0.1', PGPORT: `${port}`, PGUSER: 'tester', PGDATABASE: 'postgres' };
  const setup = ['-D', 'data', '-U', env.PGUSER, '-A', 'trust', '-E', 'UTF8', '--no-sync'];
  await run(join(programs, 'initdb'), setup, options);

  let server;
  let ended;
  const psql = async (sql) => {
    const how = { env: { ...options.env, ...env }, maxBuffer: 2 ** 28 };
    return (await run(join(programs, 'psql'), ['-XAtc', sql], how)).stdout;
  };
  const cluster = {
    url: `postgres://${env.PGUSER}@${env.PGHOST}:${port}/${env.PGDATABASE}`,
    env,
    folder: join(folder, 'data'),
    execute: psql,
    /** The rows of a SELECT, as objects. */
    async query(select) {
      return JSON.parse(await psql(`SELECT coalesce(json_agg(t), '[]') FROM (${select}) t`));
    },
    async start() {
      const args = ['-D', 'data', '-h', env.PGHOST, '-p', env.PGPORT, '-k', ''];
      args.push(...Object.entries(settings).map(([name, value]) => `--${name}=${value}`));
      server = spawn(join(programs, 'postgres'), args, { ...options, stdio: 'ignore' });
      ended = once(server, 'close');
      await until(() => {
        assert.equal(server.exitCode, null, 'PostgreSQL did not start');
        return cluster.query('SELECT 1').catch(() => false);
      });
    },
    /** Stops it without a checkpoint, so that the next start has to recover. */
    crash() {
      server.kill('SIGQUIT');
      return ended;
    },
  };
  afterTest(t, () => cluster.crash());
  await cluster.start();
  return cluster;
}
