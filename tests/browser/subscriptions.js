import assert from 'node:assert/strict';
import { receiver, verify } from '../support/receiver.js';
import { answer, button, field, goTo, link, openDashboard, sees } from './visit.js';

export const subscriptionTests = {
  async 'the overview leads with the backlog, and says why each subscription is held'(t, gateway) {
    const tenant = 'held';
    const dead = await gateway.subscribe(receiver.answers(503), {
      tenant,
      name: 'dead',
      retry: { initial: '20ms' },
    });
    await gateway.subscribe(receiver.answers(429, '', { 'retry-after': '600' }), {
      tenant,
      name: 'busy',
    });
    await gateway.subscribe(receiver.accepts(), { tenant, name: 'resting', state: 'paused' });
    await gateway.publishMany('a.b', 7, () => ({ tenant }));
    await dead.received(8);

    const page = await openDashboard(t, gateway, `/?tenant=${tenant}`);

    const row = (name) => page.getByRole('row', { name });
    await sees(row('dead'), /Unreachable.*503.*backlog is held/);
    await sees(row('busy'), /fewer requests.*resumes in \d+ min/);
    await sees(row('resting'), 'kept until it is resumed');
    const [backlog, oldest] = await page.locator('.tile').allTextContents();
    assert.match(backlog, /^Backlog21/);
    assert.match(oldest, /^Oldest waiting[\d.]+ m?s/);
    await gateway.api('DELETE', dead.path);
  },

  async 'it is paused, rotated, replayed, tested and deleted'(t, gateway) {
    const tenant = 'handled';
    const subscriber = await gateway.subscribe(receiver.answers(500), {
      tenant,
      retry: { max_attempts: 1 },
    });
    const { id } = await gateway.publish('a.b', {}, { tenant });
    await gateway.eventIs(id, 'failed');
    subscriber.behaviour = receiver.accepts();
    const place = `/subscriptions/${subscriber.id}`;
    const page = await openDashboard(t, gateway, place);

    await button(page, 'Pause').click();
    await sees(page, 'kept until it is resumed');
    assert.equal((await gateway.api('GET', subscriber.path)).state, 'paused');
    await button(page, 'Resume').click();
    await button(page, 'Pause').waitFor();

    await button(page, 'Rotate').click();
    await answer(page, 'Rotate');
    const secret = await page.getByRole('dialog').locator('code').textContent();
    assert.notEqual(secret, subscriber.secret);
    await answer(page, 'Done');

    await button(page, 'Replay').click();
    await answer(page, 'Replay', { 'Published since': '2020-01-01T00:00' });
    await sees(page, 'Replay completed: 1 delivery queued');
    await gateway.eventIs(id, 'completed');

    await button(page, 'Test').click();
    await answer(page, 'Send', { Payload: '{"n": 1.10}' });
    await sees(page, 'HTTP 204');
    verify(subscriber.requests.at(-1), secret);
    assert.match(String(subscriber.requests.at(-1).body), /1\.10/);

    await goTo(page, place, 'Settings');
    await button(page, 'Delete').click();
    await answer(page, 'Delete');
    await page.waitForURL('**/subscriptions');
    assert.equal((await gateway.request('GET', subscriber.path)).status, 404);
  },

  async 'the editor previews as one types, and saves only what was changed'(t, gateway) {
    const tenant = 'edited';
    await gateway.publish('order.paid', '{"id": 9007199254740993, "total": 99.50}', { tenant });
    const subscriber = await gateway.subscribe(receiver.accepts(), {
      tenant,
      types: ['order.*'],
      headers: { 'x-key': 'kept' },
      retry: { factor: 7 },
      hmac_header: { name: 'x-sum', secret: 'kept too' },
    });
    await gateway.publish('user.seen', {}, { tenant });
    const page = await openDashboard(t, gateway, `/subscriptions/${subscriber.id}/edit`);

    await field(page, 'Filter').fill('{"total": {"$gte": 100}}');
    await sees(page, 'total must be at least 100, but is 99.50');
    await field(page, 'Filter').fill('{"total": {"$most": 1}}');
    await sees(page.getByRole('status'), '$most');
    await field(page, 'Filter').fill('{"id": 9007199254740993}');
    await sees(page, 'Would be sent.');
    await field(page, 'Format').selectOption('template');
    await field(page, 'Template').fill('{"text": "{{event.type}} for {{payload.total}}"}');
    await sees(page, '"order.paid for 99.50"');

    await page.getByText('Headers, retries').click();
    await field(page, 'Headers').fill(
      `${await field(page, 'Headers').inputValue()}\n\n X-New : a:b `,
    );
    await field(page, 'Give up after').fill('soon');
    await button(page, 'Save').click();
    await page.locator('[name="retry.max_age"][aria-invalid=true]:focus').waitFor();
    await field(page, 'Give up after').fill('1d');
    await gateway.api('PATCH', subscriber.path, { description: 'from a colleague' });
    await button(page, 'Save').click();
    await sees(page, 'from a colleague');

    await gateway.publish('order.paid', '{"id": 9007199254740993, "total": 5}', { tenant });
    const [{ headers, body }] = await subscriber.received(1);
    assert.deepEqual([headers['x-key'], headers['x-new']], ['kept', 'a:b']);
    assert.deepEqual(JSON.parse(body), { text: 'order.paid for 5' });
    const { retry } = await gateway.api('GET', subscriber.path);
    assert.deepEqual([retry.factor, retry.max_age], [7, '1d']);
    assert.match(headers['x-sum'], /^sha256=/);

    await link(page, 'Edit').click();
    assert.match(await field(page, 'Filter').inputValue(), /9007199254740993/);
    await page.getByText('Signatures and credentials').click();
    await field(page, 'Extra signature header').fill('');
    await field(page, 'Its secret').fill('');
    await field(page, 'Ask the URL for consent first').selectOption('echo');
    await button(page, 'Save').click();
    await sees(page, 'wait until the URL consents');
    assert.equal((await gateway.api('GET', subscriber.path)).hmac_header, null);
  },
};
