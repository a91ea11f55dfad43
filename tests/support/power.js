// What a disk holds after a power cut, worked out from the trace of tests/preload/faults.c.
import fs from 'node:fs';
import { join } from 'node:path';

const BLOCK_BYTES = 4096;

/** Yields `{action, name, offset, data, end}`, where `end` is the trace's size after the step. */
export function* readTrace(trace) {
  for (let start = 0; start < trace.length; ) {
    const newline = trace.indexOf('\n', start);
    const [action, offset, size, name] = trace.toString('latin1', start, newline).split(' ');
    const end = newline + 1 + Number(size);
    if (newline < 0 || end > trace.length) return;
    yield { action, name, offset: Number(offset), data: trace.subarray(newline + 1, end), end };
    start = end;
  }
}

/** A write reaches the disk block by block, so it can be torn. */
function* blocksOf({ action, offset, data }) {
  if (action !== 'write') yield { action, offset };
  for (let done = 0; done < data.length; ) {
    const size = BLOCK_BYTES - ((offset + done) % BLOCK_BYTES);
    yield { action, offset: offset + done, data: data.subarray(done, done + size) };
    done += size;
  }
}

function writeSteps(path, steps) {
  const fd = fs.openSync(path, 'w');
  for (const { action, offset, data } of steps) {
    if (action === 'write') fs.writeSync(fd, data, 0, data.length, offset);
    else fs.ftruncateSync(fd, offset);
  }
  fs.closeSync(fd);
}

/**
 * Fills `folder` with what was synced by the end of `trace`, and with each block of the rest for
 * which `survives()` is true. A new file's name lasts only once its folder has been synced.
 */
export function cutPower(trace, folder, survives) {
  const files = new Map();
  for (const step of readTrace(trace)) {
    if (step.name === '.') {
      for (const file of files.values()) file.named = true;
      continue;
    }
    if (!files.has(step.name)) files.set(step.name, { synced: [], unsynced: [], named: false });
    const file = files.get(step.name);
    if (step.action === 'unlink') files.delete(step.name);
    else if (step.action === 'sync') file.synced.push(...file.unsynced.splice(0));
    else file.unsynced.push(step);
  }
  for (const [name, { synced, unsynced, named }] of files) {
    const lucky = unsynced.flatMap((step) => [...blocksOf(step)]).filter(survives);
    if (named) writeSteps(join(folder, name), [...synced, ...lucky]);
  }
}
