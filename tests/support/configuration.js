import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratchFolder } from './cleanup.js';
import { runPostern, startGateway, TOKEN } from './gateway.js';

const LISTS = ['tenants', 'event-types', 'subscriptions', 'sources', 'schedules', 'audit'];

/** A gateway with the commands that configure it. A file that is not text is written as JSON. */
export async function startConfigured(t, options) {
  const gateway = await startGateway(t, options);
  const cwd = scratchFolder(t);
  const run = (args, env) =>
    runPostern(args, { cwd, env: { POSTERN_URL: gateway.url, POSTERN_TOKEN: TOKEN, ...env } });

  return Object.assign(gateway, {
    attempt(contents, { flags = [], env, file = 'postern.yaml' } = {}) {
      const raw = typeof contents === 'string' || contents instanceof Uint8Array;
      mkdirSync(dirname(join(cwd, file)), { recursive: true });
      writeFileSync(join(cwd, file), raw ? contents : JSON.stringify(contents, null, 1));
      return run(['apply', '-f', file, ...flags], env);
    },

    /** It must succeed. Returns the lines printed. */
    async apply(contents, how) {
      const { code, stdout, stderr } = await this.attempt(contents, how);
      assert.equal(code, 0, stderr);
      return stdout.trimEnd().split('\n');
    },

    /** It must be refused with just these mistakes, each `[line, pattern]`. */
    async refuses(contents, mistakes, how) {
      const { code, stdout, stderr } = await this.attempt(contents, how);
      const lines = stderr.trimEnd().split('\n');
      assert.deepEqual([code, stdout, lines.length], [2, '', mistakes.length + 1], stdout + stderr);
      mistakes.forEach(([line, pattern], index) => {
        assert.ok(lines[index].startsWith(`${how?.file ?? 'postern.yaml'}:${line}: `), stderr);
        assert.match(lines[index], pattern);
      });
      assert.match(lines.at(-1), /Nothing was changed/);
    },

    async dump(...flags) {
      const { code, stdout, stderr } = await run(['dump', ...flags]);
      assert.equal(code, 0, stderr);
      return stdout;
    },

    /** All that the API shows of its configuration, with times and the audit log. */
    everything: () => Promise.all(LISTS.map((list) => gateway.list(`/v1/${list}?limit=1000`))),

    async named(name, tenant = 'default') {
      const [found] = await gateway.list(`/v1/subscriptions?tenant=${tenant}&name=${name}`);
      return found && { ...found, path: `/v1/subscriptions/${found.id}` };
    },

    async secretOf(name) {
      return (await gateway.api('GET', `${(await this.named(name)).path}/secret`)).secret;
    },
  });
}
