import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { assertProblem, startGateway } from './support/gateway.js';
import { clockAhead } from './support/preloads.js';
import { createSource, SECRET, signedHeaders } from './support/providers.js';
import { until } from './support/wait.js';

describe('sources', { concurrency: true }, () => {
  test('can be made, read, changed and deleted, and outlast a restart', async (t) => {
    const gateway = await startGateway(t, { flags: ['--public-url', 'https://hooks.example/'] });
    const source = await createSource(gateway, 'github', { tenant: 'acme' });
    assert.match(source.id, /^src_/);
    assert.equal(source.url, 'https://hooks.example/in/github');

    const shown = await gateway.api('GET', source.path);
    const changed = await gateway.api('PATCH', source.path, { ...shown, type_prefix: 'code' });
    await gateway.restart();
    assert.deepEqual(await gateway.list('/v1/sources'), [changed]);
    const { type, tenant } = await source.eventOf({});
    assert.deepEqual([type, tenant], ['code.issues', 'acme']);

    assert.equal((await gateway.request('DELETE', source.path)).status, 204);
    assertProblem(await source.send({}), 404, /no source/);
    for (const method of ['GET', 'PATCH', 'DELETE']) {
      assertProblem(await gateway.request(method, source.path), 404, /no such source/);
    }
    assert.equal((await gateway.list('/v1/events')).length, 1);
  });

  test('are listed by page, tenant and name, and only with the token', async (t) => {
    const gateway = await startGateway(t);
    for (const [name, tenant] of ['a1', 'b2', 'c1', 'd1']) {
      await createSource(gateway, 'hmac', { name, tenant });
    }
    const names = async (query) =>
      (await gateway.list(`/v1/sources?${query}`)).map(({ name }) => name).join('');

    assert.equal(await names('limit=2'), 'abcd');
    assert.equal(await names('limit=1&tenant=1'), 'acd');
    assert.equal(await names('name=b'), 'b');
    assert.equal(await names('name=b&tenant=1'), '');
    const anonymous = { authorization: null };
    assertProblem(await gateway.request('GET', '/v1/sources', undefined, anonymous), 401);
  });

  test('have names that are unique across tenants, and a rename moves the URL', async (t) => {
    const gateway = await startGateway(t);
    const first = await createSource(gateway, 'github');
    const second = await createSource(gateway, 'github', { name: 'other', tenant: 'acme' });
    const twin = { name: 'github', provider: 'hmac', secret: SECRET, tenant: 'acme' };
    assertProblem(await gateway.request('POST', '/v1/sources', twin), 409, RegExp(first.id));
    assertProblem(await gateway.request('PATCH', second.path, { name: 'github' }), 409);

    await gateway.api('PATCH', first.path, { name: 'moved' });
    await gateway.api('PATCH', second.path, { name: 'github' });

    assertProblem(await second.send({}), 404);
    assert.equal((await gateway.event((await first.send({})).json.id)).tenant, 'acme');
  });

  test('never show a secret, nor log it, nor store it plainly when there is a key', async (t) => {
    const gateway = await startGateway(t, { env: { POSTERN_SECRET_KEY: 'ab'.repeat(32) } });
    const source = await createSource(gateway, 'hmac', { secret: 'first-MARKER' });
    const seen = [
      source,
      await gateway.api('PATCH', source.path, { secret: 'second-MARKER', overlap: '1h' }),
      await gateway.api('GET', source.path),
      await gateway.list('/v1/sources'),
      (await source.send({})).text,
    ];
    await gateway.stop();

    const files = readdirSync(gateway.data).map((name) => readFileSync(join(gateway.data, name)));
    assert.doesNotMatch(JSON.stringify(seen) + gateway.output + files.join(), /MARKER/);
  });

  test('accept the old secret only for the overlap asked for', async (t) => {
    const gateway = await startGateway(t);
    for (const provider of ['github', 'token']) {
      const [a, b, c, d] = [...'abcd'].map((letter) => letter.repeat(16));
      const source = await createSource(gateway, provider, { secret: a });
      const accepts = async (secret) => (await source.send({}, { secret })).status === 200;

      await gateway.api('PATCH', source.path, { secret: b, overlap: '1h' });
      await gateway.restart();
      assert.deepEqual([await accepts(a), await accepts(b)], [true, true]);

      await gateway.api('PATCH', source.path, { secret: c });
      assert.deepEqual([await accepts(a), await accepts(b)], [false, false]);

      await gateway.api('PATCH', source.path, { secret: d, overlap: '200ms' });
      await until(async () => !(await accepts(c)));
      assert.ok(await accepts(d));
    }
  });

  test('refuse a bad document, naming the field, and change nothing', async (t) => {
    const gateway = await startGateway(t);
    const cases = [
      [{ name: null }, 'name', /required/],
      [{ name: 'a/b' }, 'name', /letters, digits/],
      [{ name: 'n'.repeat(65) }, 'name', /64 bytes/],
      [{ provider: 'gitlab' }, 'provider', /one of: github, stripe/],
      [{ secret: null }, 'secret', /required/],
      [{ secret: ' ' }, 'secret', /empty/],
      [{ provider: 'standard', secret: 'whsec_' }, 'secret', /base64/],
      [{ provider: 'token', secret: 'short' }, 'secret', /at least 16/],
      [{ tenant: '*' }, 'tenant', /letters/],
      [{ name: 'postern' }, 'type_prefix', /own notices/],
      [{ type_prefix: 'postern.x' }, 'type_prefix', /own notices/],
      [{ type_from: '{{payload.a}' }, 'type_from', /stray brace/],
      [{ key_from: '{{event.type}}' }, 'key_from', /only/],
      [{ key_from: '{{payload.a}} |' }, 'key_from', /empty alternative/],
      [{ id_from: 'payload.id' }, 'id_from', /needs a placeholder/],
      [{ signed_content: '{{header.a}}' }, 'signed_content', /must hold {{body}}/],
      [{ signed_content: '{{timestamp}}{{body}}' }, 'signed_content', /timestamp_header/],
      [{ timestamp_header: 'At', signed_content: '{{body}}' }, 'signed_content', /not signed/],
      [{ provider: 'github', algorithm: 'sha1' }, 'algorithm', /choose hmac/],
      [{ provider: 'github', signature_header: 'X' }, 'signature_header', /choose hmac/],
      [{ colour: 'red' }, 'colour', /not known/],
    ];
    for (const [fields, field, detail] of cases) {
      const document = { name: 'a', provider: 'hmac', secret: SECRET, ...fields };
      const answer = await gateway.request('POST', '/v1/sources', document);
      assertProblem(answer, 422, detail);
      assert.equal(answer.json.field, field);
    }

    const { path } = await createSource(gateway, 'hmac');
    const before = await gateway.api('GET', path);
    for (const change of [{ provider: 'github' }, { tenant: 'acme' }, { secret: null }]) {
      assertProblem(await gateway.request('PATCH', path, change), 422, /changed|required/);
    }
    assert.deepEqual(await gateway.list('/v1/sources'), [before]);
  });

  test("keep their ids apart from each other's and from producers' keys", async (t) => {
    const gateway = await startGateway(t);
    const first = await createSource(gateway, 'github');
    const second = await createSource(gateway, 'github', { name: 'other' });

    await gateway.publish('a.b', {}, {}, { 'idempotency-key': 'same' });
    const answers = [];
    for (const source of [first, second, first]) {
      answers.push((await source.send({}, { id: 'same' })).json);
    }

    assert.deepEqual(answers[2], { id: answers[0].id, duplicate: true });
    assert.equal((await gateway.list('/v1/events')).length, 3);
  });

  test('remember an id for 24 hours', async (t) => {
    const gateway = await startGateway(t);
    const source = await createSource(gateway, 'github');
    const isDropped = async () => (await source.send({}, { id: 'same' })).json.duplicate;

    assert.equal(await isDropped(), false);
    await gateway.restart('SIGTERM', { env: clockAhead(23 * 3600) });
    assert.equal(await isDropped(), true);
    await gateway.restart('SIGTERM', { env: clockAhead(25 * 3600) });
    assert.equal(await isDropped(), false);
  });

  test('keep every webhook that has no id', async (t) => {
    const gateway = await startGateway(t);
    const source = await createSource(gateway, 'hmac');
    await source.send({}, { id: null });
    assert.equal((await source.send({}, { id: null })).json.duplicate, false);
  });

  test("are held to the payload limit and the tenant's rate, which forgeries do not use", async (t) => {
    const gateway = await startGateway(t, { flags: ['--max-payload', '2KiB'] });
    const source = await createSource(gateway, 'github');
    await gateway.api('PATCH', '/v1/tenants/default', { publish_limit: '1/h' });

    assertProblem(await source.send('x'.repeat(2049)), 413);
    assertProblem(await source.send({}, { secret: 'wrong' }), 401);
    assert.equal((await source.send('x'.repeat(2048))).status, 200);
    assertProblem(await source.send({}), 429);
  });

  test('go with their tenant, even while a webhook is arriving', async (t) => {
    const gateway = await startGateway(t);
    const erased = await createSource(gateway, 'github', { tenant: 'acme' });
    const kept = await createSource(gateway, 'shopify');
    const headers = { ...(await signedHeaders('github', '{}')), expect: '100-continue' };
    const slow = http.request(erased.url, { method: 'POST', headers });
    await once(slow, 'continue');

    await gateway.api('DELETE', '/v1/tenants/acme');
    const [response] = await once(slow.end('{}'), 'response');

    assert.equal(response.resume().statusCode, 404);
    assert.deepEqual(await gateway.list('/v1/events'), []);
    await gateway.restart();
    assertProblem(await erased.send({}), 404);
    assert.equal((await kept.send({})).status, 200);
  });
});
