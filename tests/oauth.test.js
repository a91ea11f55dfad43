import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, startGateway } from './support/gateway.js';
import { receiver, startReceiver } from './support/receiver.js';
import { until } from './support/wait.js';

const SECRET = 'marker s3:cr+t&';

/** Issues token-1, token-2 and so on. `oauth` is the field that points a subscription at it. */
async function startIssuer(t, more = { expires_in: 3600 }) {
  const issuer = await startReceiver(t, () => ({
    status: 200,
    body: JSON.stringify({
      access_token: `token-${issuer.requests.length}`,
      token_type: 'bearer',
      ...more,
    }),
  }));
  issuer.oauth = { token_url: `${issuer.url}/token`, client_id: 'the id', client_secret: SECRET };
  return issuer;
}

const bearerOf = ({ headers }) => headers.authorization.replace('Bearer ', '');
const formOf = ({ body }) => Object.fromEntries(new URLSearchParams(body.toString()));

describe('OAuth 2 client credentials', () => {
  test('one token serves every delivery, until a setting changes', async (t) => {
    const gateway = await startGateway(t);
    const issuer = await startIssuer(t);
    const oauth = { ...issuer.oauth, scope: 'a b', audience: 'https://api.test/' };
    const out = await gateway.subscribe(receiver.accepts(), { oauth, headers: { 'x-own': '1' } });
    await out.receivedAll(await gateway.publishMany('a', 100));
    assert.deepEqual([...new Set(out.requests.map(bearerOf))], ['token-1']);
    assert.equal(issuer.requests.length, 1);

    const [asked] = issuer.requests;
    const { scope, audience } = oauth;
    assert.deepEqual(formOf(asked), { grant_type: 'client_credentials', scope, audience });
    assert.equal(asked.headers['content-type'], 'application/x-www-form-urlencoded');
    const pair = atob(asked.headers.authorization.replace('Basic ', ''));
    assert.deepEqual(pair.split(':').map(decodeURIComponent), ['the id', SECRET]);
    assert.equal(asked.headers['x-own'], undefined);

    const shown = (await gateway.api('GET', out.path)).oauth;
    assert.equal(shown.client_secret, '***');
    await gateway.api('PATCH', out.path, {
      oauth: { ...shown, scope: 'c', authentication: 'post' },
    });
    await out.receivedAll([(await gateway.publish('a')).id]);
    assert.equal(bearerOf(out.requests.at(-1)), 'token-2');
    assert.equal(formOf(issuer.requests[1]).client_secret, SECRET);
    assert.equal(issuer.requests[1].headers.authorization, undefined);
  });

  test('a token is renewed while the old one is still in use', async (t) => {
    const gateway = await startGateway(t);
    const issuer = await startIssuer(t, { expires_in: '2' });
    const out = await gateway.subscribe(receiver.accepts(), { oauth: issuer.oauth });
    await until(async () => {
      await out.receivedAll([(await gateway.publish('a')).id]);
      return bearerOf(out.requests.at(-1)) === 'token-2';
    });
    assert.equal(issuer.requests.length, 2);
    assert.ok(issuer.requests[1].at - issuer.requests[0].at > 500);
  });

  test('a 401 brings one new token, and costs no attempt', async (t) => {
    const gateway = await startGateway(t);
    const issuer = await startIssuer(t);
    const takes = (token) => (request) => (bearerOf(request) === token ? 204 : 401);
    const fields = { oauth: issuer.oauth, retry: { max_attempts: 1 } };
    const out = await gateway.subscribe(takes('token-1'), fields);
    await gateway.eventIs((await gateway.publish('a')).id, 'completed');
    out.behaviour = takes('token-2');
    for (const id of await gateway.publishMany('a', 20)) await gateway.eventIs(id, 'completed');
    assert.equal(issuer.requests.length, 2);

    out.behaviour = takes('none');
    for (const id of await gateway.publishMany('a', 40)) await gateway.eventIs(id, 'failed');
    assert.ok(issuer.requests.length <= 5, `${issuer.requests.length} tokens`);
  });

  test('with no token nothing is sent, and the attempt says why but shows no secret', async (t) => {
    const gateway = await startGateway(t);
    const issuer = await startIssuer(t);
    const elsewhere = await startReceiver(t);
    const fields = { oauth: issuer.oauth, retry: { max_attempts: 1 } };
    const out = await gateway.subscribe(receiver.accepts(), fields);
    const answers = [
      [
        401,
        { error: 'invalid_client', error_description: SECRET },
        /answered 401, invalid_client$/,
      ],
      [400, { error: SECRET }, /answered 400$/],
      [307, {}, /answered 307$/],
      [200, { access_token: 'a\r\nb: c' }, /usable access_token/],
      [200, { access_token: 'a', token_type: 'mac' }, /not Bearer/],
    ];
    for (const [status, body, cause] of answers) {
      issuer.behaviour = receiver.answers(status, JSON.stringify(body), {
        location: elsewhere.url,
      });
      const { id } = await gateway.eventIs((await gateway.publish('a')).id, 'failed');
      const attempts = await gateway.attempts(id);
      assert.match(attempts[0].error, cause);
      assert.doesNotMatch(JSON.stringify(attempts), /marker/);
    }
    assert.equal(out.requests.length + elsewhere.requests.length, 0);
    assert.doesNotMatch(gateway.output, /marker/);
  });

  test('deliveries that wait for a token outlive a stop', async (t) => {
    const gateway = await startGateway(t);
    const issuer = await startIssuer(t);
    const issue = issuer.behaviour;
    issuer.behaviour = receiver.hangs();
    const out = await gateway.subscribe(receiver.accepts(), { oauth: issuer.oauth });
    const ids = await gateway.publishMany('a', 10);
    await issuer.received(1);
    gateway.run.child.kill('SIGINT');
    await gateway.stop();
    issuer.behaviour = issue;
    await gateway.start();
    await out.receivedAll(ids);
    assert.ok(out.requests.every(({ headers }) => headers['postern-attempt'] === '1'));
  });

  test('the token URL is guarded like any target, on entry and on use', async (t) => {
    const gateway = await startGateway(t, { allow: '127.0.0.0/8' });
    const issuer = await startIssuer(t);
    const out = await startReceiver(t, receiver.accepts(), { host: '127.0.0.2' });
    const fields = { url: out.url, oauth: issuer.oauth, retry: { max_attempts: 1 } };
    await gateway.createSubscription(fields);
    await gateway.restart('SIGTERM', { allow: '127.0.0.2/32' });

    const answer = await gateway.request('POST', '/v1/subscriptions', fields);
    assertProblem(answer, 422, /^oauth.token_url is refused/);
    const { id } = await gateway.eventIs((await gateway.publish('a')).id, 'failed');
    assert.match((await gateway.attempts(id))[0].error, /^no OAuth token: .*--allow-network/);
    assert.equal(issuer.connections + out.connections, 0);
  });

  test('settings that are incomplete, clash or would move the secret are refused', async (t) => {
    const gateway = await startGateway(t);
    const url = 'http://127.0.0.1:1/';
    const oauth = { token_url: url, client_id: 'a', client_secret: SECRET };
    const refused = [
      [{ url, oauth: { token_url: url } }, /client_id is required/],
      [{ url, oauth: { ...oauth, token_url: null } }, /token_url is required/],
      [{ url, oauth: { ...oauth, client_secret: null } }, /client_secret is required/],
      [{ url, oauth: { ...oauth, token_url: 'http://a:b@127.0.0.1:1/' } }, /has credentials/],
      [{ url, oauth, headers: { Authorization: 'x' } }, /sets the Authorization header/],
      [{ oauth }, /needs a url/],
    ];
    for (const [fields, cause] of refused) {
      assertProblem(await gateway.request('POST', '/v1/subscriptions', fields), 422, cause);
    }
    const { path } = await gateway.createSubscription({ url, oauth });
    const moved = { oauth: { token_url: `${url}other`, client_secret: '***' } };
    assertProblem(await gateway.request('PATCH', path, moved), 422, /client_secret again/);
  });
});
