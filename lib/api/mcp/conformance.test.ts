import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { packagePath } from '@/lib/platform/paths';
import { run } from '@/lib/testing/cli';
import { startConformanceServer } from '@/lib/testing/conformance-server/server';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

// The suite imports `fs.globSync`, which Node 20 lacks, for a command that is not run here.
const FS = 'data:text/javascript,export * from "node:fs"; export const globSync = null;';
const HOOK = `export const resolve = (name, context, next) => next(name === 'fs' && context.parentURL.endsWith('conformance/dist/index.js') ? '${FS}' : name, context);`;
const asModule = (code) => `data:text/javascript,${encodeURIComponent(code)}`;
const REGISTER = asModule(`import { register } from 'node:module'; register(${JSON.stringify(asModule(HOOK))});`);

let server: TestServer;
let upstream: Awaited<ReturnType<typeof startConformanceServer>>;
// The suite cannot send a key.
const withKey = createServer((incoming, outgoing) => {
  const headers = { ...incoming.headers, authorization: `Bearer ${server.token}` };
  const onward = request(server.url + incoming.url, { method: incoming.method, headers }, (answer) =>
    answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
  );
  incoming.pipe(onward).on('error', () => outgoing.destroy());
  outgoing.once('close', () => onward.destroy());
});
beforeAll(async () => {
  [server, upstream] = await Promise.all([
    startServer({ skills: { ...skillFiles('guide'), 'guide/references/prices.md': 'Prices.' } }),
    startConformanceServer(),
  ]);
  const address = { name: 'fixtures', url: `${upstream.url}/mcp`, pass_roots: true };
  await ship(server, (await server.api('POST', '/upstreams', address)).body.reviews[0].id);
  await once(withKey.listen(0, '127.0.0.1'), 'listening');
});
afterAll(async () => {
  await server.stop();
  withKey.close();
  upstream.stop();
});

it.concurrent.each(['2025-11-25', '2026-07-28'])(
  'passes the official suite for %s, but for the failures that are explained',
  async (revision) => {
    const suite = packagePath('node_modules/@modelcontextprotocol/conformance/dist/index.js');
    const options = [
      '--url',
      `http://127.0.0.1:${withKey.address().port}/mcp`,
      '--requirements',
      revision,
      '--expected-failures',
      packagePath(`lib/api/mcp/expected-failures-${revision}.yaml`),
    ];
    const {
      code = 0,
      stdout,
      stderr,
    } = await run(process.execPath, ['--import', REGISTER, suite, 'server', ...options], { maxBuffer: 2 ** 26 }).catch(
      (error) => error,
    );
    expect(code, stdout.slice(-5000) + stderr).toBe(0);
    expect(stdout).toMatch(/✓ tools-call-simple-text/);
  },
);

it.each(['enumeration', 'manifest', 'directory'])("passes the skills extension's scenario on the %s", async (part) => {
  const suite = packagePath('node_modules/@modelcontextprotocol/conformance/dist/index.js');
  const options = ['--url', `http://127.0.0.1:${withKey.address().port}/mcp`, '--scenario', `sep-2640-skills-${part}`];
  const { stdout } = await run(process.execPath, ['--import', REGISTER, suite, 'server', ...options]).catch((e) => e);
  expect(stdout).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
  expect(stdout).not.toContain('SKIPPED');
});
