// Variables for a gateway's `env`, that load the libraries of tests/preload into it.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { afterTest, scratchFolder } from './cleanup.js';
import { ROOT } from './gateway.js';

export function preload(name) {
  const library = join(ROOT, `build/tests/lib${name}.so`);
  assert.ok(existsSync(library), `${library} is missing; run: scripts/build checks`);
  const options = [process.env.ASAN_OPTIONS, 'verify_asan_link_order=0'];
  return { LD_PRELOAD: library, ASAN_OPTIONS: options.filter(Boolean).join(':') };
}

export function clockAhead(seconds) {
  return { ...preload('clock_ahead'), CLOCK_AHEAD_S: String(seconds) };
}

/** Each sync waits until `hold(path)` has resolved. */
export async function syncsHeldBy(t, hold) {
  const address = join(scratchFolder(t), 'gate');
  const server = net.createServer((socket) => {
    socket.once('data', (path) => hold(String(path)).finally(() => socket.end()));
  });
  await once(server.listen(address), 'listening');
  afterTest(t, () => server.close());
  return { ...preload('sync_gate'), SYNC_GATE: address };
}
