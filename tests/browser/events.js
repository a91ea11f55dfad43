import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { send } from '../support/gateway.js';
import { receiver } from '../support/receiver.js';
import { button, field, goTo, link, openDashboard, sees } from './visit.js';

const card = (page, name) =>
  page.locator('section', { has: page.getByRole('heading', { name, exact: true }) });

export const eventTests = {
  async 'the timeline has attempts, responses, progress, changes and reasons'(t, gateway) {
    const tenant = 'story';
    const query = { tenant, key: 'order-1' };
    await gateway.publish('order.changed', '{"status": "new", "note": "x"}', query);
    const retry = { initial: '1ms', max_attempts: 2 };
    const broken = await gateway.subscribe(receiver.answers(500, 'the database is down'), {
      tenant,
      name: 'broken',
      retry,
    });
    const slow = await gateway.subscribe(receiver.answers(202), {
      tenant,
      name: 'slow',
      completion: 'async',
    });
    const picky = await gateway.subscribe(receiver.accepts(), {
      tenant,
      name: 'picky',
      filter: { status: 'sent' },
    });
    const { id } = await gateway.publish(
      'order.changed',
      '{"status": "paid", "total": 1.10}',
      query,
    );
    const [{ headers }] = await slow.received(1);
    const report = (body) => send('POST', headers['postern-completion-url'], { body });
    await report({ status: 'working', result: { step: 'packing' } });

    const page = await openDashboard(t, gateway, `/events/${id}`);

    const [timeline, reasons] = [card(page, 'Timeline'), card(page, 'Why did this not arrive?')];
    await sees(timeline, '#2');
    await sees(timeline, 'the database is down');
    await sees(timeline, '"packing"');
    await sees(reasons, 'status must be "sent", but is "paid"');
    await sees(reasons, /the delivery failed.*500/);
    await sees(card(page, 'Changes'), '"new"');
    assert.deepEqual((await page.locator('.patch li').allTextContents()).sort(), [
      '/note"x"',
      '/status"new""paid"',
      '/total1.10',
    ]);

    await report('{"status": "completed", "result": 9007199254740993}');
    await sees(timeline, '9007199254740993');
    broken.behaviour = receiver.accepts();
    await button(
      timeline.getByRole('listitem').filter({ hasText: 'broken' }),
      'Send again',
    ).click();
    await button(reasons, 'Send anyway').click();
    await sees(reasons, 'It did: every subscription has it.');
    assert.deepEqual([broken.counts.get(id), picky.counts.get(id)], [3, 1]);
  },

  async 'a payload keeps its spelling, and one that is binary, huge or erased is handled'(
    t,
    gateway,
  ) {
    const page = await openDashboard(t, gateway, '/tokens');
    const show = async (payload, text = 'application/octet-stream') => {
      const { id } = await gateway.publish('a.b', payload, { tenant: 'payloads' });
      await goTo(page, `/events/${id}`, text);
      return { id, shown: await card(page, 'Payload').locator('pre').textContent() };
    };

    const values = fc.sample(fc.jsonValue({ maxDepth: 4 }), { seed: 1, numRuns: 60 });
    assert.equal((await show(JSON.stringify(values))).shown, JSON.stringify(values, null, 2));
    const odd = '{"a":1.0E2,\r\n"a":"\\u00e9\u2028"}';
    assert.equal((await show(odd)).shown, '{\n  "a": 1.0E2,\n  "a": "\\u00e9\u2028"\n}');
    await button(page, 'Original').click();
    assert.equal(await card(page, 'Payload').locator('pre').textContent(), odd);
    await show('['.repeat(200_000) + ']'.repeat(200_000), 'Only the beginning is shown');

    const bytes = Buffer.from([0xff, 0, 0x3c]);
    const { id, shown } = await show(bytes);
    assert.equal(shown, 'ff 00 3c');
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      button(page, 'Download the payload').click(),
    ]);
    assert.deepEqual(readFileSync(await download.path()), bytes);

    await gateway.api('DELETE', `/v1/events/${id}/payload`);
    await page.reload();
    await sees(page, 'It has been erased.');
  },

  async 'events are searched and paged, at addresses that can be kept'(t, gateway) {
    const tenant = 'searched';
    const ids = await gateway.publishMany('row.added', 60, (n) => ({ tenant, key: `a+b &${n}` }));
    const page = await openDashboard(t, gateway, `/events?tenant=${tenant}`, {
      timezoneId: 'Asia/Bangkok',
    });
    const search = async (label, text) => {
      await field(page, label).fill(text);
      await button(page, 'Search').click();
    };

    await link(page, 'Next page').click();
    await sees(page, ids[0]);
    assert.equal(await link(page, 'row.added').count(), 10);
    await search('Key or event id', ' a+b &55 ');
    await sees(page, ids[55]);
    await page.reload();
    await sees(page, ids[55]);
    assert.equal(await link(page, 'row.added').count(), 1);

    const inBangkok = (hours) =>
      new Date(Date.now() + (7 + hours) * 3_600_000).toJSON().slice(0, 16);
    await search('Since', inBangkok(1));
    await sees(page, 'No event matches');
    await search('Since', inBangkok(-1));
    await sees(page, ids[55]);
    await search('Type', 'not a type');
    await sees(page.getByRole('alert'), 'type');
    await search('Key or event id', ids[7]);
    await page.waitForURL(`**/events/${ids[7]}`);
  },
};
