// The lists and statistics behind the dashboard: on a long history, and beside delivery.

import { setTimeout as sleep } from 'node:timers/promises';
import { withGateway } from '../gateways/gateway.js';
import { postern } from '../gateways/postern.js';
import { measure } from '../harness/load.js';
import { atLeast, atMost, formatNumber, printTable, RATE_COLUMNS } from '../harness/report.js';
import { compare, contender, median, underLoad } from '../harness/rounds.js';
import { startEchoingSubscriber } from '../harness/subscriber.js';

/** @import { Postern } from '../gateways/postern.js' */
/** @import { Scenario } from './index.js' */
/** @typedef {'finished' | 'pending'} Bulk */

const FEW_EVENTS = 10_000;
const MANY_EVENTS = 10_000_000;
const TENANTS = 10;
const OVER_A_PAGE = 60;
const SAMPLES_A_ROUND = 30;
const REST_MS = 2000;
const POLL_MS = 2000;

/**
 * The hard case for each search: a page of events in each state comes first, and is then buried.
 * One tenant's and one type's few events are spread through the rest, each of which has its own key.
 * @param {Postern} gateway
 * @param {Bulk} bulk
 * @param {number} count
 * @param {number} port
 * @returns {Promise<string>} a subscription that has a tenth of the bulk
 */
async function fillHistory(gateway, bulk, count, port) {
  const fields = { tenant: '*', retry: { max_attempts: 1 } };
  await gateway.subscribe('bench.completed', port, '/204', fields);
  await gateway.subscribe('bench.failed', port, '/400', fields);
  await gateway.subscribe('bench.pending', undefined, '', fields);
  const subscriptions = [];
  for (let tenant = 0; tenant < TENANTS; tenant++) {
    const state = bulk === 'pending' ? 'paused' : 'active';
    const own = { tenant: `t${tenant}`, state, batch: { max_events: 1000, max_wait: '50ms' } };
    subscriptions.push(await gateway.subscribe('bench.bulk', port, '/204', own));
  }
  for (const state of ['completed', 'failed', 'pending']) {
    await gateway.fill(`bench.${state}`, OVER_A_PAGE, () => ({ tenant: 't0' }));
  }
  await gateway.fill('bench.pending', OVER_A_PAGE, () => ({ delay: '7d' }));

  let number = 0;
  const gap = Math.floor(count / OVER_A_PAGE);
  await gateway.fill('bench.bulk', count, () =>
    ++number % gap === 0
      ? { tenant: 'rare', type: 'bench.rare' }
      : { tenant: `t${number % TENANTS}`, key: `k${number}` },
  );
  while (bulk === 'finished' && (await gateway.call('/v1/stats')).pending > 2 * OVER_A_PAGE) {
    await sleep(200);
  }
  return subscriptions[0];
}

const SEARCHES = [
  'order=newest',
  'order=oldest',
  'state=pending',
  'state=pending&order=oldest',
  'state=scheduled',
  'state=completed',
  'state=failed',
  'tenant=t1',
  'tenant=rare',
  'tenant=nobody',
  'type=bench.rare',
  'type=bench.failed',
  'key=k1',
  'tenant=t0&state=failed',
  'tenant=t1&state=failed',
  'tenant=t1&state=pending',
  'tenant=t1&state=completed',
];
const OVERVIEW = [
  '/v1/stats',
  '/v1/stats/series',
  '/v1/stats/subscriptions?order=worst',
  '/v1/events?state=failed',
  '/v1/events',
];
const PATHS = [
  ...OVERVIEW.slice(0, 3),
  '/v1/stats?tenant=t0',
  '/metrics',
  '/v1/subscriptions/{id}/stats',
  '/v1/subscriptions/{id}/deliveries',
  ...['pending', 'completed', 'failed'].map((s) => `/v1/subscriptions/{id}/deliveries?state=${s}`),
  ...SEARCHES.map((query) => `/v1/events?${query}`),
];

/**
 * Asks two gateways in turn, so that the machine's drift falls on both.
 * @param {{ gateway: Postern, subscription: string }[]} histories
 * @param {string} path
 * @param {number} samples
 */
async function timePath(histories, path, samples) {
  const times = histories.map(() => /** @type {number[]} */ ([]));
  const items = [];
  for (let sample = 0; sample < samples; sample++) {
    for (const [i, { gateway, subscription }] of histories.entries()) {
      const { ms, body } = await gateway.ask('GET', path.replace('{id}', subscription));
      times[i].push(ms);
      if (sample === 0 && path !== '/metrics') items.push(JSON.parse(`${body}`).data?.length);
    }
  }
  if (items[0] !== items[1]) throw new Error(`${path} listed ${items.join(' and ')} items`);
  const [few_ms, many_ms] = times.map(median);
  return { few_ms, many_ms, ratio: many_ms / few_ms };
}

/** @type {(bulk: Bulk, count: number, samples: number) => Promise<number>} the worst ratio */
const compareHistories = (bulk, count, samples) =>
  withGateway(postern, { fanout: 0 }, (few) =>
    withGateway(postern, { fanout: 0 }, async (many) => {
      const { port, server } = await startEchoingSubscriber();
      const histories = [
        { gateway: few, subscription: await fillHistory(few, bulk, FEW_EVENTS, port) },
        { gateway: many, subscription: await fillHistory(many, bulk, count, port) },
      ];
      server.close();
      await sleep(REST_MS);
      /** @type {Record<string, Record<string, number>>} */
      const rows = {};
      for (const path of PATHS) rows[path] = await timePath(histories, path, samples);
      console.log(`\n  ${formatNumber(FEW_EVENTS)} ${bulk} events against ${formatNumber(count)}:`);
      printTable(['few_ms', 'many_ms', 'ratio'], rows);
      return Math.max(...Object.values(rows).map(({ ratio }) => ratio));
    }),
  );

/** @type {Scenario} */
export const pages = {
  summary: 'each list and statistic on ten million events, against ten thousand',
  async run(settings) {
    const count = Math.max(Math.ceil(MANY_EVENTS * settings.scale), FEW_EVENTS);
    const targets = [];
    for (const bulk of /** @type {Bulk[]} */ (['finished', 'pending'])) {
      const worst = await compareHistories(bulk, count, SAMPLES_A_ROUND * settings.rounds);
      targets.push(
        atMost(`worst time on ${formatNumber(count)} ${bulk}, × ten thousand`, worst, 2),
      );
    }
    return targets;
  },
};

/** @type {Scenario} */
export const dashboard = {
  summary: 'delivery while an open dashboard polls',
  async run(settings) {
    const { alone, watched } = await compare(settings, RATE_COLUMNS, {
      alone: underLoad(postern),
      watched: contender(postern, {}, async (gateway, seconds) => {
        const poll = () => Promise.all(OVERVIEW.map((path) => gateway.ask('GET', path)));
        const polls = [poll()];
        const timer = setInterval(() => polls.push(poll()), POLL_MS);
        const figures = await measure(gateway, { seconds });
        clearInterval(timer);
        await Promise.all(polls);
        return figures;
      }),
    });
    return [atLeast('rate, × alone', watched.rate / alone.rate, 0.95)];
  },
};
