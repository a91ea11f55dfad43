import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import parser from 'cron-parser';
import fc from 'fast-check';
import { scratchFolder } from './support/cleanup.js';
import { assertProblem, startGateway } from './support/gateway.js';
import { clockAhead } from './support/preloads.js';
import { until } from './support/wait.js';

const EVERY_SECOND = '* * * * * *';
const HOUR_MS = 3_600_000;

async function createSchedule(gateway, fields) {
  const made = await gateway.api('POST', '/v1/schedules', { type: 'tick', ...fields });
  return { ...made, path: `/v1/schedules/${made.id}` };
}

/** The occurrences published so far, oldest first, once there are at least `count`. */
function published(gateway, type, count = 0) {
  return until(async () => {
    const events = await gateway.list(`/v1/events?type=${type}&order=oldest&limit=1000`);
    return events.length >= count && events.map((event) => Date.parse(event.deliver_at));
  }, `${count} events of type ${type}`);
}

/** Lets at least one whole second of schedules pass. */
async function letTimePass(gateway) {
  const { path } = await createSchedule(gateway, { cron: EVERY_SECOND, type: 'witness' });
  await published(gateway, 'witness', (await published(gateway, 'witness')).length + 2);
  await gateway.api('DELETE', path);
}

function assertEverySecond(times, first) {
  const expected = times.map((_, index) => Date.parse(first) + index * 1000);
  assert.deepEqual(times, expected);
}

/** Options for a gateway whose clock starts at this time. */
const at = (time) => ({ env: clockAhead(Math.ceil((Date.parse(time) - Date.now()) / 1000)) });

