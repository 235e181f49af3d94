import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import path from 'node:path';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { afterAll, afterEach, beforeAll, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { mcpAddressSchema } from '@/lib/domain/skill/mcp-server';
import { isAlive } from '@/lib/gateway/runtimes/process/testing';
import { upstreamCommand } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { connectClient } from '@/lib/testing/mcp-clients';
import { addKey } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { startScriptedUpstream } from '@/lib/testing/scripted-upstream';
import { startServer } from '@/lib/testing/server';
import { callTool } from './call-tool';
import { McpConnection } from './connection';

// A browser that remembers its page in its session, built with the official SDK.
const sessions = new Map<string, StreamableHTTPServerTransport>();
const waiting: (() => void)[] = [];
const text = (text) => ({ content: [{ type: 'text', text }] });
const browser = createServer(async (request, response) => {
  const id = request.headers['mcp-session-id'];
  if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
  let open = 'blank';
  const server = new McpServer({ name: 'browser', version: '1' });
  server.registerTool('open_page', { inputSchema: { page: z.string() } }, ({ page }) => {
    open = page;
    return text('Opened.');
  });
  server.registerTool('read_page', {}, () => text(open));
  server.registerTool('wait', {}, () => new Promise((resolve) => waiting.push(() => resolve(text('Done.')))));
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => void sessions.set(id, transport),
    onsessionclosed: (id) => void sessions.delete(id),
  });
  await server.connect(transport);
  await transport.handleRequest(request, response);
});
let url: string;
beforeAll(async () => {
  await once(browser.listen(0, '127.0.0.1'), 'listening');
  url = `http://127.0.0.1:${browser.address().port}/mcp`;
});
afterEach(() => sessions.clear());
afterAll(() => browser.close().closeAllConnections());

function connect(address) {
  const connection = new McpConnection(mcpAddressSchema.parse(address), [], { team: null });
  onTestFinished(() => connection.close());
  /** `owner` is a key and a subject, as in `shop:anna`. */
  const call = (owner, tool, input = {}) => {
    const [callerId, subject] = owner.split(':');
    return callTool(connection, tool, { input, sessionOwner: { callerId, subject, user: null } }, 30_000);
  };
  return Object.assign(call, { connection });
}

it('keeps the state of each subject, end user and key apart, and ends sessions when their client or it stops', async () => {
  const server = await startServer({ skills: {} });
  onTestFinished(() => server.stop());
  await ship(server, (await server.api('POST', '/upstreams', { name: 'browser', url })).body.reviews[0].id);
  const [one, two] = [await addKey(server, 'agent'), await addKey(server, 'agent')];
  const callers = [
    [one, { subject: 'a' }],
    [one, { subject: 'b' }],
    [two, { subject: 'a' }],
    [one, { subject: 'a', user: 'u' }],
    [one, {}],
    [two, {}],
  ];
  const call = async ([key, context], skill, input) =>
    (await server.api('POST', '/execute', { skill, input, ...context }, key.headers)).body.data;
  await Promise.all(callers.map((caller, index) => call(caller, 'open_page', { page: `page ${index}` })));
  for (const [index, caller] of callers.entries()) expect(await call(caller, 'read_page')).toBe(`page ${index}`);
  expect(sessions.size).toBe(callers.length + 1);

  const client = await connectClient('legacy', { url: `${server.url}/mcp`, headers: one.headers });
  for (const _meta of [{}, { user: 'u' }, { subject: 'a' }]) await client.callTool({ name: 'read_page', _meta });
  expect(sessions.size).toBe(callers.length + 3);
  await client.transport.terminateSession();
  await client.close();
  await expect.poll(() => sessions.size).toBe(callers.length + 1);
  await server.stop();
  expect(sessions.size).toBe(0);
});

it('shares one session if the admin says so, or if the server has none', async () => {
  const shared = connect({ url, sessions: 'shared' });
  await shared('shop:a', 'open_page', { page: 'menu' });
  expect((await shared('shop:b', 'read_page')).data).toBe('menu');

  const upstream = await startScriptedUpstream();
  onTestFinished(upstream.close);
  const methods = [];
  upstream.fault = ({ method }) => void methods.push(method);
  const stateless = connect({ url: `${upstream.url}/mcp` });
  for (const owner of ['shop:a', 'shop:b']) expect((await stateless(owner, 'act')).ok).toBe(true);
  expect(methods.filter((method) => method === 'initialize')).toHaveLength(1);

  const older = connect({ url: `${upstream.url}/sse` });
  for (const owner of ['shop:a', 'shop:b', 'shop:a']) await older(owner, 'act');
  expect(upstream.streams).toHaveLength(3);
});

it('ends an idle session but not a busy one, and says once that the state is gone', async () => {
  const call = connect({ url, session_idle_seconds: 1 });
  const busy = call('shop:b', 'wait');
  await expect.poll(() => waiting.length).toBe(1);
  await call('shop:a', 'open_page', { page: 'payslip' });
  await expect.poll(() => sessions.size).toBe(2);
  waiting.pop()();
  expect((await busy).data).toBe('Done.');
  expect(await call('shop:a', 'read_page')).toMatchObject({
    data: 'blank',
    warnings: [expect.stringMatching(/ended/)],
  });
  expect((await call('shop:a', 'read_page')).warnings).toEqual([]);
  await expect.poll(() => sessions.size).toBe(1);
});

it('begins again when the server has forgotten a session', async () => {
  const call = connect({ url });
  await call('shop:a', 'open_page', { page: 'payslip' });
  sessions.clear();
  expect(await call('shop:a', 'read_page')).toMatchObject({
    data: 'blank',
    warnings: [expect.stringMatching(/ended/)],
  });
});

it('tells a call that the state is gone, even if a subscription opened the new session', async () => {
  const call = connect({ url });
  await call('shop:a', 'open_page', { page: 'payslip' });
  sessions.clear();
  await call.connection.withLink({ owner: { callerId: 'shop', subject: 'a', user: null } }, ({ client }) =>
    client.ping(),
  );
  expect((await call('shop:a', 'read_page')).warnings).toEqual([expect.stringMatching(/ended/)]);
});

it("makes room at the cap from the busiest key's sessions, and refuses when all are in use", async () => {
  const call = connect({ url, max_sessions: 3 });
  await call('quiet:a', 'open_page', { page: 'payslip' });
  for (const subject of 'abcdef') expect((await call(`busy:${subject}`, 'read_page')).data).toBe('blank');
  await expect.poll(() => sessions.size).toBe(4);
  const running = [call('busy:e', 'wait'), call('busy:f', 'wait')];
  expect((await call('busy:g', 'read_page')).failure).toMatchObject({ kind: 'overloaded', started: false });
  expect((await call('quiet:a', 'read_page')).data).toBe('payslip');
  await expect.poll(() => waiting.length).toBe(2);
  for (const finish of waiting.splice(0)) finish();
  await Promise.all(running);
});

it('starts a program for each subject only if the admin chooses that', async () => {
  const command = upstreamCommand(path.join(makeFolder({ 'tools.json': '[]' }), 'tools.json'));
  const pidsOf = (call) =>
    Promise.all(['shop:a', 'shop:b', 'shop:a'].map(async (owner) => (await call(owner, 'act')).data.pid));
  expect(new Set(await pidsOf(connect({ command }))).size).toBe(1);
  const separate = connect({ command, sessions: 'per_subject' });
  const pids = await pidsOf(separate);
  expect([pids[0] === pids[1], pids[0] === pids[2]]).toEqual([false, true]);
  await separate.connection.close();
  await expect.poll(() => pids.some(isAlive)).toBe(false);
});
