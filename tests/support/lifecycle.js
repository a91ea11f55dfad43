import assert from 'node:assert/strict';
import { send } from './gateway.js';
import { until } from './wait.js';

/** Retries soon enough that a test need not wait for them. */
export const QUICK_RETRY = { initial: '5ms', factor: 1, max_delay: '5ms' };
/** A retry that never comes while a test runs. */
export const DISTANT_RETRY = { initial: '1h' };
export const NO_RETRY = { max_attempts: 1 };

export const completionUrl = (request) => request.headers['postern-completion-url'];

/** Reports as a subscriber does, with no token. */
export const report = (url, status, fields = {}) =>
  send('POST', url, { body: { status, ...fields } });

/** Makes a report that must be taken, and returns the delivery's state after it. */
export async function reported(url, status, fields) {
  const answer = await report(url, status, fields);
  assert.equal(answer.status, 200, answer.text);
  return answer.json.state;
}

/** A receiver's behaviour that holds each request until the test calls its `answer(reply)`. */
export const holds = () => (request) =>
  new Promise((resolve) => {
    request.answer = resolve;
  });

/** The event's first delivery. */
export const deliveryOf = async (gateway, id) => (await gateway.event(id)).deliveries[0];

/** Waits until the event's first delivery has these members, and returns it. */
export function deliveryHas(gateway, id, members) {
  const probe = async () => {
    const delivery = await deliveryOf(gateway, id);
    return Object.entries(members).every(([name, value]) => delivery[name] === value) && delivery;
  };
  return until(probe, `the delivery of ${id} to have ${JSON.stringify(members)}`);
}

/** Waits until the response to this attempt is on record. */
export function responseRecorded(gateway, id, number = 1) {
  const answered = (attempt) => attempt.number === number && attempt.status;
  return until(async () => (await gateway.attempts(id)).find(answered), `response ${number}`);
}

export async function pull(gateway, queue, options = {}) {
  return (await gateway.api('POST', `${queue.path}/pull`, options)).data;
}

/** Waits for one delivery of a queue. */
export async function pullOne(gateway, queue, options = {}) {
  const leased = await pull(gateway, queue, { wait: '1m', ...options });
  assert.equal(leased.length, 1);
  return leased[0];
}

/** Waits until a subscription has so many deliveries in this state, and returns them. */
export function deliveriesIn(gateway, subscription, state, count) {
  const probe = async () => {
    const found = await gateway.list(`${subscription.path}/deliveries?state=${state}&limit=1000`);
    return found.length === count && found;
  };
  return until(probe, `${count} ${state} deliveries`);
}

/** Waits until the wall clock is past a time that the gateway gave. */
export const timePassed = (time) => until(() => Date.now() > Date.parse(time), time);
