import { backlog, isolation } from './bad-days.js';
import { batch } from './batches.js';
import { chaos } from './chaos.js';
import { cluster, clusterSoak } from './cluster.js';
import { handshakes, hosts, tenants } from './crowds.js';
import { feed } from './feed.js';
import { pull, scheduled, wait, waiters } from './lifecycles.js';
import { dashboard, pages } from './pages.js';
import { fanout, github, latency, throughput } from './peers.js';
import { filters, template } from './reading.js';
import { idempotency, sizes } from './shapes.js';
import { soak } from './soak.js';
import { svix } from './svix.js';
import { clusterSweep, sweep } from './sweep/sweep.js';

/** @import { Target } from '../harness/report.js' */
/** @import { Settings } from '../harness/settings.js' */

/**
 * @typedef {object} Scenario
 * @property {string} summary
 * @property {(settings: Settings) => Promise<Target[]>} run prints its figures
 */

/** @type {Record<string, Scenario>} */
export const scenarios = {
  throughput,
  latency,
  github,
  fanout,
  hosts,
  handshakes,
  tenants,
  idempotency,
  svix,
  sizes,
  filters,
  template,
  batch,
  wait,
  pull,
  waiters,
  scheduled,
  feed,
  isolation,
  backlog,
  pages,
  dashboard,
  sweep,
  soak,
  chaos,
  cluster,
  'cluster-sweep': clusterSweep,
  'cluster-soak': clusterSoak,
};
