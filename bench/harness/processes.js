// Child processes and temporary folders, none of which outlives the harness.
import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { constants } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const KEPT_LOG_CHARACTERS = 4000;
const PATIENCE_MS = 120_000;

/** @type {Set<Child>} */
const children = new Set();
/** @type {string | undefined} */
let scratch;

process.on('exit', () => {
  for (const child of children) child.process.kill('SIGKILL');
  if (scratch) removeFolder(scratch);
});
for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

/** @param {string} path */
export const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export function makeFolder() {
  // /tmp is often in memory, where a sync costs nothing.
  scratch ??= mkdtempSync(join(process.env.TMPDIR ?? '/var/tmp', 'postern-bench-'));
  return mkdtempSync(`${scratch}/`);
}

/** @param {string} folder */
export function removeFolder(folder) {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}

/**
 * Spells options as a command line: `{ maxBacklog: 5, verbose: true, off: undefined }` gives
 * `--max-backlog 5 --verbose`.
 * @param {Record<string, string | number | true | undefined>} options
 */
export function toFlags(options) {
  return Object.entries(options).flatMap(([name, value]) => {
    const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    if (value === undefined) return [];
    return value === true ? [flag] : [flag, `${value}`];
  });
}

export class Child {
  /** The end of its standard output and error. */
  log = '';
  /** @type {string | number | undefined} Its exit status or signal, once it has one. */
  ending;

  /**
   * @param {string} command
   * @param {string[]} args
   * @param {NodeJS.ProcessEnv} [env] all it gets beside PATH, so that it runs on its defaults
   * @param {{ uid?: number, gid?: number, cwd?: string }} [options]
   */
  constructor(command, args, env, options) {
    this.name = basename(command);
    this.process = spawn(command, args, { ...options, env: { PATH: process.env.PATH, ...env } });
    children.add(this);
    /** @param {unknown} text */
    const keep = (text) => {
      this.log = `${this.log}${text}`.slice(-KEPT_LOG_CHARACTERS);
    };
    this.process.stdout.on('data', keep);
    this.process.stderr.on('data', keep);
    this.process.on('error', keep);
    this.ended = new Promise((resolve) => {
      this.process.on('close', (status, signal) => {
        this.ending = status ?? `${signal}`;
        resolve(children.delete(this));
      });
    });
  }

  /** @param {string} what */
  failure(what) {
    return new Error(`${this.name} ${what}\n${this.log.trimEnd()}`);
  }

  assertRunning() {
    if (this.ending !== undefined) throw this.failure(`ended early (${this.ending})`);
  }

  /** @param {() => Promise<boolean>} isReady */
  async waitUntil(isReady) {
    const deadline = performance.now() + PATIENCE_MS;
    while (!(await isReady())) {
      this.assertRunning();
      if (performance.now() > deadline) throw this.failure('did not become ready');
      await sleep(2);
    }
    return this;
  }

  async stop() {
    this.assertRunning();
    this.process.kill('SIGTERM');
    await Promise.race([this.ended, sleep(PATIENCE_MS, undefined, { ref: false })]);
    if (this.ending === undefined) throw this.failure('did not stop on SIGTERM');
  }
}
