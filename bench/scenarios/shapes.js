// Postern under other shapes of traffic, against its own plain rate.
import { randomUUID } from 'node:crypto';
import { withGateway } from '../gateways/gateway.js';
import { postern } from '../gateways/postern.js';
import { measure } from '../harness/load.js';
import { atLeast, formatNumber, heading, RATE_COLUMNS } from '../harness/report.js';
import { compare, contender, underLoad } from '../harness/rounds.js';
import { MIB } from '../harness/usage.js';

/** @import { Scenario } from './index.js' */

/** @type {Scenario} */
export const idempotency = {
  summary: 'a random Idempotency-Key on each event, with ten million stored',
  // Filling takes long, so the keyed rounds share one store.
  run: (settings) =>
    withGateway(postern, {}, async (full) => {
      const stored = Math.ceil(1e7 * settings.scale);
      await full.fill('bench.stored', stored, () => ({ idempotency_key: randomUUID() }));
      const { keyless, keyed } = await compare(settings, RATE_COLUMNS, {
        keyless: underLoad(postern),
        keyed: {
          gateway: postern.name,
          measure: (seconds) => measure(full, { seconds, idempotencyKeys: true }),
        },
      });
      const what = `rate with ${formatNumber(stored)} keys stored, × keyless on an empty store`;
      return [atLeast(what, keyed.rate / keyless.rate, 0.75)];
    }),
};

/** @type {(payloadBytes: number, connections?: number) => ReturnType<typeof contender>} */
const shape = (payloadBytes, connections) =>
  contender(postern, {}, async (gateway, seconds) => {
    const figures = await measure(gateway, { seconds, payloadBytes, connections });
    return { ...figures, mib_per_second: (figures.rate * payloadBytes) / MIB };
  });

// A cliff is taken to be a fall to under half of what the neighbouring shape does.
const NO_CLIFF = 0.5;
const NEIGHBOURS = [
  ['100 B', '1 KiB', 'rate'],
  ['256 KiB', '1 KiB', 'mib_per_second'],
  ['1 MiB', '256 KiB', 'mib_per_second'],
  ['5,000 connections', '1 KiB', 'rate'],
];

/** @type {Scenario} */
export const sizes = {
  summary: '100 B to 1 MiB payloads; 1 and 5,000 producer connections',
  async run(settings) {
    const rows = await compare(settings, ['mib_per_second', ...RATE_COLUMNS], {
      '100 B': shape(100),
      '1 KiB': shape(1024),
      '256 KiB': shape(MIB / 4),
      '1 MiB': shape(MIB),
      '1 connection': shape(1024, 1),
      '5,000 connections': shape(1024, 5000),
    });
    return NEIGHBOURS.map(([row, neighbour, figure]) => {
      const ratio = rows[row][figure] / rows[neighbour][figure];
      return atLeast(`${heading(figure)} at ${row}, × ${neighbour}`, ratio, NO_CLIFF);
    });
  },
};
