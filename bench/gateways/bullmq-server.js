// HTTP in, a durable job queue, a signed POST out.
// Tuned in the peer's favour: batched enqueue, pooled connections, no attempt history.
// usage: node bullmq-server.js PORT SUBSCRIBER_PORT REDIS_PORT FANOUT whsec_...
import { createHmac } from 'node:crypto';
import { createServer } from 'node:http';
import { Queue, Worker } from 'bullmq';
import { Pool } from 'undici';
import { LOOPBACK } from '../harness/ports.js';

const [port, subscriberPort, redisPort, fanout] = process.argv.slice(2).map(Number);
const key = Buffer.from(process.argv[6].slice('whsec_'.length), 'base64');
const paths = Array.from({ length: fanout }, (_, subscriber) => `/${subscriber}`);
const subscribers = new Pool(`http://${LOOPBACK}:${subscriberPort}`, { connections: 128 });

/** @param {import('bullmq').Job<{ path: string, body: string }>} job */
async function deliver({ id, data: { path, body } }) {
  const timestamp = Math.floor(Date.now() / 1000);
  const mac = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': `${timestamp}`,
    'webhook-signature': `v1,${mac}`,
  };
  const reply = await subscribers.request({ path, method: 'POST', body, headers });
  await reply.body.dump();
  if (reply.statusCode >= 300) throw new Error(`status ${reply.statusCode}`);
}

const connection = { host: LOOPBACK, port: redisPort };
const queue = new Queue('hooks', { connection });
const worker = new Worker('hooks', deliver, { connection, concurrency: 256 });
await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);

/** @type {{ body: string, response: import('node:http').ServerResponse }[]} */
const waiting = [];

async function enqueueWaiting() {
  const batch = waiting.splice(0);
  const opts = { attempts: 8, removeOnComplete: true };
  await queue.addBulk(
    batch.flatMap(({ body }) =>
      paths.map((path) => ({ name: 'hook', data: { path, body }, opts })),
    ),
  );
  for (const { response } of batch) response.writeHead(202, { 'content-length': 2 }).end('{}');
}

createServer({ keepAliveTimeout: 0 }, (request, response) => {
  /** @type {Buffer[]} */
  const parts = [];
  request.on('data', (part) => parts.push(part));
  request.on('end', () => {
    const body = Buffer.concat(parts).toString();
    if (waiting.push({ body, response }) === 1) setImmediate(enqueueWaiting);
  });
}).listen(port, LOOPBACK);
