// Fetching for a component, and again while it is looked at.
import { useEffect, useRef, useState } from 'preact/hooks';
import { call, type Options, type Problem, problemOf, queryText } from './api.ts';
import { Watched } from './watched.ts';

export type Loaded<T> = { data?: T; problem?: Problem };
export type Polling<T = unknown> = {
  everyMs?: number;
  /** Whether this can no longer change by itself. */
  isFinal?: (data: T) => boolean;
  /** Whether to leave out a poll just now. */
  hold?: () => boolean;
};

export const LIVE: Polling = { everyMs: 5000 };
const RETRY_MS = 5000;
/** A slow answer is asked for less often, so that a page takes a bounded share of the gateway. */
const REST_PER_WORK = 20;
const REST_MAX_MS = 60_000;

/** Counts the changes that this page has made. Everything on show is fetched again after each. */
export const changes = new Watched(0);

function follow<T>(
  load: (signal: AbortSignal) => Promise<T>,
  { everyMs, isFinal, hold }: Polling<T>,
  report: (loaded: Loaded<T>) => void,
): () => void {
  let timer: number | undefined;
  let running = new AbortController();
  let overdue = false;

  const run = async (): Promise<void> => {
    clearTimeout(timer);
    running.abort();
    running = new AbortController();
    overdue = false;
    const { signal } = running;
    const started = performance.now();
    const loaded: Loaded<T> = await load(signal).then(
      (data) => ({ data, problem: undefined }),
      (error) => ({ problem: problemOf(error) }),
    );
    if (signal.aborted) return;
    report(loaded);
    const { data, problem } = loaded;
    const waitMs = problem ? problem.isPassing && RETRY_MS : !isFinal?.(data as T) && everyMs;
    const restMs = Math.min((performance.now() - started) * REST_PER_WORK, REST_MAX_MS);
    if (waitMs) timer = window.setTimeout(poll, Math.max(waitMs, restMs));
  };
  const poll = (): void => {
    if (document.hidden) overdue = true;
    else if (hold?.()) timer = window.setTimeout(poll, 1000);
    else run();
  };
  const wake = (): unknown => overdue && poll();

  run();
  const stopListening = changes.listen(run);
  document.addEventListener('visibilitychange', wake);
  return () => {
    clearTimeout(timer);
    running.abort();
    stopListening();
    document.removeEventListener('visibilitychange', wake);
  };
}

/** `key` names what `load` fetches; with none, nothing is fetched. Data outlasts a failed poll. */
export function useLoad<T>(
  key: string | null,
  load: (signal: AbortSignal) => Promise<T>,
  polling: Polling<T> = {},
): Loaded<T> {
  const [state, setState] = useState<Loaded<T> & { key?: string }>({});
  useEffect(() => {
    if (key === null) return;
    return follow(load, polling, (loaded) =>
      setState((before) => ({ ...(before.key === key ? before : {}), ...loaded, key })),
    );
  }, [key]);
  return state.key === key ? state : {};
}

export function useGet<T>(route: string | null, options: Options & Polling<T> = {}): Loaded<T> {
  const key = route && route + queryText(options.query);
  return useLoad(key, (signal) => call<T>('GET', route ?? '', { ...options, signal }), options);
}

/** A request that changes something. */
export async function change<T>(method: string, route: string, options?: Options): Promise<T> {
  const answer = await call<T>(method, route, options);
  changes.set(changes.value + 1);
  return answer;
}

/** The value, once it has stayed the same for a moment. */
export function useSettled<T>(value: T): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 250);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** What was loaded last, while the next is on its way, so that the view does not flicker. */
export function useLatest<T>(loaded: Loaded<T>): Loaded<T> {
  const latest = useRef(loaded);
  if (loaded.data !== undefined || loaded.problem) latest.current = loaded;
  return latest.current;
}
