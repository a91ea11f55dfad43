// Requests to the gateway, with the visitor's token.
import { parseKeeping } from './json.ts';

export type Query = Record<string, string | number | boolean | null | undefined>;
export type Options = {
  query?: Query;
  /** A string goes as it is, and anything else as JSON. */
  body?: unknown;
  /** Members of the answer to leave as JSON text. */
  keep?: string[];
  signal?: AbortSignal;
};

export class Problem extends Error {
  constructor(
    detail: string,
    /** Zero if the gateway did not answer. */
    readonly status: number = 0,
    readonly field?: string,
  ) {
    super(detail);
  }

  /** Whether the same request may work later. */
  get isPassing(): boolean {
    return this.status === 0 || this.status >= 500;
  }
}

export const problemOf = (error: unknown): Problem =>
  error instanceof Problem ? error : new Problem(String(error));

let credentials = { token: '', onRefused: (): void => {} };

export function authorize(token: string, onRefused: () => void): void {
  credentials = { token, onRefused };
}

/** "?name=value…" for the parameters that have a value, or nothing. */
export function queryText(query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== '');
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text.replaceAll('+', '%20')}`;
}

/** A path whose interpolated parts are each one segment, whatever they hold. */
export function path(parts: TemplateStringsArray, ...segments: string[]): string {
  return String.raw(parts, ...segments.map(encodeURIComponent));
}

export async function send(
  method: string,
  route: string,
  options: Options = {},
): Promise<Response> {
  const { query, body, signal } = options;
  const { token, onRefused } = credentials;
  const response = await fetch(`v1${route}${queryText(query)}`, {
    method,
    signal,
    cache: 'no-store',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Problem('The gateway cannot be reached.');
  });
  if (response.ok) return response;
  if (response.status === 401 && token === credentials.token) onRefused();
  const { detail = `The answer was ${response.status}.`, field } = await response
    .json()
    .catch(() => ({}));
  throw new Problem(detail, response.status, field);
}

export async function call<T>(method: string, route: string, options: Options = {}): Promise<T> {
  const text = await (await send(method, route, options)).text();
  return (options.keep ? parseKeeping(text, options.keep) : text && JSON.parse(text)) as T;
}
