// Reading the log back, against delivering the same events one at a time.
import { get } from 'node:http';
import { postern } from '../gateways/postern.js';

import { atLeast, atMost } from '../harness/report.js';
import { compare, contender, underLoad } from '../harness/rounds.js';
import { sampleDuring, sum, usageOf } from '../harness/usage.js';

/** @import { Postern } from '../gateways/postern.js' */
/** @import { Figures } from '../harness/load.js' */
/** @import { Scenario } from './index.js' */

const EVENTS_FOR_EACH_SECOND = 100_000;
const PAYLOAD = { data: 'x'.repeat(1024 - '{"data":""}'.length) };
const TAIL_BYTES = 64;

/**
 * @param {Buffer} bytes
 * @param {string} character
 */
function count(bytes, character) {
  const mark = character.charCodeAt(0);
  let found = 0;
  for (let at = bytes.indexOf(mark); at >= 0; at = bytes.indexOf(mark, at + 1)) found++;
  return found;
}

/**
 * Pages through the feed. It does not parse the events, which would measure Node instead.
 * @param {Postern} gateway
 */
async function readFeed(gateway) {
  const headers = { authorization: `Bearer ${gateway.access.token}` };
  let events = 0;
  for (let page = { next: '', more: true }; page.more; ) {
    const url = `http://${gateway.address}/v1/feed?limit=10000&cursor=${page.next}`;
    /** @type {Buffer[]} */
    const parts = [];
    await new Promise((resolve, reject) => {
      get(url, { headers }, (response) => {
        response.on('data', (part) => parts.push(part)).on('end', resolve);
      }).on('error', reject);
    });
    // Each event opens two objects, and the page one.
    events += (sum(parts.map((part) => count(part, '{'))) - 1) / 2;
    const tail = Buffer.concat(parts.slice(-2)).subarray(-TAIL_BYTES).toString();
    page = JSON.parse(`{${tail.slice(tail.indexOf('"next"'))}`);
  }
  return { events, reader_mib: Number.NaN };
}

/** @param {Postern} gateway */
async function runExport(gateway) {
  const child = gateway.command(['export']);
  let events = 0;
  child.process.stdout.removeAllListeners('data').on('data', (part) => {
    events += count(part, '\n');
  });
  const { samples } = await sampleDuring(child.ended, 20, () =>
    child.process.exitCode === null ? usageOf([child]).peak_mib || 0 : 0,
  );
  if (child.ending !== 0) throw child.failure('failed');
  return { events, reader_mib: Math.max(...samples) };
}

/** @param {(gateway: Postern) => Promise<Figures>} read */
function reading(read) {
  return contender(postern, { fanout: 0 }, async (gateway, seconds) => {
    const stored = Math.ceil(seconds * EVENTS_FOR_EACH_SECOND);
    await gateway.fill('bench.stored', stored, () => ({ payload: PAYLOAD }));
    // So that the peak of memory is that of reading.
    await gateway.launch();
    const before = usageOf(gateway.children);
    const started = performance.now();
    const { events, reader_mib } = await read(gateway);
    const rate = (1000 * events) / (performance.now() - started);
    if (events !== stored) throw new Error(`${events} events were read, not ${stored}`);
    const { cpu_us, peak_mib } = usageOf(gateway.children);
    return { rate, cpu_us: (cpu_us - before.cpu_us) / events, peak_mib, reader_mib };
  });
}

/** @type {Scenario} */
export const feed = {
  summary: 'reading stored 1 KiB events back, by the feed and by postern export',
  async run(settings) {
    const rows = await compare(settings, ['rate', 'cpu_us', 'peak_mib', 'reader_mib'], {
      single: underLoad(postern),
      feed: reading(readFeed),
      export: reading(runExport),
    });
    return [
      atLeast('feed rate, × single', rows.feed.rate / rows.single.rate, 8),
      atLeast('export rate, × single', rows.export.rate / rows.single.rate, 8),
      atMost("gateway's peak MiB", Math.max(rows.feed.peak_mib, rows.export.peak_mib), 64),
      atMost("export's peak MiB", rows.export.reader_mib, 32),
    ];
  },
};
