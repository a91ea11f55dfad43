// A gateway as it is after some time in use.
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK } from '../../harness/ports.js';

/** @import { Postern } from '../../gateways/postern.js' */

export const EVENTS_PER_TENANT = 100;
const SUBJECTS = ['order', 'invoice', 'user', 'stock', 'ticket'];

/**
 * One event in twenty is delivered, one fails and one waits to be pulled. A third of them all are
 * of the tenant t0.
 * @param {number} tenants
 * @param {number} number
 */
function eventOf(tenants, number) {
  const type = ['order.placed', 'invoice.sent', 'job.queued'][number % 20] ?? 'page.viewed';
  const tenant = `t${number % 3 ? Math.floor(number / 20) % tenants : 0}`;
  const lines = Array.from({ length: number % 7 }, (_, line) => ({
    sku: `s${line}`,
    cents: number,
  }));
  return { type, tenant, key: `k${number >> 6}`, payload: { number, note: 'Grüße', lines } };
}

/**
 * @param {Postern} gateway
 * @param {number} tenants
 * @param {number} port of a subscriber that answers with the status that is its path
 */
async function configure(gateway, tenants, port) {
  /** @param {number} index */
  const own = (index) => ({ tenant: `t${index % tenants}` });
  await gateway.createMany('/v1/tenants', tenants, (i) => ({ id: `t${i}` }));
  await gateway.createMany('/v1/event-types', tenants, (i) => ({ name: `kind.k${i}` }));
  await gateway.createMany('/v1/tokens', tenants, (i) => ({ ...own(i), scope: 'read' }));
  await gateway.createMany('/v1/sources', tenants, (i) => ({
    ...own(i),
    name: `s${i}`,
    provider: 'github',
    secret: 'a secret',
  }));
  await gateway.createMany('/v1/schedules', tenants, (i) => ({
    ...own(i),
    name: 'yearly',
    cron: '0 0 29 2 *',
    type: 'year.leapt',
  }));
  return gateway.createMany('/v1/subscriptions', tenants * SUBJECTS.length, (i) => {
    const name = SUBJECTS[Math.floor(i / tenants)];
    const url = `http://${LOOPBACK}:${port}/${name === 'invoice' ? 400 : 204}`;
    return { ...own(i), name, url, types: [`${name}.*`], retry: { max_attempts: 1 } };
  });
}

/**
 * @param {Postern} gateway
 * @param {number} tenants
 * @param {number} port
 * @returns {Promise<Record<string, any>>} what the steps refer to
 */
export async function buildEstate(gateway, tenants, port) {
  const subscriptions = await configure(gateway, tenants, port);
  const queue = await gateway.subscribe('job.queued', undefined, '', { tenant: '*' });
  await gateway.call('/v1/sources', {
    name: 'shop',
    provider: 'token',
    secret: gateway.access.token,
  });
  const events = tenants * EVENTS_PER_TENANT;
  let number = 0;
  await gateway.fill('', events, () => eventOf(tenants, number++));
  while ((await gateway.call('/v1/stats')).pending > events / 20) await sleep(100);

  const oldest = await gateway.call('/v1/events?tenant=t0&type=order.placed&order=oldest&limit=2');
  return {
    url: `http://${LOOPBACK}:${port}/204`,
    orders: subscriptions[0],
    invoices: subscriptions[tenants],
    queue,
    old: oldest.data[0].id,
    later: oldest.data[1].id,
  };
}
