// Publishing as Svix's SDKs do, against the native route.
import { postern } from '../gateways/postern.js';
import { atLeast, RATE_COLUMNS } from '../harness/report.js';
import { compare, underLoad } from '../harness/rounds.js';

/** @import { Scenario } from './index.js' */

/** @type {Scenario} */
export const svix = {
  summary: "Svix's route with a random idempotency key on each message, and both sets of headers",
  async run(settings) {
    const rows = await compare(settings, RATE_COLUMNS, {
      'native, keyless': underLoad(postern),
      'Svix, keyed': underLoad(
        postern,
        { svixApplication: 'default', idempotencyKeys: true },
        { fields: { svix_headers: true } },
      ),
    });
    const ratio = rows['Svix, keyed'].rate / rows['native, keyless'].rate;
    return [atLeast("rate through Svix's route, × native keyless", ratio, 0.7)];
  },
};
