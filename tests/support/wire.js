// Plain sockets, for requests and responses that an HTTP library would refuse to make.
import { once } from 'node:events';
import net from 'node:net';
import { afterTest } from './cleanup.js';
import { TOKEN } from './gateway.js';
import { until } from './wait.js';

/** The head of a POST, with the token and these further lines. */
export function postHead(path, ...lines) {
  const usual = [`POST ${path} HTTP/1.1`, 'Host: gateway', `Authorization: Bearer ${TOKEN}`];
  return [...usual, ...lines, '', ''].join('\r\n');
}

function parseAnswer(received) {
  const end = received.indexOf('\r\n\r\n');
  if (end < 0) return undefined;
  const [first, ...lines] = received.slice(0, end).split('\r\n');
  const pairs = lines.map((line) => line.split(': '));
  const headers = Object.fromEntries(pairs.map(([name, value]) => [name.toLowerCase(), value]));
  const text = received.slice(end + 4);
  if (text.length < Number(headers['content-length'] ?? 0)) return undefined;
  const json = headers['content-type']?.endsWith('json') ? JSON.parse(text) : undefined;
  return { status: Number(first.split(' ')[1]), headers, text, json };
}

/** A connection to the gateway. Its `answer()` waits for the first response. */
export async function connectTo(gateway) {
  const socket = net.connect(gateway.port, '127.0.0.1').setEncoding('latin1');
  afterTest(gateway.t, () => socket.destroy());
  await once(socket, 'connect');
  let received = '';
  socket.on('error', () => {});
  socket.on('data', (text) => {
    received += text;
  });
  return Object.assign(socket, { answer: () => until(() => parseAnswer(received), 'an answer') });
}

/** Writes `text` again and again until the socket closes. */
export function drip(socket, text, everyMs = 20) {
  const timer = setInterval(() => socket.write(text), everyMs);
  socket.on('close', () => clearInterval(timer));
}

/** A TCP server on loopback that hands each socket to `serve`. Returns `{url, sockets}`. */
export async function startSocketServer(t, serve) {
  const sockets = [];
  const server = net.createServer((socket) => {
    sockets.push(socket.on('error', () => {}));
    serve(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(t, () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, sockets };
}
