// What every contender has in common.
import { randomBytes } from 'node:crypto';
import { freePort } from '../harness/ports.js';
import { makeFolder, removeFolder } from '../harness/processes.js';

/**
 * @typedef {object} Setup
 * @property {number} [fanout] subscribers to each live event (1)
 * @property {boolean} [pull] the subscriber pulls; Postern only
 * @property {object} [fields] more fields of those subscribers' subscriptions; Postern only
 * @property {string} [retention] Postern only
 */

/**
 * Where a gateway is to run. Subscriber N listens at path /N of the subscriber's port.
 * @typedef {Setup & Ports & { fanout: number, folder: string }} Site
 * @typedef {{ gatewayPort: number, subscriberPort: number }} Ports
 */

/**
 * @typedef {object} Gateway
 * @property {import('../harness/processes.js').Child[]} children in the order to stop them
 * @property {Record<string, string | number>} access the load process's options for reaching it
 */

/**
 * @template {Gateway} G
 * @typedef {{ name: string, start: (site: Site) => Promise<G> }} GatewayKind
 */

export const SECRET = `whsec_${randomBytes(32).toString('base64')}`;

/** @param {Site} site */
export const portsOf = ({ gatewayPort, subscriberPort }) => ({ gatewayPort, subscriberPort });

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
