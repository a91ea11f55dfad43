import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, startGateway } from './support/gateway.js';
import { receiver } from './support/receiver.js';
import { documentedJson, issueLabeled, PREVIEW, spelled } from './support/shaping.js';
import { inParallel, seededRandom, until } from './support/wait.js';

const routesOf = (event) => event.deliveries.map(({ subscription }) => subscription);

/** Each row is a filter, a payload that passes it and one that does not, all as JSON text. */
async function assertSeparates(t, rows) {
  const gateway = await startGateway(t);
  for (const [filter, passing, failing] of rows) {
    const passes = async (payload) =>
      (await gateway.api('POST', PREVIEW, spelled({ filter, payload }))).matched;
    assert.equal(await passes(passing), true, `${filter} on ${passing}`);
    assert.equal(await passes(failing), false, `${filter} on ${failing}`);
  }
}

describe('filters', { concurrency: true }, () => {
  test('only events that pass are delivered, as they came, before and after a restart', async (t) => {
    const gateway = await startGateway(t);
    const filter = { 'issue.labels.name': 'P1' };
    const urgent = await gateway.subscribe(receiver.accepts(), { filter });

    for (const round of [1, 2]) {
      const other = await gateway.publish('issue', issueLabeled('P2'));
      const text = JSON.stringify(issueLabeled('P1'), null, 1);
      const wanted = await gateway.publish('issue', text);
      await gateway.eventIs(wanted.id, 'completed');
      assert.equal(other.state, 'unmatched');
      assert.equal(urgent.requests.length, round);
      assert.equal(urgent.requests.at(-1).body.toString(), text);
      assert.deepEqual((await gateway.api('GET', urgent.path)).filter, filter);
      if (round === 1) await gateway.restart();
    }
  });

  test('each operator does what its name says', (t) =>
    assertSeparates(t, [
      ['{"a":"x"}', '{"a":"x"}', '{"a":"X"}'],
      ['{"a":1}', '{"a":1}', '{"a":"1"}'],
      ['{"a":false}', '{"a":false}', '{"a":0}'],
      ['{"a":null}', '{"a":null}', '{}'],
      ['{"a":{"$eq":""}}', '{"a":""}', '{"a":null}'],
      ['{"a":{"$ne":1}}', '{}', '{"a":[2,1]}'],
      ['{"a":{"$gt":5}}', '{"a":5.01}', '{"a":5}'],
      ['{"a":{"$gte":5}}', '{"a":5}', '{"a":"6"}'],
      ['{"a":{"$lt":-5}}', '{"a":-50}', '{"a":-5}'],
      ['{"a":{"$lte":"2030-01-31"}}', '{"a":"2030-01-31"}', '{"a":"2030-02-01"}'],
      ['{"a":{"$gt":1,"$lt":3}}', '{"a":2}', '{"a":3}'],
      ['{"a":{"$in":["x",2,null]}}', '{"a":2.0}', '{"a":"2"}'],
      ['{"a":{"$nin":["x","y"]}}', '{}', '{"a":"y"}'],
      ['{"a":{"$exists":true}}', '{"a":null}', '{"b":1}'],
      ['{"a.0":{"$exists":false}}', '{"a":[]}', '{"a":[0]}'],
      ['{"a":{"$prefix":"refs/tags/"}}', '{"a":"refs\\/tags\\/v1"}', '{"a":"refs/tag"}'],
      ['{"a":{"$contains":"P1"}}', '{"a":"a P10 issue"}', '{"a":["P10"]}'],
      ['{"a":{"$contains":1}}', '{"a":[3,1]}', '{"a":1}'],
      ['{"$and":[{"a":1},{"a":2}]}', '{"a":[1,2]}', '{"a":[1]}'],
      ['{"$or":[{"a":1},{"b":1}]}', '{"b":1}', '{"c":1}'],
      ['{"$not":{"a":1,"b":1}}', '{"a":1}', '{"a":1,"b":1}'],
      ['{"a":{"$not":{"$prefix":"x"}}}', '{"a":"y"}', '{"a":"xy"}'],
      ['{"a":{"$or":[0,{"$GT":9}]}}', '{"a":10}', '{"a":5}'],
    ]));

  test('paths look into arrays, and can name any member', (t) =>
    assertSeparates(t, [
      ['{"a.b.c":1}', '{"a":[{"b":[{"c":0}]},7,{"b":[{"c":[1]}]}]}', '{"a":[{"b":1}]}'],
      ['{"a.1.b":1}', '{"a":[{},{"b":1}]}', '{"a":[{"b":1}]}'],
      ['{"a.0":1}', '{"a":{"0":1}}', '{"a":{"1":1}}'],
      ['{"id":1}', '[{"id":2},{"id":1}]', '[[{"id":1}]]'],
      ['{"a\\\\.b":1}', '{"a.b":1}', '{"a":{"b":1}}'],
      ['{"\\\\$ref":1}', '{"$ref":1}', '{"ref":1}'],
      ['{"first name":"é😀"}', '{"\\u0066irst name":"\\u00e9\\ud83d\\ude00"}', '{"first":"é😀"}'],
      ['{"a":"x\\u0000y"}', '{"a":"x\\u0000y"}', '{"a":"x\\u0000z"}'],
      ['{"a":{"$prefix":"x"}}', '{"a":"x\\ud83d"}', '{"a":"\\ude00x"}'],
      ['{"a":2}', '{"a":1,"a":2}', '{"a":2,"a":1}'],
      ['{"b":1}', '{ "a" : "\\\\" ,\r\n\t"b" : 1 }', '{"a":"\\",\\"b\\":1"}'],
    ]));

  test('numbers are compared exactly, however large and however spelled', (t) =>
    assertSeparates(t, [
      ['{"a":9007199254740993}', '{"a":9007199254740993}', '{"a":9007199254740992}'],
      ['{"a":18446744073709551615}', '{"a":18446744073709551615}', '{"a":18446744073709551614}'],
      [
        '{"a":{"$lt":-9223372036854775807}}',
        '{"a":-9223372036854775808}',
        '{"a":-9223372036854775807}',
      ],
      ['{"a":100}', '{"a":1.00E+2}', '{"a":100.00000000000000001}'],
      ['{"a":0.05}', '{"a":5e-2}', '{"a":0.5}'],
      ['{"a":0}', '{"a":-0.0e9}', '{"a":1e-999}'],
      ['{"a":{"$gt":1e300}}', '{"a":1e99999999999999999999}', '{"a":-1e999}'],
    ]));

  test('a large integer in a filter is stored and shown as written', async (t) => {
    const gateway = await startGateway(t);
    const filter = '{"id": 18446744073709551615, "rate": {"$lt": 0.10}}';
    const { id, path } = await gateway.createSubscription(spelled({ filter }));
    await gateway.api('PATCH', path, { name: 'renamed' });
    await gateway.restart();

    assert.ok((await gateway.request('GET', path)).text.includes(filter));
    const same = await gateway.publish('a', '{"id":18446744073709551615,"rate":0}');
    const near = await gateway.publish('a', '{"id":18446744073709551614,"rate":0}');
    assert.deepEqual([routesOf(same), routesOf(near)], [[id], []]);
  });

  test('a payload that is not JSON passes no filter, not even a negative one', async (t) => {
    const gateway = await startGateway(t);
    const plain = await gateway.createSubscription();
    for (const filter of [{}, { $not: { a: 1 } }, { a: { $exists: false } }]) {
      await gateway.createSubscription({ filter });
    }
    const deep = `${'['.repeat(100_000)}${']'.repeat(100_000)}`;
    const bytes = Buffer.from('{"a":"\xff"}', 'latin1');
    for (const payload of ['', 'a=2', '{"a":2', '{"a":2}x', '{"a":2}\0', '{"a":2,}', bytes, deep]) {
      assert.deepEqual(routesOf(await gateway.publish('a', payload)), [plain.id]);
    }
    const marked = await gateway.publish('a', '\ufeff{}\r\n', {}, { 'content-type': 'text/plain' });
    assert.equal(marked.deliveries.length, 4);
  });

  test('UTF-8 is checked wherever in a payload a character falls', async (t) => {
    const gateway = await startGateway(t);
    await gateway.createSubscription({ filter: {} });
    for (let offset = 120; offset < 132; offset++) {
      const passes = async (...bytes) => {
        const parts = [`"${'x'.repeat(offset)}`, bytes, `${'x'.repeat(200)}"`];
        const event = await gateway.publish(
          'a',
          Buffer.concat(parts.map((each) => Buffer.from(each))),
        );
        return event.deliveries.length > 0;
      };
      const outcomes = [
        passes(0xf0, 0x9f, 0x98, 0x80),
        passes(0xf0, 0x9f),
        passes(0x80),
        passes(0),
      ];
      assert.deepEqual(await Promise.all(outcomes), [true, false, false, false]);
    }
  });

  test('a filter can be replaced and removed, and a refused change leaves it', async (t) => {
    const gateway = await startGateway(t);
    const { path } = await gateway.createSubscription({ filter: { a: 1 } });
    const passes = async (payload) => (await gateway.publish('a', payload)).deliveries.length > 0;

    await gateway.api('PATCH', path, { filter: { b: 1 } });
    assertProblem(await gateway.request('PATCH', path, { filter: { $bad: 1 } }), 422);
    assert.deepEqual([await passes({ a: 1 }), await passes({ b: 1 })], [false, true]);
    assert.equal((await gateway.api('PATCH', path, { filter: null })).filter, null);
    assert.ok(await passes('not JSON'));
  });

  test('a backfill sends only what passes the filter', async (t) => {
    const gateway = await startGateway(t);
    const ids = await gateway.publishMany('a', 10);
    const late = await gateway.subscribe(receiver.accepts(), { filter: { n: { $in: [2, 9] } } });
    const since = '2020-01-01T00:00:00Z';
    await gateway.api('POST', `${late.path}/replay`, { which: 'missing', since });

    await late.receivedAll([ids[2], ids[9]]);
    assert.equal((await gateway.list(`${late.path}/deliveries`)).length, 2);
  });

  test('a bad filter is refused with its place and the cure', async (t) => {
    const gateway = await startGateway(t);
    const many = (count) => Array.from({ length: count }, (_, n) => n);
    const nested = many(16).reduce((inner) => ({ $not: inner }), { a: 1 });
    for (const [filter, place, detail] of [
      ['a = 1', 'filter', /must be an object/],
      [{ $or: [{ a: 1 }, { b: { $gtee: 1 } }] }, 'filter.$or[1].b.$gtee', /choices are \$eq/],
      [{ $or: [] }, 'filter.$or', /one or more/],
      [{ $and: [1] }, 'filter.$and[0]', /must be an object/],
      [{ $gt: 1 }, 'filter.$gt', /needs a field/],
      [{ a: { $gt: true } }, 'filter.a.$gt', /a number or a string/],
      [{ a: { $in: 'x' } }, 'filter.a.$in', /an array/],
      [{ a: { $in: [{}] } }, 'filter.a.$in', /an array/],
      [{ a: { $exists: 'true' } }, 'filter.a.$exists', /true or false/],
      [{ a: { $prefix: 1 } }, 'filter.a.$prefix', /a string/],
      [{ a: ['x', 'y'] }, 'filter.a', /\$in/],
      [{ a: {} }, 'filter.a', /is empty/],
      [{ issue: { state: 'open' } }, 'filter.issue.state', /with a dot/],
      [{ 'a..b': 1 }, 'filter.a..b', /empty name/],
      [{ '': 1 }, 'filter.', /empty name/],
      [{ 'a[0]': 1 }, 'filter.a[0]', /labels\.0\.name/],
      [{ 'a.*.b': 1 }, 'filter.a.*.b', /any element/],
      [{ 'a ': 1 }, 'filter.a ', /a space/],
      [{ [many(17).join('.')]: 1 }, 'filter.0.1', /more than 16 names/],
      [{ ['é'.repeat(300)]: 1 }, 'filter.é', /512 bytes/],
      [{ a: { $in: many(1001) } }, 'filter.a.$in', /up to 1000/],
      [{ $or: many(129).map((a) => ({ a })) }, 'filter.$or[128].a', /128 comparisons/],
      [nested, 'filter.$not.$not', /more than 16 deep/],
      [{ a: 'x'.repeat(16 * 1024) }, 'filter', /16 KiB/],
    ]) {
      const answer = await gateway.request('POST', '/v1/subscriptions', { filter });
      assertProblem(answer, 422, detail);
      assert.ok(answer.json.field.startsWith(place), answer.text);
      assert.ok(answer.json.detail.startsWith(place), answer.text);
    }
    const save = (filter) => gateway.request('POST', '/v1/subscriptions', spelled({ filter }));
    assertProblem(await save('{"a":1,\n"a":2}'), 422, /line 2, column 3: duplicate/);
    const send = (text) => gateway.request('POST', '/v1/subscriptions', text);
    assertProblem(await send(' '), 400, /body is empty/);
    assertProblem(await send('{"name":"\\u0000"}'), 400, /\\u0000 is not allowed here/);
    assertProblem(await send('\ufeff\r\n\n{"filter":{\n},"url":1,"url":2}'), 400, /line 4, /);
    assertProblem(await save('{"a":}'), 400, /at column 16/);
    assertProblem(await save(`${'['.repeat(9000)}${']'.repeat(9000)}`), 400, /nested too deeply/);
    assert.deepEqual(await gateway.list('/v1/subscriptions'), []);
  });

  test('the manual’s filter and its explanation are as written', async (t) => {
    const gateway = await startGateway(t);
    await gateway.createSubscription(documentedJson('filters.md', 'Filters'));
    const publish = (label) => gateway.publish('github.issues.labeled', issueLabeled(label));
    assert.equal((await publish('P1')).deliveries.length, 1);

    const [row] = await gateway.list(`/v1/events/${(await publish('P2')).id}/explain`);
    const [written] = JSON.parse(documentedJson('filters.md', 'Explain')).data;
    assert.deepEqual(row, { ...written, subscription: row.subscription });
  });
});

