// Runs the load process against a gateway.
import { text } from 'node:stream/consumers';
import { Child, inRepository, toFlags } from './processes.js';
import { usageOf } from './usage.js';

/** @import { Gateway } from '../gateways/gateway.js' */
/** @typedef {Record<string, number>} Figures */

/**
 * Options of the load process; `postern-load --help` describes them.
 * @typedef {object} Load
 * @property {number} [seconds]
 * @property {number} [events]
 * @property {number} [rate]
 * @property {number} [batchEvents]
 * @property {number} [connections]
 * @property {number} [payloadBytes]
 * @property {string} [payloadFile]
 * @property {true} [reshaped]
 * @property {number} [fanout]
 * @property {number} [maxBacklog]
 * @property {true} [idempotencyKeys]
 * @property {string} [svixApplication]
 * @property {number} [answerMs]
 * @property {true} [hangUp]
 * @property {number} [intervalSeconds]
 * @property {string} [query] parameters of each publish beside its type
 */

export const LIVE_TYPE = 'bench.live';
const WARM_UP_SECONDS = 1;

/**
 * Throws after a loss, a changed byte or a bad signature.
 * @param {Gateway} gateway
 * @param {Load} load
 * @returns {Promise<{ figures: Figures, intervalRates: number[] }>}
 */
export async function runLoad(gateway, load) {
  const flags = toFlags({ ...gateway.access, ...load, type: LIVE_TYPE });
  const before = usageOf(gateway.children);
  const child = new Child(inRepository('build/bench/postern-load'), flags);
  child.process.stdout.removeAllListeners('data');
  const [output] = await Promise.all([text(child.process.stdout), child.ended]);
  if (child.ending !== 0) {
    const logs = gateway.children.map((server) => server.failure('wrote:').message);
    throw new Error([child.failure(`failed: ${output.trim()}`).message, ...logs].join('\n'));
  }

  const after = usageOf(gateway.children);
  const { interval_rates: intervalRates, ...result } = JSON.parse(output);
  const cpu_us = (after.cpu_us - before.cpu_us) / result.delivered;
  return { figures: { ...result, cpu_us, peak_mib: after.peak_mib }, intervalRates };
}

/**
 * Without this, a JIT-compiled peer would be timed while it compiles.
 * @param {Gateway} gateway
 * @param {Load} load
 */
export const warmUp = (gateway, load) => runLoad(gateway, { ...load, seconds: WARM_UP_SECONDS });

/**
 * @param {Gateway} gateway
 * @param {Load} load
 */
export async function measure(gateway, load) {
  await warmUp(gateway, load);
  return (await runLoad(gateway, load)).figures;
}
