// Where the visitor is. It is kept in the fragment, so every view has an address.
import { type Query, queryText } from './api.ts';
import { useWatched, Watched } from './watched.ts';

export type Route = { path: string; query: Record<string, string> };

function current(): Route {
  const [, path = '/', query = ''] = /^#(\/[^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { path, query: Object.fromEntries(new URLSearchParams(query)) };
}

const route = new Watched(current());
addEventListener('hashchange', () => route.set(current()));

export const useRoute = (): Route => useWatched(route);

export const href = (path: string, query?: Query): string => `#${path}${queryText(query)}`;

export function go(path: string, query?: Query): void {
  location.hash = href(path, query);
}

/** This view with some parameters changed, from its first page unless they name a cursor. */
export function hrefWith(changes: Query): string {
  return href(route.value.path, { ...route.value.query, cursor: null, ...changes });
}

export function refine(changes: Query): void {
  location.hash = hrefWith(changes);
}
