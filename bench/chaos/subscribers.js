// The subscribers that last the whole run, one for each way of receiving.
import { setTimeout as sleep } from 'node:timers/promises';
import { Receiver } from './receiver.js';

/** @import { Dice } from './dice.js' */
/** @import { Mood, Reader } from './receiver.js' */
/** @import { World } from './world.js' */

/**
 * @typedef {{ world: World, dice: Dice, name: string }} Role
 * @typedef {{ fields?: object, faults: Mood[], reader: (role: Role) => Reader }} Kind
 * @typedef {{ path: string, receiver?: Receiver, act: () => Promise<void> }} Subscriber
 */

const BRISK = {
  timeout: '1s',
  completion_timeout: '3s',
  retry: { initial: '200ms', max_delay: '3s' },
};
/** @type {Mood[]} */
const FLAPS = ['failing', 'unavailable', 'throttling', 'resetting', 'down'];
/** @type {Mood[]} */
const HANGS = ['hanging', 'stammering'];

/** @type {(role: Role, numbers: number[]) => () => number} */
const accepting =
  ({ world, name }, numbers) =>
  () => {
    for (const number of numbers) world.ledger.settle(name, number);
    return 200;
  };

/** @type {Kind['reader']} */
const singly = (role) => (id, body) => accepting(role, [role.world.ledger.inspect(id, body)]);

/** @type {Kind['reader']} */
const inOrder = (role) => (id, body) => {
  const number = role.world.ledger.inspect(id, body);
  role.world.ledger.inspectOrder(number);
  return accepting(role, [number]);
};

/** @type {(world: World, event: { id: string, payload: object }) => number} */
const inspectEnvelope = (world, { id, payload }) =>
  world.ledger.inspect(id, JSON.stringify(payload));

/** @type {Kind['reader']} */
const inBatches = (role) => (id, body) => {
  const rows = body.trimEnd().split('\n');
  const numbers = rows.map((row) => inspectEnvelope(role.world, JSON.parse(row)));
  role.world.ledger.inspectBatch(id, numbers);
  return accepting(role, numbers);
};

/**
 * Reports on most of the work that it took, and leaves the gateway to offer the rest again.
 * @param {Role} role
 * @param {number} number
 * @param {string} url
 */
async function report({ world, dice, name }, number, url) {
  if (world.stormy && dice.onceIn(20)) return;
  await sleep(dice.between(0, 300));
  const status = world.stormy && dice.onceIn(20) ? 'failed' : 'completed';
  await world.call('POST', url, { status }, { also: [409] });
  if (status === 'completed') world.ledger.settle(name, number);
}

/** @type {Kind['reader']} */
const later = (role) => (id, body, request) => {
  const number = role.world.ledger.inspect(id, body);
  return () => {
    report(role, number, `${request.headers['postern-completion-url']}`);
    return 202;
  };
};

/** @type {Kind['reader']} */
const onSchedule = (role) => (id, body) => () => {
  role.world.ledger.noteOccurrence(id, JSON.parse(body).scheduled_at);
  return 200;
};

/** @type {Record<string, Kind>} */
const PUSHED = {
  steady: { fields: { types: ['chaos.*'] }, faults: [], reader: singly },
  flapping: { faults: FLAPS, reader: singly },
  hanging: { faults: HANGS, reader: singly },
  ordered: { fields: { ordering: 'key' }, faults: [...FLAPS, ...HANGS], reader: inOrder },
  async: { fields: { completion: 'async' }, faults: FLAPS, reader: later },
  batched: { fields: { batch: { gzip: true } }, faults: [...FLAPS, ...HANGS], reader: inBatches },
  clock: { fields: { types: ['clock.struck'] }, faults: FLAPS, reader: onSchedule },
};

/** @type {(role: Role, fields?: object) => Promise<string>} */
const subscribe = async ({ world, name }, fields) => {
  const document = { name, types: [`chaos.${name}`], ...BRISK, ...fields };
  return `/v1/subscriptions/${(await world.call('POST', '/v1/subscriptions', document)).id}`;
};

/** @type {(role: Role, kind: Kind) => Promise<Subscriber>} */
const startPushed = async (role, { fields, faults, reader }) => {
  const receiver = new Receiver(reader(role));
  const target = { url: await receiver.listen(), secret: receiver.newSecret() };
  const dice = role.dice.fork('moods');
  const act = async () => {
    await role.world.duringStorm(
      () => dice.between(500, 6000),
      () => receiver.become(faults.length > 0 && dice.onceIn(3) ? dice.pick(faults) : 'well'),
    );
    await receiver.become('well');
  };
  return { path: await subscribe(role, { ...target, ...fields }), receiver, act };
};

/** @type {(role: Role) => Promise<Subscriber>} */
const startPulling = async (role) => {
  const path = await subscribe(role);
  const act = async () => {
    while (role.world.open) {
      const { data } = await role.world.call('POST', `${path}/pull`, { max: 50, wait: '1s' });
      for (const lease of data) {
        report(role, inspectEnvelope(role.world, lease.event), lease.completion_url);
      }
      await sleep(100);
    }
  };
  return { path, act };
};

/**
 * @param {World} world
 * @param {Dice} dice
 */
export async function startSubscribers(world, dice) {
  /** @type {(name: string) => Role} */
  const role = (name) => ({ world, dice: dice.fork(name), name });
  const subscribers = [await startPulling(role('pulling'))];
  for (const [name, kind] of Object.entries(PUSHED)) {
    subscribers.push(await startPushed(role(name), kind));
  }
  await world.call('POST', '/v1/schedules', { cron: '* * * * * *', type: 'clock.struck' });
  return subscribers;
}
