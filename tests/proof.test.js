import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, startGateway } from './support/gateway.js';
import { receiver, startReceiver } from './support/receiver.js';
import { until } from './support/wait.js';

const allows = (origin, rate) =>
  receiver.answers(200, '', {
    'WebHook-Allowed-Origin': origin,
    ...(rate && { 'WebHook-Allowed-Rate': rate }),
  });
const echoes = ({ url }) => ({
  status: 200,
  body: `${new URL(url, 'http://a.test').searchParams.get('echo')}\r\n`,
});
const deliveriesTo = ({ requests }) => requests.filter(({ method }) => method === 'POST');

function shownWhen(gateway, path, fits) {
  return until(() => gateway.api('GET', path).then((shown) => fits(shown) && shown), String(fits));
}

describe('proof that a URL wants the traffic', () => {
  test('the OPTIONS handshake comes first, once, and its rate is kept to', async (t) => {
    const gateway = await startGateway(t, { flags: ['--public-url', 'https://hooks.test:8443'] });
    const fields = { proof: 'options', rate_limit: '100/s', headers: { 'x-key': 'k' } };
    const out = await gateway.subscribe(allows('Hooks.test', '600'), fields);
    const shown = await shownWhen(gateway, out.path, ({ proven_at }) => proven_at);
    assert.equal(shown.allowed_rate, '600/m');
    const { method, headers } = out.requests[0];
    assert.deepEqual(
      [
        method,
        headers['webhook-request-origin'],
        headers['webhook-request-rate'],
        headers['x-key'],
      ],
      ['OPTIONS', 'hooks.test', '6000', 'k'],
    );

    await gateway.restart();
    await gateway.api('PATCH', out.path, { description: 'no reason to ask again' });
    const start = performance.now();
    await out.receivedAll(await gateway.publishMany('a', 5));
    assert.ok(out.requests.at(-1).at - start >= 400);
    assert.equal(out.requests.length, 6);
    assert.equal(out.requests[1].headers['webhook-request-origin'], 'hooks.test');
  });

  test('events wait for consent, and the subscription says what is missing', async (t) => {
    const gateway = await startGateway(t);
    const watcher = await gateway.subscribe(receiver.accepts(), {
      types: ['postern.subscription.*'],
    });
    const out = await gateway.subscribe(receiver.answers(405), { proof: 'options' });
    const { id } = await gateway.publish('a');
    const refusals = [
      [receiver.answers(405), /answered 405 to OPTIONS/],
      [receiver.accepts(), /has no WebHook-Allowed-Origin/],
      [allows('other.test'), /WebHook-Allowed-Origin is neither/],
      [allows('*', '0'), /WebHook-Allowed-Rate is neither/],
    ];
    for (const [behaviour, cause] of refusals) {
      out.behaviour = behaviour;
      await gateway.api('PATCH', out.path, { proven_at: '2020-01-01T00:00:00Z' });
      const shown = await shownWhen(gateway, out.path, (now) => cause.test(now.proof_error));
      assert.equal(shown.proven_at, null);
      assert.ok(shown.failing_since);
    }
    assert.deepEqual(deliveriesTo(out), []);

    out.behaviour = allows('*', '*');
    assert.equal((await gateway.eventIs(id, 'completed')).deliveries[0].attempts, 1);
    const { proof_error, allowed_rate } = await gateway.api('GET', out.path);
    assert.deepEqual([proof_error, allowed_rate], [null, null]);
    const notices = (await watcher.received(2)).map(({ headers }) => headers['postern-event-type']);
    assert.deepEqual(notices, ['postern.subscription.failing', 'postern.subscription.recovered']);
  });

  test('the echo must be exact, and a new URL is asked anew', async (t) => {
    const gateway = await startGateway(t);
    const first = await startReceiver(t, echoes);
    const { path } = await gateway.createSubscription({
      url: `${first.url}/?a=1#b`,
      proof: 'echo',
    });
    await gateway.eventIs((await gateway.publish('a')).id, 'completed');
    assert.equal(first.requests[0].method, 'GET');
    assert.match(first.requests[0].url, /^\/\?a=1&echo=[0-9a-f]{48}$/);

    const second = await startReceiver(t, ({ url }) => ({ status: 200, body: `No page ${url}` }));
    assert.equal((await gateway.api('PATCH', path, { url: second.url })).proven_at, null);
    const { id } = await gateway.publish('a');
    await shownWhen(gateway, path, ({ proof_error }) => /parameter echo/.test(proof_error));
    assert.deepEqual(deliveriesTo(second), []);
    await gateway.api('PATCH', path, { proof: 'none' });
    await second.receivedAll([id]);
  });

  test("one URL's late consent does not prove another, nor harm a deleted one", async (t) => {
    const gateway = await startGateway(t);
    let consent;
    const given = new Promise((resolve) => {
      consent = resolve;
    });
    const slow = (request) => given.then(() => echoes(request));
    const moved = await gateway.subscribe(slow, { proof: 'echo' });
    const deleted = await gateway.subscribe(slow, { proof: 'echo' });
    await Promise.all([moved.received(1), deleted.received(1)]);
    const stranger = await startReceiver(t);
    await gateway.api('PATCH', moved.path, { url: stranger.url });
    await gateway.api('DELETE', deleted.path);
    await gateway.publish('a');
    consent();
    await stranger.received(2);
    assert.deepEqual(deliveriesTo(stranger), []);
    assert.equal((await gateway.api('GET', moved.path)).proven_at, null);
  });

  test('a URL that never consents is disabled in the end', async (t) => {
    const gateway = await startGateway(t, { flags: ['--disable-after', '100ms'] });
    const out = await gateway.subscribe(receiver.answers(404), { proof: 'echo' });
    await gateway.eventIs((await gateway.publish('a')).id, 'failed');
    assert.match((await gateway.api('GET', out.path)).disabled_reason, /answered 404 to GET/);
    assert.deepEqual(deliveriesTo(out), []);
    assertProblem(
      await gateway.request('POST', '/v1/subscriptions', { proof: 'echo' }),
      422,
      /needs a url/,
    );
  });
});
