// A stand-in for a Slack incoming webhook, which refuses what Slack documents that it refuses.
import assert from 'node:assert/strict';

const LONE_SURROGATE = /[\ud800-\udbff](?![\udc00-\udfff])|(?<![\ud800-\udbff])[\udc00-\udfff]/;

function checkText(text, most) {
  assert.equal(typeof text, 'string');
  assert.ok(text.length >= 1 && text.length <= most, `${text.length} characters, of ${most}`);
  assert.doesNotMatch(text, LONE_SURROGATE);
}

function checkTextObject(object, most, types = ['mrkdwn', 'plain_text']) {
  assert.ok(types.includes(object.type), `a text of type ${object.type}`);
  assert.ok(object.type === 'mrkdwn' || !('verbatim' in object));
  checkText(object.text, most);
}

function checkButton(button) {
  checkTextObject(button.text, 75, ['plain_text']);
  if ('url' in button) checkText(button.url, 3000);
  if ('value' in button) checkText(button.value, 2000);
}

function checkEach(items, most, check) {
  assert.ok(items.length <= most, `${items.length} items, of ${most}`);
  for (const item of items) check(item);
}

const BLOCKS = {
  divider() {},
  header: (block) => checkTextObject(block.text, 150, ['plain_text']),
  context: (block) => checkEach(block.elements, 10, (text) => checkTextObject(text, 3000)),
  actions: (block) => checkEach(block.elements, 25, checkButton),
  section(block) {
    if (block.text || !block.fields) checkTextObject(block.text, 3000);
    checkEach(block.fields ?? [], 10, (field) => checkTextObject(field, 2000));
    if (block.accessory) checkButton(block.accessory);
  },
};

export function checkSlackMessage(message) {
  if ('text' in message || !(message.blocks || message.attachments)) {
    checkText(message.text, 40_000);
  }
  checkEach(message.blocks ?? [], 50, (block) => BLOCKS[block.type](block));
}

/**
 * A receiver's behaviour. It takes one message a second, with a burst of two, and answers 429
 * beyond that. It gains `messages` (those taken), `refusals` and `throttled`.
 */
export function slackWebhook() {
  let credit = 2;
  let creditAt = 0;
  const webhook = (request) => {
    credit = Math.min(2, credit + (request.at - creditAt) / 1000);
    creditAt = request.at;
    if (credit < 1) {
      webhook.throttled++;
      return { status: 429, headers: { 'retry-after': '1' }, body: 'rate_limited' };
    }
    credit--;
    try {
      assert.equal(request.headers['content-type'], 'application/json');
      const message = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(request.body));
      checkSlackMessage(message);
      webhook.messages.push(message);
      return { status: 200, body: 'ok' };
    } catch (error) {
      webhook.refusals.push(error.message);
      return { status: 400, body: 'invalid_payload' };
    }
  };
  return Object.assign(webhook, { messages: [], refusals: [], throttled: 0 });
}
