// An MCP server that writes its messages by hand, so that it can send what no SDK would.

import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Writable } from 'node:stream';
import { json } from 'node:stream/consumers';

export interface ScriptedRequest {
  id?: number;
  method?: string;
  params?: { arguments?: Record<string, unknown>; _meta?: unknown; cursor?: string };
}

/**
 * Answers one message. A call's arguments say how: with `reply` in place of the result, with `literal` as the result's
 * JSON, with `raw` text before it, or
 * with `repeat` for ever. This function also runs as the source of a program, so it must import nothing.
 */
function answer(
  { id, method, params }: ScriptedRequest,
  out: Writable,
  frame: (line: string) => string,
  seen: unknown,
) {
  const send = (fields: unknown) => out.write(frame(JSON.stringify({ jsonrpc: '2.0', id, ...Object(fields) })));
  const { reply, raw, repeat, depth, literal } = params?.arguments ?? {};
  const serverInfo = { name: 'scripted', version: '1' };
  if (id === undefined || !method) return;
  if (method === 'initialize')
    send({ result: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo } });
  else if (method === 'tools/list') send({ result: { tools: [{ name: 'act', inputSchema: { type: 'object' } }] } });
  else if (method !== 'tools/call') send({ error: { code: -32601, message: 'Method not found' } });
  else if (literal) out.write(frame(`{"jsonrpc":"2.0","id":${id},"result":${literal}}`));
  else if (typeof repeat === 'string') {
    const piece = (repeat === 'x' ? repeat : frame(repeat)).repeat(65_536 / repeat.length);
    const more = (): unknown => out.write(piece, (error) => error || setImmediate(more));
    more();
  } else if (typeof depth === 'number') {
    const nested = `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;
    out.write(frame(`{"jsonrpc":"2.0","id":${id},"result":{"content":[],"structuredContent":${nested}}}`));
  } else {
    if (raw) out.write(frame(String(raw)));
    send(reply ?? { result: { content: [], structuredContent: { seen, meta: params?._meta } } });
  }
}

/** The server as a program. Its results hold the arguments that it was started with. */
export const scriptedCommand = (...args: string[]): string[] => [
  process.execPath,
  '-e',
  `require('readline').createInterface(process.stdin).on('line', (line) =>
    (${answer})(JSON.parse(line), process.stdout, (text) => text + '\\n', process.argv.slice(1)))`,
  '--',
  ...args,
];

const EVENT_STREAM = { 'content-type': 'text/event-stream' };
const asEvent = (line: string): string => `data: ${line}\n\n`;

/**
 * The server on loopback: Streamable HTTP at `/mcp`, and only the older transport at `/sse`. Its results hold the
 * request's headers. A call with `status` gets that HTTP status.
 */
export async function startScriptedUpstream() {
  const streams: ServerResponse[] = [];
  const open = new Set<ServerResponse>();
  const streamHeaders: IncomingHttpHeaders[] = [];
  const server = createServer(async (request, response) => {
    const { pathname, search } = new URL(request.url ?? '', 'http://upstream');
    if (request.method === 'GET' && pathname === '/sse') {
      streamHeaders.push(request.headers);
      response.writeHead(200, EVENT_STREAM).write(`event: endpoint\ndata: /messages?${streams.push(response) - 1}\n\n`);
      return;
    }
    const message = (await json(request).catch(() => ({}))) as ScriptedRequest;
    const { status, repeat } = message.params?.arguments ?? {};
    if (upstream.fault?.(message, response)) return;
    if (request.method !== 'POST' || !['/mcp', '/messages'].includes(pathname)) return response.writeHead(405).end();
    if (status) return response.writeHead(Number(status)).end('Not this time.');
    const stream = pathname === '/messages' ? streams[Number(search.slice(1))] : undefined;
    if (stream) answer(message, stream, asEvent, request.headers);
    if (stream || !message.method || message.id === undefined) return response.writeHead(202).end();
    open.add(response.on('close', () => open.delete(response)));
    answer(message, response.writeHead(200, EVENT_STREAM), asEvent, request.headers);
    if (!repeat) response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const upstream = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Answers in the server's place, if it returns something. */
    fault: undefined as ((message: ScriptedRequest, response: ServerResponse) => unknown) | undefined,
    /** The responses to Streamable HTTP requests that have not been closed. */
    open,
    streams,
    streamHeaders,
    close: () => server.close().closeAllConnections(),
  };
  return upstream;
}
