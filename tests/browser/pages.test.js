// The other files here are its parts, so that one browser and one gateway serve them all.
import { test } from 'node:test';
import { startGateway } from '../support/gateway.js';
import { eventTests } from './events.js';
import { everyViewTests } from './every-view.js';
import { operatorTests } from './operator.js';
import { portalTests } from './portal.js';
import { referenceTests } from './reference.js';
import { subscriptionTests } from './subscriptions.js';
import { startBrowser } from './visit.js';

test('the pages', { concurrency: 3 }, async (t) => {
  const [gateway] = await Promise.all([startGateway(t), startBrowser(t)]);
  const all = {
    ...everyViewTests,
    ...operatorTests,
    ...subscriptionTests,
    ...eventTests,
    ...portalTests,
    ...referenceTests,
  };
  await Promise.all(
    Object.entries(all).map(([name, body]) => t.test(name, (each) => body(each, gateway))),
  );
});
