import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';
import { sign } from '@octokit/webhooks-methods';
import { assertProblem, ROOT, send, startGateway, TOKEN } from './support/gateway.js';
import { receiver, startReceiver, verify } from './support/receiver.js';
import { documentedJson, githubExamples, issueLabeled } from './support/shaping.js';
import { slackWebhook } from './support/slack.js';
import { inParallel, until } from './support/wait.js';

const ONCE = { max_attempts: 1 };
const countsOf = (requests) =>
  Object.fromEntries(requests.map(({ id, headers }) => [id, headers['postern-collapsed']]));
const deliveryTo = (event, { id }) => event.deliveries.find((each) => each.subscription === id);

describe('storms', { concurrency: true }, () => {
  /** One batch, so that no window can end in the middle of it. */
  const storm = (gateway, count, line = () => ({ key: 'disk' })) =>
    gateway.publishMany('alarm', count, line);

  test('events with one key become the first and one summary, and each stays on record', async (t) => {
    const gateway = await startGateway(t);
    const calm = await gateway.subscribe(receiver.accepts(), { collapse_window: '300ms' });
    const every = await gateway.subscribe(receiver.accepts());
    const began = performance.now();
    const ids = await storm(gateway, 20);

    for (const [n, id] of ids.entries()) {
      const { attempts, result } = deliveryTo(await gateway.eventIs(id, 'completed'), calm);
      if (n > 0 && n < 19)
        assert.deepEqual([attempts, result], [0, { collapsed_into: ids[n + 1] }]);
      assert.deepEqual(await gateway.api('GET', `/v1/events/${id}/payload`), { n });
    }
    assert.deepEqual(countsOf(calm.requests), { [ids[0]]: undefined, [ids[19]]: '19' });
    assert.ok(calm.requests.find(({ id }) => id === ids[19]).at - began >= 290);
    assert.equal(every.requests.length, 20);

    const [next] = await storm(gateway, 1);
    await gateway.api('POST', `/v1/events/${ids[5]}/replay`, { subscription: calm.id });
    const later = (await calm.received(4)).slice(2);
    assert.deepEqual(countsOf(later), { [next]: undefined, [ids[5]]: undefined });
  });

  test('other keys and tenants, and keyless, scheduled and test events, are not held', async (t) => {
    const gateway = await startGateway(t);
    const hook = await gateway.subscribe(receiver.accepts(), {
      tenant: '*',
      collapse_window: '1h',
    });
    const lines = [{ key: 'a' }, { key: 'b' }, { key: 'a', tenant: 'other' }, {}, {}];
    lines.push({ key: 'a', delay: '10ms' });
    const ids = await storm(gateway, lines.length, (n) => lines[n]);
    const held = await gateway.publish('another.type', {}, { key: 'a' });
    ids.push((await gateway.api('POST', `${hook.path}/test`)).id);

    await hook.receivedAll(ids);
    assert.equal(hook.requests.length, ids.length);
    const [{ state, next_attempt_at }] = (await gateway.event(held.id)).deliveries;
    assert.equal(state, 'pending');
    assert.ok(Date.parse(next_attempt_at) > Date.now() + 3_000_000);
  });

  test('the answer to a publish tells when a held event will go', async (t) => {
    const gateway = await startGateway(t);
    await gateway.createSubscription({ collapse_window: '1h' });
    await storm(gateway, 1);
    const held = await gateway.publish('alarm', {}, { key: 'disk' });
    assert.deepEqual(held.deliveries, (await gateway.event(held.id)).deliveries);
  });

  test('a window outlasts a crash', async (t) => {
    const gateway = await startGateway(t);
    await gateway.createSubscription({ collapse_window: '1h' });
    const ids = await storm(gateway, 3);
    await gateway.restart('SIGKILL');
    const [last] = await storm(gateway, 1);
    const { deliveries } = await gateway.event(ids[2]);
    assert.deepEqual(deliveries[0].result, { collapsed_into: last });
  });

  test('the count reaches every format, a retry and a pull', async (t) => {
    const gateway = await startGateway(t);
    const window = { collapse_window: '200ms', retry: { initial: '10ms' } };
    const subscribe = (fields) =>
      gateway.subscribe(receiver.failsFirst(1), { ...window, ...fields });
    const hooks = [
      await subscribe({ format: 'envelope' }),
      await subscribe({ format: 'template', template: ['{{event.collapsed}}'] }),
      await subscribe({ format: 'slack', rate_limit: '100/s' }),
    ];
    const queue = await gateway.createSubscription(window);
    const ids = await storm(gateway, 4);

    const [envelope, template, slack] = await Promise.all(
      hooks.map(async (hook) =>
        JSON.parse((await hook.received(4)).findLast(({ id }) => id === ids[3]).body),
      ),
    );
    assert.deepEqual([envelope.collapsed, template], [3, [3]]);
    assert.match(slack.text, /Stands for 3 more events/);
    const { data } = await gateway.api('POST', `${queue.path}/pull`, { max: 10 });
    const pulled = data.map((item) => [item.event.id, item.collapsed ?? item.event.collapsed]);
    assert.deepEqual(Object.fromEntries(pulled), { [ids[0]]: undefined, [ids[3]]: 3 });
  });

  test('a summary’s ttl counts from the window’s end', async (t) => {
    const gateway = await startGateway(t);
    await gateway.createSubscription({ collapse_window: '1h' });
    const ids = await storm(gateway, 2, (n) => ({ key: 'disk', ttl: n ? '10ms' : '200ms' }));
    await gateway.eventIs(ids[0], ({ state }) => state !== 'pending');
    assert.equal((await gateway.event(ids[1])).deliveries[0].state, 'pending');
  });
});

