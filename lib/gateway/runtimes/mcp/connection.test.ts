import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { afterAll, afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { mcpAddressSchema } from '@/lib/domain/skill/mcp-server';
import { scriptedCommand, startScriptedUpstream } from '@/lib/testing/scripted-upstream';
import { toCallFailure } from '../handler-failure';
import { callTool } from './call-tool';
import { McpConnection } from './connection';

const TRACEPARENT = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
const NOTIFICATION = '{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"Hi."}}';
const PING = '{"jsonrpc":"2.0","id":"again","method":"ping"}';

let upstream: Awaited<ReturnType<typeof startScriptedUpstream>>;
let connections: McpConnection[] = [];
beforeAll(async () => {
  vi.stubEnv('SHOP_TOKEN', 'a-token-of-the-shop');
  upstream = await startScriptedUpstream();
});
afterEach(async () => {
  vi.restoreAllMocks();
  await Promise.all(connections.map((connection) => connection.close()));
  [connections, upstream.fault] = [[], undefined];
});
afterAll(() => upstream.close());

function connect(address, owner = { team: null }) {
  connections.push(new McpConnection(mcpAddressSchema.parse(address), [], owner));
  return connections.at(-1);
}
const over = (transport, more = {}) =>
  connect(transport === 'stdio' ? { command: scriptedCommand() } : { url: `${upstream.url}/${transport}`, ...more });
async function call(connection, input = {}, { timeoutMs = 30_000, writes = false, ...request } = {}) {
  const result = await callTool(
    connection,
    'act',
    { input, traceId: 't', traceparent: TRACEPARENT, ...request },
    timeoutMs,
  );
  return result.ok ? result : toCallFailure(result.failure, writes);
}

describe.each(['stdio', 'mcp', 'sse'])('over %s', (transport) => {
  it('skips lines of log, and passes the trace on', async () => {
    const connection = over(transport);
    for (const raw of ['{"level":"info","msg":"Ready."}', '42', 'Ready.', '{"jsonrpc":"what"}'])
      expect((await call(connection, { raw })).data?.meta).toMatchObject({ traceparent: TRACEPARENT });
  });

  it('refuses a message that never ends, and then works again', async () => {
    const connection = over(transport);
    const { error } = await call(connection, { repeat: 'x' });
    expect(error).toMatchObject({ code: 'INVALID_RESULT', message: expect.stringContaining('more than 12 MB') });
    expect((await call(connection)).ok).toBe(true);
  });

  it.each([{ reply: { result: { content: 7 } } }, { depth: 50_000 }])(
    'cannot tell what a write did after %j',
    async (input) => {
      expect((await call(over(transport), input, { writes: true })).error).toMatchObject({
        code: 'OUTCOME_UNKNOWN',
        reason: 'INVALID_RESULT',
        message: expect.stringContaining('not valid MCP'),
      });
    },
  );

  it('slows a flood, and says so', async () => {
    const connection = over(transport);
    await connection.listTools();
    // With the clock stopped, a flood uses up its allowance however slow this machine is.
    vi.spyOn(performance, 'now').mockReturnValue(performance.now());
    const message = async () => (await call(connection, { repeat: NOTIFICATION }, { timeoutMs: 200 })).error.message;
    await expect.poll(message).toMatch(/no answer in 200 ms. It is flooding/);
  });
});

it.each(['mcp', 'sse'])("sends secrets and each call's own headers over %s", async (transport) => {
  const connection = over(transport, { headers: { Authorization: 'Bearer {SHOP_TOKEN}', 'X-Customer': '{ctx.user}' } });
  const users = ['ada', 'bo', 'cy'];
  const answers = await Promise.all(
    users.map((user) => call(connection, {}, { user, forwarded: { 'x-token': user } })),
  );
  expect(answers.map(({ data }) => data.seen)).toMatchObject(
    users.map((user) => ({
      authorization: 'Bearer [masked]',
      'x-customer': user,
      'x-token': user,
      traceparent: TRACEPARENT,
    })),
  );
  if (transport === 'sse') expect(upstream.streamHeaders.at(-1).authorization).toBe('Bearer a-token-of-the-shop');
});

it("reaches the SDK's own SSE server, and makes a new session when the stream is lost", async () => {
  const sessions = [];
  const old = createServer(async (request, response) => {
    if (request.url.startsWith('/messages'))
      return sessions
        .at(-1)
        .handlePostMessage(request, response)
        .catch(() => response.end());
    if (request.method !== 'GET') return response.writeHead(404).end();
    const server = new McpServer({ name: 'old', version: '1' });
    const text = `Session ${sessions.push(new SSEServerTransport('/messages', response))}`;
    server.registerTool('act', {}, () => ({ content: [{ type: 'text', text }] }));
    await server.connect(sessions.at(-1));
  });
  await once(old.listen(0, '127.0.0.1'), 'listening');
  const connection = connect({ url: `http://127.0.0.1:${old.address().port}/sse` });
  expect(await connection.listTools()).toMatchObject([{ name: 'act' }]);
  expect((await call(connection)).data).toBe('Session 1');
  await sessions[0].close();
  await expect.poll(async () => (await call(connection)).data).toBe('Session 2');
  old.close().closeAllConnections();
});

it('says what each transport answered at an address that is no MCP server', async () => {
  await expect(over('nothing').listTools()).rejects.toThrow(
    /not answer as an MCP server.*SSE.*405.*Streamable HTTP \(405\)/,
  );
});

it.each([
  ['a web page', 200, { 'content-type': 'text/html' }, '<html>', /not valid MCP/],
  ['half of its JSON', 200, { 'content-type': 'application/json' }, '{"jsonrpc', /not valid MCP/],
  [
    'an empty stream',
    200,
    { 'content-type': 'text/event-stream' },
    'data: ?\n\n',
    /ended its stream with no valid answer/,
  ],
  [
    'a small file that unpacks to 40 MB',
    200,
    { 'content-type': 'application/json', 'content-encoding': 'gzip' },
    gzipSync(Buffer.alloc(40e6, ' ')),
    /more than 12 MB/,
  ],
  ['an error of many events', 500, { 'content-type': 'text/event-stream' }, ':\n\n'.repeat(5e6), /more than 12 MB/],
])('says so when a call is answered with %s', async (_, status, headers, body, message) => {
  upstream.fault = ({ method }, response) => method === 'tools/call' && response.writeHead(status, headers).end(body);
  expect((await call(over('mcp'))).error.message).toMatch(message);
});

it.each([404, 503])(
  'starts a task once, and calls its outcome unknown if the server then answers %i',
  async (status) => {
    const results = {
      initialize: {
        protocolVersion: '2025-11-25',
        capabilities: { tools: {}, tasks: { requests: { tools: { call: {} } } } },
        serverInfo: { name: 'tasks', version: '1' },
      },
      'tools/list': {
        tools: [{ name: 'act', inputSchema: { type: 'object' }, execution: { taskSupport: 'required' } }],
      },
      'tools/call': { task: { taskId: 'one', status: 'working' } },
    };
    let started = 0;
    upstream.fault = ({ id, method }, response) => {
      if (method === 'tools/call') started++;
      if (method?.startsWith('tasks/')) return response.writeHead(status).end();
      const body = JSON.stringify({ jsonrpc: '2.0', id, result: results[method] });
      return results[method] && response.writeHead(200, { 'content-type': 'application/json' }).end(body);
    };
    const { error } = await call(over('mcp'), {}, { writes: true });
    expect([started, error.code]).toEqual([1, 'OUTCOME_UNKNOWN']);
  },
);

it('hangs up on a stream whose call has timed out', async () => {
  const connection = over('mcp');
  await connection.listTools();
  expect((await call(connection, { repeat: NOTIFICATION }, { timeoutMs: 200 })).error.code).toBe('EXTERNAL_TIMEOUT');
  await expect.poll(() => upstream.open.size).toBe(0);
});

it('resumes a stream that the server ended on purpose', async () => {
  let asked: number;
  upstream.fault = ({ id, method }, response) => {
    if (method === 'tools/call') asked = id;
    else if (response.req.headers['last-event-id'] !== 'first') return false;
    const result = JSON.stringify({
      jsonrpc: '2.0',
      id: asked,
      result: { content: [{ type: 'text', text: 'Done.' }] },
    });
    const event = method ? 'id: first\nretry: 0\ndata: ' : `data: ${result}`;
    return response.writeHead(200, { 'content-type': 'text/event-stream' }).end(`${event}\n\n`);
  };
  expect((await call(over('mcp'))).data).toBe('Done.');
});

it('keeps only a few replies open for a server that floods it with requests', async () => {
  const replies = [];
  upstream.fault = ({ id }, response) => id === 'again' && replies.push(response);
  const connection = over('mcp');
  expect((await call(connection, { raw: Array(100).fill(PING).join('\n\ndata: ') })).ok).toBe(true);
  await expect.poll(() => replies.length).toBe(16);
  await call(connection);
  expect(replies).toHaveLength(16);
  for (const response of replies) response.end();
});

it('stops reading a list of tools that has no last page', async () => {
  const tools = [{ name: 'act', description: 'x'.repeat(5e6), inputSchema: { type: 'object' } }];
  upstream.fault = ({ id, method }, response) =>
    method === 'tools/list' &&
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, result: { tools, nextCursor: String(id) } }));
  await expect(over('mcp').listTools()).rejects.toThrow('over 32 MB');
});

it("fills variables into a command, and leaves code and a shell's variables alone", async () => {
  const ofShell = ['$', '{SHOP_TOKEN}'].join('');
  const command = scriptedCommand('--token={SHOP_TOKEN}', '{PATH}', '{name}', ofShell);
  expect((await call(connect({ command }))).data.seen).toEqual([
    '--token=[masked]',
    process.env.PATH,
    '{name}',
    ofShell,
  ]);
  const unset = { command: scriptedCommand('{NOT_SET}', '{SKILLOPS_ADMIN_TOKEN}') };
  vi.stubEnv('SKILLOPS_ADMIN_TOKEN', 'the-token-of-the-admin');
  await expect(connect(unset).listTools()).rejects.toThrow('The secret NOT_SET is not set');
  expect((await call(connect(unset, { server: 'stored' }))).data.seen).toEqual(unset.command.slice(-2));
});
