import assert from 'node:assert/strict';
import { webcrypto } from 'node:crypto';
import { Svix } from 'svix';
import { startGateway, TOKEN } from './gateway.js';
import { startReceiver } from './receiver.js';
import { until } from './wait.js';

// The SDKs need it, and Node.js 18 does not make it global.
globalThis.crypto ??= webcrypto;

/** "METHOD /path" of each request that an SDK in this process has had a 2xx for. */
export const succeeded = new Set();

async function recordingFetch(url, init) {
  const response = await fetch(url, init);
  if (response.ok) succeeded.add(`${init.method} ${url.pathname}`);
  return response;
}

/** The SDK's own client. Always through this, so that none is left aimed at its default host. */
export function connect(gateway, { token = TOKEN, Sdk = Svix, fetch = recordingFetch } = {}) {
  return new Sdk(token, { serverUrl: gateway.url, fetch });
}

/** A gateway with one application. `listen` gives it an endpoint, and returns its receiver. */
export async function startSvix(t, { Sdk, ...options } = {}) {
  const gateway = await startGateway(t, options);
  const svix = connect(gateway, { Sdk });
  const { id: app } = await svix.application.create({ name: 'Acme' });
  const listen = async (fields = {}, behaviour = undefined) => {
    const hook = await startReceiver(t, behaviour);
    const endpoint = await svix.endpoint.create(app, { url: `${hook.url}/hook`, ...fields });
    return Object.assign(hook, { endpoint, id: endpoint.id });
  };
  const post = (fields = {}, options = undefined) =>
    svix.message.create(app, { eventType: 'a.b', payload: { n: 1 }, ...fields }, options);
  /** Svix's API has no say in retries. */
  const retry = (hook, policy) =>
    gateway.api('PATCH', `/v1/subscriptions/${hook.id}`, { retry: policy });
  /** Waits until the message has so many attempts, and returns them, newest first. */
  const attempts = (message, count) =>
    until(async () => {
      const { data } = await svix.messageAttempt.listByMsg(app, message.id, { withContent: true });
      return data.length >= count && data;
    }, `${count} attempts`);
  return { gateway, svix, app, listen, post, retry, attempts };
}

export function assertRefused(promise, status, code) {
  return assert.rejects(promise, (error) => {
    assert.equal(error.code, status, error.message);
    assert.equal(typeof error.body.detail, 'string');
    assert.match(error.body.code, code ? new RegExp(`^${code}$`) : /^[a-z_]+$/);
    return true;
  });
}

/** `place` is the complaint's `loc`, joined with dots. */
export function assertInvalid(promise, place) {
  return assert.rejects(promise, (error) => {
    assert.equal(error.code, 422, error.message);
    const [{ loc, msg, type }] = error.body.detail;
    assert.deepEqual([loc.join('.'), typeof msg, type], [place, 'string', 'value_error']);
    return true;
  });
}

export const idsOf = ({ data }) => data.map((item) => item.id ?? item.name);

/** Reads a list to its end and back to its start, and asserts that both ways agree. */
export async function walk(list, limit) {
  const forwards = [];
  let page = { done: false };
  while (!page.done) {
    page = await list({ limit, iterator: page.iterator });
    assert.ok(page.data.length <= limit);
    forwards.push(...idsOf(page));
  }
  const backwards = idsOf(page);
  for (let more = backwards.length > 0; more; more = !page.done) {
    page = await list({ limit, iterator: page.prevIterator });
    backwards.unshift(...idsOf(page));
  }
  assert.deepEqual(backwards, forwards);
  return forwards;
}
