// A request that a reader of the reference has filled in: sending it, and writing it for curl.
import { Problem, queryText } from './api.ts';
import type { Values } from './draft.ts';
import type { Operation, Parameter } from './openapi.ts';

export type Trial = { method: string; url: URL; headers: Values; body?: string };
export type Outcome = { status: number; contentType: string; text: string; durationMs: number };

/** The names of the values that are not parameters. */
export const BODY = 'body';
export const CONTENT_TYPE = 'Content-Type';

export const keyOf = (parameter: Parameter): string => `${parameter.in}.${parameter.name}`;

export function trialOf(operation: Operation, values: Values): Trial {
  const { method, path = '', parameters = [], requestBody } = operation;
  const given = (place: Parameter['in']): Values =>
    Object.fromEntries(
      parameters
        .filter((each) => each.in === place)
        .map((each) => [each.name, values[keyOf(each)].trim()])
        .filter(([, text]) => text),
    );
  const filled = path.replace(/\{(\w+)\}/g, (_, name: string) =>
    encodeURIComponent(given('path')[name] ?? name.toUpperCase()),
  );
  return {
    method,
    // It is relative, so that a proxy may serve the gateway under a path.
    url: new URL(`.${filled}${queryText(given('query'))}`, location.href),
    headers: { ...given('header'), ...(requestBody && { [CONTENT_TYPE]: values[CONTENT_TYPE] }) },
    body: requestBody && values[BODY],
  };
}

export async function sendTrial(trial: Trial, token: string): Promise<Outcome> {
  const started = performance.now();
  const { url, method, body } = trial;
  const headers = { ...trial.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  try {
    const response = await fetch(url, { method, headers, body, cache: 'no-store' });
    return {
      status: response.status,
      contentType: response.headers.get('content-type') ?? '',
      text: await response.text(),
      durationMs: performance.now() - started,
    };
  } catch (error) {
    throw new Problem(`The request could not be made: ${(error as Error).message}`);
  }
}

const quoted = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** The token is left to a variable, so that the command can be shared. */
export function curlFor({ method, url, headers, body }: Trial, withToken: boolean): string {
  return [
    `curl ${method === 'GET' ? '' : `-X ${method} `}${quoted(url.href)}`,
    ...(withToken ? ['-H "Authorization: Bearer $POSTERN_TOKEN"'] : []),
    ...Object.entries(headers).map(([name, value]) => `-H ${quoted(`${name}: ${value}`)}`),
    ...(body ? [`--data-raw ${quoted(body)}`] : []),
  ].join(' \\\n  ');
}
