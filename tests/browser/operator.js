import assert from 'node:assert/strict';
import { gunzipSync } from 'node:zlib';
import { send, startGateway, TOKEN } from '../support/gateway.js';
import { startReceiver, verify } from '../support/receiver.js';
import { until } from '../support/wait.js';
import {
  answer,
  assertAccessible,
  button,
  field,
  goTo,
  link,
  openDashboard,
  openPage,
  sees,
} from './visit.js';

const revealed = (page) => page.getByRole('dialog').locator('code').textContent();

export const operatorTests = {
  async 'a newcomer signs in, subscribes, publishes and sees it arrive'(t) {
    const gateway = await startGateway(t);
    const subscriber = await startReceiver(t);
    const page = await openPage(t, [gateway.url]);
    await page.goto(/dashboard, open (\S+) and sign in/.exec(gateway.output)[1]);

    await field(page, 'Token').fill('wrong…');
    await page.keyboard.press('Enter');
    await sees(page, 'That token is wrong');
    await assertAccessible(page);
    await field(page, 'Token').fill(` ${TOKEN} `);
    await page.keyboard.press('Enter');
    await sees(page, 'Get your first event delivered');
    await assertAccessible(page);

    await link(page, 'New subscription').click();
    await field(page, 'URL').fill(subscriber.url);
    await button(page, 'Create').click();
    const secret = await revealed(page);
    await answer(page, 'Done');
    await goTo(page, '/events', 'No events yet');
    await button(page, 'Publish an event').click();
    await answer(page, 'Publish');
    await sees(page, 'HTTP 204');
    verify(subscriber.requests[0], secret);

    await goTo(page, '/', 'Every subscription is healthy');
    await page.getByRole('img', { name: /^Throughput/ }).waitFor();
    await page.locator('.tile', { hasText: /^Delivered1In/ }).waitFor();
    await button(page, 'Sign out').click();
    await page.reload();
    await sees(page, 'Sign in to Postern');
  },

  async 'a token is made, reads without being offered changes, and is revoked'(t, gateway) {
    const { id } = await gateway.createSubscription({ tenant: 'tokens' });
    const page = await openDashboard(t, gateway, '/tokens?tenant=tokens');
    await button(page, 'New token').click();
    await field(page, 'Scope').selectOption('read');
    await answer(page, 'Create', { Name: 'support', Tenant: 'tokens', 'Expires in': 'soon' });
    await sees(page, 'expires_in must be a duration');
    await answer(page, 'Create', { 'Expires in': '1h' });
    const token = await revealed(page);
    await answer(page, 'Done');

    const reader = await openDashboard(t, gateway, `/subscriptions/${id}`, { token });
    await sees(reader, 'Settings');
    assert.equal(await reader.getByRole('main').getByRole('button').count(), 0);
    assert.equal(await reader.getByRole('link', { name: /Tenants|Tokens|Audit/ }).count(), 0);

    await button(page, 'Revoke').click();
    await answer(page, 'Revoke');
    await sees(page, 'No tokens');
    await reader.evaluate(() => location.assign('#/events'));
    await sees(reader, 'expired or been revoked');
    await goTo(page, '/audit?tenant=tokens', 'Deleted');
  },

  async 'a type is described, and subscribed to from the catalogue'(t, gateway) {
    const page = await openDashboard(t, gateway, '/catalogue');
    await button(page, 'New type').click();
    await answer(page, 'Add', { Name: 'parcel.sent', 'Example payload': '{"weight": 1.5}' });
    await link(page, 'parcel.sent').click();
    await sees(page, '"weight"');
    await button(page, 'Edit').click();
    await answer(page, 'Save', { Description: 'It has left the depot.' });
    await sees(page, 'It has left the depot.');

    await link(page, 'Subscribe').click();

    await page.getByRole('button', { name: 'parcel.sent', pressed: true }).waitFor();
    assert.equal(await field(page, 'Event types').inputValue(), 'parcel.sent');
  },

  async 'the keyboard alone finds an event'(t, gateway) {
    const { id } = await gateway.publish('typed.in', {}, { key: 'by-keyboard' });
    await gateway.publish('passed.over');
    const page = await openDashboard(t, gateway, '/tenants');
    const { keyboard } = page;
    await sees(page, 'New tenant');

    await keyboard.type('ge');
    await sees(page, 'passed.over');
    await keyboard.type('/by-keyboard\n');
    await link(page, 'passed.over').waitFor({ state: 'detached' });
    await sees(page, 'typed.in');
    await keyboard.press('Escape');
    await keyboard.type('j\n');
    await page.waitForURL(`**/events/${id}`);

    await keyboard.type('?');
    await sees(page, 'Next row');
    await keyboard.press('Escape');
    await page.getByRole('dialog').waitFor({ state: 'hidden' });
  },

  async 'a page polls lightly, not at all while hidden, and outlasts an outage'(t, gateway) {
    await gateway.createSubscription({ tenant: 'polled' });
    const page = await openPage(t, [gateway.url]);
    await page.clock.install();
    await page.goto(`${gateway.url}/#token=${TOKEN}`);
    await goTo(page, '/?tenant=polled', 'Every subscription is healthy');
    let asked = 0;
    page.on('request', () => asked++);
    const setHidden = (value) =>
      page.evaluate((hidden) => {
        Object.defineProperty(document, 'hidden', { value: hidden, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'));
      }, value);

    await setHidden(true);
    await page.clock.fastForward('02:00');
    await gateway.publish('a.b', {}, { tenant: 'polled' });
    asked = 0;
    await page.clock.fastForward('10:00');
    assert.equal(asked, 0);
    await setHidden(false);
    await page.locator('.tile', { hasText: /^Backlog1/ }).waitFor();
    assert.ok(asked <= 4, `${asked} requests`);

    const outage = page.getByText('may be out of date').first();
    const once = (wanted) =>
      until(() =>
        page.clock.fastForward('01:00').then(async () => (await outage.isVisible()) === wanted),
      );
    await page.context().setOffline(true);
    await once(true);
    await page.context().setOffline(false);
    await once(false);
  },

  async 'the files are compressed, cached by name, and under a strict policy'(_, gateway) {
    const html = await send('GET', `${gateway.url}/`);
    const script = `${gateway.url}/${/src="([^"]+)"/.exec(html.text)[1]}`;
    const fetchAs = (encoding) => send('GET', script, { headers: { 'accept-encoding': encoding } });
    const [packed, plain] = [await fetchAs('br, gzip'), await fetchAs('gzip;q=0, br')];

    assert.match(
      html.headers['content-security-policy'],
      /^default-src 'none'.*frame-ancestors 'none'$/,
    );
    assert.doesNotMatch(html.headers['content-security-policy'], /unsafe|\*|data:/);
    assert.equal(html.headers['cache-control'], 'no-cache');
    assert.match(plain.headers['cache-control'], /immutable/);
    assert.ok(gunzipSync(packed.bytes).equals(plain.bytes));
    for (const name of ['missing.js', '..%2Fportal.html', '%00'])
      assert.equal((await send('GET', `${gateway.url}/assets/${name}`)).status, 404);
  },
};
