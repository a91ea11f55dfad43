// A temporary PostgreSQL cluster on loopback, from Debian's postgresql package.
import assert from 'node:assert/strict';
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterTest, scratchFolder } from './cleanup.js';
import { unusedPort } from './ports.js';
import { until } from './wait.js';

const run = promisify(execFile);
const RELEASES = '/usr/lib/postgresql';

export const postgresProgram = (name) =>
  join(RELEASES, `${Math.max(...readdirSync(RELEASES).map(Number))}`, 'bin', name);

/** Returns what the statements print. */
export async function psql(url, sql) {
  const how = { env: {}, maxBuffer: 2 ** 28 };
  return (await run(postgresProgram('psql'), ['-XAtc', sql, url], how)).stdout;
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
  const folder = scratchFolder(t);
  const options = { ...ownerFor(folder), cwd: folder, env: { PATH: process.env.PATH } };
  const port = await unusedPort();
  const env = { PGHOST: '127.0.0.1', PGPORT: `${port}`, PGUSER: 'tester', PGDATABASE: 'postgres' };
  const setup = ['-D', 'data', '-U', env.PGUSER, '-A', 'trust', '-E', 'UTF8', '--no-sync'];
  await run(postgresProgram('initdb'), setup, options);

  let server;
  let ended;
  const url = `postgres://${env.PGUSER}@${env.PGHOST}:${port}/${env.PGDATABASE}`;
  const cluster = {
    url,
    env,
    folder: join(folder, 'data'),
    execute: (sql) => psql(url, sql),
    /** The rows of a SELECT, as objects. */
    async query(select) {
      return JSON.parse(await psql(url, `SELECT coalesce(json_agg(t), '[]') FROM (${select}) t`));
    },
    async start() {
      const args = ['-D', 'data', '-h', env.PGHOST, '-p', env.PGPORT, '-k', ''];
      args.push(...Object.entries(settings).map(([name, value]) => `--${name}=${value}`));
      server = spawn(postgresProgram('postgres'), args, { ...options, stdio: 'ignore' });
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
