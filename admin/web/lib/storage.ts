// A browser may deny storage to a framed page, which then works without it.
export type Shelf = 'sessionStorage' | 'localStorage';

export function recall(shelf: Shelf, name: string): string | null {
  try {
    return window[shelf].getItem(`postern.${name}`);
  } catch {
    return null;
  }
}

/** Null forgets. */
export function remember(shelf: Shelf, name: string, value: string | null): void {
  try {
    if (value === null) window[shelf].removeItem(`postern.${name}`);
    else window[shelf].setItem(`postern.${name}`, value);
  } catch {}
}
