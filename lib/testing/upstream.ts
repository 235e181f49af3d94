// An MCP server for tests and benchmarks. Usage: tsx upstream.ts TOOLS_FILE [PORT]; with no port it speaks on stdio.
import { readFileSync, watchFile } from 'node:fs';
import { serve } from '@hono/node-server';
import { type CallToolResult, createMcpHandler, Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const [toolsFile = '', port] = process.argv.slice(2);

function answer({ act, ...input }: Record<string, unknown>): CallToolResult | Promise<never> {
  if (act === 'exit') process.exit(1);
  if (act === 'hang') return new Promise(() => {});
  if (act === 'fail')
    return { isError: true, content: [{ type: 'text', text: `Not with ${process.env.SHOP_TOKEN}.` }] };
  return {
    content: [{ type: 'text', text: JSON.stringify(input) }],
    structuredContent: { input, pid: process.pid, variables: act === 'tell' ? Object.keys(process.env) : [] },
  };
}

function create(): Server {
  const server = new Server({ name: 'upstream', version: '1' }, { capabilities: { tools: { listChanged: true } } });
  server.setRequestHandler('tools/list', () => ({ tools: JSON.parse(readFileSync(toolsFile, 'utf8')) }));
  server.setRequestHandler('tools/call', ({ params }) => answer(params.arguments ?? {}));
  if (!port) watchFile(toolsFile, { interval: 100 }, () => server.sendToolListChanged());
  return server;
}

if (port) {
  const handler = createMcpHandler(create);
  const isAllowed = ({ headers }: Request): boolean =>
    headers.get('authorization') === `Bearer ${process.env.SHOP_TOKEN}`;
  const fetch = (request: Request) =>
    isAllowed(request) ? handler.fetch(request) : new Response(null, { status: 403 });
  serve({ fetch, port: Number(port), hostname: '127.0.0.1' }, (address) => console.log(String(address.port)));
} else serveStdio(create);
