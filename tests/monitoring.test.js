import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, send, startGateway } from './support/gateway.js';
import { drained, QUICK_RETRY } from './support/lanes.js';
import { readMetrics } from './support/metrics.js';
import { receiver } from './support/receiver.js';
import { until } from './support/wait.js';

const JSON_LOG = { flags: ['--log-format', 'json'] };
const FAILED = 'An attempt failed.';

const recordsOf = ({ run }) => run.stderr.trimEnd().split('\n').map(JSON.parse);

describe('/metrics', { concurrency: true }, () => {
  test('counts what happened, under labels that do not grow', async (t) => {
    const gateway = await startGateway(t);
    const before = await readMetrics(gateway);
    const retry = { ...QUICK_RETRY, max_attempts: 2 };
    const subscribers = [
      await gateway.subscribe(receiver.failsFirst(1), { retry }),
      await gateway.subscribe(receiver.answers(400), { retry }),
      await gateway.subscribe(receiver.hangs(), { retry: { max_attempts: 1 }, timeout: '100ms' }),
    ];
    await gateway.createSubscription({ state: 'paused' });
    await gateway.publishMany('a.b', 2);
    for (const subscriber of subscribers) await drained(gateway, subscriber);

    const expected = {
      postern_events_published_total: 2,
      'postern_deliveries{state="pending"}': 2,
      'postern_deliveries{state="failed"}': 4,
      'postern_deliveries_finished_total{state="completed"}': 2,
      'postern_deliveries_finished_total{state="failed"}': 4,
      postern_attempts_failed_total: 8,
      'postern_requests_total{outcome="success"}': 2,
      'postern_requests_total{outcome="server_error"}': 2,
      'postern_requests_total{outcome="refused"}': 4,
      'postern_requests_total{outcome="timeout"}': 2,
      postern_request_duration_seconds_count: 10,
      'postern_delivery_latency_seconds_bucket{le="0.0025"}': 0,
      'postern_delivery_latency_seconds_bucket{le="60"}': 2,
      'postern_subscriptions{health="paused"}': 1,
      postern_ready: 1,
    };
    const after = await until(async () => {
      const metrics = await readMetrics(gateway);
      return metrics.postern_attempts_failed_total >= 8 && metrics;
    });
    for (const [name, value] of Object.entries(expected)) assert.equal(after[name], value, name);
    assert.ok(after.postern_oldest_unfinished_age_seconds >= 0.09);
    assert.ok(after.postern_commit_duration_seconds_count >= 6);
    assert.ok(after.postern_commit_duration_seconds_sum > 0);
    assert.deepEqual(Object.keys(after), Object.keys(before));
  });

  test('needs a token that may read', async (t) => {
    const gateway = await startGateway(t);
    const as = async (scope) => {
      const { token } = await gateway.api('POST', '/v1/tokens', { scope });
      return gateway.request('GET', '/metrics', undefined, { authorization: `Bearer ${token}` });
    };
    assertProblem(await send('GET', `${gateway.url}/metrics`), 401);
    assertProblem(await as('publish'), 403);
    assert.match((await as('read')).headers['content-type'], /^text\/plain; version=0\.0\.4/);
  });
});

describe('the log', { concurrency: true }, () => {
  test('has a JSON line for each failed attempt, with nothing private', async (t) => {
    const gateway = await startGateway(t, JSON_LOG);
    const retry = { ...QUICK_RETRY, max_attempts: 2 };
    const bad = await gateway.subscribe(receiver.answers(500, 'private-response'), { retry });
    const url = `${bad.url.replace('//', '//user:private-password@')}/private-path?private-query`;
    await gateway.api('PATCH', bad.path, { url, headers: { 'x-key': 'private-header' } });
    const { id } = await gateway.publish('a.b', { a: 'private-payload' }, { key: 'private-key' });
    await gateway.eventIs(id, 'failed');
    await gateway.stop();

    const [first, last, ...more] = recordsOf(gateway).filter(({ message }) => message === FAILED);
    const { time, duration_ms, next_attempt_at, ...rest } = first;
    assert.deepEqual(rest, {
      level: 'warning',
      message: FAILED,
      event: id,
      type: 'a.b',
      tenant: 'default',
      subscription: bad.id,
      attempt: 1,
      status: 500,
      error: 'the subscriber answered 500',
      state: 'pending',
    });
    assert.ok(Date.parse(time) && Date.parse(next_attempt_at) && duration_ms >= 0);
    assert.deepEqual([last.attempt, last.state, last.next_attempt_at], [2, 'failed', undefined]);
    assert.deepEqual(more, []);
    assert.doesNotMatch(gateway.output, /private-|whsec_/);
  });

  test('has the same as text, also for a failure that is reported later', async (t) => {
    const gateway = await startGateway(t);
    const queue = await gateway.createSubscription();
    const { id } = await gateway.publish('a.b');
    const { data } = await gateway.api('POST', `${queue.path}/pull`, { wait: '10s' });
    const body = { status: 'failed', retry: false, result: 'private-result' };
    await send('POST', data[0].completion_url, { body });

    const line =
      `Z warning ${FAILED} event=${id} type=a.b tenant=default subscription=${queue.id} ` +
      'attempt=1 status=0 duration_ms=0 error="the subscriber reported a failure" state=failed\n';
    await until(() => gateway.output.includes(line), line);
  });

  test('is bounded in a flood, says what it left out, and has room for others', async (t) => {
    const gateway = await startGateway(t, JSON_LOG);
    const fields = (type) => ({ types: [type], retry: { max_attempts: 1 } });
    const flood = await gateway.subscribe(receiver.answers(400), fields('flood'));
    await gateway.subscribe(receiver.answers(400), fields('single'));
    await gateway.publishMany('flood', 500);
    await drained(gateway, flood);
    await gateway.eventIs((await gateway.publish('single')).id, 'failed');
    await gateway.stop();

    const records = recordsOf(gateway);
    const lines = records.filter(({ message }) => message === FAILED);
    const leftOut = records.reduce((sum, { left_out = 0 }) => sum + left_out, 0);
    assert.ok(lines.length < 250);
    assert.equal(lines.length + leftOut, 501);
    assert.equal(lines.at(-1).type, 'single');
  });
});
