// Reading the feed, and running the commands that talk to a gateway.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import { afterTest } from './cleanup.js';
import { BINARY, environmentWith, TOKEN } from './gateway.js';
import { until } from './wait.js';

export const idsOf = (events) => events.map(({ id }) => id);
export const linesOf = (text) => text.split('\n').slice(0, -1);
export const eventsIn = (text) => linesOf(text).map((line) => JSON.parse(line));
export const feedPath = (query) => `/v1/feed?${new URLSearchParams(query)}`;

/** Every event from the query's cursor to the end of the log. */
export async function readFeed(gateway, query = {}) {
  const events = [];
  for (let page = { more: true, next: query.cursor ?? '' }; page.more; ) {
    page = await gateway.api('GET', feedPath({ limit: 5000, ...query, cursor: page.next }));
    events.push(...page.data);
  }
  return events;
}

/** Payloads that are hard to carry on one line, as `[content type, bytes]`. */
export const AWKWARD_PAYLOADS = [
  [
    'application/json',
    '{"z":1.10, "a":12345678901234567890123,"s":"\\u00e9é\u2028\\u0000\\ud83d"}',
  ],
  ['application/json', '{\r\n\t"pretty": [1e3, "a  b\\n", "\\\\", "\\""]\r\n}\n'],
  ['application/vnd.api+json', ' null '],
  ['application/json', '"a string"'],
  ['application/json', '\ufeff{"mark":1}'],
  ['application/json', '{"cut": '],
  ['application/json', `${'['.repeat(2000)}${']'.repeat(2000)}`],
  ['text/plain', 'two\nlines,\r"quoted" \\ 😀\u0001'],
  ['text/plain', ''],
  ['image/png', Uint8Array.from({ length: 256 }, (_, byte) => byte)],
].map(([type, payload]) => [type, Buffer.from(payload)]);

export async function publishAwkward(gateway, query = {}) {
  for (const [type, bytes] of AWKWARD_PAYLOADS) {
    await gateway.publish('thing.made', bytes, query, { 'content-type': type });
  }
}

/**
 * Opens the feed as server-sent events. `blocks` has the fields of each, with a comment under "";
 * `ending` resolves with whether the body ended properly.
 */
export async function openStream(gateway, query = {}, headers = {}) {
  const request = http.get(gateway.url + feedPath(query), {
    agent: false,
    headers: { authorization: `Bearer ${TOKEN}`, accept: 'text/event-stream', ...headers },
  });
  afterTest(gateway.t, () => request.destroy());
  const [response] = await once(request, 'response');
  request.on('error', () => {});
  const stream = { response, blocks: [], events: [], close: () => request.destroy() };
  let rest = '';
  response.setEncoding('utf8').on('data', (text) => {
    const blocks = (rest + text).split('\n\n');
    rest = blocks.pop();
    for (const block of blocks) {
      const fields = block.split(/\r|\n/).map((line) => /^(\w*): (.*)$/s.exec(line).slice(1));
      const { id, data, event } = Object.fromEntries(fields);
      stream.blocks.push(Object.fromEntries(fields));
      stream.lastId = id ?? stream.lastId;
      if (data && !event) stream.events.push(JSON.parse(data));
    }
  });
  stream.ending = new Promise((resolve) => {
    response.on('error', () => {}).on('close', () => resolve(response.complete));
  });
  stream.received = (count) => until(() => stream.events.length >= count, `${count} events`);
  return stream;
}

/** Starts a program that ends with the test. `exit` resolves with `{code, stdout, stderr}`. */
export function startProgram(t, [program, ...args], { env, input, output = 'pipe' } = {}) {
  const child = spawn(program, args, {
    env: environmentWith(env),
    stdio: ['pipe', output, 'pipe'],
  });
  const run = { child, stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name]?.setEncoding('utf8').on('data', (text) => {
      run[name] += text;
    });
  }
  // A command that stops at a bad line does not read the rest.
  child.stdin.on('error', () => {});
  if (input !== undefined) child.stdin.end(input);
  run.exit = once(child, 'close').then(([code]) => {
    assert.doesNotMatch(run.stderr, /Sanitizer|runtime error:|GLib-(CRITICAL|WARNING)/);
    return { code, stdout: run.stdout, stderr: run.stderr };
  });
  afterTest(t, () => {
    child.kill('SIGKILL');
    return run.exit;
  });
  return run;
}

export const accessTo = (gateway) => ({ POSTERN_URL: gateway.url, POSTERN_TOKEN: TOKEN });

/** Starts `postern ARGS` against the gateway. */
export function startCommand(gateway, args, options = {}) {
  return startProgram(gateway.t, [BINARY, ...args], { env: accessTo(gateway), ...options });
}

/** The same for one that must succeed. Returns `{stdout, stderr}`. */
export async function runCommand(gateway, args, options) {
  const result = await startCommand(gateway, args, options).exit;
  assert.equal(result.code, 0, result.stderr);
  return result;
}

/** Runs a shell command, in which $POSTERN is the binary, and returns what its terminal showed. */
export async function onTerminal(gateway, command) {
  const env = { ...accessTo(gateway), POSTERN: BINARY, SHELL: '/bin/sh' };
  const run = startProgram(gateway.t, ['script', '-qec', command, '/dev/null'], { env });
  const { code, stdout } = await run.exit;
  assert.equal(code, 0, stdout);
  return stdout;
}

export function untilPruned(gateway, id) {
  const isGone = async () => (await gateway.request('GET', `/v1/events/${id}`)).status === 404;
  return until(isGone, `${id} to be pruned`);
}