describe('explain', { concurrency: true }, () => {
  test('says for each of the tenant’s subscriptions why it did or did not get the event', async (t) => {
    const gateway = await startGateway(t);
    const make = (name, fields) => gateway.createSubscription({ name, tenant: 'acme', ...fields });
    await make('all');
    await make('stranger', { tenant: 'other' });
    await make('operator', { tenant: '*', types: ['order.*'] });
    await make('large', { filter: { $and: [{ paid: true }, { amount: { $gte: 100 } }] } });
    await make('either', { filter: { $or: [{ vip: { $exists: true } }, { paid: false }] } });
    const edited = await make('edited', { filter: { amount: 1 } });
    const replayed = await make('replayed', { types: [] });
    const event = await gateway.publish(
      'invoice.paid',
      { paid: true, amount: 7 },
      { tenant: 'acme' },
    );
    await make('late');
    await until(() => Date.now() > Date.parse(event.created_at));
    await gateway.api('PATCH', edited.path, { filter: null });
    await gateway.api('POST', `/v1/events/${event.id}/replay`, { subscription: replayed.id });

    const rows = await gateway.list(`/v1/events/${event.id}/explain?limit=2`);
    assert.deepEqual(
      rows.map((row) => [
        row.name,
        row.matched,
        row.reason,
        row.clause,
        row.state,
        row.changed_since,
      ]),
      [
        ['all', true, 'matched', null, 'pending', false],
        ['operator', false, 'type', null, null, false],
        ['large', false, 'filter', 'filter.$and[1].amount.$gte', null, false],
        ['either', false, 'filter', 'filter.$or', null, false],
        ['edited', false, 'changed', null, null, true],
        ['replayed', false, 'added', null, 'pending', false],
        ['late', false, 'created_later', null, null, false],
      ],
    );
    assert.match(rows[1].detail, /invoice\.paid matches none of the types \[order\.\*\]/);
    assert.match(rows[2].detail, /amount must be at least 100, but is 7\./);
    assert.match(rows[3].detail, /vip must exist, but is missing; paid must be false, but is true/);
  });

  test('says when the payload is not JSON, is erased or was a test', async (t) => {
    const gateway = await startGateway(t);
    await gateway.createSubscription({ filter: { a: 1 } });
    const other = await gateway.createSubscription();
    const reasons = async ({ id }) =>
      (await gateway.list(`/v1/events/${id}/explain`)).map(({ reason }) => reason);

    const event = await gateway.publish('a', 'a=1');
    assert.deepEqual(await reasons(event), ['not_json', 'matched']);
    await gateway.api('DELETE', `/v1/events/${event.id}/payload`);
    assert.deepEqual(await reasons(event), ['erased', 'matched']);
    assert.deepEqual(await reasons(await gateway.api('POST', `${other.path}/test`)), [
      'test',
      'test',
    ]);
    assertProblem(await gateway.request('GET', '/v1/events/evt_00000000000001/explain'), 404);
  });
});

