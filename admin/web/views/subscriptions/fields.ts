// The editor's fields. A placeholder shows what an empty field stands for.
import { type Codec, type Field, JSON_TEXT, LITERAL, WORDS } from '../../lib/draft.ts';
import { indented, type JsonText } from '../../lib/json.ts';
import type { Subscription } from '../../lib/types.ts';

const HEADER_LINES: Codec = {
  read: (headers: JsonText) =>
    Object.entries(JSON.parse(headers))
      .map(([name, value]) => `${name}: ${value}`)
      .join('\n'),
  write: (text) => {
    const lines = text.split('\n').filter((line) => line.trim());
    const pairs = lines.map((line) =>
      /^([^:]+):(.*)/
        .exec(line)
        ?.slice(1)
        .map((part) => part.trim()),
    );
    if (pairs.includes(undefined)) throw new Error('write each line as "Name: value".');
    return JSON.stringify(Object.fromEntries(pairs as string[][]));
  },
};

/** Slack's may be plain text, which is typed without quotes. */
const TEMPLATE: Codec = {
  read: (template: JsonText, { format }: Subscription) =>
    format === 'slack' && template.startsWith('"') ? JSON.parse(template) : indented(template),
  write: (text, values) =>
    values.format === 'slack' && !/^\{\s*"/.test(text)
      ? JSON.stringify(text)
      : JSON_TEXT.write(text, values),
};

export const TENANT: Field = {
  name: 'tenant',
  label: 'Tenant',
  placeholder: 'default',
  hint: 'Whose events it gets; * for everyone’s. It cannot be changed later.',
};

export const DESTINATION: Field[] = [
  {
    name: 'url',
    label: 'URL',
    placeholder: 'https://example.com/webhooks',
    hint: 'With no URL it is a queue, which consumers pull from.',
  },
  { name: 'name', label: 'Name', half: true },
  { name: 'description', label: 'Description', half: true },
];

export const TYPES: Field = {
  name: 'types',
  label: 'Event types',
  placeholder: '#',
  hint: 'Such as invoice.*, customer.# — where * is one word and # is any number.',
  codec: WORDS,
};

export const FILTER: Field = {
  name: 'filter',
  label: 'Filter',
  lines: 4,
  placeholder: '{"amount": {"$gte": 100}}',
  hint: 'Conditions on the payload, with $in, $gt, $lt, $prefix, $contains, $exists, $or and $not.',
  codec: JSON_TEXT,
};

export const FORMAT: Field = {
  name: 'format',
  label: 'Format',
  choices: [
    ['raw', 'The payload as published'],
    ['envelope', 'An envelope around the payload'],
    ['cloudevents', 'CloudEvents'],
    ['template', 'A template'],
    ['slack', 'A Slack message'],
    ['changes', 'Changes since the key’s last event'],
  ],
};

export const TEMPLATE_FORMATS = ['template', 'slack'];

export const TEMPLATE_FIELD: Field = {
  name: 'template',
  label: 'Template',
  lines: 6,
  placeholder: '{"text": "{{event.type}}: {{payload.amount}}"}',
  hint: 'JSON, or text for Slack, with placeholders such as {{payload.a.b | default: "none"}}',
  codec: TEMPLATE,
};

const half = (name: string, label: string, placeholder: string, codec?: Codec): Field => ({
  name,
  label,
  placeholder,
  codec,
  half: true,
});

export const DELIVERY: Field[] = [
  {
    name: 'headers',
    label: 'Headers',
    lines: 2,
    placeholder: 'X-Api-Key: …',
    hint: 'One on each line. A saved value shows as ***, and stays unless you replace it.',
    codec: HEADER_LINES,
  },
  { name: 'method', label: 'Method', choices: ['POST', 'PUT', 'PATCH', 'DELETE'], half: true },
  half('timeout', 'Timeout', '15s'),
  half('retry.initial', 'First retry after', '1s'),
  half('retry.factor', 'Each wait grows by', '3', LITERAL),
  half('retry.max_delay', 'Longest wait between retries', '1h'),
  half('retry.max_age', 'Give up after', '3d'),
  half('retry.max_attempts', 'Most attempts', 'No limit', LITERAL),
  half('collapse_window', 'Collapse storms within', 'Never, or such as 5m'),
  half('rate_limit', 'Rate limit', 'None, or such as 10/s'),
  half('max_concurrency', 'Most requests at once', '256', LITERAL),
  {
    name: 'completion',
    label: 'Completion',
    half: true,
    choices: [
      ['sync', 'By its answer'],
      ['async', 'Reported later'],
    ],
  },
  half('completion_timeout', 'Time to report', '5m'),
  {
    name: 'ordering',
    label: 'Ordering',
    choices: [
      ['none', 'None'],
      ['key', 'In order for each key'],
      ['strict', 'All in order'],
    ],
  },
  {
    name: 'batch',
    label: 'Batches',
    lines: 2,
    placeholder: '{"max_events": 1000, "max_wait": "1s"}',
    codec: JSON_TEXT,
  },
];

/** Afterwards, only a rotation changes the secret. */
export const SIGNING: Field[] = [
  {
    name: 'signing',
    label: 'Signature',
    half: true,
    choices: [
      ['', 'Shared secret (HMAC)'],
      ['ed25519', 'Public key (Ed25519)'],
    ],
  },
  half('secret', 'Secret', 'Generated'),
];

export const CREDENTIALS: Field[] = [
  {
    name: 'proof',
    label: 'Ask the URL for consent first',
    choices: [
      ['none', 'No'],
      ['options', 'By the CloudEvents handshake'],
      ['echo', 'By a challenge that it echoes'],
    ],
  },
  half('hmac_header.name', 'Extra signature header', 'X-Hub-Signature-256'),
  half('hmac_header.secret', 'Its secret', ''),
  half('oauth.token_url', 'OAuth token URL', 'https://login.example.com/token'),
  half('oauth.scope', 'OAuth scope', ''),
  half('oauth.client_id', 'OAuth client id', ''),
  half('oauth.client_secret', 'OAuth client secret', ''),
  { ...half('tls.certificate', 'Client certificate', 'PEM'), lines: 2 },
  { ...half('tls.key', 'Its private key', 'PEM'), lines: 2 },
  { name: 'tls.ca', label: 'The only authorities to trust', placeholder: 'PEM', lines: 2 },
];
