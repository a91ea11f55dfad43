import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';
import { inRepository } from './harness/processes.js';
import { printTargets } from './harness/report.js';
import { parseSettings, USAGE } from './harness/settings.js';
import { scenarios } from './scenarios/index.js';

/** @import { Settings } from './harness/settings.js' */

function printHelp() {
  console.log(`${USAGE}\nScenarios:`);
  for (const [name, { summary }] of Object.entries(scenarios)) {
    console.log(`  ${name.padEnd(15)}${summary}`);
  }
}

/** @param {Settings} settings */
async function runScenarios(settings) {
  if (settings.gateways.includes('postern')) {
    execFileSync(inRepository('scripts/build'), { stdio: ['ignore', 2, 2] });
  }
  console.log(`${cpus().length} × ${cpus()[0].model}`);
  console.log(`Rounds: ${settings.rounds}, interleaved, of ${settings.seconds} s of load each.`);
  if (settings.scale !== 1) console.log(`Scaled by ${settings.scale}: the targets prove nothing.`);

  for (const name of settings.scenarios) {
    console.log(`\n== ${name}: ${scenarios[name].summary}`);
    printTargets(await scenarios[name].run(settings));
  }
}

try {
  const settings = parseSettings(process.argv.slice(2), Object.keys(scenarios));
  if (settings.help) printHelp();
  else await runScenarios(settings);
} catch (error) {
  console.error(`bench: ${error instanceof Error ? error.message : error}`);
  process.exit(1);
}
