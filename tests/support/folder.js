// Looking into a data folder from outside the gateway; for a node's, into its schema too.
import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { DATABASE, runPostern, schemaOf } from './gateway.js';
import { postgresProgram, psql } from './postgres.js';

export const KIB = 1024;
export const MIB = 1024 * KIB;

export const databaseOf = (folder) => join(folder, 'postern.db');

export const fileBytes = (path) => fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;

export function folderBytes(folder) {
  return fs.readdirSync(folder).reduce((sum, name) => sum + fileBytes(join(folder, name)), 0);
}

const isNode = (folder) => fs.existsSync(join(folder, 'node'));

/** PostgreSQL keeps deleted rows until it reuses their space, so only live ones are asked for. */
const dumpOf = (folder) =>
  execFileSync(postgresProgram('pg_dump'), ['-a', '-n', schemaOf(folder), DATABASE], {
    env: { PGOPTIONS: '-c bytea_output=escape' },
    encoding: 'latin1',
    maxBuffer: 2 ** 28,
  });

/** The bytes of every file in the folder, one character each. */
export function folderText(folder) {
  const texts = fs.readdirSync(folder).map((name) => fs.readFileSync(join(folder, name), 'latin1'));
  return [...texts, isNode(folder) ? dumpOf(folder) : ''].join('\n');
}

/** Returns the lines that sqlite3 prints. Change only a database that no gateway has open. */
export async function sql(file, statements, { write = false } = {}) {
  const flags = ['-init', '/dev/null', '-cmd', '.timeout 10000', ...(write ? [] : ['-readonly'])];
  const { stdout } = await promisify(execFile)('sqlite3', [...flags, file, statements]);
  return stdout.split('\n').filter(Boolean);
}

/** How many rows each table has, by its name. Empty tables are left out. */
export async function countRows(folder) {
  const schema = isNode(folder) ? schemaOf(folder) : 'main';
  const ask = async (text) =>
    isNode(folder)
      ? (await psql(DATABASE, text)).trim().split('\n')
      : sql(databaseOf(folder), text);
  const tables = await ask(
    isNode(folder)
      ? `SELECT tablename FROM pg_tables WHERE schemaname = '${schema}' ORDER BY 1`
      : "SELECT name FROM sqlite_schema WHERE type = 'table'",
  );
  const counts = await ask(
    tables.map((name) => `SELECT count(*) FROM ${schema}.${name};`).join(''),
  );
  return Object.fromEntries(
    tables.map((name, i) => [name, Number(counts[i])]).filter(([, n]) => n),
  );
}

const nodeEnv = (folder) => ({
  POSTERN_DATABASE: DATABASE,
  POSTERN_DATABASE_SCHEMA: schemaOf(folder),
});

/** Asserts that `postern check` passes, and returns what it counted. */
export async function assertSound(path, env = isNode(path) && nodeEnv(path)) {
  const { code, stdout, stderr } = await runPostern(env ? ['check'] : ['check', path], { env });
  assert.equal(code, 0, stderr);
  const counts = /Events: (\d+), subscriptions: (\d+), unfinished deliveries: (\d+)/.exec(stdout);
  const [events, subscriptions, unfinished] = counts.slice(1).map(Number);
  return { events, subscriptions, unfinished };
}
