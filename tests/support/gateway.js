import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterTest, scratchFolder } from './cleanup.js';
import { startReceiver } from './receiver.js';
import { until } from './wait.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BINARY = process.env.TEST_BINARY ?? join(ROOT, 'build/postern');
/** "address" or "thread" when the binary is sanitized, and so slower and larger. */
export const SANITIZER = process.env.TEST_SANITIZER ?? '';
/** If set, gateways keep their data in this PostgreSQL, unless a test is about SQLite's files. */
export const DATABASE = process.env.TEST_DATABASE;
let usualDatabase = DATABASE;

/** For a file of tests whose subject is SQLite's files. */
export function keepToSqlite() {
  usualDatabase = undefined;
}

/** Each data folder has a schema of its own. */
export const schemaOf = (folder) =>
  `t${createHash('sha256').update(folder).digest('hex').slice(0, 20)}`;

export const TOKEN = 'a-token-only-for-tests';

/** The caller's variables without Postern's and PostgreSQL's, and then `env`. */
export function environmentWith(env) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(POSTERN_|PG)/.test(name));
  return {
    ...Object.fromEntries(inherited),
    // GLib's own allocator hides leaks and locks from the sanitizers.
    G_SLICE: 'always-malloc',
    // So that a test's gateway and the user's own commands do not find each other.
    XDG_RUNTIME_DIR: '/dev/null',
    ...env,
  };
}

/** `wrapper` must exec the binary. */
function launch(args, { env = {}, wrapper = [], cwd } = {}) {
  const [program, ...rest] = [...wrapper, BINARY, ...args];
  const child = spawn(program, rest, {
    cwd,
    env: environmentWith(env),
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const run = { child, stdout: '', stderr: '', ended: false };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].on('data', (text) => {
      run[stream] += text;
    });
  }
  run.exit = once(child, 'close').then(([code, signal]) => {
    run.ended = true;
    return { code, signal, stdout: run.stdout, stderr: run.stderr };
  });
  return run;
}

function assertNoReport(output) {
  assert.doesNotMatch(output, /Sanitizer|runtime error:|GLib-(CRITICAL|WARNING)/, output);
}

/** Runs a command to its end, and returns `{code, signal, stdout, stderr}`. */
export async function runPostern(args, options) {
  const result = await launch(args, options).exit;
  assertNoReport(result.stderr);
  return result;
}

/** One HTTP request. A body that is not a string or bytes is sent as JSON. */
export function send(method, url, { body, headers, agent } = {}) {
  const raw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
  const all = { ...(raw ? {} : { 'content-type': 'application/json' }), ...headers };
  const given = Object.fromEntries(Object.entries(all).filter(([, value]) => value != null));
  return new Promise((resolve, reject) => {
    const client = String(url).startsWith('https:') ? https : http;
    const request = client.request(url, { method, headers: given, agent }, (response) => {
      const parts = [];
      response.on('data', (part) => parts.push(part)).on('error', reject);
      response.on('end', () => {
        const bytes = Buffer.concat(parts);
        resolve({
          status: response.statusCode,
          headers: response.headers,
          bytes,
          text: bytes.toString(),
          get json() {
            return JSON.parse(this.text);
          },
        });
      });
    });
    request.on('error', reject).end(raw ? body : JSON.stringify(body));
  });
}

/** Asserts that the answer is a problem document with this status and a fitting detail. */
export function assertProblem(answer, status, detail = /./) {
  assert.equal(answer.status, status, answer.text);
  assert.equal(answer.headers['content-type'], 'application/problem+json');
  assert.equal(answer.json.status, status);
  assert.match(answer.json.detail, detail);
}

class Gateway {
  port = 0;
  /** Everything that its processes before the current one printed. */
  #earlierOutput = '';

  constructor(t, options) {
    Object.assign(this, { t, options, data: options.data ?? join(scratchFolder(t), 'data') });
  }

  get url() {
    return `${this.options.trust ? 'https' : 'http'}://127.0.0.1:${this.port}`;
  }

  get pid() {
    return this.run.child.pid;
  }

  get output() {
    return this.#earlierOutput + (this.run ? this.run.stdout + this.run.stderr : '');
  }

  /** The variables that choose its database. */
  get databaseEnv() {
    const { sqlite, database = sqlite ? undefined : usualDatabase } = this.options;
    const { schema = schemaOf(this.data) } = this.options;
    return database ? { POSTERN_DATABASE: database, POSTERN_DATABASE_SCHEMA: schema } : {};
  }

