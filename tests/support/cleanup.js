import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const stacks = new WeakMap();

/** Runs `step` after the test: last registered first, and whether or not another step throws. */
export function afterTest(t, step) {
  if (!stacks.has(t)) {
    const steps = [];
    stacks.set(t, steps);
    t.after(async () => {
      const errors = [];
      for (const each of steps.reverse()) {
        await Promise.resolve()
          .then(each)
          .catch((error) => errors.push(error));
      }
      if (errors.length) throw errors[0];
    });
  }
  stacks.get(t).push(step);
}

export function scratchFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), 'postern-test-'));
  afterTest(t, () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
