// Values outside any component, which components can follow.
import { useLayoutEffect, useState } from 'preact/hooks';

export class Watched<T> {
  #listeners = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const listener of this.#listeners) listener(value);
  }

  /** Returns the way to stop. */
  listen(listener: (value: T) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

export function useWatched<T>(watched: Watched<T>): T {
  const [, setSeen] = useState(watched.value);
  useLayoutEffect(() => watched.listen(setSeen), [watched]);
  return watched.value;
}
