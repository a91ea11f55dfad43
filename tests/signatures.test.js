import assert from 'node:assert/strict';
import crypto from 'node:crypto';
import { describe, test } from 'node:test';
import { verify as verifyAsGitHub } from '@octokit/webhooks-methods';
import { assertProblem, startGateway } from './support/gateway.js';
import { receiver, verify } from './support/receiver.js';

function isSignedWith({ id, headers, body }, publicKey) {
  const x = Buffer.from(publicKey.slice('whpk_'.length), 'base64').toString('base64url');
  const key = crypto.createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
  const content = Buffer.concat([Buffer.from(`${id}.${headers['webhook-timestamp']}.`), body]);
  return headers['webhook-signature']
    .split(' ')
    .map((signature) => signature.split(','))
    .some(
      ([version, text]) =>
        version === 'v1a' && crypto.verify(null, content, key, Buffer.from(text, 'base64')),
    );
}

async function nextRequest(gateway, subscriber, payload) {
  const { id } = await gateway.publish('a', payload);
  await subscriber.receivedAll([id]);
  return subscriber.requests.at(-1);
}

describe('Ed25519', () => {
  test('the public key verifies deliveries, across a restart and rotations', async (t) => {
    const gateway = await startGateway(t);
    const out = await gateway.subscribe(receiver.accepts(), { signing: 'ed25519' });
    assert.match(out.secret, /^whsk_/);
    await gateway.restart();
    const shown = await gateway.request('GET', out.path);
    assert.doesNotMatch(shown.text, /whsk_/);
    const first = shown.json.public_key;
    assert.ok(isSignedWith(await nextRequest(gateway, out, Buffer.from([0, 255])), first));
    await gateway.api('PATCH', out.path, shown.json);

    const rotate = (body) => gateway.api('POST', `${out.path}/secret/rotate`, body);
    const second = (await rotate({})).public_key;
    assert.notEqual(second, first);
    const during = await nextRequest(gateway, out);
    assert.ok(isSignedWith(during, first) && isSignedWith(during, second));

    const { secret } = await rotate({ signing: 'hmac' });
    const mixed = await nextRequest(gateway, out);
    verify(mixed, secret);
    assert.ok(isSignedWith(mixed, second));
    assert.equal((await gateway.api('GET', out.path)).public_key, null);

    const last = (await rotate({ signing: 'ed25519', overlap: '0s' })).public_key;
    const after = await nextRequest(gateway, out);
    assert.match(after.headers['webhook-signature'], /^v1a,\S+$/);
    assert.ok(isSignedWith(after, last) && !isSignedWith(after, second));
  });

  test('a key can be brought along, as its seed or with its public half', async (t) => {
    const gateway = await startGateway(t);
    const { d, x } = crypto.generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' });
    const [seed, half] = [d, x].map((text) => Buffer.from(text, 'base64url'));
    const secretOf = (...parts) => `whsk_${Buffer.concat(parts).toString('base64')}`;
    for (const secret of [secretOf(seed), secretOf(seed, half)]) {
      const made = await gateway.createSubscription({ secret });
      assert.deepEqual(
        [made.signing, made.public_key],
        ['ed25519', `whpk_${half.toString('base64')}`],
      );
    }
    const create = (fields) => gateway.request('POST', '/v1/subscriptions', fields);
    for (const secret of ['whsk_', secretOf(seed.subarray(1)), secretOf(seed, seed)]) {
      assertProblem(await create({ secret }), 422, /Ed25519 key in base64/);
    }
    assertProblem(await create({ secret: secretOf(seed), signing: 'hmac' }), 422, /does not suit/);
    const { path } = await gateway.createSubscription();
    assertProblem(await gateway.request('PATCH', path, { signing: 'ed25519' }), 422, /rotate/);
  });
});

describe('another HMAC header', () => {
  const secret = 'It is a secret, naïvely';
  const mac = (algorithm, body, encoding) =>
    crypto.createHmac(algorithm, secret).update(body).digest(encoding);

  test("it satisfies GitHub's verifier, and takes other senders' forms", async (t) => {
    const gateway = await startGateway(t);
    const hmac_header = { name: 'X-Hub-Signature-256', secret };
    const out = await gateway.subscribe(receiver.accepts(), { hmac_header, format: 'envelope' });
    const request = await nextRequest(gateway, out, { text: 'é' });
    verify(request, out.secret);
    assert.ok(
      await verifyAsGitHub(secret, request.body.toString(), request.headers['x-hub-signature-256']),
    );

    const shown = await gateway.api('GET', out.path);
    assert.equal(shown.hmac_header.secret, '***');
    const forms = [
      [{ encoding: 'upper_hex' }, (body) => `sha256=${mac('sha256', body, 'hex').toUpperCase()}`],
      [{ algorithm: 'sha1' }, (body) => `sha1=${mac('sha1', body, 'hex')}`],
      [
        { algorithm: 'sha512', encoding: 'base64', value: '{{signature}}' },
        (body) => mac('sha512', body, 'base64'),
      ],
    ];
    for (const [form, expected] of forms) {
      const changed = { ...shown.hmac_header, name: 'ms-signature', ...form };
      await gateway.api('PATCH', out.path, { hmac_header: changed });
      const { headers, body } = await nextRequest(gateway, out);
      assert.equal(headers['ms-signature'], expected(body));
    }
    assert.equal((await gateway.api('PATCH', out.path, { hmac_header: null })).hmac_header, null);
    assert.equal((await nextRequest(gateway, out)).headers['ms-signature'], undefined);
  });

  test('one that is incomplete or would clash is refused', async (t) => {
    const gateway = await startGateway(t);
    const refused = [
      [{ name: 'x' }, /secret is required/],
      [{ secret }, /name is required/],
      [{ name: 'x', secret: '***' }, /no earlier value/],
      [{ name: 'a: b', secret }, /not a valid header name/],
      [{ name: 'Webhook-Signature', secret }, /set by Postern/],
      [{ name: 'X-OWN', secret }, /sent already/],
      [{ name: 'x', secret, value: 'sha256=' }, /where the signature goes/],
      [{ name: 'x', secret, value: '{{signature}}\r\na: b' }, /control character/],
    ];
    for (const [hmac_header, cause] of refused) {
      const fields = { url: 'http://127.0.0.1:1/', headers: { 'x-own': '1' }, hmac_header };
      assertProblem(await gateway.request('POST', '/v1/subscriptions', fields), 422, cause);
    }
  });
});
