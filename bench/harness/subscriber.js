import { createServer } from 'node:http';
import { listenOnFreePort } from './ports.js';

/** A subscriber for preparing a history. It answers each request with the status that is its path. */
export async function startEchoingSubscriber() {
  const server = createServer((request, response) => {
    request.resume().on('end', () => response.writeHead(Number(request.url?.slice(1))).end());
  });
  return { port: await listenOnFreePort(server), server: server.unref() };
}
