import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { ROOT } from './gateway.js';

/** GitHub's example payloads, as `{name, payload}`. */
export function githubExamples() {
  const webhooks = createRequire(import.meta.url)('@octokit/webhooks-examples');
  return webhooks.flatMap(({ name, examples }) => examples.map((payload) => ({ name, payload })));
}

/** GitHub's example of an issue being labelled, with this label and these fields of the issue. */
export function issueLabeled(label, issue = {}) {
  const { payload } = githubExamples().find(
    ({ name, payload }) => name === 'issues' && payload.action === 'labeled',
  );
  const added = { ...payload.label, name: label };
  const labels = [...payload.issue.labels, added];
  return { ...payload, label: added, issue: { ...payload.issue, labels, ...issue } };
}

/** The text of the first JSON block under a heading of a page in docs/. */
export function documentedJson(page, heading) {
  const text = readFileSync(join(ROOT, 'docs', page), 'utf8');
  return /```json\n(.*?)```/s.exec(text.split(`# ${heading}\n`)[1])[1];
}

export const PREVIEW = '/v1/subscriptions/preview';

/** A JSON object as text, from members that are JSON text already, which keeps their numbers. */
export function spelled(members) {
  const pairs = Object.entries(members).map(([name, text]) => `"${name}":${text}`);
  return `{${pairs.join(',')}}`;
}
