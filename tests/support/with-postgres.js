// Runs a command with TEST_DATABASE naming a temporary PostgreSQL, on which gateways then start.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { startPostgres } from './postgres.js';

const endings = [];
// Hundreds of schemas come and go, and no test here cuts the database's power.
const settings = { fsync: 'off', autovacuum: 'off', max_connections: 1000 };
const { url } = await startPostgres({ after: (ending) => endings.push(ending) }, settings);

const [program, ...args] = process.argv.slice(2);
const child = spawn(program, args, {
  env: { ...process.env, TEST_DATABASE: url },
  stdio: 'inherit',
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal));
const [code] = await once(child, 'close');
for (const ending of endings) await ending();
process.exitCode = code ?? 1;
