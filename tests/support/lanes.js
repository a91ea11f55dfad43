// Steering and watching one subscription's lane.
import { startGateway } from './gateway.js';
import { until } from './wait.js';

/** A gateway that may open only so many descriptors, and so has a fifth as many slots. */
export const startCramped = (t, descriptors) =>
  startGateway(t, { wrapper: ['sh', '-c', `ulimit -n ${descriptors} && exec "$@"`, 'sh'] });

/** Retries, and so probes too, that come within milliseconds. */
export const QUICK_RETRY = { initial: '10ms', max_delay: '40ms' };

export const numberOf = (request) => JSON.parse(request.body).n;

export const range = (count) => Array.from({ length: count }, (_, index) => index);

export const setState = (gateway, { path }, state) => gateway.api('PATCH', path, { state });

/** Waits until the subscription's stats have these values, and returns them all. */
export function statsAre(gateway, { path }, wanted) {
  return until(
    async () => {
      const stats = await gateway.api('GET', `${path}/stats`);
      return Object.entries(wanted).every(([name, value]) => stats[name] === value) && stats;
    },
    `the stats to have ${JSON.stringify(wanted)}`,
  );
}

export const drained = (gateway, subscription) =>
  statsAre(gateway, subscription, { pending: 0, awaiting: 0 });

/** A receiver's behaviour that answers nothing until `open` is called, and from then on at once. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(() => opened, { open: (status = 204) => open(status) });
}

/** Waits for a new event to reach a new subscriber: what was due to be sent before has been. */
export async function roundTrip(gateway) {
  const tenant = `witness-${Math.random().toString(36).slice(2)}`;
  await gateway.subscribe(undefined, { tenant });
  await gateway.eventIs((await gateway.publish('witness', {}, { tenant })).id, 'completed');
}
