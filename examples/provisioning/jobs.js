// The slow work. Jobs are kept in a file, so that a restart goes on from the last step done.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * @typedef {object} Job
 * @property {string} id the event's
 * @property {string} name
 * @property {string[]} done the steps so far
 * @property {string} completionUrl
 */

const { JOBS_FILE = join(tmpdir(), 'provisioning-jobs.json'), STEP_MS = '3000' } = process.env;
const STEPS = ['database', 'storage', 'dns'];

/** @type {Map<string, Job>} */
export const jobs = new Map(
  existsSync(JOBS_FILE) ? JSON.parse(readFileSync(JOBS_FILE, 'utf8')) : [],
);

function save() {
  writeFileSync(`${JOBS_FILE}.new`, JSON.stringify([...jobs]));
  renameSync(`${JOBS_FILE}.new`, JOBS_FILE);
}

/**
 * How the job stands. A callback and the answer to a poll are the same document.
 * @param {Job} job
 */
export function reportOf({ name, done }) {
  if (done.length < STEPS.length) return { status: 'working', result: { done: done.at(-1) } };
  if (name === 'admin') return { status: 'failed', retry: false, result: { reason: 'name taken' } };
  return { status: 'completed', result: { url: `https://${name}.example.com` } };
}

/**
 * Tried once: if it is lost, the gateway's next poll brings the same news.
 * @param {Job} job
 */
async function callBack(job) {
  const body = JSON.stringify(reportOf(job));
  await fetch(job.completionUrl, { method: 'POST', body, signal: AbortSignal.timeout(5000) })
    .then((response) => response.text())
    .catch(() => console.log(`${job.name}: callback lost`));
}

/** @param {Job} job */
export async function work(job) {
  for (const step of STEPS.slice(job.done.length)) {
    await sleep(Number(STEP_MS));
    job.done.push(step);
    save();
    console.log(`${job.name}: ${step}`);
    await callBack(job);
  }
}

/**
 * Delivery is at least once, so an event that is known already starts no second job.
 * @param {Omit<Job, 'done'>} order
 */
export function accept(order) {
  const known = jobs.get(order.id);
  const job = Object.assign(known ?? { done: [] }, order);
  jobs.set(job.id, job);
  save();
  console.log(`${job.name}: accepted${known ? ' again' : ''}`);
  if (!known) work(job);
}
