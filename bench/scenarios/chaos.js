// Whether the promises hold through kills, bad subscribers and changes. It measures no speed.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { churn } from '../chaos/churn.js';
import { Dice } from '../chaos/dice.js';
import { produce } from '../chaos/producers.js';
import { startSubscribers } from '../chaos/subscribers.js';
import { World } from '../chaos/world.js';
import { withGateway } from '../gateways/gateway.js';
import { Postern } from '../gateways/postern.js';
import { inRepository } from '../harness/processes.js';
import { atMost, printTable } from '../harness/report.js';
import { median } from '../harness/rounds.js';
import { diskMib, sampleDuring, usageOf } from '../harness/usage.js';

/** @import { Figures } from '../harness/load.js' */
/** @import { Site } from '../gateways/gateway.js' */

const LEVELS = ['resident_mib', 'descriptors', 'disk_mib'];
const PARTS = 6;
const SAMPLES_IN_PART = 30;
const DRAIN_MS = 120_000;

/**
 * Kills the gateway at random moments, some of them just after it has started.
 * @param {Postern} gateway
 * @param {Dice} dice
 * @param {number} ms
 */
async function killFor(gateway, dice, ms) {
  let kills = 0;
  for (const end = Date.now() + ms; Date.now() < end; kills++) {
    await sleep(dice.between(0, dice.onceIn(4) ? 300 : 15_000));
    const [victim] = gateway.children;
    victim.assertRunning();
    victim.process.kill('SIGKILL');
    await victim.ended;
    await sleep(dice.between(0, 1000));
    gateway.children = [];
    await gateway.launch();
  }
  return kills;
}

/**
 * The median levels in each part of a stretch with no kill.
 * @param {Postern} gateway
 * @param {number} ms
 * @returns {Promise<Figures[]>}
 */
async function watchLevels(gateway, ms) {
  /** @type {() => Figures} */
  const sample = () => ({
    resident_mib: usageOf(gateway.children).resident_mib,
    descriptors: readdirSync(`/proc/${gateway.children[0].process.pid}/fd`).length,
    disk_mib: diskMib(gateway.dataFolder),
  });
  const parts = [];
  while (parts.length < PARTS) {
    const { samples } = await sampleDuring(sleep(ms / PARTS), ms / PARTS / SAMPLES_IN_PART, sample);
    parts.push(
      Object.fromEntries(
        LEVELS.map((level) => [level, median(samples.map((each) => each[level]))]),
      ),
    );
  }
  return parts;
}

/** @param {World} world */
async function drain({ ledger }) {
  const deadline = Date.now() + DRAIN_MS;
  while ((ledger.owed.size > 0 || ledger.missedOccurrences > 0) && Date.now() < deadline)
    await sleep(200);
  assert.deepEqual([...ledger.owed].slice(0, 20), [], `${ledger.owed.size} deliveries were lost`);
  assert.equal(ledger.missedOccurrences, 0, 'the schedule missed occurrences');
}

/**
 * @param {Postern} gateway
 * @param {Dice} dice
 * @param {number} ms
 */
async function runChaos(gateway, dice, ms) {
  const world = new World(gateway);
  const subscribers = await startSubscribers(world, dice);
  const acting = subscribers.map(({ act }) => act());
  const publishing = produce(world, dice);
  const churning = churn(world, dice.fork('churn'), subscribers);

  const killer = dice.fork('kills');
  let kills = await killFor(gateway, killer, 0.3 * ms);
  const parts = await watchLevels(gateway, 0.6 * ms);
  kills += await killFor(gateway, killer, 0.1 * ms);
  world.stormy = false;
  const [changes] = await Promise.all([churning, ...publishing]);
  await drain(world);
  world.open = false;
  await Promise.all(acting);
  for (const { receiver } of subscribers) await receiver?.become('down');
  execFileSync(inRepository('build/postern'), ['check', '--data', gateway.dataFolder]);

  const totals = { ...world.ledger.counts, kills, changes, resent: world.resent };
  printTable(Object.keys(totals), { Postern: totals });
  printTable(LEVELS, Object.fromEntries(parts.map((part, i) => [`no kill, part ${i + 1}`, part])));
  return parts;
}

const unsubscribed = {
  name: 'postern',
  /** @param {Site} site */
  async start(site) {
    const gateway = new Postern(site);
    await gateway.launch();
    return gateway;
  },
};

/** @type {import('./index.js').Scenario} */
export const chaos = {
  summary: 'half an hour of kills, bad subscribers and changes; $SEED picks them',
  async run(settings) {
    const dice = new Dice(process.env.SEED ?? '1');
    const parts = await withGateway(unsubscribed, { retention: '30s' }, (gateway) =>
      runChaos(gateway, dice, 1_800_000 * settings.scale),
    );
    // In the first part, the caches and pools of a new process fill.
    /** @type {(level: string) => number} */
    const drift = (level) => parts[PARTS - 1][level] / parts[1][level];
    return [
      atMost('memory, late × early', drift('resident_mib'), 1.1),
      atMost('descriptors, late × early', drift('descriptors'), 1.25),
    ];
  },
};
