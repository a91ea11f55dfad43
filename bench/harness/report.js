/** @import { Figures } from './load.js' */

/**
 * @typedef {object} Target
 * @property {string} what
 * @property {number} value not a number if something it needs was not measured
 * @property {'≥' | '≤'} relation
 * @property {number} bound
 */

/** @type {Record<string, string>} */
const HEADINGS = {
  rate: 'deliveries/s',
  mib_per_second: 'MiB/s',
  p50_ms: 'p50 ms',
  p99_ms: 'p99 ms',
  max_ms: 'max ms',
  ready_ms: 'ready ms',
  cpu_us: 'CPU µs each',
  peak_mib: 'peak MiB',
  resident_mib: 'resident MiB',
  disk_mib: 'disk MiB',
  refused: '503s',
};

const COSTS = ['cpu_us', 'peak_mib', 'refused', 'dropped', 'duplicates'];
export const RATE_COLUMNS = ['rate', ...COSTS];
export const LATENCY_COLUMNS = ['p50_ms', 'p99_ms', 'max_ms', ...COSTS];

/** @type {(what: string, value: number, bound: number) => Target} */
export const atLeast = (what, value, bound) => ({ what, value, relation: '≥', bound });
/** @type {typeof atLeast} */
export const atMost = (what, value, bound) => ({ what, value, relation: '≤', bound });

/** @param {string} column */
export const heading = (column) => HEADINGS[column] ?? column.replaceAll('_', ' ');

/** @param {number} value */
export function formatNumber(value) {
  if (!Number.isFinite(value)) return '-';
  const precision = value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString('en-US', precision);
}

/** @type {(columns: string[], figures: Figures) => string} */
export const describeFigures = (columns, figures) =>
  columns
    .filter((column) => figures[column])
    .map((column) => `${heading(column)} ${formatNumber(figures[column])}`)
    .join(', ');

/** @param {string[][]} rows the first cell of each goes left, the others right */
function printAligned(rows) {
  const widths = rows[0].map((_, i) => Math.max(...rows.map((row) => row[i].length)));
  console.log();
  for (const row of rows) {
    const cells = row.map((cell, i) => (i ? cell.padStart(widths[i]) : cell.padEnd(widths[i])));
    console.log(`  ${cells.join('   ')}`);
  }
}

/**
 * @param {string[]} columns
 * @param {Record<string, Figures>} rows
 */
export function printTable(columns, rows) {
  printAligned([
    ['', ...columns.map(heading)],
    ...Object.entries(rows).map(([name, figures]) => [
      name,
      ...columns.map((column) => formatNumber(figures[column])),
    ]),
  ]);
}

/** @param {Target} target */
function verdict({ value, relation, bound }) {
  if (!Number.isFinite(value)) return 'not measured';
  return (relation === '≥' ? value >= bound : value <= bound) ? 'met' : 'MISSED';
}

/** @param {Target[]} targets */
export function printTargets(targets) {
  printAligned([
    ['', 'measured', 'target', ''],
    ...targets.map((each) => [
      each.what,
      formatNumber(each.value),
      `${each.relation} ${formatNumber(each.bound)}`,
      verdict(each),
    ]),
  ]);
}
