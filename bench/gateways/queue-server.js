// HTTP in, a durable job queue, a signed POST out.
// Tuned in the peer's favour: batched enqueue, pooled connections, no attempt history.
// usage: node queue-server.js bullmq|pg-boss PORT SUBSCRIBER_PORT STORE_PORT FANOUT whsec_... [SPREAD]
import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import { Pool } from 'undici';
import { LOOPBACK, originOf } from '../harness/ports.js';

/** @typedef {{ subscriber: number, body: string }} Hook */
/** @typedef {(hooks: Hook[]) => Promise<unknown>} Enqueue */

const [kind, ...args] = process.argv.slice(2);
const [port, subscriberPort, storePort, fanout] = args.map(Number);
const key = Buffer.from(args[4].slice('whsec_'.length), 'base64');
/** @type {import('./gateway.js').Spread | undefined} */
const spread = args[5] && JSON.parse(args[5]);
const everyone = Array.from({ length: fanout }, (_, subscriber) => subscriber);
const secureContext =
  spread?.authority && createSecureContext({ ca: readFileSync(spread.authority) });
const pools = Array.from(
  { length: spread?.hosts ?? 1 },
  (_, host) =>
    new Pool(originOf(spread ?? { tenants: 1, types: 1, hosts: 1 }, subscriberPort, host), {
      connections: 128,
      keepAliveTimeout: 60_000,
      connect: secureContext ? { secureContext } : {},
    }),
);

/** @param {{ id?: string, data: Hook }} job */
async function deliver({ id, data: { subscriber, body } }) {
  const timestamp = Math.floor(Date.now() / 1000);
  const mac = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': `${timestamp}`,
    'webhook-signature': `v1,${mac}`,
  };
  const pool = pools[subscriber % pools.length];
  const reply = await pool.request({ path: `/${subscriber}`, method: 'POST', body, headers });
  await reply.body.dump();
  if (reply.statusCode >= 300) throw new Error(`status ${reply.statusCode}`);
}

/** @returns {Promise<Enqueue>} */
async function startBullmq() {
  const { Queue, Worker } = await import('bullmq');
  const connection = { host: LOOPBACK, port: storePort };
  const queue = new Queue('hooks', { connection });
  const concurrency = spread ? 384 : 256;
  const worker = new Worker('hooks', deliver, { connection, concurrency });
  await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);
  const opts = { attempts: 8, removeOnComplete: true };
  return (hooks) => queue.addBulk(hooks.map((data) => ({ name: 'hook', data, opts })));
}

/** @returns {Promise<Enqueue>} */
async function startPgBoss() {
  const { default: PgBoss } = await import('pg-boss');
  const boss = await new PgBoss(`postgres://bench@${LOOPBACK}:${storePort}/postgres`).start();
  await boss.createQueue('hooks');
  // Its own workers poll twice a second at most.
  const work = async () => {
    for (;;) {
      /** @type {{ id: string, data: Hook }[]} */
      const jobs = await boss.fetch('hooks', { batchSize: 500, priority: false });
      await Promise.all(jobs.map(deliver));
      const ids = jobs.map(({ id }) => id);
      await (ids.length ? boss.complete('hooks', ids) : sleep(10));
    }
  };
  work();
  work();
  return (hooks) => boss.insert(hooks.map((data) => ({ name: 'hooks', data })));
}

const enqueue = await (kind === 'bullmq' ? startBullmq() : startPgBoss());

/** @type {{ hooks: Hook[], response: import('node:http').ServerResponse }[]} */
const waiting = [];

async function enqueueWaiting() {
  const batch = waiting.splice(0);
  await enqueue(batch.flatMap(({ hooks }) => hooks));
  for (const { response } of batch) response.writeHead(202, { 'content-length': 2 }).end('{}');
}

createServer({ keepAliveTimeout: 0 }, (request, response) => {
  /** @type {Buffer[]} */
  const parts = [];
  request.on('data', (part) => parts.push(part));
  request.on('end', () => {
    const body = Buffer.concat(parts).toString();
    const subscribers = spread ? [Number(request.url?.split('&tenant=t')[1])] : everyone;
    const hooks = subscribers.map((subscriber) => ({ subscriber, body }));
    if (waiting.push({ hooks, response }) === 1) setImmediate(enqueueWaiting);
  });
}).listen(port, LOOPBACK);
