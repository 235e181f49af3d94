import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { systemCodeOf } from '../remote-results';
import { DirectPost } from './direct-post';
import { McpLink } from './link';

const JSON_TYPE = { 'content-type': 'application/json' };
const STREAM = { 'content-type': 'text/event-stream' };
const content = [{ type: 'text', text: '你好' }];
const NOTICE = 'data: {"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":1}}\n\n';

/** Each writes a response. `answer` makes a message with the request's id. */
const USUAL = {
  json: (out, answer) => out.writeHead(200, JSON_TYPE).end(answer()),
  event: (out, answer) => out.writeHead(200, STREAM).end(`event: message\r\nid: 1\r\ndata: ${answer()}\r\n\r\n`),
  error: (out, answer) => out.writeHead(200, JSON_TYPE).end(answer({ error: { code: -32602, message: 'No.' } })),
  long: (out, answer) =>
    out
      .writeHead(200, JSON_TYPE)
      .end(answer().replace('"content"', '"structuredContent":{"n":12345678901234567890},$&')),
};
const UNUSUAL = {
  mark: (out, answer) => out.writeHead(200, JSON_TYPE).end(`\uFEFF${answer()}`),
  batch: (out, answer) => out.writeHead(200, JSON_TYPE).end(`[${answer()}]`),
  large: (out, answer) => out.writeHead(200, JSON_TYPE).end(' '.repeat(2 ** 20) + answer()),
  endless: (out) => out.writeHead(200, JSON_TYPE).write(' '.repeat(13 * 2 ** 20)),
  gzip: (out, answer) => out.writeHead(200, { ...JSON_TYPE, 'content-encoding': 'gzip' }).end(gzipSync(answer())),
  br: (out, answer) => out.writeHead(200, { ...JSON_TYPE, 'content-encoding': 'br' }).end(brotliCompressSync(answer())),
  badGzip: (out, answer) => out.writeHead(200, { ...JSON_TYPE, 'content-encoding': 'gzip' }).end(answer()),
  notice: (out, answer) => out.writeHead(200, STREAM).end(`${NOTICE}data: ${answer()}\n\n`),
  staysOpen: (out, answer) => out.writeHead(200, STREAM).write(`data: ${answer()}\n\n`),
  late: (out, answer) =>
    out.writeHead(200, STREAM).write(NOTICE, () => setTimeout(() => out.end(`data: ${answer()}\n\n`), 20)),
  silent: (out) => out.writeHead(200, STREAM).end(),
  notJson: (out) => out.writeHead(200, JSON_TYPE).end('{'),
  page: (out) => out.writeHead(200, { 'content-type': 'text/html' }).end('<p>'),
  empty: (out) => out.writeHead(204).end(),
  refused: (out, answer) => out.writeHead(400, JSON_TYPE).end(answer({ error: { code: -32602, message: 'No.' } })),
  lostSession: (out) => out.writeHead(404).end('Gone.'),
  unauthorized: (out) => out.writeHead(401).end('Who?'),
  moved: (out, answer) =>
    out.req.url === '/moved' ? USUAL.json(out, answer) : out.writeHead(307, { location: '/moved' }).end(),
  otherOrigin: (out) => out.writeHead(307, { location: `http://localhost:${out.req.socket.localPort}/` }).end(),
  cutOff: (out) => out.writeHead(200, JSON_TYPE).write('{', () => out.destroy()),
};
const RESULTS = [
  { content, isError: true, structuredContent: { a: 1 } },
  { content: [{ ...content[0], unknown: 1 }], unknown: 2, _meta: { own: 1 } },
  { content: [{ type: 'text' }] },
  { content, isError: 'yes' },
  { content, structuredContent: [1] },
  {},
];