describe('escalation', { concurrency: true }, () => {
  async function withFallback(t, behaviour, after, fields = {}, fallbackFields = {}) {
    const gateway = await startGateway(t);
    const onCall = await gateway.subscribe(receiver.accepts(), { types: [], ...fallbackFields });
    const fallback = { subscription: onCall.id, after };
    return { gateway, onCall, first: await gateway.subscribe(behaviour, { fallback, ...fields }) };
  }

  test('the fallback gets what is late, in its own format, and the original goes on', async (t) => {
    const { gateway, onCall, first } = await withFallback(
      t,
      receiver.answers(500),
      '300ms',
      { retry: { initial: '20ms', factor: 1 } },
      { filter: { never: true }, format: 'template', template: ['{{payload.n}}'] },
    );
    const began = performance.now();
    const { id } = await gateway.publish('alarm', { n: 1 });
    const [request] = await onCall.received(1);
    assert.ok(request.at - began >= 290);
    assert.deepEqual([request.id, request.body.toString()], [id, '[1]']);
    verify(request, onCall.secret);

    first.behaviour = receiver.accepts();
    assert.equal((await gateway.eventIs(id, 'completed')).deliveries.length, 2);
    assert.equal(onCall.requests.length, 1);
  });

  for (const [cause, behaviour, after, fields] of [
    ['a final failure, at once', receiver.answers(400), '1h', { retry: ONCE }],
    ['a 410, at once', receiver.answers(410), '1h'],
    ['a disabled subscription, at once', receiver.accepts(), '1h', { state: 'disabled' }],
    [
      'a render failure',
      receiver.accepts(),
      '100ms',
      { format: 'template', template: '{{payload.x}}' },
    ],
    ['a request that hangs', receiver.hangs(), '100ms', { timeout: '5m' }],
    ['a pause', receiver.accepts(), '100ms', { state: 'paused' }],
    ['a report that never comes', receiver.answers(202), '100ms', { completion: 'async' }],
    ['a queue that nobody pulls', receiver.accepts(), '100ms', { url: null }],
  ]) {
    test(`it escalates ${cause}`, async (t) => {
      const { gateway, onCall, first } = await withFallback(t, behaviour, after, fields);
      const { id } = await gateway.publish('alarm');
      assert.equal((await onCall.received(1))[0].id, id);
      await first.stop();
    });
  }

  test('a backlog behind a dead host escalates whole, across a crash', async (t) => {
    const { gateway, onCall, first } = await withFallback(t, receiver.accepts(), '500ms');
    await first.stop();
    const ids = await gateway.publishMany('alarm', 300);
    await gateway.restart('SIGKILL');
    await onCall.receivedAll(ids);
    assert.equal(onCall.counts.size, 300);
  });

  test('what is delivered, cancelled, a test or a replay does not escalate', async (t) => {
    const { gateway, onCall, first } = await withFallback(t, receiver.accepts(), '1h', {
      retry: ONCE,
    });
    const delivered = await gateway.eventIs((await gateway.publish('a')).id, 'completed');
    first.behaviour = receiver.answers(500);
    const cancelled = await gateway.publish('a', {}, { delay: '1h' });
    await gateway.api('POST', `/v1/events/${cancelled.id}/cancel`);
    await gateway.api('POST', `/v1/events/${delivered.id}/replay`);
    await gateway.eventIs(delivered.id, 'failed');
    await gateway.eventIs((await gateway.api('POST', `${first.path}/test`)).id, 'failed');
    assert.deepEqual(await gateway.list(`${onCall.path}/deliveries`), []);
  });

  test('a storm escalates as its first event and its summary, with the count', async (t) => {
    const fields = { collapse_window: '300ms', state: 'paused' };
    const { gateway, onCall } = await withFallback(t, receiver.accepts(), '100ms', fields);
    const ids = await gateway.publishMany('alarm', 5, () => ({ key: 'disk' }));
    assert.deepEqual(countsOf(await onCall.received(2)), { [ids[0]]: undefined, [ids[4]]: '4' });
    assert.equal((await gateway.list(`${onCall.path}/deliveries`)).length, 2);
  });

  test('a chain of fallbacks is followed, and a ring ends', async (t) => {
    const refuses = receiver.answers(500);
    const { gateway, onCall, first } = await withFallback(
      t,
      refuses,
      '1h',
      { retry: ONCE },
      { retry: ONCE },
    );
    const back = { subscription: first.id };
    const last = await gateway.subscribe(refuses, { types: [], retry: ONCE, fallback: back });
    await gateway.api('PATCH', onCall.path, { fallback: { subscription: last.id } });
    onCall.behaviour = refuses;

    await gateway.eventIs((await gateway.publish('alarm')).id, 'failed');
    assert.deepEqual(
      [first, onCall, last].map(({ requests }) => requests.length),
      [1, 1, 1],
    );
  });

  test('a fallback must be another subscription that may see the tenant’s events', async (t) => {
    const gateway = await startGateway(t);
    const own = await gateway.createSubscription();
    const stranger = await gateway.createSubscription({ tenant: 'other' });
    const operator = await gateway.createSubscription({ tenant: '*', types: [] });
    assert.deepEqual([own.fallback, own.collapse_window], [null, null]);
    for (const [change, detail] of [
      [{ fallback: { subscription: own.id } }, /its own fallback/],
      [{ fallback: { subscription: stranger.id } }, /same tenant/],
      [{ fallback: { subscription: 'sub_00000000000001' } }, /does not exist/],
      [{ fallback: { after: '1m' } }, /fallback\.subscription is required/],
      [
        { fallback: { subscription: operator.id, after: '31d' } },
        /after must be from 100ms to 30d/,
      ],
      [{ fallback: operator.id }, /must be an object/],
      [{ collapse_window: '2d' }, /from 100ms to 1d/],
    ]) {
      assertProblem(await gateway.request('PATCH', own.path, change), 422, detail);
    }

    const set = async (fallback) => (await gateway.api('PATCH', own.path, { fallback })).fallback;
    const subscription = operator.id;
    assert.deepEqual(await set({ subscription }), { subscription, after: '5m' });
    await gateway.api('DELETE', operator.path);
    assert.deepEqual(await set({ after: '1m' }), { subscription, after: '1m' });
    await gateway.api('PATCH', own.path, { state: 'disabled' });
    const { deliveries } = await gateway.eventIs((await gateway.publish('a')).id, 'failed');
    assert.equal(deliveries.length, 1);
    assert.equal(await set(null), null);
  });
});