  /** Starts it on the same port and data as before, with any of its options changed. */
  async start(changes = {}) {
    const {
      flags = [],
      allow = '127.0.0.0/8',
      env,
      wrapper,
    } = Object.assign(this.options, changes);
    const args = ['serve', '--listen', `127.0.0.1:${this.port}`, '--data', this.data, ...flags];
    if (allow) args.push('--allow-network', allow);
    this.#earlierOutput = this.output;
    const { trust } = this.options;
    this.agent = new (trust ? https : http).Agent({ keepAlive: true, ...trust });
    this.run = launch(args, {
      env: { POSTERN_TOKEN: TOKEN, ...this.databaseEnv, ...env },
      wrapper,
    });
    const address = () => /listening on https?:\S+:(\d+)/.exec(this.run.stdout);
    await until(() => this.run.ended || address(), 'the gateway to start');
    assert.ok(address(), this.output);
    this.port = Number(address()[1]);
    return this;
  }

  /** Returns `{code, signal}`. After SIGTERM, the exit must be clean. */
  async stop(signal = 'SIGTERM') {
    this.run.child.kill(signal);
    const result = await this.exited();
    if (signal === 'SIGTERM') assert.equal(result.code, 0, this.output);
    return result;
  }

  /** Waits for an exit that the test expects. Any other fails the test. */
  async exited() {
    const { run, agent } = this;
    run.expected = true;
    await until(() => run.ended, 'the gateway to exit').finally(() => run.child.kill('SIGKILL'));
    agent.destroy();
    assertNoReport(this.output);
    return run.exit;
  }

  async restart(signal = 'SIGTERM', changes = {}) {
    await this.stop(signal);
    return this.start(changes);
  }

  /** Any request, with the token unless `headers` has `authorization: null`. */
  request(method, path, body, headers) {
    const all = { authorization: `Bearer ${TOKEN}`, ...headers };
    const ask = () => send(method, this.url + path, { body, headers: all, agent: this.agent });
    if (!SANITIZER || !usualDatabase || this.options.database) return ask();
    // Sanitized and on a busy machine, a node may be late for its heartbeat, and refuse until then.
    const isLate = ({ status, text }) => status === 503 && /cannot reach the database/.test(text);
    return until(() => ask().then((answer) => !isLate(answer) && answer), 'the node to be current');
  }

  /** A request that must succeed. Returns its JSON, if it has any. */
  async api(method, path, body, headers) {
    const answer = await this.request(method, path, body, headers);
    assert.ok(answer.status < 300, `${method} ${path}: ${answer.status} ${answer.text}`);
    return answer.text ? answer.json : undefined;
  }

  /** Every item of a list, across its pages. */
  async list(path) {
    const items = [];
    for (let cursor = ''; cursor !== null; ) {
      const page = await this.api(
        'GET',
        `${path}${path.includes('?') ? '&' : '?'}cursor=${cursor}`,
      );
      items.push(...page.data);
      cursor = page.next;
    }
    return items;
  }

  /** Starts a receiver and subscribes it. The receiver gains `id`, `secret` and `path`. */
  async subscribe(behaviour, fields = {}) {
    const subscriber = await startReceiver(this.t, behaviour);
    const made = await this.createSubscription({ url: `${subscriber.url}/hook`, ...fields });
    return Object.assign(subscriber, { id: made.id, secret: made.secret, path: made.path });
  }

  /** With no `url`, a pull subscription. The result gains `path`, its place in the API. */
  async createSubscription(fields = {}) {
    const made = await this.api('POST', '/v1/subscriptions', fields);
    return { ...made, path: `/v1/subscriptions/${made.id}` };
  }

  publish(type, payload = {}, query = {}, headers = {}) {
    return this.api(
      'POST',
      `/v1/events?${new URLSearchParams({ type, ...query })}`,
      payload,
      headers,
    );
  }

  /** Publishes in batches, with payloads `{n}` and what `line(n)` adds. Returns the ids. */
  async publishMany(type, count, line = () => ({})) {
    const ids = [];
    while (ids.length < count) {
      const lines = Array.from({ length: Math.min(count - ids.length, 2000) }, (_, index) => {
        const n = ids.length + index;
        return JSON.stringify({ type, payload: { n }, ...line(n) });
      });
      const { data } = await this.api('POST', '/v1/events/batch', lines.join('\n'));
      ids.push(...data.map(({ id }) => id));
    }
    return ids;
  }

  event(id) {
    return this.api('GET', `/v1/events/${id}`);
  }

  /** Waits until the event is in this state, or satisfies this function, and returns it. */
  eventIs(id, wanted) {
    const fits = typeof wanted === 'function' ? wanted : (event) => event.state === wanted;
    const probe = () => this.event(id).then((event) => fits(event) && event);
    return until(probe, `${id} to be ${wanted}`);
  }

  attempts(id) {
    return this.list(`/v1/events/${id}/attempts`);
  }
}

/** Options: `flags`, `trust` (Node's TLS options, for https), `allow` (null for none), `env`, `sqlite`, `database`, `schema`, `data` and `wrapper`. */
export function startGateway(t, options = {}) {
  const gateway = new Gateway(t, { ...options });
  afterTest(t, async () => {
    if (gateway.run.expected) return;
    // Only a test's first error is reported, and after a crash that is a broken connection.
    await gateway.stop().catch((error) => {
      console.error(error.message);
      throw error;
    });
  });
  return gateway.start();
}
