// PostgreSQL with its default settings, and the two gateways that run on it.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, chownSync, mkdirSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { freePort, LOOPBACK } from '../harness/ports.js';
import { Child } from '../harness/processes.js';
import { portsOf, SECRET, startQueueServer } from './gateway.js';
import { Postern, postern } from './postern.js';

/** @import { Site } from './gateway.js' */

const RELEASES = '/usr/lib/postgresql';

/**
 * PostgreSQL refuses to run as root, so root lends the folder to the package's own user.
 * @param {string} folder two levels below the harness's scratch folder
 */
function ownerFor(folder) {
  if (process.getuid?.() !== 0) return {};
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'postgres'])));
  chownSync(folder, uid, gid);
  for (const above of [dirname(folder), dirname(dirname(folder))]) chmodSync(above, 0o711);
  return { uid, gid };
}

/** @param {Site} site */
async function startPostgres(site) {
  const programs = join(RELEASES, `${Math.max(...readdirSync(RELEASES).map(Number))}`, 'bin');
  const folder = join(site.folder, 'postgres');
  mkdirSync(folder);
  const options = { ...ownerFor(folder), cwd: folder };
  const port = await freePort();
  const address = ['-h', LOOPBACK, '-p', `${port}`];
  const setup = ['-D', folder, '-U', 'bench', '-A', 'trust', '-E', 'UTF8'];
  execFileSync(join(programs, 'initdb'), setup, options);
  const args = ['-D', folder, '-k', '', ...address];
  const server = new Child(join(programs, 'postgres'), args, {}, options);
  await server.waitUntil(async () => spawnSync(join(programs, 'pg_isready'), address).status === 0);
  const url = `postgres://bench@${LOOPBACK}:${port}/postgres`;
  const asking = ['-XAtc', "SELECT pg_current_wal_lsn() - '0/0'", url];
  const logPosition = () => Number(execFileSync(join(programs, 'psql'), asking));
  return { server, port, folder, url, logPosition };
}

/** Where a second node runs, if the site has one. @param {Site} site */
async function secondSites(site) {
  const folder = join(site.folder, 'second');
  return site.nodes === 2 ? [{ ...site, folder, gatewayPort: await freePort() }] : [];
}

/** The result is the first node, with the rest among its children and the database as its data. */
export const posternOnPostgres = {
  name: 'postern',
  /** @param {Site} site */
  async start(site) {
    const database = await startPostgres(site);
    const first = await postern.start({ ...site, database: database.url });
    for (const second of await secondSites(site)) {
      const node = new Postern({ ...second, database: database.url });
      await node.launch();
      first.children.push(...node.children);
      first.access.secondPort = second.gatewayPort;
    }
    first.children.push(database.server);
    return Object.assign(first, { dataFolder: database.folder, database });
  },
};

export const pgBoss = {
  name: 'pg-boss',
  /** @param {Site} site */
  async start(site) {
    const database = await startPostgres(site);
    const children = [await startQueueServer('pg-boss', site, database.port)];
    /** @type {Record<string, string | number>} */
    const access = { ...portsOf(site), secret: SECRET };
    for (const second of await secondSites(site)) {
      children.push(await startQueueServer('pg-boss', second, database.port));
      access.secondPort = second.gatewayPort;
    }
    return { children: [...children, database.server], access, database };
  },
};