describe('P1 issues from GitHub to Slack', { concurrency: true }, () => {
  const SECRET = 'a long random secret';

  async function startAll(t) {
    const gateway = await startGateway(t);
    const slack = slackWebhook();
    const [channel, onCall] = [await startReceiver(t, slack), await startReceiver(t)];
    const fromGithub = async (name, payload, delivery = randomUUID()) => {
      const body = JSON.stringify(payload);
      const headers = {
        'content-type': 'application/json',
        'x-github-event': name,
        'x-github-delivery': delivery,
        'x-hub-signature-256': await sign(SECRET, body),
      };
      const answer = await send('POST', `${gateway.url}/in/github`, { body, headers });
      assert.equal(answer.status, 200, answer.text);
      return answer.json.id;
    };
    const runExample = (settings) =>
      promisify(execFile)(process.execPath, [join(ROOT, 'examples/alerting/setup.js')], {
        env: {
          POSTERN_URL: gateway.url,
          POSTERN_TOKEN: TOKEN,
          GITHUB_SECRET: SECRET,
          SLACK_URL: `${channel.url}/services/T0/B0/X`,
          ON_CALL_URL: onCall.url,
          ...settings,
        },
      });
    return { gateway, slack, channel, onCall, fromGithub, runExample };
  }

  test('of all GitHub’s payloads, the example posts only the P1 issues, once each', async (t) => {
    const { gateway, slack, onCall, fromGithub, runExample } = await startAll(t);
    assert.match((await runExample()).stdout, /\/in\/github\n/);
    const examples = githubExamples();
    await inParallel(examples.length, 8, (n) => fromGithub(examples[n].name, examples[n].payload));
    await fromGithub('issues', { ...issueLabeled('P1'), label: { name: 'docs' } });

    const issues = [
      { number: 1 },
      { number: 2, title: 'List<T> & <!channel>', body: null },
      { number: 3, body: '😀&'.repeat(25_000) },
    ];
    for (const issue of issues) {
      const id = await fromGithub('issues', issueLabeled('P1', issue), `delivery-${issue.number}`);
      await fromGithub('issues', issueLabeled('P1', issue), `delivery-${issue.number}`);
      await gateway.eventIs(id, 'completed');
    }
    assert.deepEqual(slack.refusals, []);
    assert.deepEqual(
      slack.messages.map(({ text }) => text),
      [
        'P1: Spelling error in the README file',
        'P1: List&lt;T&gt; &amp; &lt;!channel&gt;',
        'P1: Spelling error in the README file',
      ],
    );
    const unmatched = await gateway.list('/v1/events?state=unmatched&limit=1000');
    assert.equal(unmatched.length, examples.length + 1);
    assert.equal(onCall.requests.length, 0);
  });

  test('the example tells the on-call hook while Slack is down, and Slack once it is back', async (t) => {
    const { gateway, slack, channel, onCall, fromGithub, runExample } = await startAll(t);
    await runExample();
    await runExample({ ESCALATE_AFTER: '200ms' });
    channel.behaviour = receiver.answers(500, 'rollup_error');
    const payload = issueLabeled('P1');
    const event = await fromGithub('issues', payload);

    assert.deepEqual(JSON.parse((await onCall.received(1))[0].body), {
      summary: `A P1 issue has not reached Slack: ${payload.issue.title}`,
      link: payload.issue.html_url,
      event,
    });
    channel.behaviour = slack;
    await gateway.eventIs(event, 'completed');
    assert.equal(slack.messages.length, 1);
  });

  test('the manual’s three documents do the same job', async (t) => {
    const { gateway, slack, channel, onCall, fromGithub } = await startAll(t);
    const written = (heading) => JSON.parse(documentedJson('alerting.md', heading));
    await gateway.api('POST', '/v1/sources', written('The source'));
    const { id } = await gateway.createSubscription({
      ...written('The on-call hook'),
      url: onCall.url,
    });
    const document = written('The Slack channel');
    const fallback = { ...document.fallback, subscription: id };
    await gateway.createSubscription({ ...document, url: channel.url, fallback });

    await fromGithub('issues', issueLabeled('P1'));
    await until(() => slack.messages.length);
    assert.match(slack.messages[0].text, /^\*P1\* <https:\/\/github\.com\/\S+\|Spelling error/);
    channel.behaviour = receiver.answers(410, 'channel_is_archived');
    await fromGithub('issues', issueLabeled('P1', { number: 2 }));
    assert.equal(JSON.parse((await onCall.received(1))[0].body).payload.issue.number, 2);
  });
});
