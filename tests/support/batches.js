// Reading delivered batches, and making one of known members.
import assert from 'node:assert/strict';
import { gunzipSync } from 'node:zlib';
import { startGateway } from './gateway.js';

/** Batches that close when they have so many events, and never by time while a test runs. */
export const batchesOf = (count, more) => ({ max_events: count, max_wait: '1h', ...more });

export const plainBody = ({ headers, body }) =>
  headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body;

/** The lines of an NDJSON request, each of which must be ended. */
export function linesOf(request) {
  const lines = plainBody(request).toString().split('\n');
  assert.equal(lines.pop(), '');
  return lines;
}

export const rowsOf = (request) => linesOf(request).map((line) => JSON.parse(line));

export const idsOf = (request) => rowsOf(request).map(({ id }) => id);

/** A receiver's behaviour that refuses any batch with a payload whose `bad` is set. */
export const refusesBadRows =
  (status = 400) =>
  (request) => {
    request.accepted = !rowsOf(request).some(({ payload }) => payload.bad);
    return request.accepted ? 204 : { status, body: 'a bad row' };
  };

/** A gateway whose one subscriber has been sent a batch of four events, which are `ids`. */
export async function startWithBatch(t, behaviour, fields, line) {
  const gateway = await startGateway(t);
  const sink = await gateway.subscribe(behaviour, { batch: batchesOf(4), ...fields });
  const ids = await gateway.publishMany('row', 4, line);
  const [first] = await sink.received(1);
  assert.deepEqual(idsOf(first), ids);
  return { gateway, sink, ids, first };
}

/** Waits until all these events are in this state. */
export const allAre = (gateway, ids, state) =>
  Promise.all(ids.map((id) => gateway.eventIs(id, state)));
