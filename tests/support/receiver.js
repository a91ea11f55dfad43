import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { Webhook } from 'standardwebhooks';
import { afterTest } from './cleanup.js';
import { until } from './wait.js';

/**
 * Behaviours of a receiver. Each is called with the recorded request and Node's response, and
 * returns, perhaps later: a status, `{status, headers, body}`, or nothing if it answers for itself.
 */
export const receiver = {
  accepts: () => () => 204,
  answers: (status, body, headers) => () => ({ status, body, headers }),
  hangs: () => () => undefined,
  /** Fails each event so many times, and then takes it. */
  failsFirst:
    (times, status = 500) =>
    (request) =>
      request.seen <= times ? status : 204,
};

/** Throws unless the request is signed with the secret. The payload must be UTF-8. */
export function verify(request, secret) {
  const timestamp = new Date(request.headers['webhook-timestamp'] * 1000);
  const expected = new Webhook(secret).sign(request.id, timestamp, request.body);
  if (!request.headers['webhook-signature'].split(' ').includes(expected)) {
    throw new Error(`${request.id} is not signed with this secret`);
  }
}

class Receiver {
  /** `{id, seen, method, url, headers, body, at}`; `seen` counts the requests with that id. */
  requests = [];
  /** How many requests have come for each webhook-id. */
  counts = new Map();
  connections = 0;
  openConnections = 0;
  peakConnections = 0;
  inFlight = 0;
  peakInFlight = 0;
  #sockets = new Set();

  constructor(behaviour, { tls, host = '127.0.0.1', port = 0 }) {
    Object.assign(this, { behaviour, host, port, scheme: tls ? 'https' : 'http' });
    this.server = (tls ? https : http).createServer({ ...tls }, (req, res) => this.#take(req, res));
    this.server.keepAliveTimeout = 0;
    this.server.on('connection', (socket) => {
      this.#sockets.add(socket);
      this.connections++;
      this.peakConnections = Math.max(this.peakConnections, ++this.openConnections);
      socket.on('close', () => {
        this.#sockets.delete(socket);
        this.openConnections--;
      });
    });
  }

  get url() {
    const host = this.host.includes(':') ? `[${this.host}]` : this.host;
    return `${this.scheme}://${host}:${this.port}`;
  }

  #take(req, res) {
    this.peakInFlight = Math.max(this.peakInFlight, ++this.inFlight);
    res.on('close', () => this.inFlight--);
    const parts = [];
    req.on('data', (part) => parts.push(part));
    req.on('end', async () => {
      const { method, url, headers } = req;
      const id = headers['webhook-id'];
      const seen = (this.counts.get(id) ?? 0) + 1;
      this.counts.set(id, seen);
      const body = Buffer.concat(parts);
      const request = { id, seen, method, url, headers, body, at: performance.now() };
      this.requests.push(request);

      const reply = await this.behaviour(request, res);
      if (typeof reply === 'number') res.writeHead(reply).end();
      else if (reply) res.writeHead(reply.status, reply.headers).end(reply.body);
    });
  }

  /** Waits for so many requests in all, and returns every one so far. */
  async received(count) {
    await until(() => this.requests.length >= count, `${count} requests at ${this.url}`);
    return this.requests;
  }

  /** Waits until each of these events has come at least once. */
  async receivedAll(ids) {
    await until(() => ids.every((id) => this.counts.has(id)), `${ids.length} events`);
  }

  /** Starts listening, on the same port as before if it was stopped. */
  async start() {
    await once(
      this.server.listen({ port: this.port, host: this.host, backlog: 4096 }),
      'listening',
    );
    this.port = this.server.address().port;
    return this;
  }

  async stop() {
    const closed = new Promise((resolve) => this.server.close(resolve));
    for (const socket of this.#sockets) socket.destroy();
    await closed;
  }
}

/** `behaviour` can be replaced later, on the result. Options: `tls`, `host`, `port`. */
export async function startReceiver(t, behaviour = receiver.accepts(), options = {}) {
  const started = await new Receiver(behaviour, options).start();
  afterTest(t, () => started.stop());
  return started;
}
