import { createHmac, randomUUID } from 'node:crypto';
import { sign } from '@octokit/webhooks-methods';
import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';

/** Fits every provider: Standard Webhooks decodes it, and the others use it as it is. */
export const SECRET = `whsec_${Buffer.from('a secret only for these tests').toString('base64')}`;

export const nowInSeconds = () => Math.floor(Date.now() / 1000);

export function hmac(content, { secret = SECRET, algorithm = 'sha256', encoding = 'hex' } = {}) {
  return createHmac(algorithm, secret).update(content).digest(encoding);
}

/** The headers that each provider would send with a body. */
const signers = {
  github: async (body, { secret, id, topic = 'issues' }) => ({
    'x-hub-signature-256': await sign(secret, body),
    'x-github-delivery': id,
    'x-github-event': topic,
  }),
  stripe: (payload, { secret, timestamp }) => ({
    'stripe-signature': Stripe.webhooks.generateTestHeaderString({ payload, secret, timestamp }),
  }),
  slack: (body, { secret, timestamp }) => ({
    'x-slack-signature': `v0=${hmac(`v0:${timestamp}:${body}`, { secret })}`,
    'x-slack-request-timestamp': timestamp,
  }),
  shopify: (body, { secret, id, topic = 'orders/create' }) => ({
    'x-shopify-hmac-sha256': hmac(body, { secret, encoding: 'base64' }),
    'x-shopify-webhook-id': id,
    'x-shopify-topic': topic,
    'x-shopify-shop-domain': 'shop.example',
  }),
  standard: (body, { secret, id, timestamp }) => ({
    'webhook-signature': new Webhook(secret).sign(id, new Date(timestamp * 1000), body),
    'webhook-id': id,
    'webhook-timestamp': timestamp,
  }),
  hmac: (body, { secret, id }) => ({
    'x-signature': hmac(body, { secret }),
    'idempotency-key': id,
  }),
  token: (_body, { secret, id }) => ({ authorization: `Bearer ${secret}`, 'idempotency-key': id }),
};

export const PROVIDERS = Object.keys(signers);

/** Options: `secret`, `id`, `timestamp` in seconds, and `topic`. */
export function signedHeaders(provider, body, options = {}) {
  const defaults = { secret: SECRET, id: randomUUID(), timestamp: nowInSeconds() };
  return signers[provider](body, { ...defaults, ...options });
}

/** Makes a source, named after its provider unless `fields` says otherwise. */
export async function createSource(gateway, provider, fields = {}) {
  const document = { name: provider, provider, secret: SECRET, ...fields };
  const made = await gateway.api('POST', '/v1/sources', document);
  const source = {
    ...made,
    path: `/v1/sources/${made.id}`,
    /** Sends exactly this, without the gateway's token. */
    post: (body, headers, query = '') =>
      gateway.request('POST', `/in/${made.name}${query}`, body, {
        authorization: null,
        'content-type': 'application/json',
        ...headers,
      }),
    /** Sends as the provider would. `options.headers` replace the provider's. */
    async send(payload, options = {}) {
      const raw = typeof payload === 'string' || payload instanceof Uint8Array;
      const body = raw ? payload : JSON.stringify(payload);
      const headers = await signedHeaders(provider, body, options);
      return source.post(body, { ...headers, ...options.headers });
    },
    /** Sends, and returns the tenant's newest event. */
    async eventOf(payload, options) {
      const answer = await source.send(payload, options);
      if (answer.status !== 200) throw new Error(`${answer.status} ${answer.text}`);
      return (await gateway.api('GET', `/v1/events?tenant=${made.tenant}&limit=1`)).data[0];
    },
  };
  return source;
}
