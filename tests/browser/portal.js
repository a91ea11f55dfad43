import assert from 'node:assert/strict';
import { scratchFolder } from '../support/cleanup.js';
import { runPostern, startGateway, TOKEN } from '../support/gateway.js';
import { receiver, startReceiver } from '../support/receiver.js';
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

const makeLink = (gateway, tenant, options = {}) =>
  gateway.api('POST', `/v1/tenants/${tenant}/portal-links`, options);

/** A site whose page frames whatever its path names. */
const startHost = (t) =>
  startReceiver(t, ({ url }) => ({
    status: 200,
    headers: { 'content-type': 'text/html' },
    body: `<iframe width="900" height="600" sandbox="allow-scripts allow-same-origin allow-forms"
      src="${decodeURIComponent(url.slice(1))}"></iframe>`,
  }));

export const portalTests = {
  async 'a portal opened from the dashboard shows and changes one tenant alone'(t, gateway) {
    await gateway.api('POST', '/v1/tenants', { id: 'acme', name: 'Acme Ltd' });
    const own = await gateway.subscribe(receiver.accepts(), { tenant: 'acme', name: 'ours' });
    const foreign = await gateway.subscribe(receiver.accepts(), {
      tenant: 'rival',
      name: 'theirs',
    });
    await gateway.publish('our.event', {}, { tenant: 'acme' });
    const secret = await gateway.publish('their.event', {}, { tenant: 'rival' });
    const dashboard = await openDashboard(t, gateway, '/tenants?tenant=acme');
    await button(dashboard, 'Open portal').click();
    await answer(dashboard, 'Make a link');
    const [page] = await Promise.all([
      dashboard.context().waitForEvent('page'),
      link(dashboard, 'Open portal').click(),
    ]);

    await sees(page, 'Acme Ltd');
    await sees(page, 'ours');
    await assertAccessible(page);
    assert.equal(page.url(), `${gateway.url}/portal#/`);
    for (const [address, text] of [
      ['/subscriptions', 'ours'],
      ['/events', 'our.event'],
      [`/subscriptions/${foreign.id}`, /no such/i],
      [`/events/${secret.id}`, /no such/i],
      ['/events?tenant=rival', /token/],
      ['/tokens', 'no such page'],
    ]) {
      await goTo(page, address, text);
      assert.doesNotMatch(
        await page.locator('body').innerText(),
        /theirs|their\.event|Tenants|Publish an/,
      );
    }

    await goTo(page, '/subscriptions/new', 'Would be sent.');
    await field(page, 'URL').fill(own.url);
    await button(page, 'Create').click();
    await sees(page, 'whsec_');
    assert.equal((await gateway.list('/v1/subscriptions?tenant=acme')).length, 2);
  },

  async 'a link that expires or is withdrawn takes the data off the page'(t, gateway) {
    await gateway.createSubscription({ tenant: 'brief', name: 'visible' });
    const page = await openPage(t, [gateway.url]);
    await page.goto((await makeLink(gateway, 'brief', { read_only: true })).url);
    await goTo(page, '/subscriptions', 'visible');
    await sees(page, 'Read only');
    assert.equal(await link(page, 'New subscription').count(), 0);

    await gateway.api('DELETE', '/v1/tenants/brief/portal-links');
    await link(page, 'Events').click();
    await sees(page, 'This link has expired');
    await page.goto(`${gateway.url}/portal#token=${TOKEN}`);
    await sees(page, 'This is not a portal link');
    await page.goto((await makeLink(gateway, 'brief', { expires_in: '1s' })).url);
    await sees(page, 'This link has expired');

    assert.equal(await page.getByText('visible').count(), 0);
    await assertAccessible(page);
  },

  async 'only the allowed sites may frame the portal, and none the dashboard'(t, closed) {
    const [allowed, other] = [await startHost(t), await startHost(t)];
    const flags = [
      '--portal-origin',
      'https://*.app.invalid',
      '--portal-origin',
      `${allowed.url}/`,
    ];
    const gateway = await startGateway(t, { flags });
    const origins = [gateway, closed, allowed, other].map(({ url }) => url);
    const page = await openPage(t, origins, { expected: /frame-ancestors/ });
    const framed = async (host, url) => {
      await page.goto(`${host.url}/${encodeURIComponent(url)}`);
      return page.frames()[1];
    };
    const { url } = await makeLink(gateway, 'first');

    const frame = await framed(allowed, `${url}&theme=dark`);
    await sees(frame, 'Get your first event delivered');
    assert.equal(await frame.locator('html').getAttribute('data-theme'), 'dark');
    await link(frame, 'New subscription').click();
    await button(frame, 'Create').click();
    await sees(frame, 'Settings');
    const next = await makeLink(gateway, 'second');
    await page
      .locator('iframe')
      .evaluate((element, src) => element.setAttribute('src', src), next.url);
    await sees(frame, 'second');

    for (const [host, address] of [
      [other, url],
      [allowed, `${gateway.url}/`],
      [allowed, `${closed.url}/portal`],
    ]) {
      assert.match((await framed(host, address)).url(), /^chrome-error:/);
    }
  },

  async 'what is not an origin is refused at the start'(t) {
    const serve = ['serve', '--listen', '127.0.0.1:0', '--data', scratchFolder(t)];
    for (const origin of [
      '*',
      'app.invalid',
      'https://a.invalid/path',
      "https://a.invalid; script-src 'unsafe-inline'",
    ]) {
      const { code, stderr } = await runPostern([...serve, '--portal-origin', origin]);
      assert.equal(code, 2);
      assert.match(stderr, /portal-origin must be origins/);
    }
  },
};
