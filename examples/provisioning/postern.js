// Calls to the gateway's API, for the producer and the set-up script.
import { setTimeout as sleep } from 'node:timers/promises';

const { POSTERN_URL = 'http://127.0.0.1:8470', POSTERN_TOKEN = '' } = process.env;

/**
 * Repeats the request while the gateway is away or busy, and exits if it is refused.
 * @param {string} path
 * @param {{body?: object, headers?: Record<string, string>}} [options] a body makes it a POST
 * @returns {Promise<any>} the answer's JSON
 */
export async function call(path, { body, headers } = {}) {
  const request = new Request(POSTERN_URL + path, {
    method: body ? 'POST' : 'GET',
    headers: {
      authorization: `Bearer ${POSTERN_TOKEN}`,
      'content-type': 'application/json',
      ...headers,
    },
    body: body && JSON.stringify(body),
  });
  for (; ; await sleep(500)) {
    const answer = await exchange(request.clone());
    if (answer && answer.status < 300) return JSON.parse(answer.text);
    if (answer && answer.status < 500) {
      console.error(answer.text);
      process.exit(2);
    }
    console.error(`Waiting for the gateway at ${POSTERN_URL}`);
  }
}

/** @param {Request} request */
async function exchange(request) {
  try {
    const response = await fetch(request);
    return { status: response.status, text: await response.text() };
  } catch {
    return null;
  }
}
