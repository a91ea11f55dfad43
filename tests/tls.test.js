import assert from 'node:assert/strict';
import crypto from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import tls from 'node:tls';
import { makeAuthority } from './support/certificates.js';
import { scratchFolder } from './support/cleanup.js';
import { assertProblem, runPostern, send, startGateway, TOKEN } from './support/gateway.js';
import { receiver, startReceiver } from './support/receiver.js';
import { until } from './support/wait.js';

const identityOf = ({ cert, key }) => ({ certificate: String(cert), key: String(key) });

describe("a subscription's certificates", () => {
  test('each shows its own, and trusts its own authority, on connections of its own', async (t) => {
    const [authority, other] = [await makeAuthority(t), await makeAuthority(t)];
    const ca = readFileSync(authority.file, 'utf8');
    const options = { ...(await authority.issue('IP:127.0.0.1')), ca, requestCert: true };
    const seen = new Set();
    const out = await startReceiver(
      t,
      ({ url }, { socket }) => {
        seen.add(`${url} ${socket.getPeerCertificate().subjectaltname}`);
        return { status: 200, body: '{"access_token": "t"}' };
      },
      { tls: options },
    );
    const gateway = await startGateway(t, { flags: ['--ca-file', authority.file] });
    const subscribe = (name, fields) =>
      gateway.createSubscription({
        url: `${out.url}/${name}`,
        types: [name],
        retry: { max_attempts: 1 },
        ...fields,
      });
    const first = identityOf(await authority.issue('DNS:first'));
    const second = identityOf(await authority.issue('DNS:second'));
    const made = await subscribe('first', {
      tls: { ...first, ca: `\ufeff${ca.replaceAll('\n', '\r\n')}` },
    });
    await subscribe('second', {
      tls: second,
      oauth: { token_url: `${out.url}/token`, client_id: 'a' },
    });
    await subscribe('plain');
    await subscribe('wary', { tls: { ...first, ca: readFileSync(other.file, 'utf8') } });
    assert.equal(made.tls.key, '***');
    await gateway.restart();

    const outcome = async (type, state) => gateway.eventIs((await gateway.publish(type)).id, state);
    for (let round = 0; round < 3; round++) {
      await outcome('first', 'completed');
      await outcome('second', 'completed');
    }
    assert.equal(out.connections, 2);
    const [anonymous] = await gateway.attempts((await outcome('plain', 'failed')).id);
    assert.match(anonymous.error, /client certificate/);
    const [attempt] = await gateway.attempts((await outcome('wary', 'failed')).id);
    assert.match(attempt.error, /not trusted/);
    await gateway.api('PATCH', made.path, { tls: second });
    await outcome('first', 'completed');
    assert.deepEqual(
      [...seen],
      ['/first DNS:first', '/token DNS:second', '/second DNS:second', '/first DNS:second'],
    );
  });

  test('a private authority serves its subscription alone, and bad PEM is refused', async (t) => {
    const authority = await makeAuthority(t);
    const ca = readFileSync(authority.file, 'utf8');
    const server = await authority.issue('IP:127.0.0.1');
    const out = await startReceiver(t, receiver.accepts(), { tls: server });
    const gateway = await startGateway(t);
    const fields = { url: out.url, retry: { max_attempts: 1 } };
    await gateway.createSubscription({ ...fields, types: ['a'], tls: { ca } });
    await gateway.createSubscription({ ...fields, types: ['b'] });
    await gateway.eventIs((await gateway.publish('a')).id, 'completed');
    await gateway.eventIs((await gateway.publish('b')).id, 'failed');

    const { certificate, key } = identityOf(server);
    const cipher = { type: 'pkcs8', format: 'pem', cipher: 'aes-128-cbc', passphrase: 'p' };
    const refused = [
      [{ certificate }, /tls.key is required/],
      [{ key }, /tls.certificate is required/],
      [{ certificate: ca, key }, /not the key of the certificate/],
      [{ certificate, key: '/etc/client.key' }, /text of a private key/],
      [{ certificate, key: crypto.createPrivateKey(key).export(cipher) }, /passphrase/],
      [{ certificate: certificate + key, key }, /holds a private key/],
      [{ ca: ca.replaceAll('\n', ' ') }, /line breaks/],
      [{ ca: ca + ca.slice(0, 200) }, /damaged/],
    ];
    const create = (more) => gateway.request('POST', '/v1/subscriptions', { ...fields, ...more });
    for (const [given, cause] of refused) assertProblem(await create({ tls: given }), 422, cause);
    assertProblem(await create({ url: 'http://127.0.0.1:1/', tls: { ca } }), 422, /https/);
  });
});

