// What processes and folders take of the machine.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

export const MIB = 1024 * 1024;
const MICROSECONDS_PER_TICK = 10_000;

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @type {(pid: number | string | undefined, file: string) => string} Empty once it has ended. */
const readProcess = (pid, file) => {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
};

/** @param {number | undefined} pid */
const offspringOf = (pid) => readProcess(pid, `task/${pid}/children`).match(/\d+/g) ?? [];

/**
 * CPU includes that of the children's own children, such as PostgreSQL's. Memory does not.
 * @param {import('./processes.js').Child[]} children
 */
export function usageOf(children) {
  for (const child of children) child.assertRunning();
  const pids = children.map((child) => child.process.pid);
  const family = [...pids, ...pids.flatMap(offspringOf)];
  /** @param {string} field */
  const status = (field) =>
    sum(pids.map((pid) => Number.parseInt(readProcess(pid, 'status').split(`\n${field}:`)[1], 10)));

  return {
    cpu_us: sum(family.map((pid) => cpuTicks(readProcess(pid, 'stat')))) * MICROSECONDS_PER_TICK,
    resident_mib: status('VmRSS') / 1024,
    peak_mib: status('VmHWM') / 1024,
    threads: status('Threads'),
  };
}

/** @param {string} stat the line of /proc/PID/stat, whose second field may hold spaces */
function cpuTicks(stat) {
  const fromThirdField = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  // User and system time, and the same of the children that it has waited for.
  return sum(fromThirdField.slice(11, 15).map(Number));
}

/** @type {(path: string) => number} */
export const diskMib = (path) => {
  const entry = statSync(path, { throwIfNoEntry: false });
  if (!entry?.isDirectory()) return (entry?.size ?? 0) / MIB;
  return sum(readdirSync(path).map((name) => diskMib(join(path, name))));
};

/**
 * Takes a sample at each interval for as long as the work lasts.
 * @template Result, Sample
 * @param {Promise<Result>} work
 * @param {number} intervalMs
 * @param {() => Sample} takeSample
 */
export async function sampleDuring(work, intervalMs, takeSample) {
  /** @type {Sample[]} */
  const samples = [];
  const timer = setInterval(() => samples.push(takeSample()), intervalMs);
  return { result: await work.finally(() => clearInterval(timer)), samples };
}
