// Events published and delivered in batches, against the same events one to a request.
import { postern } from '../gateways/postern.js';
import { atLeast, RATE_COLUMNS } from '../harness/report.js';
import { compare, underLoad } from '../harness/rounds.js';

/** @import { Scenario } from './index.js' */

/** @type {(payloadBytes: number) => ReturnType<typeof underLoad>} */
const inBatches = (payloadBytes) =>
  underLoad(
    postern,
    { payloadBytes, batchEvents: 500, connections: 8 },
    // Every run ends by waiting for its last batch to close, which is timed with the rest.
    { fields: { batch: { max_wait: '20ms' } } },
  );

/** @type {Scenario} */
export const batch = {
  summary: 'published 500 to a request and delivered up to 1,000 to a request; 1 KiB and 100 B',
  async run(settings) {
    const rows = await compare(settings, RATE_COLUMNS, {
      '1 KiB singly': underLoad(postern, { payloadBytes: 1024 }),
      '1 KiB in batches': inBatches(1024),
      '100 B singly': underLoad(postern, { payloadBytes: 100 }),
      '100 B in batches': inBatches(100),
    });
    return ['1 KiB', '100 B'].map((size) => {
      const ratio = rows[`${size} in batches`].rate / rows[`${size} singly`].rate;
      return atLeast(`rate in batches at ${size}, × singly`, ratio, 4);
    });
  },
};
