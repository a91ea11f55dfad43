// Sets up a gateway to post GitHub issues labelled P1 to Slack, and to tell an on-call hook of
// any that Slack has not taken in time. It can be run again to change the settings.

/** @type {(name: string, fallback?: string) => string} */
function setting(name, fallback) {
  return process.env[name]?.trim() || fallback || fail(`Set ${name}; see README.md here.`);
}

/** @type {(message: string) => never} */
function fail(message) {
  console.error(message);
  process.exit(1);
}

const gateway = setting('POSTERN_URL', 'http://127.0.0.1:8470').replace(/\/+$/, '');
const token = setting('POSTERN_TOKEN');

const source = { name: 'github', provider: 'github', secret: setting('GITHUB_SECRET') };

// With no types of its own, it gets only what Slack did not.
const onCall = {
  name: 'on-call',
  url: setting('ON_CALL_URL'),
  types: [],
  format: 'template',
  template: {
    summary: 'A P1 issue has not reached Slack: {{payload.issue.title | truncate: 200}}',
    link: '{{payload.issue.html_url}}',
    event: '{{event.id}}',
  },
};

const slack = {
  name: 'p1-to-slack',
  url: setting('SLACK_URL'),
  types: ['github.issues.labeled'],
  filter: { 'label.name': 'P1' },
  collapse_window: setting('COLLAPSE_WINDOW', '1m'),
  format: 'slack',
  template: {
    text: 'P1: {{payload.issue.title}}',
    blocks: [
      {
        type: 'section',
        text: {
          type: 'mrkdwn',
          text: "*P1* <{{payload.issue.html_url}}|{{payload.issue.title}}>\n{{payload.issue.body | default: 'No description.'}}",
        },
      },
      {
        type: 'context',
        elements: [
          {
            type: 'mrkdwn',
            text: '{{payload.repository.full_name}}, labelled by {{payload.sender.login}}',
          },
        ],
      },
    ],
  },
};

/** @type {(method: string, path: string, document?: object) => Promise<any>} */
async function call(method, path, document) {
  const response = await fetch(gateway + path, {
    method,
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify(document),
  }).catch(() => fail(`No gateway answers at ${gateway}.`));
  const answer = JSON.parse(await response.text());
  return response.ok ? answer : fail(`${method} ${path}: ${answer.detail}`);
}

/** @type {(collection: string, document: Record<string, unknown>) => Promise<any>} */
async function save(collection, document) {
  const [existing] = (await call('GET', `${collection}?name=${document.name}`)).data;
  return existing
    ? call('PATCH', `${collection}/${existing.id}`, document)
    : call('POST', collection, document);
}

const { id } = await save('/v1/subscriptions', onCall);
const fallback = { subscription: id, after: setting('ESCALATE_AFTER', '5m') };
await save('/v1/subscriptions', { ...slack, fallback });
const { url } = await save('/v1/sources', source);
console.log(`Give GitHub this payload URL, with the content type application/json:\n${url}`);

export {};
