// Subscribers that hang or are gone.
import { createServer } from 'node:net';
import { postern } from '../gateways/postern.js';
import { measure, runLoad } from '../harness/load.js';
import { freePort, listenOnFreePort } from '../harness/ports.js';
import { atLeast, atMost, RATE_COLUMNS } from '../harness/report.js';
import { compare, contender, median } from '../harness/rounds.js';
import { diskMib, usageOf } from '../harness/usage.js';
import { MODERATE_RATE } from './peers.js';

/** @import { Postern } from '../gateways/postern.js' */
/** @import { Scenario } from './index.js' */

const HANGING_ENDPOINTS = 200;
const EVENTS_PER_HANGING_ENDPOINT = 500;

/**
 * Leaves the same events waiting for each of several subscribers that refuse connections.
 * @param {Postern} gateway
 * @param {number} subscribers
 * @param {number} events
 */
async function addDeadSubscribers(gateway, subscribers, events) {
  const ids = [];
  while (ids.length < subscribers)
    ids.push(await gateway.subscribe('bench.dead', await freePort()));
  await gateway.fill('bench.dead', events);
  for (const id of ids) await gateway.assertPending(id, events);
}

/**
 * Adds subscribers that read requests and never answer, each with a backlog of its own.
 * @param {Postern} gateway
 */
async function addHangingSubscribers(gateway) {
  const hanging = { connections: 0, servers: /** @type {import('node:net').Server[]} */ ([]) };
  while (hanging.servers.length < HANGING_ENDPOINTS) {
    const server = createServer((socket) => {
      hanging.connections++;
      socket.on('error', () => socket.destroy()).resume();
    });
    hanging.servers.push(server);
    await gateway.subscribe('bench.hanging', await listenOnFreePort(server));
  }
  await gateway.fill('bench.hanging', EVENTS_PER_HANGING_ENDPOINT);
  return hanging;
}

/**
 * @param {Postern} gateway
 * @param {number} seconds
 */
async function measureHealthySubscriber(gateway, seconds) {
  const { p99_ms } = await measure(gateway, { seconds, rate: MODERATE_RATE });
  return { ...(await measure(gateway, { seconds })), p99_ms };
}

/** @type {Scenario} */
export const isolation = {
  summary: 'a healthy subscriber beside 200 that hang and a dead one with a million waiting',
  async run(settings) {
    const columns = ['p99_ms', ...RATE_COLUMNS, 'hung_requests'];
    const { alone, troubled } = await compare(settings, columns, {
      alone: contender(postern, {}, measureHealthySubscriber),
      troubled: contender(postern, {}, async (gateway, seconds) => {
        await addDeadSubscribers(gateway, 1, Math.ceil(1e6 * settings.scale));
        const hanging = await addHangingSubscribers(gateway);
        const figures = await measureHealthySubscriber(gateway, seconds);
        for (const server of hanging.servers) server.close();
        return { ...figures, hung_requests: hanging.connections };
      }),
    });
    return [
      atLeast('rate, × alone', troubled.rate / alone.rate, 0.9),
      atMost('p99 at 2,000 events a second, × alone', troubled.p99_ms / alone.p99_ms, 2),
    ];
  },
};

/**
 * Memory is the peak of all the processes: the one that was filled and each restarted one.
 * @param {Postern} gateway
 * @param {number} restarts
 */
async function measureRestarts(gateway, restarts) {
  const peaks = [usageOf(gateway.children).peak_mib];
  const readyTimes = [];
  while (readyTimes.length < restarts) {
    readyTimes.push(await gateway.launch());
    // Shows that ready means able to deliver, and gives the lanes time to load their backlogs.
    const { figures } = await runLoad(gateway, { seconds: 1, rate: MODERATE_RATE });
    peaks.push(figures.peak_mib);
  }
  const disk_mib = diskMib(gateway.dataFolder);
  return { ready_ms: median(readyTimes), peak_mib: Math.max(...peaks), disk_mib };
}

/** @type {Scenario} */
export const backlog = {
  summary: 'memory and restart time with ten million pending deliveries',
  async run(settings) {
    // Filling takes long, so the rounds are restarts of one store.
    const columns = ['ready_ms', 'peak_mib', 'disk_mib'];
    const { empty, full } = await compare({ ...settings, rounds: 1 }, columns, {
      empty: contender(postern, {}, (gateway) => measureRestarts(gateway, settings.rounds)),
      full: contender(postern, {}, async (gateway) => {
        await addDeadSubscribers(gateway, 10, Math.ceil(1e6 * settings.scale));
        return measureRestarts(gateway, settings.rounds);
      }),
    });
    return [
      atMost('peak MiB', full.peak_mib, 128),
      atMost('restart to ready, × empty', full.ready_ms / empty.ready_ms, 2),
    ];
  },
};
