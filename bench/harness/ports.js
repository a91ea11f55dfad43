import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

// Below the ports that the kernel gives to outgoing connections, so that a port stays free while
// nothing listens on it.
let nextPort = randomInt(10_000, 30_000);

/** @type {(server: import('node:net').Server) => Promise<number>} */
export const listenOnFreePort = async (server) => {
  for (;;) {
    const port = nextPort++;
    try {
      await once(server.listen(port, LOOPBACK), 'listening');
      return port;
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EADDRINUSE') throw error;
    }
  }
};

export async function freePort() {
  const server = createServer();
  const port = await listenOnFreePort(server);
  await once(server.close(), 'close');
  return port;
}

/** @param {number} port */
export async function isListening(port) {
  const socket = connect(port, LOOPBACK);
  const connected = await once(socket, 'connect').then(Boolean, () => false);
  socket.destroy();
  return connected;
}

/**
 * Where one of many subscribers listens.
 * @param {import('../gateways/gateway.js').Spread} spread
 * @param {number} port
 * @param {number} subscriber
 */
export function originOf({ hosts, authority }, port, subscriber) {
  const host = 1 + (subscriber % hosts);
  return `${authority ? 'https' : 'http'}://127.0.${host >> 8}.${host & 255}:${port}`;
}
