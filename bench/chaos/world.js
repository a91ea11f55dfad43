// What the actors share: a gateway that may be dead at any moment, the ledger, and the end of the storm.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Ledger } from './ledger.js';

/** @import { Postern } from '../gateways/postern.js' */

const PATIENCE_MS = 60_000;

export class World {
  ledger = new Ledger();
  /** While it lasts, events are published and subscribers misbehave. */
  stormy = true;
  /** Until everything has arrived. */
  open = true;
  resent = 0;

  /** @param {Postern} gateway */
  constructor(gateway) {
    this.gateway = gateway;
  }

  /**
   * Repeats a request until the gateway answers it with something other than 503.
   * @param {string} method
   * @param {string} target a path or a whole URL
   * @param {object | string} [document]
   * @param {{ headers?: Record<string, string>, also?: number[] }} [options] `also` has the refusals
   *   that are in order, as when the request was carried out before a kill took its answer
   * @returns {Promise<any>}
   */
  async call(method, target, document, { headers, also = [] } = {}) {
    const request = {
      method,
      headers: {
        authorization: `Bearer ${this.gateway.access.token}`,
        'content-type': 'application/json',
        ...headers,
      },
      body: typeof document === 'object' ? JSON.stringify(document) : document,
    };
    const url = new URL(target, `http://${this.gateway.address}`);
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; this.resent++) {
      const answer = await fetch(url, request)
        .then(async (response) => ({ status: response.status, text: await response.text() }))
        .catch(() => undefined);
      if (answer && answer.status !== 503) {
        const { status, text } = answer;
        assert.ok(status < 300 || also.includes(status), `${method} ${target}: ${text}`);
        return JSON.parse(text || '{}');
      }
      await sleep(100);
    }
    throw this.gateway.children[0].failure(`did not answer ${method} ${target}`);
  }

  /**
   * Takes a step after each pause, until the storm is over.
   * @param {() => number} pauseMs
   * @param {() => Promise<unknown>} step
   */
  async duringStorm(pauseMs, step) {
    for (await sleep(pauseMs()); this.stormy; await sleep(pauseMs())) await step();
  }
}