// The rules of the manual, as plainly as they can be written.
const isObject = (value) => value?.constructor === Object;

function valuesAt(value, [name, ...rest]) {
  if (name === undefined) return [value];
  const inside = (holder) => (name in holder ? valuesAt(holder[name], rest) : []);
  if (Array.isArray(value) && !/^\d+$/.test(name)) return value.filter(isObject).flatMap(inside);
  return Array.isArray(value) || isObject(value) ? inside(value) : [];
}

const ordered = (holds) => (values, operand) =>
  values.flat().some((value) => typeof value === typeof operand && holds(value, operand));

const COMPARISONS = {
  $eq: (values, operand) => values.flat().includes(operand),
  $ne: (values, operand) => !values.flat().includes(operand),
  $in: (values, list) => values.flat().some((value) => list.includes(value)),
  $nin: (values, list) => !values.flat().some((value) => list.includes(value)),
  $gt: ordered((a, b) => a > b),
  $gte: ordered((a, b) => a >= b),
  $lt: ordered((a, b) => a < b),
  $lte: ordered((a, b) => a <= b),
  $prefix: ordered((a, b) => a.startsWith(b)),
  $exists: (values, wanted) => values.length > 0 === wanted,
  $contains: (values, operand) =>
    values.some(
      (value) =>
        (Array.isArray(value) || (typeof value === 'string' && typeof operand === 'string')) &&
        value.includes(operand),
    ),
};

