import { parseArgs } from 'node:util';

const GATEWAYS = ['nginx', 'bullmq', 'pg-boss', 'postern'];

export const USAGE = `usage: bench/run [OPTION...] [SCENARIO... | all]

Measures Postern beside nginx (a relay that stores and signs nothing) and BullMQ on Redis (synced
on every write). With no scenario, runs throughput and latency.

  --rounds N       measurements of each contender (3)
  --seconds S      seconds of publishing in each measurement (5)
  --only A,B       measure only these of ${GATEWAYS.join(', ')}
  --scale F        multiply backlogs, stores, crowds and the soak's length, for a trial (1)
  --help           print this

Each measurement starts a new server on loopback, in a folder under $TMPDIR (default /var/tmp),
and warms it up for a second. One process then publishes over 128 connections, one event a
request, and is also the subscriber. The rate is deliveries over the time from the first publish
to the last delivery. At a fixed rate, latency runs from when an event was due to its receipt.
A publish that gets 503 is sent again after its Retry-After. CPU and memory are those of the
gateway's processes, with Redis or PostgreSQL. Figures are medians of the rounds, except that memory,
503s, dropped connections and duplicates are those of the worst round.

A lost event, a changed byte or a bad signature ends the run with status 1. A missed target is
printed and leaves the status 0.
`;

const OPTIONS = /** @type {const} */ ({
  rounds: { type: 'string', default: '3' },
  seconds: { type: 'string', default: '5' },
  only: { type: 'string', default: GATEWAYS.join() },
  scale: { type: 'string', default: '1' },
  help: { type: 'boolean', default: false },
});

/** @type {(option: string, text: string, least: number) => number} */
const atLeast = (option, text, least) => {
  const value = Number(text);
  if (Number.isFinite(value) && value >= least) return value;
  throw new Error(`--${option} must be a number, ${least} or more`);
};

/** @type {(names: string[], known: string[]) => string[]} */
const among = (names, known) => {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return names;
  throw new Error(`'${unknown}' is not one of ${known.join(', ')}`);
};

/** @typedef {ReturnType<typeof parseSettings>} Settings */

/**
 * @param {string[]} args
 * @param {string[]} knownScenarios
 */
export function parseSettings(args, knownScenarios) {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  const asked = positionals.length > 0 ? positionals : ['throughput', 'latency'];
  return {
    help: values.help,
    scenarios: asked.includes('all') ? knownScenarios : among(asked, knownScenarios),
    gateways: among(values.only.split(','), GATEWAYS),
    rounds: Math.floor(atLeast('rounds', values.rounds, 1)),
    seconds: atLeast('seconds', values.seconds, 0.1),
    scale: atLeast('scale', values.scale, 0.001),
  };
}
