import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startGateway } from './support/gateway.js';
import {
  completionUrl,
  deliveryHas,
  deliveryOf,
  NO_RETRY,
  QUICK_RETRY,
  reported,
} from './support/lifecycle.js';
import { receiver, startReceiver, verify } from './support/receiver.js';

const json = (document, headers) => ({ status: 200, headers, body: JSON.stringify(document) });

/** Takes each event with a 202 and a Location, and gives its polls these replies in turn. */
async function startJobs(gateway, replies, { location = () => '/jobs/1', ...fields } = {}) {
  const polls = [];
  const behaviour = (request) => {
    if (request.method !== 'GET') return { status: 202, headers: { location: location(jobs) } };
    return replies[Math.min(polls.push(request), replies.length) - 1];
  };
  const jobs = await gateway.subscribe(behaviour, { completion: 'async', ...fields });
  return Object.assign(jobs, { polls });
}

const outcome = async (gateway) =>
  (await gateway.publish('user.created', {}, { wait: '1m' })).deliveries;

describe('polling the Location of a 202', { concurrency: true }, () => {
  test('with no callback, signed polls that back off find the result', async (t) => {
    const gateway = await startGateway(t);
    const replies = [json({ status: 'working' }), json({ status: 'completed', result: [7] })];
    const jobs = await startJobs(gateway, replies, { headers: { 'x-api-key': 'k' } });

    const [{ state, result, attempts, event }] = await outcome(gateway);

    assert.deepEqual([state, result, attempts], ['completed', [7], 1]);
    const [post, first, second] = jobs.requests;
    assert.ok(first.at - post.at >= 490 && second.at - first.at >= 990);
    assert.deepEqual([first.url, first.id, first.headers['x-api-key']], ['/jobs/1', event, 'k']);
    verify(first, jobs.secret);
    assert.equal((await gateway.attempts(event)).length, 1);
  });

  test('each kind of reply that ends the work is understood', async (t) => {
    const gateway = await startGateway(t);
    const cases = [
      [json({ status: 'Succeeded', result: 1 }), 'completed', 1],
      [json({ account: 7 }), 'completed', { account: 7 }],
      [{ status: 200, body: 'ready' }, 'completed', 'ready'],
      [204, 'completed', null],
      [json({ status: 'failed', retry: false, result: 'no' }), 'failed', 'no'],
    ];
    for (const [reply] of cases) await startJobs(gateway, [reply]);

    assert.deepEqual(
      (await outcome(gateway)).map(({ state, result }) => [state, result]),
      cases.map(([, ...expected]) => expected),
    );
  });

  test('a polled result past 16 KiB completes the delivery, and is cut', async (t) => {
    const gateway = await startGateway(t);
    const reply = json({ result: 'x'.repeat(40_000), status: 'completed' });
    await startJobs(gateway, [reply], { completion_timeout: '10s', retry: NO_RETRY });

    const [{ state, result_truncated }] = await outcome(gateway);

    assert.deepEqual([state, result_truncated], ['completed', true]);
  });

  test('a reply with no news costs no attempt, and polling goes on', async (t) => {
    const gateway = await startGateway(t);
    const noNews = [202, 302, 404, 410, 500, json({ status: 'queued' })];
    for (const reply of noNews) await startJobs(gateway, [reply, json({ status: 'completed' })]);

    assert.deepEqual(
      (await outcome(gateway)).map(({ state, attempts }) => [state, attempts]),
      noNews.map(() => ['completed', 1]),
    );
  });

  test('a polled failure is retried, and the new Location is polled', async (t) => {
    const gateway = await startGateway(t);
    const jobs = await startJobs(gateway, [json({ status: 'failed' }), 204], {
      retry: QUICK_RETRY,
      location: ({ url, requests }) => `${url}/jobs/${requests.length}`,
    });

    const [{ state, attempts }] = await outcome(gateway);

    assert.deepEqual([state, attempts], ['completed', 2]);
    assert.deepEqual(
      jobs.requests.map(({ url }) => url),
      ['/hook', '/jobs/1', '/hook', '/jobs/3'],
    );
  });

  test('Retry-After puts the next poll off', async (t) => {
    const gateway = await startGateway(t);
    const jobs = await startJobs(gateway, [{ status: 202, headers: { 'retry-after': '3' } }, 204]);
    await outcome(gateway);
    assert.ok(jobs.polls[1].at - jobs.polls[0].at >= 2990);
  });

  test('polls with no news do not put the deadline off', async (t) => {
    const gateway = await startGateway(t);
    await startJobs(gateway, [202], { completion_timeout: '300ms', retry: NO_RETRY });
    assert.match((await outcome(gateway))[0].error, /deadline/);
  });

  test('a Location on another origin is never asked', async (t) => {
    const gateway = await startGateway(t);
    const elsewhere = await startReceiver(t);
    const subscribers = [];
    for (const location of [
      () => `${elsewhere.url}/jobs/1`,
      () => `//127.0.0.1:${elsewhere.port}/jobs/1`,
      ({ url }) => `${url}@127.0.0.1:${elsewhere.port}/jobs/1`,
      ({ port }) => `http://localhost:${port}/jobs/1`,
      ({ port }) => `https://127.0.0.1:${port}/jobs/1`,
    ]) {
      const fields = { location, completion_timeout: '400ms', retry: NO_RETRY };
      subscribers.push(await startJobs(gateway, [204], fields));
    }

    for (const { error } of await outcome(gateway)) assert.match(error, /deadline/);
    assert.equal(elsewhere.connections, 0);
    for (const jobs of subscribers) assert.deepEqual([jobs.connections, jobs.polls], [1, []]);
  });

  test('polling records progress, and goes on after a kill', async (t) => {
    const gateway = await startGateway(t);
    const replies = [json({ status: 'running', result: 'half' })];
    await startJobs(gateway, replies);
    const { id } = await gateway.publish('user.created');
    await deliveryHas(gateway, id, { progress: 'half' });

    await gateway.stop('SIGKILL');
    replies[0] = json({ status: 'completed', result: 'whole' });
    await gateway.start();

    const { result, attempts } = await deliveryHas(gateway, id, { state: 'completed' });
    assert.deepEqual([result, attempts], ['whole', 1]);
  });

  test('a callback that overtakes a poll stands', async (t) => {
    const gateway = await startGateway(t);
    let answerPoll;
    const held = new Promise((resolve) => {
      answerPoll = resolve;
    });
    const jobs = await startJobs(gateway, [held], { max_concurrency: 1, timeout: '5m' });
    const { id } = await gateway.publish('user.created');
    const [post] = await jobs.received(2);

    await reported(completionUrl(post), 'completed', { result: 'by callback' });
    jobs.behaviour = receiver.accepts();
    answerPoll(json({ status: 'failed', retry: false }));

    // With one slot, the next event can end only after the poll has.
    await outcome(gateway);
    const { state, result } = await deliveryOf(gateway, id);
    assert.deepEqual([state, result], ['completed', 'by callback']);
  });

  test('a Location is polled even if a callback came before the 202', async (t) => {
    const gateway = await startGateway(t);
    const behaviour = async (request) => {
      if (request.method === 'GET') return 204;
      await reported(completionUrl(request), 'working');
      return { status: 202, headers: { location: 'jobs/1?full' } };
    };
    const jobs = await gateway.subscribe(behaviour, { completion: 'async' });

    assert.equal((await outcome(gateway))[0].state, 'completed');
    assert.equal(jobs.requests[1].url, '/jobs/1?full');
  });
});
