import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './gateway.js';

const NOT_THE_SERVER = /^(\.|app$|bench$|build|node_modules$|tests$)/;

function serverSource() {
  return readdirSync(ROOT, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !NOT_THE_SERVER.test(entry.name))
    .flatMap(({ name }) =>
      readdirSync(join(ROOT, name), { recursive: true }).map((file) => join(ROOT, name, file)),
    )
    .filter((file) => /\.[ch]$/.test(file))
    .map((file) => readFileSync(file, 'utf8'))
    .join('\n');
}

/** `{method, path, open, need, openTo}` from the tables in the source, so that none is left out. */
export function everyRoute() {
  const source = serverSource().replaceAll('\\\n', '');
  const macros = new Map(
    [...source.matchAll(/^#define (\w+) +((?:(?:"[^"]*"|[A-Z_]+) *)+)$/gm)].map(([, ...it]) => it),
  );
  const expand = (text) =>
    text
      .match(/"[^"]*"|\w+/g)
      .map((part) => (part.startsWith('"') ? part.slice(1, -1) : expand(macros.get(part))))
      .join('');
  return [...source.matchAll(/struct route \w+\[\] = \{(.*?)\{0\}/gs)]
    .flatMap(([, table]) => table.split(/\{(?="[A-Z]+",)/).slice(1))
    .map((entry) => {
      const [method, path] = entry.split(',', 2).map(expand);
      return {
        method,
        path,
        open: entry.includes('.authorize'),
        need: /NEED_(\w+)/.exec(entry)?.[1].toLowerCase() ?? 'manage',
        openTo: /\bTO_(\w+)/.exec(entry)?.[1].toLowerCase() ?? 'operator',
      };
    });
}

/** The gateway's helpers, but with this token. */
export function withToken(gateway, made) {
  const headers = { authorization: `Bearer ${made.token}` };
  return Object.assign(Object.create(gateway), {
    made,
    headers,
    request: (method, path, body, more) =>
      gateway.request(method, path, body, { ...headers, ...more }),
  });
}

export async function issue(gateway, scope, fields = {}) {
  return withToken(gateway, await gateway.api('POST', '/v1/tokens', { scope, ...fields }));
}

export async function openPortal(gateway, tenant, fields = {}) {
  const link = await gateway.api('POST', `/v1/tenants/${tenant}/portal-links`, fields);
  return withToken(gateway, link);
}
