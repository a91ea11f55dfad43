import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { afterTest, scratchFolder } from './support/cleanup.js';
import { ROOT, send, startGateway, TOKEN } from './support/gateway.js';
import { until } from './support/wait.js';

const STEPS = ['database', 'storage', 'dns'];

/** Runs one of the example's programs until it ends, is killed, or the test is over. */
function run(t, env, script, ...args) {
  const child = spawn(process.execPath, [join(ROOT, 'examples/provisioning', script), ...args], {
    env,
  });
  const exit = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (text) => {
      output += text;
    });
  }
  const kill = () => {
    child.kill('SIGKILL');
    return exit;
  };
  afterTest(t, kill);
  const prints = (pattern) => until(() => output.match(pattern), `${script} to print ${pattern}`);
  return { kill, prints, status: exit.then(([code]) => code) };
}

async function startExample(t) {
  const gateway = await startGateway(t);
  const env = {
    POSTERN_URL: gateway.url,
    POSTERN_TOKEN: TOKEN,
    WEBHOOK_SECRET: 'whsec_b25seS1mb3ItdGhpcy1leGFtcGxlLTAx',
    JOBS_FILE: join(scratchFolder(t), 'jobs.json'),
    STEP_MS: '200',
    PORT: '0',
  };
  const example = {
    gateway,
    env,
    signUp: (name) => run(t, env, 'sign-up.js', name),
    async startService() {
      example.service = run(t, env, 'service.js');
      [, env.PORT] = await example.service.prints(/port (\d+)\n/);
      env.SERVICE_URL = `http://127.0.0.1:${env.PORT}`;
    },
  };
  await example.startService();
  assert.equal(await run(t, env, 'subscribe.js').status, 0);
  return example;
}

async function assertProvisionedOnce({ gateway, env }, producer) {
  await producer.prints('completed: {"url":"https://ada.example.com"}\n');
  assert.equal(await producer.status, 0);
  const events = await gateway.list('/v1/events');
  const jobs = JSON.parse(readFileSync(env.JOBS_FILE, 'utf8'));
  assert.deepEqual(
    jobs.map(([id, { done }]) => [id, done]),
    events.map(({ id }) => [id, STEPS]),
  );
  assert.equal(events.length, 1);
}

describe('the provisioning example', { concurrency: 8 }, () => {
  test('the producer learns of a success, and of a failure', async (t) => {
    const example = await startExample(t);
    assert.equal((await send('POST', example.env.SERVICE_URL, { body: {} })).status, 401);
    await assertProvisionedOnce(example, example.signUp('ada'));

    const refused = example.signUp('admin');
    await refused.prints('failed: {"reason":"name taken"}\n');
    assert.equal(await refused.status, 1);
  });

  test('it ends well if the service is down, and the gateway is killed meanwhile', async (t) => {
    const example = await startExample(t);
    await example.service.kill();
    const producer = example.signUp('ada');
    await producer.prints(/pending: could not connect/);

    await example.gateway.restart('SIGKILL');
    await example.startService();

    await assertProvisionedOnce(example, producer);
  });

  test('it ends well if the gateway is down before the sign-up', async (t) => {
    const example = await startExample(t);
    await example.gateway.stop('SIGKILL');
    const producer = example.signUp('ada');
    await producer.prints(/Waiting for the gateway/);

    await example.gateway.start();

    await assertProvisionedOnce(example, producer);
  });

  const blows = {
    'the gateway is killed': ({ gateway }) => gateway.restart('SIGKILL'),
    'the service is killed': (example) => example.service.kill().then(example.startService),
  };
  for (const stage of ['accepted', ...STEPS]) {
    for (const [what, blow] of Object.entries(blows)) {
      test(`it ends well if ${what} at the stage "${stage}"`, async (t) => {
        const example = await startExample(t);
        const producer = example.signUp('ada');
        await example.service.prints(`ada: ${stage}`);

        await blow(example);

        await assertProvisionedOnce(example, producer);
      });
    }
  }

  test('it ends well if the producer and the gateway miss the end of the work', async (t) => {
    const example = await startExample(t);
    const first = example.signUp('ada');
    await example.service.prints(/ada: database/);

    await Promise.all([first.kill(), example.gateway.stop('SIGKILL')]);
    await example.service.prints(/ada: dns/);
    await example.service.kill();
    await Promise.all([example.startService(), example.gateway.start()]);

    await assertProvisionedOnce(example, example.signUp('ada'));
  });
});
