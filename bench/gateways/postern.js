// Postern with its default settings, and the calls that scenarios prepare it with.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LIVE_TYPE } from '../harness/load.js';
import { isListening, LOOPBACK } from '../harness/ports.js';
import { Child, inRepository, toFlags } from '../harness/processes.js';
import { portsOf, SECRET } from './gateway.js';

/** @import { Site } from './gateway.js' */

const TOKEN = randomUUID();
const BATCH_EVENTS = 5000;
const MOST_REFUSALS = 60;

export class Postern {
  /** @type {Child[]} */
  children = [];

  /** @param {Site} site */
  constructor(site) {
    this.site = site;
    this.address = `${LOOPBACK}:${site.gatewayPort}`;
    this.dataFolder = join(site.folder, 'data');
    /** @type {Record<string, string | number>} */
    this.access = { ...portsOf(site), token: TOKEN, secret: SECRET };
  }

  /** Starts it, or stops and starts it on the same data. Returns the milliseconds until ready. */
  async launch() {
    await this.children[0]?.stop();
    const flags = toFlags({
      listen: this.address,
      data: this.dataFolder,
      allowNetwork: '127.0.0.0/8',
      retention: this.site.retention,
      database: this.site.database,
    });
    const started = performance.now();
    const env = { POSTERN_TOKEN: TOKEN };
    this.children = [new Child(inRepository('build/postern'), ['serve', ...flags], env)];
    await this.children[0].waitUntil(() => this.#isReady());
    return performance.now() - started;
  }

  async #isReady() {
    return (await isListening(this.site.gatewayPort)) && (await this.#send('/readyz')).ok;
  }

  /**
   * @param {string} path
   * @param {string} [body] makes it a POST
   * @param {string} [type]
   */
  async #send(path, body, type = 'application/json') {
    const response = await fetch(`http://${this.address}${path}`, {
      method: body ? 'POST' : 'GET',
      headers: { authorization: `Bearer ${TOKEN}`, 'content-type': type },
      body,
    }).catch((error) => {
      throw this.children[0].failure(`did not answer ${path}: ${error.cause ?? error}`);
    });
    const { ok, status, headers } = response;
    return { ok, status, headers, text: await response.text() };
  }

  /**
   * Calls the API, waiting out overload, and returns its JSON.
   * @param {string} path
   * @param {string} [body]
   * @param {string} [type]
   */
  async #call(path, body, type) {
    for (let refusals = 0; ; refusals++) {
      const { ok, status, headers, text } = await this.#send(path, body, type);
      if (ok) return JSON.parse(text);
      if (status !== 503 || refusals === MOST_REFUSALS) {
        throw this.children[0].failure(`answered ${status} to ${path}: ${text}`);
      }
      await sleep(1000 * Number(headers.get('retry-after') ?? 1));
    }
  }

  /**
   * @param {string} type
   * @param {number} [port] none makes a pull subscription
   * @param {string} [path]
   * @param {object} [moreFields]
   * @returns {Promise<string>} its id
   */
  async subscribe(type, port, path = '/', moreFields = {}) {
    const target = port && { url: `http://${LOOPBACK}:${port}${path}`, secret: SECRET };
    const fields = { types: [type], ...target, ...moreFields };
    return (await this.#call('/v1/subscriptions', JSON.stringify(fields))).id;
  }

  /**
   * Publishes small events in batches.
   * @param {string} type
   * @param {number} count
   * @param {() => object} [moreFields] called for each event
   */
  async fill(type, count, moreFields) {
    for (let sent = 0; sent < count; sent += BATCH_EVENTS) {
      const lines = Array.from({ length: Math.min(BATCH_EVENTS, count - sent) }, (_, i) =>
        JSON.stringify({ type, payload: { number: sent + i }, ...moreFields?.() }),
      );
      await this.#call('/v1/events/batch', `${lines.join('\n')}\n`, 'application/x-ndjson');
    }
  }

  /**
   * Guards against measuring beside a backlog that is not there.
   * @param {string} subscription
   * @param {number} expected
   */
  async assertPending(subscription, expected) {
    const { pending } = await this.#call(`/v1/subscriptions/${subscription}/stats`);
    if (pending !== expected) throw new Error(`${pending} deliveries pending, not ${expected}`);
  }
}

export const postern = {
  name: 'postern',
  /** @param {Site} site */
  async start(site) {
    const gateway = new Postern(site);
    await gateway.launch();
    if (site.pull) {
      gateway.access.pullSubscription = await gateway.subscribe(LIVE_TYPE);
      return gateway;
    }
    for (let subscriber = 0; subscriber < site.fanout; subscriber++) {
      await gateway.subscribe(LIVE_TYPE, site.subscriberPort, `/${subscriber}`, site.fields);
    }
    return gateway;
  },
};
