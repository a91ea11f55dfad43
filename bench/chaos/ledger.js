// What was promised and what arrived. A broken promise throws, which ends the run.
import assert from 'node:assert/strict';

/**
 * @typedef {object} Payload
 * @property {number} number
 * @property {string} filler
 *
 * @typedef {object} Entry
 * @property {string} payload
 * @property {string} key
 * @property {number} notBefore
 * @property {string} [id]
 */

export class Ledger {
  /** @type {Entry[]} */
  #entries = [];
  /** @type {Set<string>} Each is a subscriber's name and an event's number. */
  owed = new Set();
  /** @type {Map<string, number>} */
  #latestOfKey = new Map();
  /** @type {Map<string, string>} */
  #batches = new Map();
  /** @type {Map<number, string>} */
  #occurrences = new Map();
  counts = { events: 0, deliveries: 0, duplicates: 0 };

  /**
   * Enters an event before it is published, since its delivery may overtake its acknowledgement.
   * @param {{ subscribers: string[], key: string, bytes: number, delayMs: number }} event
   */
  open({ subscribers, key, bytes, delayMs }) {
    const number = this.counts.events++;
    const payload = JSON.stringify({ number, filler: `é${number}`.padEnd(bytes, '.') });
    this.#entries.push({ payload, key, notBefore: Date.now() + delayMs });
    for (const subscriber of subscribers) this.owed.add(`${subscriber} ${number}`);
    return { number, payload };
  }

  /**
   * However often an event is published under its idempotency key, it has one id.
   * @param {number} number
   * @param {string} id
   */
  identify(number, id) {
    this.#entries[number].id ??= id;
    assert.equal(id, this.#entries[number].id, `event ${number} was stored twice`);
  }

  /**
   * @param {string} id
   * @param {string} payload
   * @returns {number} the event's number
   */
  inspect(id, payload) {
    const { number } = /** @type {Payload} */ (JSON.parse(payload));
    this.identify(number, id);
    assert.equal(payload, this.#entries[number].payload, `${id} was altered`);
    assert.ok(Date.now() >= this.#entries[number].notBefore, `${id} came before its time`);
    return number;
  }

  /** @param {number} number */
  inspectOrder(number) {
    const { key, id } = this.#entries[number];
    assert.ok(number >= (this.#latestOfKey.get(key) ?? 0), `${id} came after its successor`);
    this.#latestOfKey.set(key, number);
  }

  /**
   * @param {string} id
   * @param {number[]} members
   */
  inspectBatch(id, members) {
    assert.equal(members.join(), this.#batches.get(id) ?? members.join(), `${id} changed its rows`);
    this.#batches.set(id, members.join());
  }

  /**
   * @param {string} subscriber
   * @param {number} number
   */
  settle(subscriber, number) {
    this.counts[this.owed.delete(`${subscriber} ${number}`) ? 'deliveries' : 'duplicates']++;
  }

  /**
   * @param {string} id
   * @param {string} time
   */
  noteOccurrence(id, time) {
    const second = Date.parse(time) / 1000;
    assert.equal(id, this.#occurrences.get(second) ?? id, `${time} was published twice`);
    this.#occurrences.set(second, id);
  }

  /** Of a schedule for every second. */
  get missedOccurrences() {
    const seconds = [...this.#occurrences.keys()];
    return Math.max(...seconds) - Math.min(...seconds) + 1 - seconds.length;
  }
}
