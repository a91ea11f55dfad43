// What a team builds itself, as durable as Postern: Redis syncs before it answers.
import { freePort, isListening, LOOPBACK } from '../harness/ports.js';
import { Child, inRepository, toFlags } from '../harness/processes.js';
import { portsOf, SECRET } from './gateway.js';

const DURABILITY = { appendonly: 'yes', appendfsync: 'always', save: '' };

export const bullmq = {
  name: 'bullmq',
  /** @param {import('./gateway.js').Site} site */
  async start(site) {
    const port = await freePort();
    const flags = toFlags({ bind: LOOPBACK, port, dir: site.folder, ...DURABILITY });
    const redis = await new Child('redis-server', flags).waitUntil(() => isListening(port));

    const args = [site.gatewayPort, site.subscriberPort, port, site.fanout, SECRET].map(String);
    const program = inRepository('bench/gateways/bullmq-server.js');
    const server = new Child(process.execPath, [program, ...args]);
    await server.waitUntil(() => isListening(site.gatewayPort));
    return { children: [server, redis], access: { ...portsOf(site), secret: SECRET } };
  },
};
