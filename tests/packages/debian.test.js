// The package is unpacked into a scratch folder, so that nothing is installed on this machine.
import assert from 'node:assert/strict';
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchFolder } from '../support/cleanup.js';
import { startProgram } from '../support/feed.js';
import { ROOT } from '../support/gateway.js';
import { startReceiver, verify } from '../support/receiver.js';
import { until } from '../support/wait.js';

const AS_USER =
  process.getuid() === 0 ? ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'] : [];

async function output(t, command, env) {
  const { code, stdout, stderr } = await startProgram(t, command, { env, input: '' }).exit;
  assert.equal(code, 0, stdout + stderr);
  return { stdout: stdout.trim(), stderr };
}

async function doTheJob(t, root) {
  const home = join(root, 'home');
  mkdirSync(home);
  chmodSync(home, 0o777);
  const env = {
    HOME: home,
    PATH: `${root}/usr/bin:/usr/bin`,
    XDG_RUNTIME_DIR: '',
    XDG_CACHE_HOME: '',
  };
  const postern = (folder, ...args) => [...AS_USER, 'env', '-C', folder, 'postern', ...args];
  const flags = ['--listen', '127.0.0.1:0', '--allow-network', '127.0.0.1'];
  const server = startProgram(t, postern(home, 'serve', ...flags), { env });
  await until(() => server.stdout.includes('listening') || server.child.exitCode !== null);
  const subscriber = await startReceiver(t);

  const made = await output(t, postern('/', 'subscribe', subscriber.url), env);
  await output(t, postern('/', 'publish', 'a.b', '{"n": 1}', '--wait', '1m'), env);

  assert.equal(`${subscriber.requests[0].body}`, '{"n": 1}');
  verify(subscriber.requests[0], made.stdout.split('\n')[1]);
  server.child.kill();
  assert.equal((await server.exit).code, 0, server.stderr);
}

async function checkUnit(t, root) {
  const unit = join(root, 'postern.service');
  const text = readFileSync(join(root, 'usr/lib/systemd/system/postern.service'), 'utf8');
  writeFileSync(unit, text.replace('ExecStart=', `ExecStart=${root}/usr/bin/`));

  const { stderr } = await output(t, ['systemd-analyze', 'verify', '--man=no', unit]);
  assert.doesNotMatch(stderr, /postern/);
  await output(t, ['systemd-analyze', 'security', '--offline=yes', '--threshold=20', unit]);
}

async function checkHardening(t, binary) {
  const parts = ['--wide', '--segments', '--dynamic', '--dyn-syms'];
  const { stdout } = await output(t, ['readelf', ...parts, binary]);
  for (const sign of [
    /FLAGS_1.* PIE/,
    /GNU_RELRO/,
    /BIND_NOW/,
    /GNU_STACK.* RW /,
    /__stack_chk_fail/,
    /__mem\w+_chk/,
  ]) {
    assert.match(stdout, sign);
  }
  assert.doesNotMatch(stdout, /TEXTREL|\(R(UN)?PATH\)| RWE /);
}

/** Each prints the completions of "$LINE", one on each line. */
const COMPLETERS = {
  bash: `source "$SHARE/bash-completion/completions/postern.bash"
    read -ra COMP_WORDS <<<"$LINE"; COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
    _postern; printf '%s\\n' "\${COMPREPLY[@]}"`,
  fish: `source $SHARE/fish/vendor_completions.d/postern.fish; complete -C "$LINE" | cut -f1`,
  // It completes only in its line editor, which needs a terminal.
  zsh: `zmodload zsh/zpty; zpty z zsh -fi
    zpty -w z 'fpath=($SHARE/zsh/vendor-completions $fpath); autoload compinit; compinit -u -D'
    zpty -w z 'postern() { print -r "<\${@[-1]}>" }'
    zpty -w z "$LINE"$'\\t'; zpty -r z shown '*<[a-z-]*>*'; zpty -d z
    print -r -- \${\${shown##*<}%%>*}`,
};

async function checkCompletions(t, root, shell) {
  for (const [LINE, word] of [
    ['postern pub', 'publish'],
    ['postern subscriptions rot', 'rotate'],
    ['postern subscriptions rotate billing --ov', '--overlap'],
    ['postern events --state unm', 'unmatched'],
  ]) {
    const env = { LINE, SHARE: join(root, 'usr/share'), HOME: root, TERM: 'dumb' };
    const { stdout, stderr } = await output(t, [shell, '-c', COMPLETERS[shell]], env);
    assert.deepEqual([stdout.replace(/=$/, ''), stderr], [word, '']);
  }
}

test('the Debian package', { timeout: 300_000 }, async (t) => {
  const root = scratchFolder(t);
  const file = (await output(t, [join(ROOT, 'scripts/package'), root])).stdout;
  await output(t, ['dpkg-deb', '--extract', file, root]);
  chmodSync(root, 0o755);

  await t.test('depends on the package of each library that it links', async () => {
    const depends = (await output(t, ['dpkg-deb', '--field', file, 'Depends'])).stdout;
    const head = await output(t, ['objdump', '-p', join(root, 'usr/bin/postern')]);
    const libraries = head.stdout.match(/(?<=NEEDED +)lib\S+/g).map((name) => `*/${name}`);
    const owners = (await output(t, ['dpkg-query', '--search', ...libraries])).stdout;
    for (const name of [
      'ca-certificates',
      'tzdata',
      ...owners.match(/^[^:]+(?=:\w+: \/(usr\/)?lib\/)/gm),
    ]) {
      assert.ok(depends.split(/[ ,]+/).includes(name), `${name} is not in ${depends}`);
    }
  });
  await t.test('is hardened, as is the binary that it was made from', async (t) => {
    await checkHardening(t, join(root, 'usr/bin/postern'));
    await checkHardening(t, join(ROOT, 'build/postern'));
  });
  await t.test('delivers for an ordinary user, whose commands find it', (t) => doTheJob(t, root));
  await t.test('has a unit that systemd finds valid and confined', (t) => checkUnit(t, root));
  await t.test('has a man page with no fault in its markup', async () => {
    const page = join(root, 'usr/share/man/man1/postern.1.gz');
    const { stdout, stderr } = await output(t, ['man', '--warnings', '-l', page]);
    assert.match(stdout, /postern publish TYPE.*--idempotency-key VALUE.*EXIT STATUS/s);
    assert.equal(stderr, '');
  });
  for (const shell of Object.keys(COMPLETERS)) {
    await t.test(`completes in ${shell}`, (t) => checkCompletions(t, root, shell));
  }
});
