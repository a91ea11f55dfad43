// The subscriber: takes a sign-up with 202, and says where to ask how it is going.
import { createHmac, timingSafeEqual } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { accept, jobs, reportOf, work } from './jobs.js';

const { PORT = '8471', WEBHOOK_SECRET } = process.env;
if (!WEBHOOK_SECRET) {
  console.error('Set WEBHOOK_SECRET to the secret of the subscription.');
  process.exit(2);
}
const key = Buffer.from(WEBHOOK_SECRET.replace('whsec_', ''), 'base64');

/**
 * Checks a Standard Webhooks signature. Polls are signed too, over an empty body.
 * @param {import('node:http').IncomingHttpHeaders} headers
 * @param {string} body
 */
function isSigned(headers, body) {
  const timestamp = Number(headers['webhook-timestamp']);
  const mac = createHmac('sha256', key).update(`${headers['webhook-id']}.${timestamp}.${body}`);
  const expected = Buffer.from(`v1,${mac.digest('base64')}`);
  const signatures = String(headers['webhook-signature'])
    .split(' ')
    .map((each) => Buffer.from(each));
  return (
    Math.abs(Date.now() / 1000 - timestamp) < 300 &&
    signatures.some((each) => each.length === expected.length && timingSafeEqual(each, expected))
  );
}

/**
 * @param {import('node:http').IncomingMessage} request
 * @param {import('node:http').ServerResponse} response
 */
async function handle(request, response) {
  const body = await text(request);
  if (!isSigned(request.headers, body)) return response.writeHead(401).end();

  const id = String(request.headers['webhook-id']);
  if (request.method === 'POST') {
    const completionUrl = String(request.headers['postern-completion-url']);
    accept({ id, name: JSON.parse(body).name, completionUrl });
    return response.writeHead(202, { location: `/jobs/${id}` }).end();
  }
  const job = jobs.get(id);
  return job ? response.end(JSON.stringify(reportOf(job))) : response.writeHead(404).end();
}

const server = createServer((request, response) => {
  handle(request, response).catch((error) => response.writeHead(500).end(error.message));
});
server.listen(Number(PORT), '127.0.0.1', () => {
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  console.log(`listening on port ${port}`);
  for (const job of jobs.values()) work(job);
});