describe('TLS on the listener', () => {
  async function prepare(t, name) {
    const authority = await makeAuthority(t);
    const folder = scratchFolder(t);
    const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
    const install = async (names) => {
      const issued = await authority.issue(names);
      writeFileSync(cert, issued.cert);
      writeFileSync(key, issued.key);
    };
    await install(name);
    const flags = ['--tls-cert', cert, '--tls-key', key];
    return { authority, folder, cert, key, flags, install, ca: readFileSync(authority.file) };
  }

  async function connect(gateway) {
    const socket = tls.connect({ host: '127.0.0.1', port: gateway.port, ...gateway.options.trust });
    await once(socket, 'secureConnect');
    return socket;
  }

  test('the API, completion URLs and refusals all work over https', async (t) => {
    const { flags, ca } = await prepare(t, 'IP:127.0.0.1');
    const gateway = await startGateway(t, {
      flags: [...flags, '--request-timeout', '2s'],
      trust: { ca },
    });
    const stalled = await connect(gateway);
    stalled.write(
      `POST /v1/events?type=a HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer ${TOKEN}\r\nContent-Length: 9\r\n\r\n`,
    );
    const refusal = once(stalled, 'data');

    assert.ok(gateway.output.includes(`listening on ${gateway.url}`));
    const out = await gateway.subscribe(receiver.answers(202), { completion: 'async' });
    const queue = await gateway.createSubscription();
    const payload = crypto.randomBytes(1_000_000);
    const held = gateway.publish('a', payload, { wait: '60s' });
    const [request] = await out.received(1);
    assert.deepEqual(request.body, payload);
    const { data } = await gateway.api('POST', `${queue.path}/pull`, { wait: '30s' });
    for (const url of [request.headers['postern-completion-url'], data[0].completion_url]) {
      assert.ok(url.startsWith(gateway.url), url);
      const answer = await send('POST', url, {
        body: { status: 'completed' },
        agent: gateway.agent,
      });
      assert.ok(answer.status < 300, answer.text);
    }
    assert.equal((await held).state, 'completed');
    await assert.rejects(send('GET', `http://127.0.0.1:${gateway.port}/healthz`));
    assert.match(String(await refusal), /^HTTP\/1.1 408/);
    stalled.destroy();
  });

  test('local commands need no authority, and SIGHUP takes a new certificate', async (t) => {
    const { flags, ca, key, install } = await prepare(t, 'DNS:*.a.test,DNS:hooks.test');
    const gateway = await startGateway(t, { flags, trust: { ca, servername: 'hooks.test' } });
    const out = await gateway.subscribe(receiver.accepts(), { completion: 'async' });
    const { id } = await gateway.publish('a');
    const [{ headers }] = await out.received(1);
    assert.ok(headers['postern-completion-url'].startsWith(`https://hooks.test:${gateway.port}/`));

    const run = (...args) =>
      runPostern(['export', '--data', gateway.data, ...args], { env: { POSTERN_TOKEN: TOKEN } });
    const namesShown = async () => {
      const socket = await connect(gateway);
      const names = socket.getPeerCertificate().subjectaltname;
      socket.destroy();
      return names;
    };
    const reload = (message) => {
      gateway.run.child.kill('SIGHUP');
      return until(() => message.test(gateway.output));
    };
    assert.match((await run()).stdout, new RegExp(id));
    const afar = await runPostern(['status', '--url', gateway.url], {
      env: { POSTERN_TOKEN: TOKEN },
    });
    assert.match(afar.stderr, /not trusted.*--ca-file/);
    await install('DNS:hooks.test');
    await reload(/has been reloaded/);
    assert.equal(await namesShown(), 'DNS:hooks.test');
    assert.match((await run()).stdout, new RegExp(id));
    writeFileSync(key, 'half written');
    await reload(/stays as it was. --tls-key/);
    assert.equal(await namesShown(), 'DNS:hooks.test');
    assert.equal((await gateway.event(id)).id, id);

    writeFileSync(join(gateway.data, 'tls-pin'), `sha256//${Buffer.alloc(32).toString('base64')}`);
    assert.match((await run()).stderr, /pinned public key/);
  });

  test('a certificate that cannot be served stops the start, with the cause', async (t) => {
    const { authority, folder, cert, key } = await prepare(t, 'DNS:a.test');
    const refused = [
      [['--tls-cert', cert], /both --tls-cert and --tls-key/],
      [['--tls-cert', join(folder, 'absent'), '--tls-key', key], /--tls-cert: .*No such file/],
      [['--tls-cert', key, '--tls-key', cert], /--tls-cert: .* holds a private key/],
      [['--tls-cert', authority.file, '--tls-key', key], /--tls-key: .* not the key/],
    ];
    for (const [flags, cause] of refused) {
      const args = ['serve', '--listen', '127.0.0.1:0', '--data', join(folder, 'data'), ...flags];
      const { code, stderr } = await runPostern(args);
      assert.notEqual(code, 0);
      assert.match(stderr, cause);
    }
  });
});
