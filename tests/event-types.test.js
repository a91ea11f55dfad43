import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, startGateway } from './support/gateway.js';
import { receiver } from './support/receiver.js';

const PATH = '/v1/event-types';
const namesOf = (types) => types.map(({ name }) => name);

describe('the catalogue of event types', { concurrency: true }, () => {
  test('it keeps what it is told, lists by name, and binds no producer', async (t) => {
    const gateway = await startGateway(t);
    const fields = {
      name: 'invoice/v2.paid',
      description: 'Paid in full.\n\nSent once, in €.',
      schema: { type: 'object', required: ['total'] },
      example: { total: 0.1, lines: [null] },
      group: 'Billing',
      feature_flags: ['beta'],
      deprecated: true,
    };
    const made = await gateway.api('POST', PATH, fields);
    assert.deepEqual(made, { ...made, ...fields, archived: false });
    for (const name of ['z.z', 'old.one', 'a.a']) await gateway.api('POST', PATH, { name });
    await gateway.api('PATCH', `${PATH}/old.one`, { archived: true });
    await gateway.restart();

    const path = `${PATH}/${encodeURIComponent(made.name)}`;
    assert.deepEqual(await gateway.api('GET', path), made);
    assert.deepEqual(namesOf(await gateway.list(`${PATH}?limit=1`)), ['a.a', made.name, 'z.z']);
    assert.equal((await gateway.list(`${PATH}?archived=true`)).length, 4);
    const changed = await gateway.api('PATCH', path, { ...made, schema: null });
    assert.deepEqual(changed, { ...made, schema: null, updated_at: changed.updated_at });
    await gateway.publish('not.listed');
    await gateway.publish('old.one');

    assertProblem(await gateway.request('POST', PATH, { name: 'a.a' }), 409);
    assertProblem(await gateway.request('PATCH', path, { name: 'b.b' }), 422, /cannot be changed/);
    for (const wrong of [
      { name: 'a.*' },
      { schema: 'x' },
      { feature_flags: [1] },
      { name: null },
    ]) {
      assertProblem(await gateway.request('POST', PATH, { name: 'b.b', ...wrong }), 422);
    }
    await gateway.api('DELETE', path);
    assertProblem(await gateway.request('GET', path), 404);
  });

  test('when required, no way of publishing takes an unknown or archived type', async (t) => {
    const gateway = await startGateway(t, { flags: ['--require-event-types'] });
    const secret = 'at least sixteen characters';
    await gateway.api('POST', '/v1/sources', { name: 'shop', provider: 'token', secret });
    const type = 'shop.sold';
    const cloudEvent = { specversion: '1.0', id: '1', source: '/shop', type };
    const as = (kind) => ({ 'content-type': `application/${kind}+json` });
    const tryEach = () =>
      Promise.all([
        gateway.request('POST', '/v1/events/batch', `\n${JSON.stringify({ type, payload: 1 })}`),
        gateway.request('POST', `/v1/events?type=${type}`, {}),
        gateway.request('POST', '/v1/events', cloudEvent, as('cloudevents')),
        gateway.request(
          'POST',
          '/v1/events',
          [{ ...cloudEvent, id: '2' }],
          as('cloudevents-batch'),
        ),
        gateway.request('POST', `/in/shop?token=${encodeURIComponent(secret)}`, { type: 'sold' }),
        gateway.request('POST', '/v1/schedules', { cron: '0 0 1 1 *', type }),
      ]);
    const assertRefused = async () => {
      const answers = await tryEach();
      for (const answer of answers)
        assertProblem(answer, 422, /shop\.sold is not in the catalogue/);
      assert.equal(answers[0].json.line, 2);
    };

    await assertRefused();
    await gateway.api('POST', PATH, { name: type });
    await gateway.restart();
    for (const answer of await tryEach()) assert.ok(answer.status < 300, answer.text);
    await gateway.api('PATCH', `${PATH}/${type}`, { archived: true });
    await assertRefused();

    const subscriber = await gateway.subscribe(receiver.accepts());
    await gateway.api('POST', `${subscriber.path}/test`, {});
    await subscriber.received(1);
  });
});
