// Interleaved rounds. A machine's speed drifts, so only figures taken side by side compare.
import { withGateway } from '../gateways/gateway.js';
import { measure } from './load.js';
import { describeFigures, printTable } from './report.js';

/** @import { Gateway, GatewayKind, Setup } from '../gateways/gateway.js' */
/** @import { Figures, Load } from './load.js' */
/** @import { Settings } from './settings.js' */

/**
 * One row of a comparison.
 * @typedef {object} Contender
 * @property {string} gateway the name that `--only` selects it by
 * @property {(seconds: number) => Promise<Figures>} measure
 */

/**
 * A contender that does its own work on a new gateway in each round.
 * @template {Gateway} G
 * @param {GatewayKind<G>} kind
 * @param {Setup} setup
 * @param {(gateway: G, seconds: number) => Promise<Figures>} work
 * @returns {Contender}
 */
export function contender(kind, setup, work) {
  return {
    gateway: kind.name,
    measure: (seconds) => withGateway(kind, setup, (gateway) => work(gateway, seconds)),
  };
}

/**
 * A contender that is only put under a load.
 * @param {GatewayKind<Gateway>} kind
 * @param {Load} [load]
 * @param {Setup} [setup]
 */
export function underLoad(kind, load = {}, setup = {}) {
  return contender(kind, { fanout: load.fanout, ...setup }, (gateway, seconds) =>
    measure(gateway, { seconds, ...load }),
  );
}

/** @param {number[]} values */
export function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

// A median would hide what happened in a single round.
const WORST_OF_ROUNDS = ['peak_mib', 'duplicates', 'refused', 'dropped', 'extra_threads'];

/** @type {(rounds: Figures[]) => Figures} */
const summarise = (rounds) =>
  Object.fromEntries(
    Object.keys(rounds[0] ?? {}).map((name) => {
      const values = rounds.map((figures) => figures[name]);
      return [name, WORST_OF_ROUNDS.includes(name) ? Math.max(...values) : median(values)];
    }),
  );

/**
 * Measures each contender once a round, then prints and returns their figures. One that `--only`
 * leaves out has none, so whatever is computed from it is NaN.
 * @param {Settings} settings
 * @param {string[]} columns the figures to print
 * @param {Record<string, Contender>} contenders
 * @returns {Promise<Record<string, Figures>>}
 */
export async function compare(settings, columns, contenders) {
  const rows = Object.entries(contenders).map(([name, { gateway, measure }]) => ({
    name,
    measure,
    selected: settings.gateways.includes(gateway),
    rounds: /** @type {Figures[]} */ ([]),
  }));
  for (let round = 1; round <= settings.rounds; round++) {
    for (const row of rows.filter(({ selected }) => selected)) {
      const figures = await row.measure(settings.seconds);
      row.rounds.push(figures);
      console.error(`  round ${round}, ${row.name}: ${describeFigures(columns, figures)}`);
    }
  }
  const summaries = Object.fromEntries(rows.map((row) => [row.name, summarise(row.rounds)]));
  printTable(columns, summaries);
  return summaries;
}
