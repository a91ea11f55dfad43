import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';
import { scratchFolder } from './support/cleanup.js';
import { assertProblem, ROOT, runPostern, startGateway } from './support/gateway.js';

/** Runs a `serve` that is expected not to start. */
function serve(t, args, env) {
  const usual = { POSTERN_LISTEN: '127.0.0.1:0', POSTERN_DATA: join(scratchFolder(t), 'data') };
  return runPostern(['serve', ...args], { env: { ...usual, ...env } });
}

describe('the command line', { concurrency: true }, () => {
  test('help lists the commands, and an unknown one is refused', async () => {
    assert.match((await runPostern(['--version'])).stdout, /^postern \d+\.\d+\.\d+\n$/);
    const help = await runPostern(['--help']);
    assert.equal(help.code, 0);
    assert.match(help.stdout, /serve[\s\S]*demo/);
    const unknown = await runPostern(['sevre']);
    assert.equal(unknown.code, 2);
    assert.match(unknown.stderr, /no command "sevre"/);
  });

  test('the manual has every flag of serve', async () => {
    const manual = readFileSync(join(ROOT, 'docs/configuration.md'), 'utf8');
    const flags = (await runPostern(['serve', '--help'])).stdout.match(/(?<=^ +)--[a-z-]+/gm);
    assert.ok(flags.includes('--listen'));
    assert.deepEqual(
      flags.filter((flag) => !manual.includes(`\`${flag}\``)),
      [],
    );
  });

  test('every command has help, and is in the manual', async () => {
    const manual = readFileSync(join(ROOT, 'docs/command-line.md'), 'utf8');
    const page = (await runPostern(['manual'])).stdout;
    const names = page.match(/(?<=^\.SS "postern )[a-z ]*[a-z]/gm).map((name) => name.split(' '));
    assert.ok(names.length > 30);
    for (const words of names) assert.match(manual, new RegExp(`\`${words.at(-1)}[\` ]`));

    const asked = [
      ['help', 'token', 'create'],
      ['token', 'create', '--help'],
      ['TOKEN', 'Create', '-h'],
    ];
    for (const { code, stdout } of await Promise.all(asked.map((args) => runPostern(args)))) {
      assert.equal(code, 0);
      assert.match(stdout, /^Usage: postern token create .*--scope NAME.*Examples:/s);
    }
  });

  test('a bad flag or variable is named, with what it should be', async (t) => {
    for (const [args, complaint, env] of [
      [['--colour'], /Unknown option --colour/],
      [['extra'], /Unexpected "extra"/],
      [['--retention'], /Missing argument for --retention/],
      [['--retention', '30'], /--retention must be a duration with a unit/],
      [['--retention=1d', '--retention=2d'], /--retention is given twice/],
      [['--max-payload', '1GiB'], /--max-payload must be from 1KiB to 16MiB/],
      [['--allow-network', '127.0.0.0/33'], /--allow-network must be address ranges/],
      [['--listen', '8470'], /--listen must be a host and a port/],
      [['--dns-server', 'a name'], /--dns-server must be addresses/],
      [['--proxy', '127.0.0.1:3128'], /--proxy must be an http/],
      [[], /POSTERN_MAX_CONNECTIONS must be a whole number/, { POSTERN_MAX_CONNECTIONS: 'many' }],
    ]) {
      const { code, stderr } = await serve(t, args, env);
      assert.match(stderr, complaint);
      assert.equal(code, 2, stderr);
    }
  });

  test('what stands in the way of starting is named', async (t) => {
    const { port } = await startGateway(t);
    const file = join(ROOT, 'package.json');
    for (const [args, complaint] of [
      [['--listen', `127.0.0.1:${port}`], /Cannot listen on .* in use.*--listen/],
      [['--data', file], /Cannot create the data folder/],
      [['--ca-file', join(scratchFolder(t), 'absent')], /--ca-file: .*absent/],
      [['--ca-file', file], /--ca-file: .* no certificate/],
    ]) {
      const { code, stderr } = await serve(t, args);
      assert.match(stderr, complaint);
      assert.equal(code, 1);
    }
  });

  test('a variable stands in for a flag, and the flag wins', async (t) => {
    const gateway = await startGateway(t, { env: { POSTERN_MAX_PAYLOAD: ' 1 kib ' } });
    const post = () => gateway.request('POST', '/v1/events?type=a.b', Buffer.alloc(3000));
    assertProblem(await post(), 413, /1KiB/);
    await gateway.restart('SIGTERM', { flags: ['--max-payload', '2KiB'] });
    assertProblem(await post(), 413, /2KiB/);
  });

  test('--allow-network may be repeated, and may list several ranges', async (t) => {
    const flags = ['--allow-network', '127.0.0.2, 127.0.0.3/32'];
    const gateway = await startGateway(t, { flags, allow: '127.0.0.1' });
    const create = (n) =>
      gateway.request('POST', '/v1/subscriptions', { url: `http://127.0.0.${n}` });
    const answers = await Promise.all([1, 2, 3, 4].map(create));
    assert.deepEqual(
      answers.map(({ status }) => status),
      [201, 201, 201, 422],
    );
  });

  test('the commands that a first start prints work as they are', async (t) => {
    const gateway = await startGateway(t, { env: { POSTERN_TOKEN: '' } });
    const script = gateway.run.stdout.match(/^ {2}.*$/gm).join('\n');

    const { stdout } = await promisify(execFile)('bash', ['-ec', script], {
      env: { PATH: process.env.PATH },
    });

    assert.match(stdout, /"name":"first".*"data":\[\{"id":"evt_\w+","type":"hello.world"/s);
  });

  test('the demo shows retries and completions, and leaves nothing behind', async (t) => {
    const folder = scratchFolder(t);

    const { code, stdout, stderr } = await runPostern(['demo'], {
      cwd: folder,
      env: { TMPDIR: folder },
    });

    assert.equal(code, 0, stderr);
    assert.equal(stdout.match(/accepted and on disk/g).length, 3);
    assert.equal(stdout.match(/signature verified, answering 500/g).length, 6);
    assert.equal(stdout.match(/completed after 3 attempts/g).length, 3);
    assert.deepEqual(readdirSync(folder), []);
  });
});
