import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { assertProblem, startGateway } from './support/gateway.js';
import { inParallel, seededRandom } from './support/wait.js';

const requestDiff = (gateway, from, to) =>
  gateway.request('GET', `/v1/events/${to.id}/diff?from=${from.id}`);

/** The answer for two JSON texts. */
async function diff(gateway, ...texts) {
  const [from, to] = await Promise.all(texts.map((text) => gateway.publish('thing.changed', text)));
  const answer = await requestDiff(gateway, from, to);
  assert.equal(answer.status, 200, answer.text);
  return answer;
}

async function assertApplies(gateway, fromText, toText) {
  const { json: patch, bytes } = await diff(gateway, fromText, toText);
  const patched = jsonPatch.applyPatch(JSON.parse(fromText), structuredClone(patch), true);
  assert.deepEqual(patched.newDocument, JSON.parse(toText), `${fromText} to ${toText}`);
  assert.ok(bytes.length <= 2 * Buffer.byteLength(toText) + 4096);
  return patch;
}

const NAMES = ['a', 'b', '', '~', '/', '~1', 'a/b', '0', '-', '"', '\\', '\n', '\0', 'é', '😀'];

const { value: anyValue } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, true, false, 0, 1, 2, '', 'a', '1', '\ud83d', '\ud83e', '\ufffd'),
    fc.oneof(fc.integer(), fc.fullUnicodeString(), fc.json({ maxDepth: 0 }).map(JSON.parse)),
    fc.array(tie('value'), { maxLength: 6 }),
    fc.array(fc.nat(3), { maxLength: 80, size: 'max' }),
    fc.dictionary(fc.constantFrom(...NAMES), tie('value'), { maxKeys: 6 }),
  ),
}));

/** A copy with some members and elements removed, added and changed. */
function edit(value, random, spare) {
  if (value === null || typeof value !== 'object') return random() < 0.2 ? spare() : value;
  const entries = Object.entries(value).flatMap(([name, item]) => [
    ...(random() < 0.1 ? [[NAMES[Math.floor(random() * NAMES.length)], spare()]] : []),
    ...(random() < 0.1 ? [] : [[name, edit(item, random, spare)]]),
  ]);
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

describe('the difference between two events', { concurrency: true }, () => {
  test('fast-json-patch turns from into to with every patch', async (t) => {
    const gateway = await startGateway(t);
    const values = fc.sample(anyValue, { seed: 6902, numRuns: 800 });
    await inParallel(values.length, 32, (index) => {
      const random = seededRandom(index);
      const spare = () => values[Math.floor(random() * values.length)];
      const to = index % 4 ? edit(values[index], random, spare) : spare();
      const texts = [values[index], to].map((each) => JSON.stringify(each, null, random() * 2));
      return assertApplies(gateway, ...texts);
    });
  });

  test('names only what changed, on one line and as it was spelled', async (t) => {
    const gateway = await startGateway(t);
    const answer = await diff(
      gateway,
      '{"state": "draft", "a/b~": {"total": 1}, "note": null}',
      '{"state": "caf\\u00e9", "a/b~": {"total": 12345678901234567890.10},\n "tags": [\n "a b", 1E3]}',
    );
    assert.equal(answer.headers['content-type'], 'application/json-patch+json');
    assert.equal(
      answer.text,
      '[{"op":"replace","path":"/a~1b~0/total","value":12345678901234567890.10},' +
        '{"op":"remove","path":"/note"},{"op":"replace","path":"/state","value":"caf\\u00e9"},' +
        '{"op":"add","path":"/tags","value":["a b",1E3]}]',
    );
  });

  test('another spelling is no difference, but the twentieth digit is', async (t) => {
    const gateway = await startGateway(t);
    const same = await diff(
      gateway,
      '{"a":[1,{"x":"é/","y":100}],"b":0.5,"c":1,"c":2}',
      ' { "\\u0062": 5e-1, "c": 2, "a": [ 1.0, { "y": 1e2, "x": "\\u00e9\\/" } ] }\r\n',
    );
    assert.deepEqual(same.json, []);
    const close = await diff(gateway, '[10000000000000000001]', '[10000000000000000002]');
    assert.equal(close.text, '[{"op":"replace","path":"/0","value":10000000000000000002}]');
  });

  test('a few edits to a long array take only a few operations', async (t) => {
    const gateway = await startGateway(t);
    const random = seededRandom(1);
    for (const element of [(n) => ({ n }), () => Math.floor(random() * 2), () => 0]) {
      const from = Array.from({ length: 20_000 }, (_, n) => element(n));
      const to = ['first', ...from.slice(0, 7000), ...from.slice(7001), 'last'];
      to.splice(15_000, 0, 'one', 'two');
      const patch = await assertApplies(gateway, JSON.stringify(from), JSON.stringify(to));
      assert.ok(patch.length <= 10, JSON.stringify(patch.slice(0, 10)));
    }
  });

  test('what cannot be patched in parts at a fair size is replaced whole', async (t) => {
    const gateway = await startGateway(t);
    const shapes = {
      [`${'/0'.repeat(32)}`]: (n) => `${'['.repeat(900)}${n}${']'.repeat(900)}`,
      [`/${'k'.repeat(300_000)}`]: (n) => `{"${'k'.repeat(300_000)}":[${Array(200_000).fill(n)}]}`,
      '/a': (n) => `{"a":{"__proto__":${n}}}`,
      '/b': (n) => `{"b":{"\\ud80${n}":0}}`,
    };
    for (const [path, shape] of Object.entries(shapes)) {
      const { json: patch } = await diff(gateway, shape(1), shape(2));
      assert.deepEqual(
        patch.map((each) => [each.op, each.path]),
        [['replace', path]],
      );
    }
  });

  test('says which event is missing, erased or not JSON', async (t) => {
    const gateway = await startGateway(t);
    const [good, erased, text] = await Promise.all(
      ['{}', '{}', 'plain words'].map((payload) => gateway.publish('thing.changed', payload)),
    );
    await gateway.api('DELETE', `/v1/events/${erased.id}/payload`);
    const cases = [
      [{ id: 'evt_00000000000001' }, 404, /no such event/],
      [erased, 410, /erased/],
      [text, 422, new RegExp(`${text.id} is not JSON`)],
    ];
    for (const [bad, status, detail] of cases) {
      const asFrom = await requestDiff(gateway, bad, good);
      assertProblem(asFrom, status, detail);
      assert.equal(asFrom.json.field, 'from');
      assertProblem(await requestDiff(gateway, good, bad), status, detail);
    }
    const bare = await gateway.request('GET', `/v1/events/${good.id}/diff`);
    assertProblem(bare, 422, /from is required/);
  });
});
