// One use of each route and command. `{a.b}` stands for a member of an earlier answer or of the estate.

/**
 * A request or a command line, then its body, then the name to keep its answer under.
 * @typedef {[line: string, body?: object, name?: string]} Step
 */

/** @type {(path: string, queries: string[]) => Step[]} */
const reads = (path, queries) => queries.map((query) => [`GET ${path}${query}`]);

/** @type {(path: string, fields: object, change?: object, key?: string) => Step[]} */
const lifeOf = (path, fields, change, key = 'id') => [
  [`POST ${path}`, fields, 'made'],
  [`GET ${path}`],
  [`GET ${path}/{made.${key}}`],
  ...(change ? [/** @type {Step} */ ([`PATCH ${path}/{made.${key}}`, change])] : []),
  [`DELETE ${path}/{made.${key}}`],
];

const APP = '/api/v1/app/t0';
const ENDPOINT = `${APP}/endpoint/{endpoint.id}`;

/** @type {Step[]} */
const EVENTS = [
  ['POST /v1/events?type=order.placed&tenant=t0&wait=5s', { n: '{n}' }, 'event'],
  ['POST /in/shop', { type: 'cart.filled' }],
  ['POST /v1/events/batch', { type: 'page.viewed', payload: {} }],
  ...reads('/v1/events', [
    '',
    '?tenant=t1',
    '?state=failed',
    '?state=unmatched',
    '?key=k5',
    '?type=order.placed&tenant=t0',
    '?since={now}',
  ]),
  ...reads('/v1/events/{old}', ['', '/payload', '/attempts', '/explain', '/diff?from={later}']),
  ...reads('/v1/feed', ['?limit=100', '?limit=20&tenant=t0&types=order.*']),
  ['POST /v1/events/{old}/replay', {}],
  ['POST /v1/events/{event.id}/cancel', {}],
  ['DELETE /v1/events/{event.id}/payload'],
  ['POST /v1/subscriptions/{queue}/pull', { max: 2 }, 'pulled'],
  ['POST {pulled.data.0.completion_url}', { status: 'completed' }],
  [
    'POST /v1/completions',
    { data: [{ completion_url: '{pulled.data.1.completion_url}', status: 'completed' }] },
  ],
];

/** @type {Step[]} */
const SUBSCRIPTIONS = [
  ...lifeOf('/v1/subscriptions', { tenant: 't0', url: '{url}' }, { timeout: '9s' }),
  ['GET /v1/subscriptions?tenant=t1&name=order'],
  ...reads('/v1/subscriptions/{orders}', [
    '/secret',
    '/stats',
    '/deliveries',
    '/deliveries?state=failed',
  ]),
  ['GET /v1/subscriptions/{invoices}/deliveries?state=failed'],
  ...reads('/v1/subscriptions/{queue}', ['/stats', '/deliveries?state=pending']),
  ['POST /v1/subscriptions/{orders}/secret/rotate', { overlap: '0s' }],
  ['POST /v1/subscriptions/{orders}/test', {}],
  ['POST /v1/subscriptions/preview', { filter: { a: 1 }, type: 'a.b', payload: { a: 1 } }],
  ['POST /v1/subscriptions/{orders}/replay', { since: '{now}' }, 'task'],
  ['GET /v1/tasks/{task.id}'],
  ['POST /v1/tasks/{task.id}/cancel', {}],
];

