// Subscribes the provisioning service to sign-ups. Run it once.
import { call } from './postern.js';

const { SERVICE_URL = 'http://127.0.0.1:8471', WEBHOOK_SECRET } = process.env;

const { id } = await call('/v1/subscriptions', {
  body: {
    name: 'provisioning',
    url: `${SERVICE_URL}/sign-ups`,
    types: ['user.signed_up'],
    secret: WEBHOOK_SECRET,
    completion: 'async',
    completion_timeout: '1m',
    retry: { max_delay: '5s' },
  },
});
console.log(`Subscribed as ${id}`);
