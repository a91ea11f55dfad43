import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { followPage } from './support/manual.js';
import { verify } from './support/receiver.js';
import { slackWebhook } from './support/slack.js';

const sentTo = (outside, host) => outside.requests.filter(({ url }) => url.startsWith(`/${host}`));
const secretIn = (stdout) => /^whsec_\S+$/m.exec(stdout)[0];

// The warehouse's guide is run against ClickHouse, in servers/.
describe('every command works as it is written', { concurrency: true }, () => {
  test('in the README', async (t) => {
    const { stdout, outside } = await followPage(t, 'README.md', { before: '' });

    assert.match(stdout, /completed after 3 attempts/);
    assert.match(stdout, /evt_\w+ invoice\.paid {2}answered 200\n\{"invoice": 1042\}/);
    assert.match(stdout, /\/#token=pst_/);
    const pushed = sentTo(outside, 'example.com');
    assert.deepEqual(
      pushed.map(({ body }) => `${body}`),
      ['{"invoice": 1043}'],
    );
    verify(pushed[0], secretIn(stdout));
  });

  test('in the guide to notifying customers', async (t) => {
    const { stdout, outside } = await followPage(t, 'docs/customers.md');

    const requests = sentTo(outside, 'acme.example.com');
    for (const request of requests) verify(request, secretIn(stdout));
    assert.equal(requests[0].headers['postern-test'], 'true');
    assert.equal(`${requests.at(-1).body}`, '{"invoice": 1042, "cents": 12050}');
    assert.match(stdout, /\/portal#token=pst_/);
  });

  test('in the guide to alerting', async (t) => {
    const slack = slackWebhook();
    const { outside } = await followPage(t, 'docs/alerting.md', {
      behaviour: (request) => (request.url.startsWith('/hooks.slack.com') ? slack(request) : 204),
    });

    assert.match(slack.messages[0].text, /^\*P1\* <http\S+\|Checkout is down>$/);
    assert.equal(sentTo(outside, 'on-call.example.com').length, 1);
  });

  test('on the page about the command line', async (t) => {
    const { stdout, outside } = await followPage(t, 'docs/command-line.md');

    assert.match(stdout, /Queued 0 deliveries/);
    const replayed = sentTo(outside, 'billing.example.com').at(-1);
    assert.equal(`${replayed.body}`, '{"invoice": 1042}');
    assert.equal(replayed.headers['x-api-key'], 'k-123');
  });
});
