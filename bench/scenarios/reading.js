// What it costs Postern to look inside GitHub's payloads, against passing them on unread.
import { postern } from '../gateways/postern.js';
import { LIVE_TYPE, measure } from '../harness/load.js';
import { atLeast, RATE_COLUMNS } from '../harness/report.js';
import { compare, contender, underLoad } from '../harness/rounds.js';
import { writeGithubPayloads } from './peers.js';

/** @import { Scenario } from './index.js' */

const PASSES_ALL = { run: { $exists: true }, 'sender.login': { $ne: 'nobody' } };

/** @type {((word: string) => object)[]} */
const PASS_NONE = [
  (word) => ({ action: word }),
  (word) => ({ 'repository.full_name': { $prefix: word } }),
  (word) => ({ 'issue.state': 'open', 'issue.labels.name': word }),
  (word) => ({ 'sender.login': { $in: [word, `${word}[bot]`] } }),
  (word) => ({ $or: [{ 'pull_request.title': { $contains: word } }, { ref: word }] }),
  (word) => ({ 'repository.id': { $gt: 1000 }, 'repository.owner.login': word }),
];

/** @type {Scenario} */
export const filters = {
  summary: "100 filtered subscriptions of which one matches, on GitHub's payloads",
  async run(settings) {
    const load = { payloadFile: writeGithubPayloads() };
    const { unfiltered, filtered } = await compare(settings, RATE_COLUMNS, {
      unfiltered: underLoad(postern, load),
      filtered: contender(postern, { fields: { filter: PASSES_ALL } }, async (gateway, seconds) => {
        for (let other = 1; other < 100; other++) {
          const filter = PASS_NONE[other % PASS_NONE.length](`team-${other}`);
          await gateway.subscribe(LIVE_TYPE, gateway.site.subscriberPort, `/${other}`, { filter });
        }
        return measure(gateway, { seconds, ...load });
      }),
    });
    return [atLeast('rate, × unfiltered', filtered.rate / unfiltered.rate, 0.7)];
  },
};

// The load process knows an event by the first two members.
const TEMPLATE = {
  run: '{{payload.run}}',
  event: '{{payload.event}}',
  text: "{{payload.sender.login | default: 'Someone'}} {{payload.action | default: event.type}}",
  title: '{{payload.issue.title | default: payload.pull_request.title | default: null}}',
  labels: '{{payload.issue.labels.name | default: []}}',
  repository: '{{payload.repository.full_name | default: null}}',
  sender: '{{payload.sender | default: null}}',
};

/** @type {Scenario} */
export const template = {
  summary: "a template of seven members, on GitHub's payloads",
  async run(settings) {
    const load = { payloadFile: writeGithubPayloads() };
    const fields = { format: 'template', template: TEMPLATE };
    const { raw, reshaped } = await compare(settings, RATE_COLUMNS, {
      raw: underLoad(postern, load),
      reshaped: underLoad(postern, { ...load, reshaped: true }, { fields }),
    });
    return [atLeast('rate, × raw', reshaped.rate / raw.rate, 0.7)];
  },
};
