// Many subscribers, of which each event is for one.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { bullmq } from '../gateways/bullmq.js';
import { postern } from '../gateways/postern.js';
import { measure } from '../harness/load.js';
import { makeFolder } from '../harness/processes.js';
import { atLeast, atMost, RATE_COLUMNS } from '../harness/report.js';
import { compare, contender, underLoad } from '../harness/rounds.js';
import { usageOf } from '../harness/usage.js';

/** @import { Scenario } from './index.js' */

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

/** @type {Scenario} */
export const hosts = {
  summary: 'HTTPS to 1,000 hosts that answer after 50 ms, starting with no connection open',
  async run(settings) {
    const count = Math.ceil(1000 * settings.scale);
    const spread = { tenants: count, types: 1, hosts: count, authority: makeAuthority() };
    const load = { answerMs: 50 };
    const { BullMQ, Postern } = await compare(settings, [...RATE_COLUMNS, 'connections'], {
      BullMQ: underLoad(bullmq, load, { spread }),
      Postern: underLoad(postern, load, { spread }),
    });
    return [atLeast('rate, × BullMQ', Postern.rate / BullMQ.rate, 3)];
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
