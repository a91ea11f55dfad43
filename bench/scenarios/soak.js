// Whether anything grows or slows under a long load.
import { postern } from '../gateways/postern.js';
import { runLoad } from '../harness/load.js';
import { atLeast, atMost, formatNumber, printTable, RATE_COLUMNS } from '../harness/report.js';
import { compare, contender, median } from '../harness/rounds.js';
import { diskMib, sampleDuring, usageOf } from '../harness/usage.js';

/** @import { Figures } from '../harness/load.js' */

const INTERVALS = 20;
// The store grows by design until the first events have outlived the retention.
const SETTLING_INTERVALS = 4;
const COMPARED_INTERVALS = 5;

/**
 * The median of the last intervals over that of the first settled ones.
 * @param {Figures[]} intervals
 * @param {string} figure
 */
function drift(intervals, figure) {
  const settled = intervals.slice(SETTLING_INTERVALS).map((interval) => interval[figure]);
  return median(settled.slice(-COMPARED_INTERVALS)) / median(settled.slice(0, COMPARED_INTERVALS));
}

/**
 * @param {import('../gateways/gateway.js').Gateway & { dataFolder: string }} gateway
 * @param {number} seconds
 */
async function runSoak(gateway, seconds) {
  const intervalSeconds = seconds / INTERVALS;
  const load = runLoad(gateway, { seconds, intervalSeconds });
  const { result, samples } = await sampleDuring(load, intervalSeconds * 1000, () => ({
    resident_mib: usageOf(gateway.children).resident_mib,
    disk_mib: diskMib(gateway.dataFolder),
  }));
  const intervals = samples
    .slice(0, INTERVALS)
    .map((sample, i) => ({ ...sample, rate: result.intervalRates[i] ?? 0 }));

  const rows = intervals.map((row, i) => [`${formatNumber((i + 1) * intervalSeconds)} s`, row]);
  printTable(['rate', 'resident_mib', 'disk_mib'], Object.fromEntries(rows));
  return {
    ...result.figures,
    disk_drift: drift(intervals, 'disk_mib'),
    memory_drift: drift(intervals, 'resident_mib'),
    rate_drift: drift(intervals, 'rate'),
  };
}

/**
 * @param {string} summary
 * @param {import('../gateways/gateway.js').GatewayKind<Parameters<typeof runSoak>[0]>} kind
 * @param {import('../gateways/gateway.js').Setup} [setup]
 * @returns {import('./index.js').Scenario}
 */
export const soakOf = (summary, kind, setup) => ({
  summary,
  async run(settings) {
    const once = { ...settings, rounds: 1, seconds: 600 * settings.scale };
    const { Postern } = await compare(once, RATE_COLUMNS, {
      Postern: contender(kind, { retention: '30s', ...setup }, runSoak),
    });
    return [
      atMost('file size, late × early', Postern.disk_drift, 1.1),
      atMost('memory, late × early', Postern.memory_drift, 1.1),
      atLeast('rate, late × early', Postern.rate_drift, 0.9),
    ];
  },
});

export const soak = soakOf('ten minutes at full rate with --retention 30s', postern);
