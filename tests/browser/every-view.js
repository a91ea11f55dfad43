import assert from 'node:assert/strict';
import { receiver } from '../support/receiver.js';
import {
  answer,
  assertAccessible,
  assertFits,
  button,
  goTo,
  openDashboard,
  PHONE,
  sees,
} from './visit.js';

const MARKUP = `"'></script><img src=x onerror=alert(1)><svg onload=alert(2)>&amp;${'W'.repeat(50)}`;

/** Puts markup wherever a user's text is taken. Returns each view, with a text that it must show. */
async function fillWithMarkup(gateway, tenant) {
  const type = `javascript:alert/${tenant}.made`;
  const document = { [MARKUP]: MARKUP };
  await gateway.api('POST', '/v1/tenants', { id: tenant, name: MARKUP });
  const described = { description: MARKUP, group: MARKUP, example: document, schema: document };
  await gateway.api('POST', '/v1/event-types', { name: type, ...described });
  const { token } = await gateway.api('POST', '/v1/tokens', { scope: 'manage', name: MARKUP });
  const fields = { tenant, description: MARKUP, retry: { max_attempts: 1 } };
  const html = { 'content-type': 'text/html' };
  const refusing = await gateway.subscribe(receiver.answers(500, MARKUP, html), {
    ...fields,
    name: MARKUP,
    headers: { 'x-note': MARKUP },
    format: 'template',
    template: { text: MARKUP },
  });
  const filtered = await gateway.subscribe(receiver.accepts(), {
    ...fields,
    filter: { note: MARKUP },
  });
  const url = `${filtered.url}/"><img/src=x/onerror=alert(3)>`;
  await gateway.api('PATCH', filtered.path, { url }, { authorization: `Bearer ${token}` });
  await gateway.subscribe(receiver.answers(200, MARKUP), fields);

  const query = { tenant, key: MARKUP };
  const first = await gateway.publish(type, { note: 'plain' }, query);
  const json = await gateway.publish(type, { note: `${MARKUP}!`, ...document }, query);
  const page = await gateway.publish(
    type,
    MARKUP,
    { tenant },
    { 'content-type': `text/html; a=${MARKUP}` },
  );
  for (const { id } of [first, json, page]) await gateway.eventIs(id, 'failed');

  const place = `/subscriptions/${refusing.id}`;
  return [
    [`/?tenant=${tenant}`, MARKUP],
    [`/subscriptions?tenant=${tenant}`, '/onerror=alert(3)'],
    [place, MARKUP],
    [`${place}/edit`, /"text": ".*onerror/],
    [`/events?tenant=${tenant}&key=${encodeURIComponent(MARKUP)}`, MARKUP],
    [`/events/${json.id}`, '"plain"'],
    [`/events/${page.id}`, `text/html; a=${MARKUP}`],
    ['/catalogue', MARKUP],
    [`/catalogue/${encodeURIComponent(type)}`, MARKUP],
    [`/tenants?tenant=${tenant}`, MARKUP],
    ['/tokens', MARKUP],
    [`/audit?tenant=${tenant}`, filtered.id],
    [`/${MARKUP}%`, 'no such page'],
  ];
}

async function walk(t, gateway, tenant, options) {
  const views = await fillWithMarkup(gateway, tenant);
  const page = await openDashboard(t, gateway, '/', options);
  for (const [address, text] of views) {
    await goTo(page, address, text);
    assert.equal(await page.locator('body img, body script, [onload], [onerror]').count(), 0);
    assert.equal(await page.locator('a:not([href^="#/"], [href="docs"])').count(), 0);
    await assertFits(page);
    await assertAccessible(page);
  }
  await goTo(page, `/tenants?tenant=${tenant}`, MARKUP);
  await button(page, 'Open portal').click();
  await sees(page.getByRole('dialog'), `Portal for ${MARKUP}`);
  await assertAccessible(page);
  await answer(page, 'Cancel');
  return page;
}

const backgroundOf = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

export const everyViewTests = {
  async 'every view shows markup as text and is accessible, in light on a wide screen'(t, gateway) {
    await walk(t, gateway, 'wide', { colorScheme: 'light' });
  },

  async 'the same holds in dark on a phone, and the theme can be changed'(t, gateway) {
    const page = await walk(t, gateway, 'narrow', { ...PHONE, colorScheme: 'dark' });
    const dark = await backgroundOf(page);

    await button(page, 'Switch between light and dark').click();
    await page.reload();

    assert.match(dark, /^rgb\(\d\d?, /);
    assert.match(await backgroundOf(page), /^rgb\(2\d\d, /);
  },
};
