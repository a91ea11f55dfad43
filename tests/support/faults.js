// The test's side of tests/preload/faults.c.

import fs from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from './cleanup.js';
import { startGateway } from './gateway.js';
import { preload } from './preloads.js';

/** The members of `struct control`, in order. */
const FIELDS = [
  'writeErrno',
  'syncErrno',
  'holdSyncs',
  'volumeBytes',
  'othersBytes',
  'clockStepS',
  'failures',
  'held',
];

/** A folder to be, whose disk misbehaves as `set` says for any process that is given `env`. */
export function faultyFolder(t, { traced = false } = {}) {
  const scratch = fs.realpathSync(scratchFolder(t));
  const [folder, control, trace] = ['data', 'control', 'trace'].map((name) => join(scratch, name));
  fs.writeFileSync(control, Buffer.alloc(FIELDS.length * 8));

  return {
    folder,
    trace,
    env: {
      ...preload('faults'),
      FAULTS_FOLDER: folder,
      FAULTS_CONTROL: control,
      ...(traced ? { FAULTS_TRACE: trace } : {}),
    },
    set(changes) {
      const fd = fs.openSync(control, 'r+');
      for (const [name, value] of Object.entries(changes)) {
        fs.writeSync(fd, BigInt64Array.of(BigInt(value)), 0, 8, FIELDS.indexOf(name) * 8);
      }
      fs.closeSync(fd);
    },
    get: (name) => Number(fs.readFileSync(control).readBigInt64LE(FIELDS.indexOf(name) * 8)),
  };
}

/** Returns `{gateway, faults}`. `initially` is set before the gateway starts. */
export async function startFaultyGateway(t, { traced, initially = {}, ...options } = {}) {
  const faults = faultyFolder(t, { traced });
  faults.set(initially);
  return {
    faults,
    gateway: await startGateway(t, { ...options, data: faults.folder, env: faults.env }),
  };
}