/** @type {Step[]} */
const THE_REST = [
  ...lifeOf('/v1/tenants', { id: 'n{n}' }, { name: 'New' }),
  ...lifeOf('/v1/tokens', { scope: 'read' }),
  ...lifeOf('/v1/event-types', { name: 'new.n{n}' }, { description: 'New' }, 'name'),
  ...lifeOf(
    '/v1/sources',
    { name: 'n{n}', provider: 'github', secret: 'a secret' },
    { secret: 'another' },
  ),
  ...lifeOf('/v1/schedules', { cron: '0 0 29 2 *', type: 'a.b' }, { type: 'a.c' }),
  ['POST /v1/tenants/t1/portal-links', {}],
  ['DELETE /v1/tenants/t1/portal-links'],
  ...reads('/v1/audit', ['', '?tenant=t1', '?resource={orders}']),
  ...reads('/v1/stats', [
    '',
    '?tenant=t0',
    '/series',
    '/subscriptions',
    '/subscriptions?order=worst',
  ]),
  ...reads('', [
    '/v1/configuration?tenant=t1',
    '/v1/whoami',
    '/v1/nodes',
    '/metrics',
    '/readyz',
    '/openapi.json',
    '/',
  ]),
];

/** @type {Step[]} */
const SVIX = [
  ...lifeOf('/api/v1/app', { name: 'New', uid: 'a{n}' }, { name: 'Newer' }),
  ...lifeOf(
    '/api/v1/event-type',
    { name: 'svix.n{n}', description: 'New' },
    { description: 'Newer' },
    'name',
  ),
  [`POST ${APP}/endpoint`, { url: '{url}', filterTypes: ['note.left'] }, 'endpoint'],
  [`PUT ${ENDPOINT}`, { url: '{url}', filterTypes: ['note.left'] }],
  [`PATCH ${ENDPOINT}/headers`, { headers: { a: 'b' } }],
  [`POST ${ENDPOINT}/secret/rotate`, {}],
  [`POST ${APP}/msg`, { eventType: 'note.left', eventId: 'e{n}', payload: {} }, 'message'],
  [`POST ${APP}/msg/{message.id}/endpoint/{endpoint.id}/resend`, {}],
  ...reads(`${APP}/endpoint`, [
    '',
    '/{orders}',
    '/{orders}/secret',
    '/{orders}/headers',
    '/{orders}/msg',
    '/{orders}/stats',
  ]),
  ...reads(`${APP}/msg`, [
    '',
    '?event_types=order.placed',
    '/e{n}',
    '/{old}/endpoint',
    '/{old}/attempt',
  ]),
  ...reads(`${APP}/attempt`, ['/endpoint/{orders}', '/endpoint/{invoices}?status=2', '/msg/{old}']),
  [`POST ${ENDPOINT}/recover`, { since: '{now}' }],
  [`DELETE ${APP}/msg/{message.id}/content`],
  [`DELETE ${ENDPOINT}`],
  ['POST /api/v1/auth/app-portal-access/t1', {}],
  ['POST /api/v1/auth/app/t1/expire-all', {}],
];

/** @type {Step[]} */
const COMMANDS = [
  ['publish page.viewed'],
  ['subscribe {url} --name n{n} --types none'],
  ['subscriptions show n{n}'],
  ['subscriptions delete n{n}'],
  ['subscriptions --tenant t1'],
  ['events'],
  ['events explain {old}'],
  ['replay {old}'],
  ['tail --since 1h --count 20'],
  ['status'],
  ['token create --scope read'],
];

/** These should take no longer for there being more. */
export const LOOK_UPS = [...EVENTS, ...SUBSCRIPTIONS, ...THE_REST, ...SVIX, ...COMMANDS];

/** @type {Step[]} These go through everything. `>` keeps the output in a file. */
export const WHOLES = [
  ['subscriptions'],
  ['token'],
  ['dump > {folder}/postern.yaml'],
  ['apply -f {folder}/postern.yaml --adopt'],
  ['apply -f {folder}/postern.yaml --check'],
  ['export --format csv'],
  ['export --types page.viewed > {folder}/events.ndjson'],
  ['import {folder}/events.ndjson'],
  ['replay --subscription {orders} --which all'],
  ['check {store}'],
];

/** @type {Step[]} */
export const WHOLE_FILES = [
  ['backup {folder}/snapshot.db {store}'],
  ['restore {folder}/snapshot.db --data {folder}/restored'],
];