describe.each(['legacy', 'modern'])('a call to a %s server', (era) => {
  const complete = era === 'modern' ? { resultType: 'complete' } : {};
  const greeting = { capabilities: { tools: {} }, serverInfo: { name: 'up', version: '1' } };
  let calls = [];
  const server = createServer(async (request, out) => {
    if (request.method !== 'POST') return out.writeHead(405).end();
    const { id, method, params } = await json(request);
    const answer = (fields = { result: { content, ...complete } }) => JSON.stringify({ jsonrpc: '2.0', id, ...fields });
    const send = (result, headers) => out.writeHead(200, { ...JSON_TYPE, ...headers }).end(answer({ result }));
    if (id === undefined) return out.writeHead(202).end();
    if (method === 'initialize') return send({ ...greeting, protocolVersion: '2025-11-25' }, { 'mcp-session-id': 's' });
    if (method === 'server/discover' && era === 'modern')
      return send({ ...greeting, ...complete, supportedVersions: ['2026-07-28'], ttlMs: 0, cacheScope: 'private' });
    if (method !== 'tools/call') return USUAL.json(out, () => answer({ error: { code: -32601, message: 'Unknown.' } }));
    const { 'content-length': _, 'accept-encoding': __, ...headers } = request.headers;
    calls.push({ url: request.url, headers, params, out });
    if (params.name === 'result') return send({ ...complete, ...params.arguments });
    if (params.name === 'reset') return out.destroy();
    if (params.name === 'open') return out.writeHead(200, STREAM).write(NOTICE);
    ({ ...USUAL, ...UNUSUAL })[params.name]?.(out, answer);
  });
  let url: URL;
  let direct: McpLink;
  let bySdk: McpLink;
  beforeAll(async () => {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    url = new URL(`http://127.0.0.1:${server.address().port}/mcp?a=1`);
    const headers = [
      ['Authorization', 'Bearer token'],
      ['X-Shop', 'one'],
    ];
    // With a `fetch` of its own, as for OAuth, a link sends nothing directly.
    [direct, bySdk] = [undefined, (...given) => fetch(...given)].map(
      (fetch) => new McpLink({ url, headers, fetch }, () => {}),
    );
    await Promise.all([direct.open(), bySdk.open()]);
    expect(direct.client.getProtocolEra()).toBe(era);
  });
  afterEach(() => vi.restoreAllMocks());
  afterAll(async () => {
    await Promise.all([direct.close(), bySdk.close()]);
    server.close().closeAllConnections();
  });

  async function outcomeOf({ client }, name, input = {}, headers = { traceparent: 'a-b', 'X-Shop': 'two' }) {
    calls = [];
    const answer = await client
      .callTool({ name, arguments: input }, { headers })
      .catch((error) => [error.name, error.message, error.status, systemCodeOf(error)]);
    return { answer, sent: calls.map(({ out: _, ...call }) => call) };
  }

  it.each([...Object.keys({ ...USUAL, ...UNUSUAL }), 'reset'])(
    'is the same with and without fetch: %s',
    async (name) => {
      const [heard, handedOver] = ['onHeaders', 'toResponse'].map((method) => vi.spyOn(DirectPost.prototype, method));
      expect(await outcomeOf(direct, name)).toEqual(await outcomeOf(bySdk, name));
      expect(heard).toHaveBeenCalledTimes(name === 'reset' ? 0 : 1);
      expect(handedOver).toHaveBeenCalledTimes(name in UNUSUAL ? 1 : 0);
    },
  );

  it('leaves headers that need care to the SDK', async () => {
    for (const headers of [{ Authorization: 'other' }, { accept: 'text/plain' }, { a: ' é ' }, { a: 'b\r\nc: d' }])
      expect(await outcomeOf(direct, 'json', {}, headers)).toEqual(await outcomeOf(bySdk, 'json', {}, headers));
  });

  it("reads each result as the SDK's own client does", async () => {
    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
    await client.connect(new StreamableHTTPClientTransport(url));
    for (const result of RESULTS)
      expect((await outcomeOf(direct, 'result', result)).answer).toEqual(
        (await outcomeOf({ client }, 'result', result)).answer,
      );
    await client.close();
  });

  it.each(['hang', 'open'])('drops its request when it is cancelled: %s', async (name) => {
    calls = [];
    const controller = new AbortController();
    const handedOver = vi.spyOn(DirectPost.prototype, 'toResponse');
    const answer = direct.client.callTool({ name }, { signal: controller.signal });
    await expect.poll(() => (name === 'open' ? handedOver.mock.calls : calls)).toHaveLength(1);
    controller.abort('cancelled');
    await Promise.all([expect(answer).rejects.toThrow('cancelled'), once(calls[0].out, 'close')]);
  });
});
