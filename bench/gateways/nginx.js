// The ceiling: HTTP in, HTTP out, nothing stored or signed.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isListening, LOOPBACK } from '../harness/ports.js';
import { Child } from '../harness/processes.js';
import { portsOf } from './gateway.js';

/** @import { Site } from './gateway.js' */

const MODULES_WITH_FILES = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];

// Bodies stay in memory and connections are never recycled, both in nginx's favour.
/** @param {Site} site */
const configuration = ({ gatewayPort, subscriberPort }) => `
daemon off;
master_process off;
pid nginx.pid;
events { worker_connections 1024; }
http {
  access_log off;
  ${MODULES_WITH_FILES.map((module) => `${module}_temp_path ${module};`).join(' ')}
  client_max_body_size 2m;
  client_body_buffer_size 2m;
  keepalive_requests 1000000000;
  upstream subscriber {
    server ${LOOPBACK}:${subscriberPort};
    keepalive 256;
    keepalive_requests 1000000000;
  }
  server {
    listen ${LOOPBACK}:${gatewayPort};
    location = /v1/events {
      proxy_pass http://subscriber/0;
      proxy_http_version 1.1;
      proxy_set_header Connection "";
    }
  }
}
`;

export const nginx = {
  name: 'nginx',
  /** @param {Site} site */
  async start(site) {
    const file = join(site.folder, 'nginx.conf');
    writeFileSync(file, configuration(site));
    const child = new Child('nginx', ['-p', site.folder, '-c', file, '-e', 'stderr']);
    await child.waitUntil(() => isListening(site.gatewayPort));
    return { children: [child], access: portsOf(site) };
  },
};
