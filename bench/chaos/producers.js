// Publishers that send each event, under an idempotency key, until it is acknowledged.
/** @import { Dice } from './dice.js' */
/** @import { World } from './world.js' */

const PRODUCERS = 8;
const PAUSE_MS = 200;
const AUDIENCES = ['flapping', 'hanging', 'ordered', 'async', 'batched', 'pulling'];

/**
 * @param {World} world
 * @param {Dice} dice
 * @param {string} key only one producer uses it, so its events are numbered in the order of publishing
 */
function draft(world, dice, key) {
  const audience = dice.pick(AUDIENCES);
  const delayMs = audience !== 'ordered' && dice.onceIn(10) ? dice.between(1, 5000) : 0;
  const bytes = dice.onceIn(500) ? 100_000 : dice.between(0, 2000);
  const entry = world.ledger.open({ subscribers: ['steady', audience], key, bytes, delayMs });
  const fields = {
    type: `chaos.${audience}`,
    key,
    priority: dice.pick(['high', 'normal', 'normal', 'low']),
    ...(delayMs > 0 && { delay: `${delayMs}ms` }),
  };
  return { ...entry, fields };
}

/** @typedef {(world: World, events: ReturnType<typeof draft>[]) => Promise<{ id: string }[]>} Publish */

/** @type {Publish} */
const publishOne = async (world, [{ number, payload, fields }]) => {
  const headers = { 'idempotency-key': `${number}` };
  return [
    await world.call('POST', `/v1/events?${new URLSearchParams(fields)}`, payload, { headers }),
  ];
};

/** @type {Publish} */
const publishMany = async (world, events) => {
  const lines = events.map(({ number, payload, fields }) =>
    JSON.stringify({ ...fields, idempotency_key: `${number}`, payload: JSON.parse(payload) }),
  );
  return (await world.call('POST', '/v1/events/batch', lines.join('\n'))).data;
};

/**
 * @param {World} world
 * @param {Dice} dice
 * @param {string} name
 */
async function publishSome(world, dice, name) {
  const count = dice.onceIn(10) ? dice.between(2, 30) : 1;
  const events = Array.from({ length: count }, () =>
    draft(world, dice, `${name}-${dice.between(0, 4)}`),
  );
  for (let times = dice.onceIn(10) ? 2 : 1; times > 0; times--) {
    const answers = await (count > 1 ? publishMany : publishOne)(world, events);
    for (const [i, { number }] of events.entries()) world.ledger.identify(number, answers[i].id);
  }
}

/** @type {(world: World, dice: Dice) => Promise<void>[]} */
export const produce = (world, dice) =>
  Array.from({ length: PRODUCERS }, (_, i) => {
    const own = dice.fork(`producer ${i}`);
    return world.duringStorm(
      () => own.between(0, 2 * PAUSE_MS),
      () => publishSome(world, own, `p${i}`),
    );
  });
