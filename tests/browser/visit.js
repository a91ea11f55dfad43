import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { afterTest } from '../support/cleanup.js';
import { TOKEN } from '../support/gateway.js';
import { PATIENCE_MS } from '../support/wait.js';

export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };

let browser;

export async function startBrowser(t) {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, 'chromium'))
    .find(existsSync);
  assert.ok(executablePath, 'These tests need chromium on PATH.');
  browser = await chromium.launch({
    executablePath,
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
  afterTest(t, () => browser.close());
}

/**
 * A page in a profile of its own. The test fails if any page there throws, breaks its policy,
 * opens a prompt, or asks anything of an origin outside `origins`. `expected` excuses a complaint.
 */
export async function openPage(t, origins, { expected, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const complaints = [];
  context.on('weberror', (error) => complaints.push(error.error().stack));
  context.on('dialog', (dialog) => complaints.push(dialog.message()) && dialog.dismiss());
  context.on('console', (message) => {
    // The browser logs each refusal by the API, which the pages handle.
    const refusal = /^Failed to load resource/.test(message.text());
    if (message.type() === 'error' && !refusal) complaints.push(message.text());
  });
  context.on('request', (request) => {
    if (!origins.includes(new URL(request.url()).origin)) complaints.push(request.url());
  });
  afterTest(t, async () => {
    await context.close();
    assert.deepEqual(
      complaints.filter((text) => !expected?.test(text)),
      [],
    );
  });
  return context.newPage();
}

/** The dashboard at this address, signed in. */
export async function openDashboard(t, gateway, address, { token = TOKEN, ...options } = {}) {
  const page = await openPage(t, [gateway.url], options);
  await page.addInitScript((text) => sessionStorage.setItem('postern.dashboard', text), token);
  await page.goto(`${gateway.url}/#${address}`);
  return page;
}

/** Goes to another view, and waits until it shows this text and has loaded. */
export async function goTo(page, address, text) {
  await page.evaluate((hash) => {
    const left = new Promise((resolve) =>
      addEventListener('hashchange', () => setTimeout(resolve)),
    );
    return location.hash === hash || (location.assign(hash) ?? left);
  }, `#${address}`);
  await sees(page, text);
  await page.waitForFunction(() => !document.querySelector('.loading'));
}

export const sees = (within, text) =>
  within.getByText(text).filter({ visible: true }).first().waitFor();

export const button = (within, name) => within.getByRole('button', { name, exact: true });
export const link = (within, name) => within.getByRole('link', { name, exact: true });
export const field = (within, name) => within.getByLabel(name, { exact: true });

/** Presses a button of the open dialog, having filled in these fields. */
export async function answer(page, name, fields = {}) {
  const dialog = page.getByRole('dialog');
  for (const [label, text] of Object.entries(fields)) await field(dialog, label).fill(text);
  await button(dialog, name).click();
}

export async function assertAccessible(page) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  const found = await page.evaluate(async () => {
    const { violations } = await axe.run({ preload: false, resultTypes: ['violations'] });
    return violations.flatMap(({ id, nodes }) =>
      nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
    );
  });
  assert.deepEqual(found, [], page.url());
}

export async function assertFits(page) {
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  assert.ok(width <= page.viewportSize().width, `${page.url()} is ${width} wide`);
}
