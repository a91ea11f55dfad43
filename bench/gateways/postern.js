// Postern with its default settings, and the calls that scenarios prepare it with.
import { randomUUID } from 'node:crypto';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LIVE_TYPE } from '../harness/load.js';
import { isListening, LOOPBACK, originOf } from '../harness/ports.js';
import { Child, inRepository, toFlags } from '../harness/processes.js';
import { portsOf, SECRET } from './gateway.js';

/** @import { Site } from './gateway.js' */

const TOKEN = randomUUID();
const BATCH_EVENTS = 5000;
const MOST_REFUSALS = 60;
const CALLS_AT_ONCE = 64;

const agent = new Agent({ keepAlive: true, timeout: 5000 });

/** @typedef {{ status: number, retryAfter?: string, body: Buffer, ms: number }} Answer */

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
      caFile: this.site.spread?.authority,
      deliveryThreads: this.site.deliveryThreads,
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
    if (!(await isListening(this.site.gatewayPort))) return false;
    return (await this.#send('GET', '/readyz')).status === 200;
  }

  /** @type {(method: string, path: string, body?: string, type?: string) => Promise<Answer>} */
  #send(method, path, body = '', type = 'application/json') {
    const headers = {
      authorization: `Bearer ${TOKEN}`,
      'content-type': type,
      'content-length': Buffer.byteLength(body),
    };
    const started = performance.now();
    return new Promise((resolve, reject) => {
      request(`http://${this.address}${path}`, { method, agent, headers }, (response) => {
        /** @type {Buffer[]} */
        const parts = [];
        response.on('data', (part) => parts.push(part));
        response.on('end', () =>
          resolve({
            ms: performance.now() - started,
            status: response.statusCode ?? 0,
            retryAfter: response.headers['retry-after'],
            body: Buffer.concat(parts),
          }),
        );
      })
        .on('error', (error) =>
          reject(this.children[0].failure(`did not answer ${path}: ${error}`)),
        )
        .end(body);
    });
  }

  /**
   * Makes a request that must succeed, waiting out overload.
   * @param {string} method
   * @param {string} path
   * @param {string} [body]
   * @param {string} [type]
   */
  async ask(method, path, body, type) {
    for (let refusals = 0; ; refusals++) {
      const answer = await this.#send(method, path, body, type);
      if (answer.status < 300) return answer;
      if (answer.status !== 503 || refusals === MOST_REFUSALS) {
        throw this.children[0].failure(
          `answered ${answer.status} to ${method} ${path}: ${answer.body}`,
        );
      }
      await sleep(1000 * Number(answer.retryAfter ?? 1));
    }
  }

  /** @type {(path: string, fields?: object) => Promise<any>} A POST if there are fields. */
  async call(path, fields) {
    const { body } = await this.ask(fields ? 'POST' : 'GET', path, JSON.stringify(fields));
    return JSON.parse(`${body}`);
  }

  /** @param {string[]} args a command that is to be a client of this gateway */
  command(args) {
    const env = { POSTERN_URL: `http://${this.address}`, POSTERN_TOKEN: TOKEN };
    return new Child(inRepository('build/postern'), args, env);
  }

  /**
   * POSTs many times, several at once. Keeps only the ids.
   * @param {string} path
   * @param {number} count
   * @param {(index: number) => object} fieldsOf
   */
  async createMany(path, count, fieldsOf) {
    /** @type {string[]} */
    const ids = [];
    let next = 0;
    const work = async () => {
      while (next < count) {
        const index = next++;
        ids[index] = (await this.call(path, fieldsOf(index))).id;
      }
    };
    await Promise.all(Array.from({ length: CALLS_AT_ONCE }, work));
    return ids;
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
    return (await this.call('/v1/subscriptions', fields)).id;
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
      await this.ask('POST', '/v1/events/batch', `${lines.join('\n')}\n`, 'application/x-ndjson');
    }
  }

  /**
   * Guards against measuring beside a backlog that is not there.
   * @param {string} subscription
   * @param {number} expected
   */
  async assertPending(subscription, expected) {
    const { pending } = await this.call(`/v1/subscriptions/${subscription}/stats`);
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
    const { spread } = site;
    if (spread) {
      await gateway.createMany(
        '/v1/subscriptions',
        spread.tenants * spread.types,
        (subscriber) => ({
          tenant: `t${subscriber % spread.tenants}`,
          types: [`${LIVE_TYPE}.${Math.floor(subscriber / spread.tenants)}`],
          url: `${originOf(spread, site.subscriberPort, subscriber)}/${subscriber}`,
          secret: SECRET,
        }),
      );
      return gateway;
    }
    for (let subscriber = 0; subscriber < site.fanout; subscriber++) {
      await gateway.subscribe(LIVE_TYPE, site.subscriberPort, `/${subscriber}`, site.fields);
    }
    return gateway;
  },
};
