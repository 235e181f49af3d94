// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables of a client's file
import { existsSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { runCli, upstreamCommand } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { OAuthUpstream } from '@/lib/testing/oauth-upstream';
import { startServer, type TestServer } from '@/lib/testing/server';

const VALUES = ['first-value-9f3k', 'second-value-2m8q', 'third-value-7p4x'];
const folder = makeFolder({ 'tools.json': JSON.stringify([{ name: 'find', inputSchema: { type: 'object' } }]) });
/** It starts only in its folder and with its own token, and leaves a mark. */
const program = (number, env = { TOKEN: VALUES[number] }) => ({
  command: 'sh',
  args: [
    '-c',
    `touch ran; echo "got $TOKEN" >&2; [ "$(echo $TOKEN | cut -c1-3)" = ${VALUES[number].slice(0, 3)} ] && exec "$@"`,
    'sh',
    ...upstreamCommand('tools.json'),
  ],
  cwd: folder,
  env,
});

let server: TestServer;
let upstream: OAuthUpstream;
beforeAll(async () => {
  const env = { SKILLOPS_SECRET_KEY: 'a key that is long enough for these tests' };
  [server, upstream] = await Promise.all([startServer({ skills: {}, env }), OAuthUpstream.start()]);
});
afterAll(async () => {
  await server.stop();
  upstream.stop();
});

const send = async (mcpServers, more = {}) =>
  server.api('POST', '/upstream-imports', { content: JSON.stringify({ mcpServers }), ...more });
const secretNames = async () => (await server.api('GET', '/secrets')).body.items.map(({ name }) => name);

it('starts only what was shown, and loads the rest when one server fails', async () => {
  const file = {
    'My Shop': program(0),
    broken: program(0, { TOKEN: VALUES[2] }),
    other: program(1),
    asked: program(2, { TOKEN: '${input:token}' }),
    notes: { command: 'npx', args: ['mcp-remote', upstream.url()] },
    off: { ...program(0), disabled: true },
  };
  const shown = (await send(file)).body.servers;
  const pick = shown.filter(({ status }) => status === 'ready').map(({ id }) => id);
  expect(shown[3].missing).toEqual(['ASKED_TOKEN']);
  expect((await send({ ...file, other: { ...program(1), command: 'bash' } }, { pick })).status).toBe(409);
  expect([existsSync(path.join(folder, 'ran')), await secretNames()]).toEqual([false, []]);

  const { servers } = (await send(file, { pick, values: { ASKED_TOKEN: VALUES[2] } })).body;
  expect(servers.map(({ name, status }) => `${name} ${status}`)).toEqual([
    'My-Shop added',
    'broken failed',
    'other added',
    'asked added',
    'notes needs_account',
    'off disabled',
  ]);
  expect(servers[1].problem).toContain('got [masked]');
  expect(await secretNames()).toEqual(['ASKED_TOKEN', 'MY_SHOP_TOKEN', 'OTHER_TOKEN']);
  const stored = await server.sql('SELECT address FROM upstreams');
  const everything = JSON.stringify([shown, servers, stored, await server.api('GET', '/audit'), server.output()]);
  expect(VALUES.filter((value) => everything.includes(value))).toEqual([]);
  expect((await send(file, { pick: [pick[0]] })).body.servers[0].status).toBe('exists');
});

it('imports from the command line only with consent, and names a server that failed', async () => {
  const mcpServers = { third: program(0), lost: { command: 'sh', cwd: path.join(folder, 'none') } };
  const file = path.join(makeFolder({ 'mcp.json': JSON.stringify({ mcpServers }) }), 'mcp.json');
  const run = (...flags) =>
    runCli(['servers', 'import', file, ...flags], { SKILLOPS_URL: server.url, SKILLOPS_KEY: server.token });
  expect(await run()).toEqual({ code: 1, output: expect.stringMatching(/TOKEN=\{THIRD_TOKEN\}.*Nothing was added/s) });
  const { code, output } = await run('--yes');
  expect([code, output]).toEqual([1, expect.stringMatching(/third: added.*lost: failed\n.*does not exist/s)]);
  expect(output).not.toContain(VALUES[0]);
});