function reference(condition, payload, values) {
  if (!isObject(condition)) return COMPARISONS.$eq(values, condition);
  const holds = (inner) => reference(inner, payload, values);
  return Object.entries(condition).every(([name, operand]) => {
    if (name === '$and') return operand.every(holds);
    if (name === '$or') return operand.some(holds);
    if (name === '$not') return !holds(operand);
    if (name in COMPARISONS) return COMPARISONS[name](values, operand);
    return reference(operand, payload, valuesAt(payload, name.split('.')));
  });
}

function generators(random) {
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const some = (least, most, make) =>
    Array.from({ length: least + Math.floor(random() * (most - least + 1)) }, make);
  const name = () => pick(['a', 'a', 'b', 'é"', '0']);
  const string = () => pick(['', 'a', 'ab', 'b', '1', 'a"\\', '],{:', '😀\n']);
  const number = () => pick([0, 1, -1, 2, 10, -10, 0.5, 0.05, 1.25, 100]);
  const scalar = () => pick([string, string, number, number, () => pick([true, false, null])])();
  const array = (depth) => some(0, 3, () => value(depth - 1));
  const object = (depth) => Object.fromEntries(some(0, 5, () => [name(), value(depth - 1)]));
  const value = (depth) => pick(depth > 0 ? [scalar, array, object] : [scalar])(depth);

  const operand = (operator) => {
    if (operator === '$in' || operator === '$nin') return some(0, 6, scalar);
    if (operator === '$exists') return pick([true, false]);
    if (operator === '$prefix') return string();
    return /^\$[gl]t/.test(operator) ? pick([string, number])() : scalar();
  };
  const comparison = (operator = pick(Object.keys(COMPARISONS))) => [operator, operand(operator)];
  const logic = (inner) =>
    random() < 0.3 ? ['$not', inner()] : [pick(['$and', '$or', '$or']), some(1, 3, inner)];
  const members = (depth, inner, leaf) =>
    Object.fromEntries(
      some(1, pick([1, 2]), () =>
        depth && random() < 0.3 ? logic(() => inner(depth - 1)) : leaf(),
      ),
    );
  const condition = (depth) => (random() < 0.2 ? scalar() : members(depth, condition, comparison));
  const field = () => [some(1, pick([1, 3]), name).join('.'), condition(1)];
  const filter = (depth) => members(depth, filter, field);

  const space = () => pick(['', '', ' ', '\r\n\t']);
  const unit = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const spellings = (item) => {
    if (Array.isArray(item)) return [`[${item.map(spell)}${space()}]`];
    if (isObject(item))
      return [`{${Object.entries(item).map((pair) => pair.map(spell).join(':'))}}`];
    if (typeof item === 'string')
      return [JSON.stringify(item), `"${item.split('').map(unit).join('')}"`];
    if (typeof item === 'number') return [`${item}`, item.toFixed(3), item.toExponential()];
    return [`${item}`];
  };
  const spell = (item) => space() + pick(spellings(item)) + space();
  return {
    filter: () => filter(2),
    payload: () => pick([object, object, object, array])(3),
    spell,
  };
}

