// Several nodes on one PostgreSQL.
import { assertSound } from './folder.js';
import { startGateway } from './gateway.js';
import { range } from './lanes.js';
import { until } from './wait.js';

const SHARDS = 64;
let schemas = 0;

/** Waits until each of these nodes sees just them, with the shards shared out evenly. */
export async function balanced(nodes) {
  const isBalanced = async (node) => {
    const answer = await node.request('GET', '/v1/nodes').catch(() => ({}));
    const shares = answer.status === 200 ? answer.json.data.map(({ shards }) => shards) : [];
    return (
      shares.length === nodes.length &&
      shares.reduce((sum, share) => sum + share) === SHARDS &&
      Math.max(...shares) - Math.min(...shares) <= 1
    );
  };
  for (const node of nodes) await until(() => isBalanced(node), `${nodes.length} nodes to balance`);
}

/** Starts so many at once, on a new schema. */
export async function startNodes(t, postgres, count, options = {}) {
  const shared = { database: postgres.url, schema: `nodes_${schemas++}`, ...options };
  const nodes = await Promise.all(range(count).map(() => startGateway(t, shared)));
  await balanced(nodes);
  return nodes;
}

export const assertSoundDatabase = (node) => assertSound(node.data, node.databaseEnv);
