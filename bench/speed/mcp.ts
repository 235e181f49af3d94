import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packagePath } from '@/lib/platform/paths';
import { killOwned, spawnOwned } from '@/lib/platform/processes';
import { makeFolder } from '@/lib/testing/files';
import { addKey } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { report } from '../measure';
import { load, sideBySide, type Target } from './load';
import { WITH_CONSOLE } from './options';

const TOOL = {
  name: 'echo',
  description: 'Echoes.',
  inputSchema: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
};
export const MCP = {
  accept: 'application/json, text/event-stream',
  'content-type': 'application/json',
  'mcp-protocol-version': '2025-11-25',
};

const upstreamCommand = (): string[] => [
  packagePath('node_modules/.bin/tsx'),
  packagePath('lib/testing/upstream.ts'),
  path.join(makeFolder({ 'tools.json': JSON.stringify([TOOL]) }), 'tools.json'),
];

export function callsTo(url: string, name: string, headers: Record<string, string>, pid?: number): Target {
  return {
    url,
    pid,
    headers: { ...MCP, ...headers },
    success: String.raw`{\"text\":\"ping\"}`,
    body: (id) => ({ jsonrpc: '2.0', id, method: 'tools/call', params: { name, arguments: { text: 'ping' } } }),
  };
}

/** Starts a program on a free loopback port, and waits until it answers. */
export async function listening(
  command: (port: string) => string[],
  env: Record<string, string> = {},
): Promise<{ child: ChildProcess; url: string }> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  const [program = '', ...args] = command(String(port));
  const child = spawnOwned(program, args, {
    cwd: makeFolder(),
    env: { PATH: process.env.PATH, ...env } as unknown as NodeJS.ProcessEnv,
    stdio: ['ignore', 'ignore', process.env.BENCH_VERBOSE ? 'inherit' : 'ignore'],
  });
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health`).catch(() => null))) {
    if (child.exitCode !== null) throw new Error(`${program} did not start. BENCH_VERBOSE=1 shows why.`);
    await sleep(250);
  }
  return { child, url };
}

export async function throughSkillOps(address: object): Promise<Target & { server: TestServer }> {
  const server = await startServer({ skills: {}, console: WITH_CONSOLE });
  await ship(server, (await server.api('POST', '/upstreams', { name: 'up', ...address })).body.reviews[0].id);
  return { ...callsTo(`${server.url}/mcp`, 'echo', (await addKey(server, 'agent')).headers), server };
}

/** Gives the header that names the session. */
async function openSession(url: string): Promise<Record<string, string>> {
  const post = (message: object, headers = {}) =>
    fetch(url, {
      method: 'POST',
      headers: { ...MCP, ...headers },
      body: JSON.stringify({ jsonrpc: '2.0', ...message }),
    });
  const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'bench', version: '1' } };
  const { headers } = await post({ id: 'hello', method: 'initialize', params });
  const session = { 'mcp-session-id': headers.get('mcp-session-id') ?? '' };
  await post({ method: 'notifications/initialized' }, session);
  return session;
}

export const startBareUpstream = () =>
  listening((port) => [
    packagePath('node_modules/.bin/tsx'),
    packagePath('bench/speed/bare-upstream.ts'),
    port,
    JSON.stringify(TOOL),
  ]);

export async function againstRustProxy(peers: string): Promise<void> {
  const upstream = await startBareUpstream();
  // Its audit log, access log, metrics and tracing are off unless they are named here.
  const config = (port: string): string => `
    proxy = { name = "bench", listen = { host = "127.0.0.1", port = ${port} } }
    backends = [{ name = "up", transport = "http", url = "${upstream.url}/mcp" }]
    observability = { log_level = "error" }`;
  const proxy = await listening((port) => [
    path.join(peers, 'rust/bin/mcp-proxy'),
    '--config',
    path.join(makeFolder({ 'proxy.toml': config(port) }), 'proxy.toml'),
  ]);
  const theirs = callsTo(proxy.url, 'up/echo', await openSession(proxy.url), proxy.child.pid);
  const ours = await throughSkillOps({ url: `${upstream.url}/mcp` });
  const speeds = await sideBySide({
    'mcp-proxy in Rust': (seconds) => load(theirs, seconds),
    SkillOps: (seconds) => load(ours, seconds),
  });
  const share = speeds.SkillOps.perSecond / speeds['mcp-proxy in Rust'].perSecond;
  report('MCP to HTTP, as a share of mcp-proxy in Rust', share, '', { atLeast: 0.7 });
  for (const { child } of [proxy, upstream]) killOwned(child);
  await ours.server.stop();
}

export async function againstNpmProxy(peers: string): Promise<void> {
  const start = (...flags: string[]) =>
    listening((port) => [
      path.join(peers, 'node_modules/.bin/mcp-proxy'),
      '--host',
      '127.0.0.1',
      '--port',
      port,
      '--server',
      'stream',
      '--no-eventStore',
      ...flags,
      '--',
      ...upstreamCommand(),
    ]);
  const [stateful, stateless] = [await start(), await start('--stateless')];
  const session = await openSession(`${stateful.url}/mcp`);
  const ours = await throughSkillOps({ command: upstreamCommand() });
  const { SkillOps, ...theirs } = await sideBySide({
    'mcp-proxy, one session': (seconds) =>
      load(callsTo(`${stateful.url}/mcp`, 'echo', session, stateful.child.pid), seconds),
    'mcp-proxy, stateless': (seconds) =>
      load(callsTo(`${stateless.url}/mcp`, 'echo', {}, stateless.child.pid), seconds),
    SkillOps: (seconds) => load(ours, seconds),
  });
  report(
    'MCP to stdio, in times the faster mcp-proxy',
    SkillOps.perSecond / Math.max(...Object.values(theirs).map(({ perSecond }) => perSecond)),
    '',
    { atLeast: 1.5 },
  );
  for (const { child } of [stateful, stateless]) killOwned(child);
  await ours.server.stop();
}
