// What every contender has in common.
import { randomBytes } from 'node:crypto';
import { freePort, isListening } from '../harness/ports.js';
import { Child, inRepository, makeFolder, removeFolder } from '../harness/processes.js';

/**
 * @typedef {object} Setup
 * @property {number} [fanout] subscribers to each live event (1)
 * @property {boolean} [pull] the subscriber pulls; Postern only
 * @property {object} [fields] more fields of those subscribers' subscriptions; Postern only
 * @property {number} [deliveryThreads] Postern only
 * @property {string} [retention] Postern only
 * @property {string} [database] a PostgreSQL URL; Postern only
 * @property {1 | 2} [nodes] processes that take requests, on PostgreSQL (1)
 * @property {Spread} [spread] in place of a fan-out
 */

/**
 * Many subscribers, of which each event is for one. These are options of the load process too.
 * @typedef {{ tenants: number, types: number, hosts: number, authority?: string }} Spread
 */

/**
 * Where a gateway is to run. Subscriber N listens at path /N of the subscriber's port.
 * @typedef {Setup & Ports & { fanout: number, folder: string }} Site
 * @typedef {{ gatewayPort: number, subscriberPort: number }} Ports
 */

/**
 * @typedef {object} Gateway
 * @property {Child[]} children in the order to stop them
 * @property {Record<string, string | number>} access the load process's options for reaching it
 */

/**
 * @template {Gateway} G
 * @typedef {{ name: string, start: (site: Site) => Promise<G> }} GatewayKind
 */

export const SECRET = `whsec_${randomBytes(32).toString('base64')}`;

/** @param {Site} site */
export const portsOf = ({ gatewayPort, subscriberPort, spread }) => ({
  gatewayPort,
  subscriberPort,
  ...spread,
});

/**
 * Starts the program that stands in front of a job queue.
 * @param {'bullmq' | 'pg-boss'} kind
 * @param {Site} site
 * @param {number} storePort
 */
export function startQueueServer(kind, site, storePort) {
  const args = [kind, site.gatewayPort, site.subscriberPort, storePort, site.fanout, SECRET];
  if (site.spread) args.push(JSON.stringify(site.spread));
  const program = inRepository('bench/gateways/queue-server.js');
  const server = new Child(process.execPath, [program, ...args.map(String)]);
  return server.waitUntil(() => isListening(site.gatewayPort));
}

/**
 * Lends a new, empty gateway. An error ends the harness, whose exit clears up.
 * @template {Gateway} G
 * @template Result
 * @param {GatewayKind<G>} kind
 * @param {Setup} setup
 * @param {(gateway: G) => Promise<Result>} work
 */
export async function withGateway(kind, setup, work) {
  const folder = makeFolder();
  const gateway = await kind.start({
    ...setup,
    fanout: setup.fanout ?? 1,
    folder,
    gatewayPort: await freePort(),
    subscriberPort: await freePort(),
  });
  const result = await work(gateway);
  for (const child of gateway.children) await child.stop();
  removeFolder(folder);
  return result;
}
