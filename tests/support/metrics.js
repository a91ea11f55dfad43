// Reading /metrics.
import assert from 'node:assert/strict';

/** Each sample's value, by its name and labels as written. */
export async function readMetrics(gateway) {
  const answer = await gateway.request('GET', '/metrics');
  assert.equal(answer.status, 200, answer.text);
  const samples = answer.text.split('\n').filter((line) => line && !line.startsWith('#'));
  return Object.fromEntries(
    samples.map((line) => line.split(' ')).map(([name, value]) => [name, Number(value)]),
  );
}
