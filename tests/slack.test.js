import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem, startGateway } from './support/gateway.js';
import { receiver, startReceiver, verify } from './support/receiver.js';
import { documentedJson, githubExamples, issueLabeled, PREVIEW } from './support/shaping.js';
import { checkSlackMessage, slackWebhook } from './support/slack.js';
import { inParallel, until } from './support/wait.js';

const format = 'slack';
const mrkdwn = (text) => ({ type: 'mrkdwn', text });
const plain = (text) => ({ type: 'plain_text', text });
const section = (text) => ({ type: 'section', text: mrkdwn(text) });

/** The message for a sample, which must be one that Slack would take. */
async function render(gateway, template, payload, more) {
  const { body, error } = await gateway.api('POST', PREVIEW, {
    format,
    template,
    payload,
    ...more,
  });
  assert.equal(error, null);
  checkSlackMessage(body);
  return body;
}

describe('Slack', { concurrency: true }, () => {
  test('with no template, a message tells what happened and links to it', async (t) => {
    const gateway = await startGateway(t);
    const slack = slackWebhook();
    const hook = await gateway.subscribe(slack, { format });
    const payload = issueLabeled('P1', { title: 'a < b <!here>' });
    const { id } = await gateway.publish('github.issues.labeled', payload, { key: 'repo#1' });
    await gateway.eventIs(id, 'completed');

    verify(hook.requests[0], hook.secret);
    assert.deepEqual(slack.messages[0].text.split('\n'), [
      '*github.issues.labeled* · repo#1',
      `<${payload.issue.html_url}|a &lt; b &lt;!here&gt;>`,
      '• action: labeled',
      '• label: P1',
      '• repository: Codertocat/Hello-World',
      '• sender: Codertocat',
      `\`${id}\``,
    ]);
  });

  test('with no template, any payload gives a short message with no markup of its own', async (t) => {
    const gateway = await startGateway(t);
    const noisy = '<!channel> & 😀'.repeat(500);
    const wide = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [n + noisy, noisy]));
    const payloads = [
      ...githubExamples().map(({ payload }) => payload),
      ...[{}, [], 7, noisy, [noisy, noisy], { ...wide, title: noisy, url: '!channel' }],
    ];
    await inParallel(payloads.length, 4, async (index) => {
      const { text } = await render(gateway, undefined, payloads[index], { key: '<!here>' });
      assert.ok(text.length < 4000, text);
      assert.doesNotMatch(text, /<(?!https?:)/);
    });

    const nested = { data: { object: { amount: 5, tags: ['a', 'b'], note: null } } };
    const { text } = await render(gateway, undefined, nested);
    assert.match(text, /\n• data\.object\.amount: 5\n• data\.object\.tags: a, b\n`evt_/);
    for (const [payload, line] of [
      ['disk <full>\n', '\ndisk &lt;full&gt;\n'],
      [Buffer.of(0, 255), '\n2 bytes that are not text\n'],
      ['', '*a*\n`evt_'],
    ]) {
      const { id: event } = await gateway.publish('a', payload);
      assert.ok((await render(gateway, undefined, undefined, { event })).text.includes(line));
    }
  });

  test('data is escaped once, and the template’s own links and mentions still work', async (t) => {
    const gateway = await startGateway(t);
    const payload = { title: 'List<T> & a -> b <!channel>', url: 'https://example.com/?a=1&b=2' };
    const template = '<!here> <{{payload.url}}|{{payload.title}}> &amp;';
    const text =
      '<!here> <https://example.com/?a=1&amp;b=2|List&lt;T&gt; &amp; a -&gt; b &lt;!channel&gt;> &amp;';
    assert.deepEqual(await render(gateway, template, payload), { text });

    const button = { type: 'button', text: plain('Open'), url: '{{payload.url}}' };
    assert.deepEqual(
      await render(gateway, [{ ...section(template), accessory: button }], payload),
      {
        blocks: [
          {
            type: 'section',
            text: { ...mrkdwn(text), verbatim: true },
            accessory: { ...button, url: payload.url },
          },
        ],
      },
    );
  });

  test('data cannot make a mention of a link, or bring blocks of its own', async (t) => {
    const gateway = await startGateway(t);
    const payload = { url: '!channel', user: 'U123', blocks: [section('<!channel>')] };
    const text = async (template) => (await render(gateway, template, payload)).text;
    assert.equal(await text('<{{payload.url}}|x> <@{{payload.user}}>'), '<?channel|x> <@U123>');
    assert.doesNotMatch(await text({ text: '{{payload.blocks}}' }), /</);
  });

  test('a message too long for Slack arrives shortened, with nothing split', async (t) => {
    const gateway = await startGateway(t);
    const slack = slackWebhook();
    const long = '{{payload.long}}';
    const linked = `${long} ${long} <{{payload.url}}|more>`;
    const template = {
      text: linked,
      blocks: [
        { type: 'header', text: plain(long) },
        { ...section(linked), fields: [mrkdwn(long)] },
        { type: 'context', elements: [mrkdwn(long)] },
        { type: 'actions', elements: [{ type: 'button', text: plain(long), value: long }] },
      ],
    };
    await gateway.subscribe(slack, { format, template, retry: { max_attempts: 1 } });
    const payload = { long: '😀&'.repeat(25_000), url: 'https://example.com/1' };
    await gateway.publish('a', payload);
    await until(() => slack.messages.length + slack.refusals.length);

    assert.deepEqual(slack.refusals, []);
    const [{ text, blocks }] = slack.messages;
    const whole = /^((😀|&amp;)+… ?)+(<https:\/\/example\.com\/1\|more>)?$/u;
    for (const [each, limit] of [
      [text, 40_000],
      [blocks[0].text.text, 150],
      [blocks[1].text.text, 3000],
      [blocks[1].fields[0].text, 2000],
      [blocks[2].elements[0].text, 3000],
      [blocks[3].elements[0].text.text, 75],
    ]) {
      assert.match(each, whole);
      assert.ok(each.length > limit - 12, `${each.length} of ${limit}`);
    }
    assert.ok(text.endsWith('|more>') && blocks[1].text.text.endsWith('|more>'));
  });

  test('text that just fits is left alone, and text that comes out empty is a dash', async (t) => {
    const gateway = await startGateway(t);
    const template = [{ type: 'header', text: plain('{{payload.s}}') }];
    const header = async (s) => (await render(gateway, template, { s })).blocks[0].text.text;
    assert.equal(await header('x'.repeat(150)), 'x'.repeat(150));
    assert.equal(await header('x'.repeat(151)), `${'x'.repeat(149)}…`);
    assert.equal(await header(null), '-');
  });

  test('a template that Slack would always refuse is refused when saved', async (t) => {
    const gateway = await startGateway(t);
    for (const [template, detail] of [
      [7, /must be text, an array of blocks, or an object/],
      [{ content: 'x' }, /must be text, an array of blocks, or an object/],
      ['', /not empty/],
      [{ blocks: '{{payload.blocks}}' }, /^template\.blocks must be an array/],
      [['x'], /^template\[0\] must be an object with a type/],
      [Array(51).fill({ type: 'divider' }), /more than the 50 items/],
      [[{ type: 'section', fields: Array(11).fill(plain('x')) }], /^template\[0\]\.fields .* 10/],
      [{ blocks: [section('x'.repeat(3001))] }, /^template\.blocks\[0\]\.text\.text .* 3000/],
    ]) {
      const answer = await gateway.request('POST', '/v1/subscriptions', { format, template });
      assertProblem(answer, 422, detail);
    }
  });

  test('a storm’s summary says so, unless the template tells the count itself', async (t) => {
    const gateway = await startGateway(t);
    const summary = (template) => render(gateway, template, 'x'.repeat(50_000), { collapsed: 12 });
    const note = '_Stands for 12 more events with the same key; this is the latest._';
    for (const template of [undefined, '{{payload}}', { attachments: [{ text: 'x' }] }]) {
      assert.ok((await summary(template)).text.endsWith(note));
    }
    assert.deepEqual((await summary([section('x')])).blocks[1].elements, [mrkdwn(note)]);
    assert.equal((await summary(Array(50).fill(section('x')))).blocks.length, 50);
    assert.deepEqual(await summary('{{event.collapsed}} times'), { text: '12 times' });
  });

  test('messages go at one a second, unless another rate is set', async (t) => {
    const gateway = await startGateway(t);
    const slack = slackWebhook();
    const hook = await gateway.subscribe(slack, { format });
    const began = performance.now();
    await gateway.publishMany('a', 3);
    await until(() => slack.messages.length === 3);
    assert.ok(hook.requests.at(-1).at - began >= 1900);

    const rate = async (change) => (await gateway.api('PATCH', hook.path, change)).rate_limit;
    assert.equal(await rate({ rate_limit: '5/s' }), '5/s');
    assert.equal(await rate({ rate_limit: null }), '1/s');
  });

  test('the URL is never shown, and sending its mask back keeps it', async (t) => {
    const gateway = await startGateway(t);
    const hook = await startReceiver(t, receiver.failsFirst(1));
    const secret = '/services/T0/B0/MARKER?token=MARKER';
    const { path, ...made } = await gateway.createSubscription({
      url: hook.url + secret,
      format,
      rate_limit: '100/s',
      retry: { initial: '10ms' },
    });
    assert.equal(made.url, `${hook.url}/***`);
    await gateway.restart();

    const shown = await gateway.api('GET', path);
    const seen = [shown, await gateway.api('PATCH', path, { ...shown, name: 'alerts' })];
    const { id } = await gateway.publish('a');
    seen.push(await gateway.eventIs(id, 'completed'), await gateway.attempts(id));
    assert.equal(hook.requests[1].url, secret);

    seen.push(await gateway.api('PATCH', path, { format: 'raw' }));
    seen.push(await gateway.list('/v1/subscriptions'), gateway.output);
    assert.doesNotMatch(JSON.stringify(seen), /MARKER/);
    assertProblem(await gateway.request('PATCH', path, { hide_url: false }), 422, /new url/);
    assertProblem(await gateway.request('POST', '/v1/subscriptions', shown), 422, /the real one/);
    const moved = await gateway.api('PATCH', path, { hide_url: false, url: `${hook.url}/open` });
    assert.equal(moved.url, `${hook.url}/open`);
  });

  test('the manual’s Block Kit template gives a message that Slack takes', async (t) => {
    const gateway = await startGateway(t);
    const { template } = JSON.parse(documentedJson('templates.md', 'With a template'));
    const { blocks } = await render(gateway, template, issueLabeled('P1'));
    assert.match(blocks[0].text.text, /^P1: Spelling error/);
  });
});
