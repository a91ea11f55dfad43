import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { isIPv6 } from 'node:net';
import packet from 'dns-packet';
import { afterTest } from './cleanup.js';

const NO_SUCH_NAME = 3;

function respond(query, addresses, ttl) {
  const [{ name, type }] = query.questions;
  return packet.encode({
    type: 'response',
    id: query.id,
    flags: packet.RECURSION_AVAILABLE | (addresses ? 0 : NO_SUCH_NAME),
    questions: query.questions,
    answers: (addresses ?? [])
      .filter((address) => type === (isIPv6(address) ? 'AAAA' : 'A'))
      .map((data) => ({ name, type, ttl, data })),
  });
}

/**
 * A DNS server on loopback. `names` maps each name to its addresses, or to null for one that is
 * never answered, and can be changed later. Returns `{names, asked, flags}`.
 */
export async function startNameServer(t, names, ttlSeconds = 1) {
  const socket = createSocket('udp4');
  const asked = [];
  socket.on('message', (message, peer) => {
    const query = packet.decode(message);
    const name = query.questions[0].name.toLowerCase();
    asked.push(name);
    if (names[name] === null) return;
    socket.send(respond(query, names[name], ttlSeconds), peer.port, peer.address);
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  afterTest(t, () => socket.close());
  return { names, asked, flags: ['--dns-server', `127.0.0.1:${socket.address().port}`] };
}
