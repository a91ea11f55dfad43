// Postern beside nginx and BullMQ.
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { bullmq } from '../gateways/bullmq.js';
import { nginx } from '../gateways/nginx.js';
import { postern } from '../gateways/postern.js';
import { runLoad } from '../harness/load.js';
import { makeFolder } from '../harness/processes.js';
import { atLeast, atMost, LATENCY_COLUMNS, RATE_COLUMNS } from '../harness/report.js';
import { compare, contender, underLoad } from '../harness/rounds.js';

/** @import { Load } from '../harness/load.js' */
/** @import { Scenario } from './index.js' */

export const MODERATE_RATE = 2000;
const RETENTION_SECONDS = 2;

/** @param {Load} load */
const allThree = (load) => ({
  nginx: underLoad(nginx, load),
  BullMQ: underLoad(bullmq, load),
  Postern: underLoad(postern, load),
});

/** @type {Scenario} */
export const throughput = {
  summary: '1 KiB events to one subscriber, as fast as they go',
  async run(settings) {
    const { nginx, BullMQ, Postern } = await compare(settings, RATE_COLUMNS, allThree({}));
    return [
      atLeast('rate, × nginx', Postern.rate / nginx.rate, 0.55),
      atLeast('rate, × BullMQ', Postern.rate / BullMQ.rate, 7),
      atMost('peak MiB', Postern.peak_mib, 64),
    ];
  },
};

/** @type {Scenario} */
export const latency = {
  summary: 'time from publish to receipt at 2,000 events a second, with and without pruning',
  async run(settings) {
    const load = { rate: MODERATE_RATE };
    const { BullMQ, Postern, pruning } = await compare(settings, LATENCY_COLUMNS, {
      ...allThree(load),
      pruning: contender(
        postern,
        { retention: `${RETENTION_SECONDS}s` },
        async (gateway, seconds) => {
          await runLoad(gateway, { ...load, seconds: RETENTION_SECONDS + 1 });
          const oldest = () => gateway.call('/v1/events?order=oldest&limit=1');
          const [first] = (await oldest()).data;
          const { figures } = await runLoad(gateway, { ...load, seconds });
          if ((await oldest()).data[0]?.id === first.id) throw new Error('nothing was pruned');
          return figures;
        },
      ),
    });
    return [
      atMost('p99, × BullMQ', Postern.p99_ms / BullMQ.p99_ms, 1 / 50),
      atMost('p99 while pruning, × BullMQ', pruning.p99_ms / BullMQ.p99_ms, 1 / 50),
    ];
  },
};

export function writeGithubPayloads() {
  /** @type {{ examples: object[] }[]} */
  const webhooks = createRequire(import.meta.url)('@octokit/webhooks-examples');
  const lines = webhooks.flatMap(({ examples }) => examples.map((each) => JSON.stringify(each)));
  const file = join(makeFolder(), 'github.ndjson');
  writeFileSync(file, lines.join('\n'));
  return file;
}

/** @type {Scenario} */
export const github = {
  summary: "GitHub's 329 example payloads, 10 KB on average",
  async run(settings) {
    const contenders = allThree({ payloadFile: writeGithubPayloads() });
    const { nginx, BullMQ, Postern } = await compare(settings, RATE_COLUMNS, contenders);
    return [
      atLeast('rate, × nginx', Postern.rate / nginx.rate, 0.3),
      atLeast('rate, × BullMQ', Postern.rate / BullMQ.rate, 5),
    ];
  },
};

/** @type {Scenario} */
export const fanout = {
  summary: 'each event to 10 and to 100 subscribers',
  async run(settings) {
    const targets = [];
    for (const subscribers of [10, 100]) {
      // Publishing is so much cheaper than delivering here that seconds of it would take minutes
      // to drain.
      const load = { fanout: subscribers, maxBacklog: 20_000 };
      const [peer, ours] = Object.values(
        await compare(settings, RATE_COLUMNS, {
          [`BullMQ to ${subscribers}`]: underLoad(bullmq, load),
          [`Postern to ${subscribers}`]: underLoad(postern, load),
        }),
      );
      targets.push(atLeast(`rate to ${subscribers}, × BullMQ`, ours.rate / peer.rate, 7));
    }
    return targets;
  },
};
