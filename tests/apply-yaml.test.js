import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startConfigured } from './support/configuration.js';

const entry = (...lines) => ['subscriptions:\n  - name: a', ...lines].join('\n    ');
const NOTHING = ['Nothing to do; 1 unchanged.'];

test('a configuration file', async (t) => {
  const gateway = await startConfigured(t);

  await t.test('keeps text as text, and numbers as they are spelled', async () => {
    await gateway.apply(
      entry(
        'description: no',
        'types: [404, a.#, "#", 1.10]',
        'headers: {X-Version: 010, X-On: true}',
        'max_concurrency: 010',
        'hide_url: True',
        'filter: {n: {$in: [1.50, 9007199254740993, 1E+2, "010", 2030-01-01, 12:30, ~, !!str 1]}}',
        'format: template',
        `template: {sum: "\${{payload.n}}", ok: TRUE, text: "$\${A}"}`,
      ),
    );
    const { text, json } = await gateway.request('GET', (await gateway.named('a')).path);
    assert.deepEqual([json.description, json.max_concurrency, json.hide_url], ['no', 10, true]);
    assert.deepEqual(json.types, ['404', 'a.#', '#', '1.10']);
    assert.deepEqual(json.template, { sum: `\${{payload.n}}`, ok: true, text: `\${A}` });
    assert.ok(text.includes('[1.50,9007199254740993,1E+2,"010","2030-01-01","12:30",null,"1"]'));
    assert.match(await gateway.dump(), /X-Version: '\*\*\*'/);
    assert.match(await gateway.dump('--secrets'), /X-Version: "010"\n +X-On: "true"/);
  });

  await t.test('reads the escapes that JSON has for an emoji', async () => {
    const escapes = String.raw`\ud83d\udE00 \\ud83d\\ude00 \\\ud83d\ude00`;
    await gateway.apply(`{"subscriptions": [{"name": "a", "description": "${escapes}"}]}\n`);
    assert.equal((await gateway.named('a')).description, JSON.parse(`"${escapes}"`));
  });

  await t.test('means the same however it was saved or arranged', async () => {
    const plain = entry('description: é', 'timeout: 90s', 'retry: {factor: 2}\n');
    await gateway.apply(plain);
    for (const text of [
      `\ufeff${plain.replaceAll('\n', '  \r\n\r\n')}`,
      Buffer.from(`\ufeff${plain}`, 'utf16le'),
      `# A comment\n---\n${plain}sources:\n---\n`,
      '{"Subscriptions": [{"NAME": " a", "description": "\\u00e9",\t"timeout": "1.5m", "retry": {"Factor": 2.0}}]}',
      `x-one: &one {timeout: 90s, description: other}\nx-two: &two {timeout: 1s, retry: {factor: 2}}\nx-unused: \${UNSET}\n${entry('<<: [*one, *two]', 'description: é')}`,
    ]) {
      assert.deepEqual(await gateway.apply(text), NOTHING);
    }
  });

  await t.test('takes a variable as one piece of text, whatever it holds', async () => {
    const VALUE = `1", "b": *c # \${OTHER}\n  - name: injected`;
    const env = { VALUE, NUMBER: '5' };
    await gateway.apply(
      entry(`max_concurrency: \${NUMBER}`, 'filter:', `  a: \${VALUE}`, `  n: \${NUMBER}`),
      { env },
    );
    const all = await gateway.list('/v1/subscriptions');
    assert.deepEqual([all.length, all[0].max_concurrency], [1, 5]);
    assert.deepEqual(all[0].filter, { a: VALUE, n: '5' });
  });

  await t.test('is refused, with the line, where it could be misread', async () => {
    const before = await gateway.everything();
    await gateway.refuses(
      entry(
        `url: \${UNSET}`,
        `description: \${EMPTY}`,
        `secret: \${A:-b}`,
        'types: #.paid',
        'filter:',
        '  country: no',
        '  zip: 010',
        '  size: 1_000',
        'channels:',
        '  - #a',
      ),
      [
        [3, /UNSET is not set/],
        [4, /EMPTY is empty/],
        [5, /is written \$\{NAME\}/],
        [6, /types lacks a value.*quotes/],
        [8, /no is ambiguous/],
        [9, /010 is ambiguous/],
        [10, /1_000 is ambiguous/],
        [12, /channels lacks a value/],
      ],
      { env: { EMPTY: '' } },
    );
    const bomb = Array.from({ length: 30 }, (_, n) => `&a${n + 1} [${`*a${n},`.repeat(10)}]`);
    for (const [text, line, pattern] of [
      [entry('timeout: 1s', 'timeout: 2s'), 4, /timeout is on line 3 already/],
      [entry('timeout: 1s', 'Timeout: 2s'), 3, /given twice/],
      [entry('hide_url: no'), 3, /false, true/],
      [entry('types: [#]', 'timeout: 1s'), 3, /# starts a comment/],
      [entry('types: [*.paid]'), 3, /starts with \*.*quotes/],
      [entry('tenant: *acme'), 3, /No anchor &acme/],
      [entry('filter: &self {a: *self}'), 3, /No anchor &self/],
      [entry('template: {{payload.a}}'), 3, /placeholder.*quotes/],
      [entry('description: a: b'), 3, /colon and a space/],
      [entry('description: "open', 'timeout: 1s'), 3, /quoted scalar/],
      [entry('secret: !env KEY'), 3, /Tags/],
      [entry('retry:\u00a0', '  factor: 2'), 3, /no-break space/],
      [entry('<<: text'), 2, /takes maps/],
      ['subscriptions:\n\t- name: a', 2, /not tabs/],
      [`${entry()}\n---\nsources: []`, 3, /second document/],
      [Buffer.from(entry('description: é\n'), 'latin1'), 3, /not UTF-8/],
      ['# Nothing yet\n', 1, /empty/],
      ['- name: a', 1, /must be a map/],
      ['subscriptions:\n  a: {}', 1, /must be a list/],
      [`a: 1\nx-bomb: [&a0 a, ${bomb.join()}]`, 2, /too large/],
      [`a: ${'['.repeat(1_000_000)}`, 1, /more than 64 levels/],
    ]) {
      await gateway.refuses(text, [[line, pattern]], { flags: ['--prune'] });
    }
    assert.deepEqual(await gateway.everything(), before);
  });

  await t.test('may be nested and aliased up to the limits', async () => {
    const payload = `${'['.repeat(61)}1${']'.repeat(61)}`;
    const many = `x-many: [&a [${'a,'.repeat(1000)}], ${'*a,'.repeat(1500)}]`;
    await gateway.apply(
      `${many}\nschedules: [{name: a, cron: "@yearly", type: a, payload: ${payload}}]`,
    );
    assert.equal(JSON.stringify((await gateway.list('/v1/schedules'))[0].payload), payload);
  });
});
