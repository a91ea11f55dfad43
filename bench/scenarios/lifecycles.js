// Waiting for the answer, pulling and scheduling.
import { postern } from '../gateways/postern.js';
import { LIVE_TYPE, measure, runLoad } from '../harness/load.js';
import { atLeast, atMost, RATE_COLUMNS } from '../harness/report.js';
import { compare, contender, underLoad } from '../harness/rounds.js';
import { sampleDuring, usageOf } from '../harness/usage.js';

/** @import { Postern } from '../gateways/postern.js' */
/** @import { Scenario } from './index.js' */

const WAIT_SECONDS = 5;
const WAIT_QUERY = `wait=${WAIT_SECONDS}s`;

/** @type {Scenario} */
export const wait = {
  summary: 'each publish waits for its delivery',
  async run(settings) {
    const { plain, waiting } = await compare(settings, RATE_COLUMNS, {
      plain: underLoad(postern),
      waiting: underLoad(postern, { query: WAIT_QUERY }),
    });
    return [
      atLeast('rate, × plain', waiting.rate / plain.rate, 0.6),
      atMost('answers other than 200', waiting.published - waiting.answered_200, 0),
    ];
  },
};

/** @type {Scenario} */
export const pull = {
  summary: 'four consumers pull and complete 100 at a time',
  async run(settings) {
    const { push, pull } = await compare(settings, RATE_COLUMNS, {
      push: underLoad(postern),
      pull: underLoad(postern, {}, { pull: true }),
    });
    return [atLeast('rate, × push', pull.rate / push.rate, 1)];
  },
};

/**
 * Nobody pulls the events, so each request is held until its deadline.
 * @param {Postern} gateway
 * @param {number} count
 */
async function holdRequests(gateway, count) {
  delete gateway.access.pullSubscription;
  const threads = () => usageOf(gateway.children).threads;
  const idle_threads = threads();
  const load = runLoad(gateway, {
    connections: count,
    events: count,
    fanout: 0,
    query: WAIT_QUERY,
  });
  const { result, samples } = await sampleDuring(load, 100, threads);
  const { figures } = result;

  // Waits of a whole deadline each that all fit in less than two must have overlapped.
  const heldAtOnce =
    figures.fastest_answer_ms > 0.99 * WAIT_SECONDS * 1000 && figures.seconds < 1.9 * WAIT_SECONDS;
  const extra_threads = Math.max(idle_threads, ...samples) - idle_threads;
  return { ...figures, held: heldAtOnce ? count : 0, idle_threads, extra_threads };
}

/** @type {Scenario} */
export const waiters = {
  summary: '5,000 publishes held at once',
  async run(settings) {
    const count = Math.ceil(5000 * settings.scale);
    const columns = ['held', 'seconds', 'idle_threads', 'extra_threads', 'peak_mib', 'refused'];
    const { Postern } = await compare({ ...settings, rounds: 1 }, columns, {
      Postern: contender(postern, { pull: true }, (gateway) => holdRequests(gateway, count)),
    });
    return [
      atLeast('requests held at once', Postern.held, count),
      atMost('extra threads', Postern.extra_threads, 0),
    ];
  },
};

/** @type {Scenario} */
export const scheduled = {
  summary: 'live traffic beside a million events due tomorrow',
  async run(settings) {
    const { empty, scheduled } = await compare(settings, RATE_COLUMNS, {
      empty: underLoad(postern),
      scheduled: contender(postern, {}, async (gateway, seconds) => {
        // They wait for the live subscriber, whose lane must not have to step over them.
        await gateway.fill(LIVE_TYPE, Math.ceil(1e6 * settings.scale), () => ({ delay: '1d' }));
        return measure(gateway, { seconds });
      }),
    });
    return [
      atLeast('rate, × empty', scheduled.rate / empty.rate, 0.9),
      atMost('peak MiB', scheduled.peak_mib, 64),
    ];
  },
};
