// Seeded chance. Each actor has dice of its own, so that its choices do not depend on the others' timing.
import { createHash } from 'node:crypto';

export class Dice {
  #rolls = 0;

  /** @param {string} seed */
  constructor(seed) {
    this.seed = seed;
  }

  /** @type {(name: string) => Dice} */
  fork = (name) => new Dice(`${this.seed}/${name}`);

  /** @type {(least: number, below: number) => number} */
  between = (least, below) => {
    const digest = createHash('sha256')
      .update(`${this.seed}/${this.#rolls++}`)
      .digest();
    return least + (digest.readUInt32LE() % (below - least));
  };

  /** @type {(times: number) => boolean} */
  onceIn = (times) => this.between(0, times) === 0;

  /** @type {<T>(choices: readonly T[]) => T} */
  pick = (choices) => choices[this.between(0, choices.length)];
}