test('random filters agree with a simple reference, however the JSON is spelled', async (t) => {
  const gateway = await startGateway(t);
  const make = generators(seededRandom(20300131));
  const filters = Array.from({ length: 150 }, make.filter);
  const payloads = Array.from({ length: 200 }, make.payload);
  const [filterTexts, payloadTexts] = [filters, payloads].map((items) => items.map(make.spell));
  const subscriptions = await inParallel(filters.length, 16, (index) =>
    gateway.createSubscription(spelled({ filter: filterTexts[index] })),
  );

  let passes = 0;
  await inParallel(payloads.length, 8, async (index) => {
    const event = await gateway.publish('a', payloadTexts[index]);
    const routes = routesOf(event);
    passes += routes.length;
    for (const [n, filter] of filters.entries()) {
      const expected = reference(filter, payloads[index]);
      if (routes.includes(subscriptions[n].id) === expected) continue;
      assert.fail(`${filterTexts[n]} on ${payloadTexts[index]} should give ${expected}`);
    }
    if (index % 40 > 0) return;
    for (const row of await gateway.list(`/v1/events/${event.id}/explain?limit=1000`)) {
      assert.equal(row.reason, routes.includes(row.subscription) ? 'matched' : 'filter');
      assert.equal(row.matched, row.clause === null);
    }
  });
  const share = passes / filters.length / payloads.length;
  assert.ok(share > 0.15 && share < 0.85, `a share of ${share} passed`);
});
