// An operator who cannot leave the configuration alone.
import { setTimeout as sleep } from 'node:timers/promises';
import { Receiver } from './receiver.js';

/** @import { Dice } from './dice.js' */
/** @import { Subscriber } from './subscribers.js' */
/** @import { World } from './world.js' */

const MOST_PASSERS_BY = 4;
const SHAPES = [
  { format: 'envelope' },
  { format: 'changes', ordering: 'key' },
  { format: 'template', template: { number: '{{payload.number}}' } },
  { format: 'cloudevents' },
  { filter: { number: { $gt: 100 } }, rate_limit: '5/s' },
  { batch: { max_wait: '200ms' } },
  { collapse_window: '1s' },
  { url: null, secret: null },
];

/**
 * @param {World} world
 * @param {Dice} dice
 * @param {Subscriber[]} subscribers
 * @returns {Promise<number>} how many changes it made
 */
export async function churn(world, dice, subscribers) {
  const sink = new Receiver(() => () => dice.pick([200, 200, 200, 500]));
  const target = { url: await sink.listen(), secret: sink.newSecret() };
  let changes = 0;

  // Subscriptions that come and go, and are deleted with their backlog. The list finds them,
  // since a kill can take the answer to a creation.
  const replacePasserBy = async () => {
    const types = [dice.pick(['chaos.flapping', 'chaos.async', 'postern.subscription.*'])];
    await world.call('POST', '/v1/subscriptions', { ...target, types, ...dice.pick(SHAPES) });
    const { data } = await world.call('GET', '/v1/subscriptions');
    for (const { id } of data.slice(subscribers.length, -MOST_PASSERS_BY)) {
      await world.call('DELETE', `/v1/subscriptions/${id}`, undefined, { also: [404] });
    }
  };
  const pauseAndResume = async () => {
    const { path } = dice.pick(subscribers);
    await world.call('PATCH', path, { state: 'paused' });
    await sleep(dice.between(0, 2000));
    await world.call('PATCH', path, { state: 'active' });
  };
  const retune = () =>
    world.call('PATCH', dice.pick(subscribers).path, {
      max_concurrency: dice.between(4, 32),
      headers: { 'X-Change': `${changes}` },
    });
  const rotateSecret = async () => {
    const { path, receiver } = dice.pick(subscribers);
    const rotation = { secret: receiver?.newSecret(), overlap: dice.pick(['0s', '1s']) };
    await world.call('POST', `${path}/secret/rotate`, rotation, { also: [409] });
  };
  const makeAndEraseTenant = async () => {
    const tenant = `guest-${changes}`;
    await world.call('POST', '/v1/tokens', { scope: 'manage', tenant });
    await world.call('POST', '/v1/subscriptions', { ...target, tenant });
    await world.call('POST', `/v1/events?type=guest.came&tenant=${tenant}`, {});
    await world.call('DELETE', `/v1/tenants/${tenant}`);
  };
  const look = () =>
    world.call('GET', dice.pick(['/v1/events?state=pending', '/v1/stats', '/v1/audit']));

  const steps = [replacePasserBy, pauseAndResume, retune, rotateSecret, makeAndEraseTenant];
  await world.duringStorm(
    () => dice.between(0, 1000),
    async () => {
      await dice.pick(steps)();
      await look();
      changes++;
    },
  );
  await sink.become('down');
  return changes;
}