describe('schedules', { concurrency: true }, () => {
  test('send their payload byte for byte, also after a change and a restart', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe(undefined, { tenant: 'acme' });
    const payload =
      '{ "z":1.10,\r\n "n":12345678901234567890123, "s":"\\u0000\\ud83d\\ude00😀\\/" }';
    const fields = '"type":"report.due", "tenant":"acme", "key":"k", "priority":"low", "ttl":"1h"';
    const body = `{"cron":"${EVERY_SECOND}", "payload": ${payload} , "state":"paused", ${fields}}`;
    const path = `/v1/schedules/${(await gateway.api('POST', '/v1/schedules', body)).id}`;

    await gateway.restart();
    await gateway.api('PATCH', path, { state: 'active' });

    const [request] = await subscriber.received(1);
    assert.equal(request.body.toString(), payload);
    assert.equal(request.headers['content-type'], 'application/json');
    assert.ok((await gateway.request('GET', path)).text.includes(payload));
    const event = await gateway.event(request.id);
    assert.deepEqual([event.type, event.key, event.priority], ['report.due', 'k', 'low']);
    assert.equal(Date.parse(event.expires_at) - Date.parse(event.created_at), HOUR_MS);
  });

  test('with no payload, send which occurrence it is, and never early', async (t) => {
    const gateway = await startGateway(t);
    const subscriber = await gateway.subscribe();
    const { id, next_at, path } = await createSchedule(gateway, { cron: EVERY_SECOND, name: 'n' });

    const [request] = await subscriber.received(1);

    assert.deepEqual(JSON.parse(request.body), { schedule: id, name: 'n', scheduled_at: next_at });
    assert.ok((await gateway.event(request.id)).created_at >= next_at);
    const { last_at, last_event } = await gateway.api('GET', path);
    assert.equal((await gateway.event(last_event)).deliver_at, last_at);
  });

  test('publish each occurrence once across crashes, restarts and edits', async (t) => {
    const gateway = await startGateway(t);
    const schedules = [];
    for (let n = 0; n < 20; n++) {
      schedules.push(await createSchedule(gateway, { cron: EVERY_SECOND, type: `tick.${n}` }));
    }
    for (const [round, signal] of ['SIGKILL', 'SIGTERM', 'SIGKILL', 'SIGKILL'].entries()) {
      await until(async () => {
        await gateway.api('PATCH', schedules[0].path, { payload: round });
        return (await published(gateway, 'tick.10')).length > round;
      });
      await gateway.restart(signal);
    }

    for (const { type, next_at } of schedules) {
      assertEverySecond(await published(gateway, type, 5), next_at);
    }
  });

  test('deal with what was missed while down as catch_up says', async (t) => {
    const gateway = await startGateway(t, at('2031-05-01T00:10:00Z'));
    const paths = [];
    for (const catch_up of [undefined, 'all', 'none']) {
      const fields = { cron: '@hourly', type: catch_up ?? 'default', catch_up };
      paths.push((await createSchedule(gateway, fields)).path);
    }

    await gateway.restart('SIGKILL', at('2031-05-01T03:30:00Z'));
    for (const path of paths) {
      await until(async () => (await gateway.api('GET', path)).next_at.includes('T04:00'));
    }

    const hours = async (type) =>
      (await published(gateway, type)).map((time) => new Date(time).getUTCHours());
    assert.deepEqual(await hours('default'), [3]);
    assert.deepEqual(await hours('all'), [1, 2, 3]);
    assert.deepEqual(await hours('none'), []);
  });

  test('occur once on the days that the clocks change', async (t) => {
    const gateway = await startGateway(t, at('2031-03-28T12:00:00Z'));
    const fields = { cron: '30 2 * * *', time_zone: 'Europe/Berlin', catch_up: 'all' };
    await createSchedule(gateway, { ...fields, type: 'spring' });
    await gateway.restart('SIGTERM', at('2031-03-31T12:00:00Z'));
    assert.deepEqual(
      await published(gateway, 'spring', 3),
      ['03-29T02:30+01:00', '03-30T03:00+02:00', '03-31T02:30+02:00'].map((time) =>
        Date.parse(`2031-${time}`),
      ),
    );

    await gateway.restart('SIGTERM', at('2031-10-25T12:00:00Z'));
    const { path } = await createSchedule(gateway, { ...fields, type: 'autumn' });
    await gateway.restart('SIGTERM', at('2031-10-26T02:45:00+01:00'));
    assert.deepEqual(await published(gateway, 'autumn', 1), [Date.parse('2031-10-26T02:30+02:00')]);
    assert.equal((await gateway.api('GET', path)).next_at, '2031-10-27T01:30:00.000Z');
  });

  test('repeat nothing when the clock is put back, even if paused and resumed', async (t) => {
    const gateway = await startGateway(t, at('2031-05-01T00:10:00Z'));
    const { path } = await createSchedule(gateway, { cron: '@hourly' });
    await gateway.restart('SIGTERM', at('2031-05-01T01:10:00Z'));
    await published(gateway, 'tick', 1);

    await gateway.restart('SIGTERM', at('2031-05-01T00:20:00Z'));
    await gateway.api('PATCH', path, { state: 'paused' });

    const { next_at } = await gateway.api('PATCH', path, { state: 'active' });
    assert.equal(next_at, '2031-05-01T02:00:00.000Z');
  });

  test('publish nothing while paused, and do not make up for it', async (t) => {
    const gateway = await startGateway(t);
    const { path } = await createSchedule(gateway, { cron: EVERY_SECOND, catch_up: 'all' });
    assert.equal((await gateway.api('PATCH', path, { state: 'paused' })).next_at, null);
    const before = await published(gateway, 'tick');

    await letTimePass(gateway);
    assert.deepEqual(await published(gateway, 'tick'), before);

    const { next_at, updated_at } = await gateway.api('PATCH', path, { state: 'active' });
    assert.ok(next_at > updated_at);
    const times = await published(gateway, 'tick', before.length + 1);
    assertEverySecond(times.slice(before.length), next_at);
  });

  test('stop when deleted, or when their tenant is erased', async (t) => {
    const gateway = await startGateway(t);
    const deleted = await createSchedule(gateway, { cron: EVERY_SECOND });
    await createSchedule(gateway, { cron: EVERY_SECOND, type: 'erased', tenant: 'acme' });
    await published(gateway, 'erased', 1);

    await gateway.api('DELETE', deleted.path);
    const task = await gateway.api('DELETE', '/v1/tenants/acme');
    const before = await published(gateway, 'tick');
    await until(async () => (await gateway.api('GET', `/v1/tasks/${task.id}`)).finished_at);
    await letTimePass(gateway);

    assert.deepEqual(await published(gateway, 'tick'), before);
    assert.deepEqual(await published(gateway, 'erased'), []);
    assert.deepEqual(await gateway.list('/v1/schedules'), []);
    assertProblem(await gateway.request('GET', deleted.path), 404, /no such schedule/);
  });

  test("wait for the tenant's rate limit, and lose nothing to it", async (t) => {
    const gateway = await startGateway(t);
    await gateway.api('PATCH', '/v1/tenants/slow', { publish_limit: '1/3s' });
    const { next_at } = await createSchedule(gateway, { cron: EVERY_SECOND, tenant: 'slow' });

    assertEverySecond(await published(gateway, 'tick', 2), next_at);

    const [first, second] = await gateway.list('/v1/events?order=oldest');
    assert.ok(Date.parse(second.created_at) - Date.parse(first.deliver_at) > 2500);
  });

  test('wait, and say why, while their zone is missing from the system', async (t) => {
    const gateway = await startGateway(t);
    const fields = { cron: EVERY_SECOND, time_zone: 'Asia/Tokyo' };
    const { id, next_at } = await createSchedule(gateway, fields);

    await gateway.restart('SIGTERM', { env: { TZDIR: scratchFolder(t) } });
    await until(() => gateway.output.includes(`${id} cannot run: time_zone Asia/Tokyo`));
    await gateway.restart('SIGTERM', { env: {} });

    assertEverySecond(await published(gateway, 'tick', 2), next_at);
  });

  test('show the next time that another cron implementation gives', async (t) => {
    const gateway = await startGateway(t, at('2031-05-17T13:41:07Z'));
    const field = (min, max) => {
      const value = fc.integer({ min, max });
      const range = fc.tuple(value, value).map(([a, b]) => `${Math.min(a, b)}-${Math.max(a, b)}`);
      const list = fc.uniqueArray(value, { minLength: 1, maxLength: 3 }).map(String);
      return fc.oneof(
        fc.constant('*'),
        list,
        range,
        range.map((text) => `${text}/3`),
      );
    };
    // Hours at which no clock changes, since the two differ there by design.
    const fields = fc.tuple(field(0, 59), field(5, 22), field(1, 28), field(1, 12), field(1, 6));
    const zone = fc.constantFrom('UTC', 'America/New_York', 'Asia/Kolkata', 'Australia/Sydney');

    const property = fc.asyncProperty(fields, zone, async (parts, tz) => {
      fc.pre(parts[1] !== '*');
      const cron = parts.join(' ');
      const made = await createSchedule(gateway, { cron, time_zone: tz });
      const reference = parser.parseExpression(cron, { tz, currentDate: made.created_at });
      assert.equal(made.next_at, reference.next().toISOString());
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test('can be listed and changed, with names that are unique in a tenant', async (t) => {
    const gateway = await startGateway(t, at('2031-05-01T00:10:00Z'));
    const fields = { cron: '0 9 * * *', name: 'standup', type: 'tick' };
    const { path, next_at } = await createSchedule(gateway, { ...fields, payload: [1] });
    const other = await createSchedule(gateway, { ...fields, tenant: 'acme' });
    assert.equal(next_at, '2031-05-01T09:00:00.000Z');
    assertProblem(await gateway.request('POST', '/v1/schedules', fields), 409, /name already/);

    const shown = await gateway.api('GET', path);
    const moved = await gateway.api('PATCH', path, { ...shown, time_zone: ' asia/bangkok ' });

    assert.equal(moved.time_zone, 'Asia/Bangkok');
    assert.equal(moved.next_at, '2031-05-01T02:00:00.000Z');
    assert.deepEqual(await gateway.list('/v1/schedules?name=standup'), [moved]);
    assert.equal((await gateway.list('/v1/schedules?name=standup&tenant=acme'))[0].id, other.id);
    assert.equal((await gateway.list('/v1/schedules?limit=1')).length, 2);
    assert.equal((await gateway.api('PATCH', path, { payload: null })).payload, null);
    assertProblem(await gateway.request('DELETE', `/v1/sources/src${other.id.slice(3)}`), 404);
  });

  test('refuse a bad document, naming the field and the position', async (t) => {
    const gateway = await startGateway(t, { flags: ['--max-payload', '1KiB'] });
    const cases = [
      [{ cron: null }, 'cron', /required/],
      [{ cron: '0 25 * * *' }, 'cron', /at character 3: the hour must be 0 to 23/],
      [{ cron: '0 0 31 FEB *' }, 'cron', /at character 5: this never occurs/],
      [{ cron: '0 9 * *' }, 'cron', /too few fields/],
      [{ time_zone: 'Mars/Olympus' }, 'time_zone', /IANA/],
      [{ time_zone: 'UTC+2' }, 'time_zone', /IANA/],
      [{ type: null }, 'type', /required/],
      [{ type: 'postern.tick' }, 'type', /own notices/],
      [{ catch_up: 'some' }, 'catch_up', /latest, all, none/],
      [{ Payload: 'text' }, 'payload', /lower case/],
      [{ payload: 'x'.repeat(1023) }, 'payload', /limit of 1KiB/, 413],
    ];
    for (const [fields, field, detail, status = 422] of cases) {
      const document = { cron: '@daily', type: 'tick', ...fields };
      const answer = await gateway.request('POST', '/v1/schedules', document);
      assertProblem(answer, status, detail);
      assert.equal(answer.json.field, field);
    }
    assert.deepEqual(await gateway.list('/v1/schedules'), []);
  });
});
