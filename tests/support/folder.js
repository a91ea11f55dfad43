// Looking into a data folder from outside the gateway.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { runPostern } from './gateway.js';

export const KIB = 1024;
export const MIB = 1024 * KIB;

export const databaseOf = (folder) => join(folder, 'postern.db');

export const fileBytes = (path) => fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;

export function folderBytes(folder) {
  return fs.readdirSync(folder).reduce((sum, name) => sum + fileBytes(join(folder, name)), 0);
}

/** The bytes of every file in the folder, one character each. */
export function folderText(folder) {
  return fs
    .readdirSync(folder)
    .map((name) => fs.readFileSync(join(folder, name), 'latin1'))
    .join('\n');
}

/** Returns the lines that sqlite3 prints. Change only a database that no gateway has open. */
export async function sql(file, statements, { write = false } = {}) {
  const flags = ['-init', '/dev/null', '-cmd', '.timeout 10000', ...(write ? [] : ['-readonly'])];
  const { stdout } = await promisify(execFile)('sqlite3', [...flags, file, statements]);
  return stdout.split('\n').filter(Boolean);
}

/** How many rows each table has, by its name. Empty tables are left out. */
export async function countRows(folder) {
  const file = databaseOf(folder);
  const tables = await sql(file, "SELECT name FROM sqlite_schema WHERE type = 'table'");
  const counts = await sql(file, tables.map((name) => `SELECT count(*) FROM ${name};`).join(''));
  return Object.fromEntries(
    tables.map((name, i) => [name, Number(counts[i])]).filter(([, n]) => n),
  );
}

/** Asserts that `postern check` passes, and returns what it counted. */
export async function assertSound(path) {
  const { code, stdout, stderr } = await runPostern(['check', path]);
  assert.equal(code, 0, stderr);
  const counts = /Events: (\d+), subscriptions: (\d+), unfinished deliveries: (\d+)/.exec(stdout);
  const [events, subscriptions, unfinished] = counts.slice(1).map(Number);
  return { events, subscriptions, unfinished };
}
