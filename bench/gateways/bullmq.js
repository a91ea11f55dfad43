// What a team builds itself, as durable as Postern: Redis syncs before it answers.
import { freePort, isListening, LOOPBACK } from '../harness/ports.js';
import { Child, toFlags } from '../harness/processes.js';
import { portsOf, SECRET, startQueueServer } from './gateway.js';

const DURABILITY = { appendonly: 'yes', appendfsync: 'always', save: '' };

export const bullmq = {
  name: 'bullmq',
  /** @param {import('./gateway.js').Site} site */
  async start(site) {
    const port = await freePort();
    const flags = toFlags({ bind: LOOPBACK, port, dir: site.folder, ...DURABILITY });
    const redis = await new Child('redis-server', flags).waitUntil(() => isListening(port));

    const server = await startQueueServer('bullmq', site, port);
    return { children: [server, redis], access: { ...portsOf(site), secret: SECRET } };
  },
};
