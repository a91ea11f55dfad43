import { setTimeout as sleep } from 'node:timers/promises';

// Long, because a sanitized build on a busy machine is slow. A passing test never waits for it.
export const PATIENCE_MS = 60_000;

/** Resolves with the first truthy value of `probe`. `what` names the condition if none comes. */
export async function until(probe, what = String(probe), patienceMs = PATIENCE_MS) {
  const deadline = performance.now() + patienceMs;
  for (let pauseMs = 2; ; pauseMs = Math.min(pauseMs * 1.5, 50)) {
    const value = await probe();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`Gave up waiting for: ${what}`);
    await sleep(pauseMs);
  }
}

/** Runs `work` for each index below `count`, so many at a time, and returns the results. */
export async function inParallel(count, width, work) {
  const results = new Array(count);
  let next = 0;
  const worker = async () => {
    for (let index = next++; index < count; index = next++) results[index] = await work(index);
  };
  await Promise.all(Array.from({ length: Math.min(width, count) }, worker));
  return results;
}

/** A repeatable source of numbers in [0, 1). */
export function seededRandom(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}
