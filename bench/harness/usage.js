// What processes and folders take of the machine.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

export const MIB = 1024 * 1024;
const MICROSECONDS_PER_TICK = 10_000;

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {import('./processes.js').Child[]} children */
export function usageOf(children) {
  for (const child of children) child.assertRunning();
  /** @type {(file: string, figure: (text: string) => number) => number} */
  const total = (file, figure) =>
    sum(
      children.map((child) => figure(readFileSync(`/proc/${child.process.pid}/${file}`, 'utf8'))),
    );
  /** @param {string} field */
  const status = (field) =>
    total('status', (text) => Number.parseInt(text.split(`\n${field}:`)[1], 10));

  return {
    cpu_us: total('stat', cpuTicks) * MICROSECONDS_PER_TICK,
    resident_mib: status('VmRSS') / 1024,
    peak_mib: status('VmHWM') / 1024,
    threads: status('Threads'),
  };
}

/** @param {string} stat the line of /proc/PID/stat, whose second field may hold spaces */
function cpuTicks(stat) {
  const fromThirdField = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [userTicks, systemTicks] = fromThirdField.slice(11);
  return Number(userTicks) + Number(systemTicks);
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
