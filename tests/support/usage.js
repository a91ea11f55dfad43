// What a gateway's process takes of the machine.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { SANITIZER } from './gateway.js';

// Far above the need: they tell work in proportion from work that is not, and measure no speed.
const CPU_SECONDS_CAP = SANITIZER ? 60 : 3;
const MEMORY_MIB_CAP = SANITIZER ? 2048 : 192;

const processFile = ({ pid }, name) => readFileSync(`/proc/${pid}/${name}`, 'utf8');

/** `field` is "VmRSS" for now, or "VmHWM" for the most so far. */
export const memoryMib = (gateway, field) =>
  new RegExp(`${field}:\\s*(\\d+)`).exec(processFile(gateway, 'status'))[1] / 1024;

export function cpuSeconds(gateway) {
  const [user, system] = processFile(gateway, 'stat').split(') ')[1].split(' ').slice(11);
  return (Number(user) + Number(system)) / 100;
}

/** Returns what `work` does, unless that cost the gateway too much. */
export async function withinCaps(gateway, work) {
  const before = cpuSeconds(gateway);
  const result = await work();
  const [seconds, mib] = [cpuSeconds(gateway) - before, memoryMib(gateway, 'VmHWM')];
  assert.ok(seconds <= CPU_SECONDS_CAP && mib <= MEMORY_MIB_CAP, `${seconds} s, ${mib} MiB`);
  return result;
}
