import assert from 'node:assert/strict';
import { TOKEN } from '../support/gateway.js';
import {
  assertAccessible,
  assertFits,
  button,
  field,
  goTo,
  openPage,
  PHONE,
  sees,
} from './visit.js';

async function openReference(t, gateway, options) {
  const page = await openPage(t, [gateway.url], options);
  await page.goto(`${gateway.url}/docs`);
  await sees(page, 'Publish an event');
  return page;
}

export const referenceTests = {
  async 'the reference finds an operation, and sends it with the token given'(t, gateway) {
    const page = await openReference(t, gateway);
    const result = page.getByRole('main').getByRole('status');
    const payload = `{"note": "<img src=x onerror=alert(1)> it's", "n": 1.10}`;

    await field(page, 'Find an operation').fill('post /V1/events publish an');
    await page.getByRole('link', { name: 'Publish an event' }).click();
    await sees(page, 'Needs a token with the scope publish or manage');
    await field(page, 'Token').fill('wrong');
    await button(page, 'Send POST').click();
    await sees(result, '401');
    await field(page, 'Token').fill(TOKEN);
    await field(page, 'type').fill('reference.tried');
    await page.getByText('Other parameters').click();
    await field(page, 'tenant').fill('reference');
    await field(page, 'Body').fill(payload);
    await button(page, 'Send POST').click();
    await sees(result, '202');
    await assertAccessible(page);

    const [event] = await gateway.list('/v1/events?tenant=reference');
    assert.equal((await gateway.request('GET', `/v1/events/${event.id}/payload`)).text, payload);
    const command = await page.getByText(/^curl /).textContent();
    assert.match(command, /type=reference.tried.*\$POSTERN_TOKEN.* it'\\''s/s);
    assert.ok(!command.includes(TOKEN));

    await goTo(page, '/getPayload', 'Read a payload');
    await field(page, 'event_id').fill(event.id);
    await button(page, 'Send GET').click();
    await sees(result, '<img src=x');
  },

  async 'the reference shows every operation, in dark on a phone'(t, gateway) {
    const page = await openReference(t, gateway, { ...PHONE, colorScheme: 'dark' });
    const { paths, webhooks } = await gateway.api('GET', '/openapi.json');
    const all = Object.values({ ...paths, ...webhooks }).flatMap(Object.values);
    assert.equal(await page.locator('.operations a').count(), all.length);
    await assertFits(page);

    const titles = await page.evaluate(
      async (ids) => {
        const seen = [];
        for (const id of ids) {
          location.hash = `/${id}`;
          await new Promise((resolve) => {
            addEventListener('hashchange', () => setTimeout(resolve), { once: true });
          });
          seen.push(document.querySelector('h1').textContent);
        }
        return seen;
      },
      all.map(({ operationId }) => operationId),
    );
    assert.deepEqual(
      titles,
      all.map(({ summary }) => summary),
    );

    await goTo(page, '/createSubscription', 'Where to send');
    await page.getByText('Members of retry').first().click();
    await sees(page, 'The default is 3d');
    await assertFits(page);
    await goTo(page, '/?topic=Deliveries', 'A batch');
    await assertAccessible(page);
  },
};
