// Every route and command, on a gateway of a usual size and on one ten times as large.
import { createWriteStream } from 'node:fs';
import { finished } from 'node:stream/promises';
import { withGateway } from '../../gateways/gateway.js';
import { postern } from '../../gateways/postern.js';
import { posternOnPostgres } from '../../gateways/postgres.js';
import { atMost, formatNumber, printTable } from '../../harness/report.js';
import { median } from '../../harness/rounds.js';
import { startEchoingSubscriber } from '../../harness/subscriber.js';
import { buildEstate, EVENTS_PER_TENANT } from './estate.js';
import { LOOK_UPS, WHOLE_FILES, WHOLES } from './steps.js';

/** @import { Postern } from '../../gateways/postern.js' */
/** @import { Step } from './steps.js' */
/** @typedef {{ gateway: Postern, known: Record<string, any> }} Subject */

const USUAL_TENANTS = 200;
const SAMPLES_A_ROUND = 5;

/** @type {(text: string, known: Subject['known']) => string} */
const fillIn = (text, known) =>
  text.replace(
    /\{([\w.]+)\}/g,
    (_, /** @type {string} */ path) =>
      `${path.split('.').reduce((value, name) => value[name], known)}`,
  );

/** @type {(gateway: Postern, line: string) => Promise<number>} */
async function timeCommand(gateway, line) {
  const [words, file = '/dev/null'] = line.split(' > ');
  const started = performance.now();
  const child = gateway.command(words.split(' '));
  const output = child.process.stdout.removeAllListeners('data').pipe(createWriteStream(file));
  await Promise.all([child.ended, finished(output)]);
  if (child.ending !== 0) throw child.failure(`failed: ${line}`);
  return performance.now() - started;
}

/** @type {(subject: Subject, step: Step) => Promise<number>} */
async function timeStep({ gateway, known }, [template, fields, name]) {
  const line = fillIn(template, known);
  if (!/^[A-Z]/.test(line)) return timeCommand(gateway, line);
  const [method, path] = line.replace(` http://${gateway.address}`, ' ').split(' ');
  const { ms, body } = await gateway.ask(
    method,
    path,
    fields && fillIn(JSON.stringify(fields), known),
  );
  if (name) known[name] = JSON.parse(`${body}`);
  return ms;
}

/**
 * Takes each step on the two gateways in turn. Prints the times, and returns the worst ratio.
 * @param {Subject[]} subjects
 * @param {Step[]} steps
 * @param {number} samples
 */
async function timeSteps(subjects, steps, samples) {
  const times = steps.map(() => subjects.map(() => /** @type {number[]} */ ([])));
  for (let n = 0; n < samples; n++) {
    for (const { known } of subjects) Object.assign(known, { n, now: new Date().toISOString() });
    for (const [i, step] of steps.entries()) {
      for (const [j, subject] of subjects.entries())
        times[i][j].push(await timeStep(subject, step));
    }
  }
  const rows = steps.map(([line], i) => {
    const [usual_ms, tenfold_ms] = times[i].map(median);
    return /** @type {const} */ ([line, { usual_ms, tenfold_ms, ratio: tenfold_ms / usual_ms }]);
  });
  printTable(['usual_ms', 'tenfold_ms', 'ratio'], Object.fromEntries(rows));
  return Math.max(...rows.map(([, { ratio }]) => ratio));
}

/** @type {(gateway: Postern, tenants: number, port: number) => Promise<Subject>} */
async function prepare(gateway, tenants, port) {
  const { folder, database } = gateway.site;
  const store = database ? `--database ${database}` : `--data ${gateway.dataFolder}`;
  return { gateway, known: { ...(await buildEstate(gateway, tenants, port)), folder, store } };
}

/**
 * @param {string} store
 * @param {import('../../gateways/gateway.js').GatewayKind<Postern>} kind
 * @param {Step[]} wholes
 * @returns {import('../index.js').Scenario}
 */
const sweepOf = (store, kind, wholes) => ({
  summary: `every other route and command on ${store}, at a usual size and ten times that`,
  run: (settings) =>
    withGateway(kind, { fanout: 0 }, (usual) =>
      withGateway(kind, { fanout: 0 }, async (tenfold) => {
        const tenants = Math.max(Math.ceil(USUAL_TENANTS * settings.scale), 20);
        const { port, server } = await startEchoingSubscriber();
        const subjects = [
          await prepare(usual, tenants, port),
          await prepare(tenfold, 10 * tenants, port),
        ];
        console.log(
          `  Usual is ${tenants} tenants and ${formatNumber(tenants * EVENTS_PER_TENANT)} events.`,
        );
        const lookUp = await timeSteps(subjects, LOOK_UPS, SAMPLES_A_ROUND * settings.rounds);
        const whole = await timeSteps(subjects, wholes, 1);
        server.close();
        return [
          atMost('worst look-up or change, × usual', lookUp, 2),
          atMost('worst pass over everything, × usual', whole, 15),
        ];
      }),
    ),
});

export const sweep = sweepOf('SQLite', postern, [...WHOLES, ...WHOLE_FILES]);
export const clusterSweep = sweepOf('PostgreSQL', posternOnPostgres, WHOLES);
