import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { everyRoute } from './support/access.js';
import { assertProblem, runPostern, startGateway, TOKEN } from './support/gateway.js';
import { receiver, startReceiver } from './support/receiver.js';
import { until } from './support/wait.js';

// Where SQLite's file header keeps these two numbers.
const USER_VERSION_OFFSET = 60;
const APPLICATION_ID_OFFSET = 68;

/** Routes that hold no data, or whose path or provider's signature is the credential. */
const OPEN_PATHS =
  /^\/(healthz|readyz|api\/v1\/health(\/ping)?|v1\/completions\/\{\}|in\/\{\}||portal|docs|openapi\.json|assets\/\{\})$/;

const serveOn = (data, env) =>
  runPostern(['serve', '--listen', '127.0.0.1:0', '--data', data], { env });

describe('the token', { concurrency: true }, () => {
  test('every route needs it, but health', async (t) => {
    const gateway = await startGateway(t);
    const routes = everyRoute().filter(({ path }) => !OPEN_PATHS.test(path));
    assert.ok(routes.length >= 25, `${routes.length} routes`);

    for (const { method, path } of [...routes, { method: 'GET', path: '/no/such/route' }]) {
      for (const authorization of [null, 'Bearer wrong']) {
        const target = path.replace('{}', 'x');
        const answer = await gateway.request(method, target, undefined, { authorization });
        assert.equal(answer.status, 401, `${method} ${path}`);
        assert.equal(answer.headers['www-authenticate'], 'Bearer');
      }
    }
    for (const path of ['/healthz', '/readyz']) {
      await gateway.api('GET', path, undefined, { authorization: null });
    }
  });

  test('only the whole token will do, and a refused event is not stored', async (t) => {
    const gateway = await startGateway(t);
    const near = ['', TOKEN.slice(0, -1), `${TOKEN}x`, TOKEN.toUpperCase()];
    for (const authorization of [TOKEN, `Basic ${TOKEN}`, ...near.map((it) => `Bearer ${it}`)]) {
      const answer = await gateway.request('POST', '/v1/events?type=a.b', {}, { authorization });
      assertProblem(answer, 401, /token/);
    }
    const loose = { authorization: `bearer  ${TOKEN} ` };
    assert.deepEqual((await gateway.api('GET', '/v1/events', undefined, loose)).data, []);
  });

  test('with none given, one is made, kept, and never printed', async (t) => {
    const gateway = await startGateway(t, { env: { POSTERN_TOKEN: '' } });
    const file = join(gateway.data, 'token');
    const token = readFileSync(file, 'utf8').trim();
    assert.match(token, /^pst_[0-9a-f]{48}$/);

    await gateway.restart();

    await gateway.api('GET', '/v1/events', undefined, { authorization: `Bearer ${token}` });
    assertProblem(await gateway.request('GET', '/v1/events'), 401);
    assert.ok(gateway.output.includes(file) && !gateway.output.includes(token));
  });
});

describe('the data folder', { concurrency: true }, () => {
  test('only its owner can read it, whatever the umask', async (t) => {
    const gateway = await startGateway(t, {
      sqlite: true,
      env: { POSTERN_TOKEN: '' },
      wrapper: ['sh', '-c', 'umask 0 && exec "$@"', 'sh'],
    });
    const modeOf = (name) => statSync(join(gateway.data, name)).mode & 0o777;

    const names = readdirSync(gateway.data);

    assert.ok(['postern.db', 'postern.db-wal', 'token'].every((name) => names.includes(name)));
    assert.equal(modeOf('.'), 0o700);
    for (const name of names) assert.equal(modeOf(name), 0o600, name);
  });

  test('a second process is refused, and the first carries on', async (t) => {
    const gateway = await startGateway(t);

    const second = await serveOn(gateway.data, gateway.databaseEnv);

    assert.equal(second.code, 1);
    assert.match(second.stderr, /in use by another Postern process/);
    assert.equal((await gateway.publish('a.b')).state, 'unmatched');
  });

  for (const [title, change, complaint] of [
    ['a newer format', (bytes) => bytes.writeUInt32BE(999, USER_VERSION_OFFSET), /999.*newer/],
    [
      "another program's",
      (bytes) => bytes.writeUInt32BE(7, APPLICATION_ID_OFFSET),
      /not a Postern/,
    ],
    ['no database at all', (bytes) => bytes.fill('text '), /not a database/],
  ]) {
    test(`a file that is ${title} is refused untouched`, async (t) => {
      const gateway = await startGateway(t, { sqlite: true });
      await gateway.publish('a.b');
      await gateway.stop();
      const file = join(gateway.data, 'postern.db');
      const bytes = readFileSync(file);
      change(bytes);
      writeFileSync(file, bytes);

      const { code, stderr } = await serveOn(gateway.data);

      assert.equal(code, 1);
      assert.match(stderr, complaint);
      assert.ok(readFileSync(file).equals(bytes));
    });
  }
});

test('no credential or payload reaches a log, an error or a notice', async (t) => {
  const gateway = await startGateway(t);
  const notices = await gateway.subscribe(receiver.accepts(), { types: ['postern.#'] });
  const dropping = await startReceiver(t, (_, response) => void response.destroy());
  const moving = await startReceiver(t, receiver.answers(307, '', { location: '/MARKER/new' }));
  const refusing = await startReceiver(t, ({ url }) => ({
    status: 404,
    body: `Cannot POST ${url}`,
  }));
  const made = [];
  for (const { url } of [dropping, moving, refusing]) {
    const retry = { initial: '1ms', factor: 1, max_attempts: 6 };
    for (const fields of [
      { url: `${url.replace('//', '//ann:MARKER@')}/MARKER?MARKER` },
      { url: `${url}/MARKER`, headers: { AUTHORIZATION: 'Bearer MARKER' } },
    ]) {
      made.push(await gateway.createSubscription({ retry, ...fields }));
    }
  }

  const event = await gateway.eventIs((await gateway.publish('a.b', 'MARKER')).id, 'failed');
  await until(() => made.every(({ id }) => notices.requests.some(({ body }) => body.includes(id))));

  const seen = notices.requests.map(({ body }) => String(body));
  const attempts = await gateway.attempts(event.id);
  for (const { error } of [...event.deliveries, ...attempts]) seen.push(error);
  for (const { path } of made) seen.push((await gateway.request('GET', `${path}/stats`)).text);
  seen.push((await gateway.request('GET', '/metrics')).text);
  for (const document of [
    { url: 'http://ann:MARKER@127.0.0.1:99999/MARKER' },
    { headers: { authorization: 'MARKER\nMARKER' } },
    { secret: 'whsec_MARKER' },
  ]) {
    seen.push((await gateway.request('POST', '/v1/subscriptions', document)).text);
  }
  await gateway.stop();
  assert.ok(gateway.output.includes(made[0].id), gateway.output);
  for (const text of [...seen, gateway.output]) {
    assert.doesNotMatch(text, new RegExp(`MARKER|whsec_\\w|${TOKEN}|${btoa('ann:MARKER')}`));
  }
});
