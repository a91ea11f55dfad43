// Nodes on PostgreSQL, beside pg-boss on the same settings.
import { pgBoss, posternOnPostgres } from '../gateways/postgres.js';
import { runLoad, warmUp } from '../harness/load.js';
import { atLeast, LATENCY_COLUMNS } from '../harness/report.js';
import { compare, contender, underLoad } from '../harness/rounds.js';
import { usageOf } from '../harness/usage.js';
import { MODERATE_RATE } from './peers.js';
import { soakOf } from './soak.js';

const COLUMNS = ['rate', 'cpu_us', 'database_cpu_us', 'log_bytes', 'refused', 'duplicates'];

/**
 * A contender that also reports what each delivery costs the database.
 * @param {typeof pgBoss | typeof posternOnPostgres} kind
 * @param {1 | 2} nodes
 */
function costed(kind, nodes) {
  /** @type {import('../gateways/gateway.js').GatewayKind<Awaited<ReturnType<typeof kind.start>>>} */
  const either = kind;
  return contender(either, { nodes }, async (gateway, seconds) => {
    const { server, logPosition } = gateway.database;
    await warmUp(gateway, {});
    const [cpuBefore, logBefore] = [usageOf([server]).cpu_us, logPosition()];
    const { figures } = await runLoad(gateway, { seconds });
    return {
      ...figures,
      database_cpu_us: (usageOf([server]).cpu_us - cpuBefore) / figures.delivered,
      log_bytes: (logPosition() - logBefore) / figures.delivered,
    };
  });
}

/** @type {import('./index.js').Scenario} */
export const cluster = {
  summary: 'one and two nodes on PostgreSQL, beside pg-boss',
  async run(settings) {
    const rates = await compare(settings, COLUMNS, {
      'pg-boss, one process': costed(pgBoss, 1),
      'pg-boss, two processes': costed(pgBoss, 2),
      'Postern, one node': costed(posternOnPostgres, 1),
      'Postern, two nodes': costed(posternOnPostgres, 2),
    });
    await compare(settings, LATENCY_COLUMNS, {
      'Postern, two nodes': underLoad(posternOnPostgres, { rate: MODERATE_RATE }, { nodes: 2 }),
    });
    const [bossAlone, bossPair, , pair] = Object.values(rates).map(({ rate }) => rate);
    return [atLeast('two nodes, × the better pg-boss', pair / Math.max(bossAlone, bossPair), 3)];
  },
};

export const clusterSoak = soakOf('the soak, on two nodes and PostgreSQL', posternOnPostgres, {
  nodes: 2,
});
