// An MCP server with no SDK, so that it costs next to nothing. Usage: tsx bare-upstream.ts PORT TOOL_AS_JSON
import { createServer } from 'node:http';

const [port, tool = ''] = process.argv.slice(2);

const RESULTS: Record<string, (params: { arguments?: object }) => object> = {
  initialize: () => ({
    protocolVersion: '2025-11-25',
    capabilities: { tools: {} },
    serverInfo: { name: 'bare', version: '1' },
  }),
  ping: () => ({}),
  'tools/list': () => ({ tools: [JSON.parse(tool)] }),
  'tools/call': (params) => ({ content: [{ type: 'text', text: JSON.stringify(params.arguments) }] }),
};

createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  if (request.method !== 'POST') return void response.writeHead(405).end();
  const chunks: Buffer[] = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const { id, method, params } = JSON.parse(Buffer.concat(chunks).toString());
    if (id === undefined) return void response.writeHead(202).end();
    const result = RESULTS[method]?.(params);
    const answer = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
  });
}).listen(Number(port), '127.0.0.1');
