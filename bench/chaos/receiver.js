// A server that verifies each request, and whose mood changes every few seconds.
import assert from 'node:assert/strict';
import { createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { gunzipSync } from 'node:zlib';
import { LOOPBACK, listenOnFreePort } from '../harness/ports.js';

/** @import { IncomingMessage, ServerResponse } from 'node:http' */

/**
 * Checks a request. What it returns is called if the receiver is well, and gives the status.
 * @typedef {(id: string, body: string, request: IncomingMessage) => () => number} Reader
 * @typedef {keyof typeof FAULTS | 'well' | 'down'} Mood
 */

/** @satisfies {Record<string, (response: ServerResponse) => unknown>} */
const FAULTS = {
  failing: (response) => response.writeHead(500).end('out of order'),
  unavailable: (response) => response.writeHead(503).end(),
  throttling: (response) => response.writeHead(429, { 'retry-after': '1' }).end(),
  resetting: (response) => response.socket?.resetAndDestroy(),
  hanging: () => {},
  stammering: (response) => response.socket?.write('HTTP/1.1 200 OK\r\nx-never-ends: '),
};

export class Receiver {
  /** @type {Mood} */
  #mood = 'well';
  /** @type {Buffer[]} The newest first. One request may have been signed before a rotation. */
  #keys = [];
  #port = 0;
  #server = createServer((request, response) => {
    /** @type {Buffer[]} */
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => this.#answer(request, Buffer.concat(chunks), response));
  });

  /** @param {Reader} read */
  constructor(read) {
    this.read = read;
  }

  /** @returns {Promise<string>} its URL */
  async listen() {
    this.#port = await listenOnFreePort(this.#server);
    return `http://${LOOPBACK}:${this.#port}/`;
  }

  newSecret() {
    this.#keys = [randomBytes(32), ...this.#keys.slice(0, 2)];
    return `whsec_${this.#keys[0].toString('base64')}`;
  }

  /** @param {Mood} mood */
  async become(mood) {
    const wasDown = this.#mood === 'down';
    this.#mood = mood;
    if (mood === 'down') this.#server.close().closeAllConnections();
    else if (wasDown) await once(this.#server.listen(this.#port, LOOPBACK), 'listening');
  }

  /**
   * @param {IncomingMessage} request
   * @param {Buffer} sent
   * @param {ServerResponse} response
   */
  #answer(request, sent, response) {
    const { headers } = request;
    const id = `${headers['webhook-id']}`;
    const body = headers['content-encoding'] ? gunzipSync(sent) : sent;
    const signatures = `${headers['webhook-signature']}`.split(' ');
    const isSigned = this.#keys.some((key) => {
      const mac = createHmac('sha256', key).update(`${id}.${headers['webhook-timestamp']}.`);
      return signatures.includes(`v1,${mac.update(body).digest('base64')}`);
    });
    assert.ok(isSigned, `${id} has a bad signature`);

    const accept = this.read(id, body.toString(), request);
    if (this.#mood === 'well') response.writeHead(accept()).end();
    else if (this.#mood !== 'down') FAULTS[this.#mood](response);
  }
}
