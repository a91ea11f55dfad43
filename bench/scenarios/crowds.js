// Many subscribers, of which each event is for one.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { bullmq } from '../gateways/bullmq.js';
import { postern } from '../gateways/postern.js';
import { measure, runLoad } from '../harness/load.js';
import { makeFolder } from '../harness/processes.js';
import { atLeast, atMost, RATE_COLUMNS } from '../harness/report.js';
import { compare, contender, underLoad } from '../harness/rounds.js';
import { sum, usageOf } from '../harness/usage.js';

/** @import { Scenario } from './index.js' */

const CONNECTING_SECONDS = 15;
const REST_MS = 1500;
const IDLE_MS = 2000;

/** Returns a file with its certificate and its key. */
function makeAuthority() {
  const file = join(makeFolder(), 'authority.pem');
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-noenc', '-keyout', file];
  execFileSync('openssl', ['req', '-x509', '-subj', '/CN=Bench', '-out', file, ...key], {
    stdio: 'pipe',
  });
  return file;
}

/**
 * The first seconds go mostly on handshakes, so they have a rate of their own.
 * @param {import('../gateways/gateway.js').Gateway} gateway
 * @param {number} seconds
 */
async function measureOnceConnected(gateway, seconds) {
  const timed = Math.ceil(seconds);
  const load = { answerMs: 50, maxBacklog: 10_000, intervalSeconds: 1 };
  const { figures, intervalRates } = await runLoad(gateway, {
    ...load,
    seconds: CONNECTING_SECONDS + timed,
  });
  /** @type {(from: number, count: number) => number} */
  const mean = (from, count) => sum(intervalRates.slice(from, from + count)) / count;
  return {
    ...figures,
    rate: mean(CONNECTING_SECONDS, timed),
    rate_while_connecting: mean(0, CONNECTING_SECONDS),
  };
}

/** @type {Scenario} */
export const hosts = {
  summary:
    'HTTPS to 1,000 hosts that answer after 50 ms, with each event for one of them at random',
  async run(settings) {
    const count = Math.ceil(1000 * settings.scale);
    const spread = { tenants: count, types: 1, hosts: count, authority: makeAuthority() };
    const columns = ['rate', 'rate_while_connecting', 'connections', 'peak_mib', 'duplicates'];
    const { BullMQ, Postern } = await compare(settings, columns, {
      BullMQ: contender(bullmq, { spread }, measureOnceConnected),
      Postern: contender(postern, { spread }, measureOnceConnected),
    });
    return [atLeast('rate, × BullMQ', Postern.rate / BullMQ.rate, 3)];
  },
};

/** @type {Scenario} */
export const handshakes = {
  summary: 'one HTTPS subscriber that closes each connection, from one thread and from the default',
  async run(settings) {
    const spread = { tenants: 1, types: 1, hosts: 1, authority: makeAuthority() };
    /** @param {number} [deliveryThreads] */
    const sending = (deliveryThreads) =>
      contender(postern, { spread, deliveryThreads }, async (gateway, seconds) => {
        const figures = await measure(gateway, { seconds, hangUp: true, maxBacklog: 500 });
        return { ...figures, cores: (figures.cpu_us * figures.rate) / 1e6 };
      });
    const rows = await compare(settings, ['cores', ...RATE_COLUMNS], {
      'one thread': sending(1),
      default: sending(),
    });
    return [atLeast('rate, × one thread', rows.default.rate / rows['one thread'].rate, 1)];
  },
};

/** @param {import('../gateways/postern.js').Postern} gateway */
async function idlePercent(gateway) {
  await sleep(REST_MS);
  const before = usageOf(gateway.children).cpu_us;
  await sleep(IDLE_MS);
  return (100 * (usageOf(gateway.children).cpu_us - before)) / (1000 * IDLE_MS);
}

/** @type {Scenario} */
export const tenants = {
  summary: '100,000 subscriptions over 10,000 tenants, with each event for one of them at random',
  async run(settings) {
    const spread = { tenants: Math.ceil(10_000 * settings.scale), types: 10, hosts: 1 };
    const { one, many } = await compare(settings, [...RATE_COLUMNS, 'idle_percent', 'ready_ms'], {
      one: underLoad(postern),
      many: contender(postern, { spread }, async (gateway, seconds) => ({
        ...(await measure(gateway, { seconds })),
        idle_percent: await idlePercent(gateway),
        ready_ms: await gateway.launch(),
      })),
    });
    return [
      atLeast('rate, × one subscription', many.rate / one.rate, 0.8),
      atMost('peak MiB', many.peak_mib, 256),
      atMost('percent of a core when idle', many.idle_percent, 1),
    ];
  },
};
