// Runs the commands on a page of the manual as a reader would, with every address on loopback.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterTest, scratchFolder } from './cleanup.js';
import { startProgram } from './feed.js';
import { BINARY, ROOT } from './gateway.js';
import { unusedPort } from './ports.js';
import { startReceiver } from './receiver.js';

/** The program, except that what a reader leaves running in another terminal is left running. */
const POSTERN = `#!/usr/bin/env bash
case \${1:-serve} in
  serve | listen) ;;
  *) exec "$BINARY" "$@" ;;
esac
log=$(mktemp -p "$XDG_RUNTIME_DIR" XXXXXX.log)
"$BINARY" "$@" >"$log" 2>&1 &
echo "$! $log" >>"$XDG_RUNTIME_DIR/started"
until grep -qi 'listening' "$log"; do
  kill -0 $! || { cat "$log" >&2; exit 1; }
  sleep 0.02
done
`;

/** Stops those, the last first, and shows what they printed. */
const PROLOGUE = `set -eo pipefail
stop() {
  tac "$XDG_RUNTIME_DIR/started" | while read -r pid log; do
    kill "$pid"
    while grep -qs '^State:.[^Z]' "/proc/$pid/status"; do sleep 0.02; done
    cat "$log"
  done
}
trap stop EXIT
cd "$READER"
`;

/** A folder like a checkout that has been built. Its scripts/test is not to start these again. */
function makeCheckout(t) {
  const folder = scratchFolder(t);
  const programs = {
    'build/postern': POSTERN,
    'scripts/run': POSTERN,
    'scripts/test': `#!/bin/sh\ntest -x '${join(ROOT, 'scripts/test')}'`,
  };
  for (const name of ['build', 'scripts', 'run']) mkdirSync(join(folder, name));
  for (const [name, text] of Object.entries(programs)) {
    writeFileSync(join(folder, name), text, { mode: 0o755 });
  }
  return folder;
}

/** Saves each block that follows "as `FILE`:", and returns those that are commands. */
function unpack(page, folder) {
  const commands = [];
  for (const [, file, language, text] of page.matchAll(
    /(?:as\s`([\w.-]+)`:\n\n)?^```(\w+)\n(.*?)^```$/gms,
  )) {
    if (file) writeFileSync(join(folder, file), text);
    else if (language === 'sh') commands.push(text);
  }
  assert.ok(commands.length);
  return commands.join('');
}

/**
 * Returns `{stdout, outside}`: what was printed, and the receiver that stood for every other host.
 * Options: `hosts`, from an origin on the page to a server of the test's; `behaviour`, of that
 * receiver; `before`, commands to run ahead of the page's.
 */
export async function followPage(t, path, options = {}) {
  const { hosts, behaviour, before = 'postern serve' } = options;
  const outside = await startReceiver(t, behaviour);
  const address = `127.0.0.1:${await unusedPort()}`;
  const origins = { 'http://127.0.0.1:8470': `http://${address}`, ...hosts };
  const page = readFileSync(join(ROOT, path), 'utf8')
    .replace(/https?:\/\/([\w.:-]+)/g, (all, host) => origins[all] ?? `${outside.url}/${host}`)
    .replace(/--port \d+/, `--port ${await unusedPort()}`);
  const folder = makeCheckout(t);
  const env = {
    BINARY,
    READER: folder,
    PATH: `${folder}/build:${process.env.PATH}`,
    XDG_RUNTIME_DIR: join(folder, 'run'),
    POSTERN_LISTEN: address,
    POSTERN_ALLOW_NETWORK: '127.0.0.1',
    no_proxy: '*',
  };
  const script = [PROLOGUE, before, unpack(page, folder)].join('\n');
  const run = startProgram(t, ['bash', '-c', script], { env, input: '' });
  // Unlike the kill that would follow, this lets it stop what it has started.
  afterTest(t, () => run.child.kill() && run.exit);

  const { code, stdout, stderr } = await run.exit;
  assert.equal(code, 0, stdout + stderr);
  assert.doesNotMatch(stdout, /Sanitizer|runtime error:|GLib-(CRITICAL|WARNING)/);
  return { stdout, outside };
}
