// An MCP server that passes the required scenarios of the official conformance suite, in both eras.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import {
  createMcpHandler,
  hostHeaderValidationResponse,
  isLegacyRequest,
  localhostAllowedHostnames,
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type Transport,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { serveContent } from './content';
import { TOOLS, type ToolCall, type ToolHandler, taskStore } from './tools';

const capabilities = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { subscribe: true },
  completions: {},
  logging: {},
};

export function conformanceServer(tools = TOOLS, announce: ToolCall['announce'] = () => {}): Server {
  const tasks = new TasksExtension(taskStore);
  const { server } = new McpServer({ name: 'conformance', version: '1' }, { capabilities, extensions: [tasks] });
  server.setRequestHandler('tools/list', () => ({
    tools: Object.keys(tools).map((name) => ({
      name,
      description: `The fixture ${name}.`,
      inputSchema: { type: 'object' as const, additionalProperties: true },
      annotations: { readOnlyHint: !name.startsWith('write_') },
    })),
  }));
  server.setRequestHandler('tools/call', ({ params: { name, arguments: input = {} } }, context) => {
    const tool = tools[name];
    if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown tool: ${name}`);
    return tool({ input, request: context.mcpReq, context, server, tasks, announce });
  });
  serveContent(server);
  return server;
}

/** Serves both eras at `/mcp`, only the legacy one at `/legacy`, and the older SSE transport at `/sse`. */
export async function startConformanceServer(
  tools: Record<string, ToolHandler> = TOOLS,
): Promise<{ url: string; stop(): void }> {
  const announce: ToolCall['announce'] = (list) => modern.notify[`${list}Changed`]();
  const modern = createMcpHandler(() => conformanceServer(tools, announce), { legacy: 'reject' });
  const sessions = new Map<string, WebStandardStreamableHTTPServerTransport>();
  const streams = new Map<string, SSEServerTransport>();

  async function serveLegacy(request: Request): Promise<Response> {
    const id = request.headers.get('mcp-session-id');
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => void sessions.set(made, transport),
      onsessionclosed: (ended) => void sessions.delete(ended),
    });
    await conformanceServer(tools).connect(transport);
    return transport.handleRequest(request);
  }

  const serveStreamable = getRequestListener(
    async (request) =>
      hostHeaderValidationResponse(request, localhostAllowedHostnames()) ??
      (request.url.endsWith('/legacy') || (await isLegacyRequest(request)) ? serveLegacy : modern.fetch)(request),
    { overrideGlobalObjects: false },
  );
  const http = createServer(async (incoming, outgoing) => {
    const [path, id = ''] = (incoming.url ?? '').split('?sessionId=');
    if (path !== '/sse') return serveStreamable(incoming, outgoing);
    if (incoming.method !== 'GET')
      return streams.get(id)?.handlePostMessage(incoming, outgoing) ?? outgoing.writeHead(405).end();
    const transport = new SSEServerTransport('/sse', outgoing);
    streams.set(transport.sessionId, transport);
    await conformanceServer(tools).connect(transport as Transport);
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(http.address() as AddressInfo).port}`,
    stop: () => http.close().closeAllConnections(),
  };
}
