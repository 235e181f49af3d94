import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { httpRemoteSchema } from '@/lib/domain/skill/remote';
import { rescan, ship } from '@/lib/testing/releases';
import { startScriptedUpstream } from '@/lib/testing/scripted-upstream';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { InvalidArgument } from '../templates';
import { buildHttpRequest } from './request';

const GZIPPED = { 'content-encoding': 'gzip' };
function writeForEver(response) {
  const more = () => response.write(Buffer.alloc(65_536, ' '), (error) => error || more());
  more();
}
const inCharset = (type, hex) => (response) =>
  response.writeHead(200, { 'content-type': type }).end(Buffer.from(hex, 'hex'));
const ANSWERS = {
  latin: inCharset('text/plain; charset=iso-8859-1', '636166e92080'),
  chinese: inCharset('application/json;charset="GBK"', '22b5c622'),
  unknown: inCharset('text/plain; charset=none', 'e781af'),
  endless: writeForEver,
  bomb: (response) =>
    response.writeHead(200, GZIPPED).end(Buffer.concat(Array(2000).fill(gzipSync(Buffer.alloc(1e6))))),
  damaged: (response) => response.writeHead(200, GZIPPED).end('This is not gzip.'),
  nonsense: (response) => response.socket.end('This is not HTTP.'),
  trace: (response, { headers }) => response.end(headers.traceparent),
  async form(response, request) {
    const body = new Response(await text(request), { headers: { 'content-type': request.headers['content-type'] } });
    const read = async ([name, value]) => [
      name,
      ...(value.name ? [value.name, value.type, await value.text()] : [value]),
    ];
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify(await Promise.all([...(await body.formData())].map(read))));
  },
};

const service = createServer(async (request, response) => {
  const { url, method, headers } = request;
  const wanted = url.split('/').at(-1);
  if (wanted === 'hang') return;
  if (ANSWERS[wanted]) return void ANSWERS[wanted](response, request);
  if (wanted === 'halved') return void response.writeHead(400).end('.'.repeat(990) + headers['x-key']);
  response.writeHead(Number(wanted) || 200, { 'content-type': 'application/json', location: '/' });
  const echo = JSON.stringify({
    url,
    method,
    key: headers['x-key'],
    isKeyRight: headers['x-key'] === 'the-key-of-the-shop',
    body: await text(request),
  });
  response.end({ huge: `"${'x'.repeat(5e6)}"`, long: '{"id": 12345678901234567890}' }[wanted] ?? echo);
});
const parameters = { id: { type: 'string', required: true }, note: { type: 'string' } };

const statusSkill = (name, path = '{status}', more = {}) =>
  skillFiles(name, {
    parameters: { status: { type: 'integer' } },
    secrets: ['SHOP_URL'],
    remote: { url: `{SHOP_URL}/${path}` },
    ...more,
  });
const formSkill = (name, type) =>
  skillFiles(name, {
    parameters: { type: 'object', additionalProperties: true },
    secrets: ['SHOP_URL'],
    remote: { method: 'POST', url: '{SHOP_URL}/form', headers: { 'Content-Type': type } },
  });

let server: TestServer;
let upstream: Awaited<ReturnType<typeof startScriptedUpstream>>;
beforeAll(async () => {
  upstream = await startScriptedUpstream();
  await once(service.listen(0, '127.0.0.1'), 'listening');
  const remote = { url: '{SHOP_URL}/orders/{id}', headers: { 'X-Key': '{SHOP_KEY}' } };
  const shared = { parameters, secrets: ['SHOP_URL', 'SHOP_KEY'], timeout_ms: 2000 };
  server = await startServer({
    skills: {
      ...skillFiles('read', { ...shared, remote, read_only: true }),
      ...skillFiles('write', { ...shared, remote: { ...remote, method: 'post' } }),
      ...formSkill('form', 'application/x-www-form-urlencoded'),
      ...formSkill('upload', 'multipart/form-data'),
      ...statusSkill('picky'),
      ...statusSkill('failing'),
      ...statusSkill('guarded', '200'),
      ...statusSkill('status_read', '{status}', { read_only: true, retries: 1, retry_delay_ms: 1 }),
      ...statusSkill('status_write'),
      ...Object.assign(
        {},
        ...['mcp_read', 'mcp_write', 'mcp_picky'].map((name) =>
          skillFiles(name, {
            parameters: { type: 'object', additionalProperties: true },
            remote: { server: 'scripted', tool: 'act' },
            ...(name === 'mcp_read' && { read_only: true, retries: 1, retry_delay_ms: 1 }),
          }),
        ),
      ),
    },
    env: { SHOP_URL: `http://127.0.0.1:${service.address().port}/v1/`, SHOP_KEY: 'the-key-of-the-shop' },
  });
  await server.api('POST', '/upstreams', { name: 'scripted', url: `${upstream.url}/mcp` });
});
afterAll(async () => {
  await server.stop();
  service.close().closeAllConnections();
  upstream.close();
});

it('keeps any argument one path segment, query value, header value and JSON value', () => {
  const remote = httpRemoteSchema.parse({
    url: 'https://shop.example/a/{v}/b?q={v}&role=user',
    method: 'PUT',
    headers: { h: '{v}' },
    body: { v: '{v}', said: 'is {v}' },
  });
  const pieces = fc.constantFrom(
    '/',
    '.',
    '?',
    '#',
    '&role=admin',
    '%2e',
    '\\',
    '\r\n',
    '"',
    '{KEY}',
    '@',
    '灯',
    ' ',
    'a',
  );
  fc.assert(
    fc.property(fc.string({ unit: pieces }), (v) => {
      if (/^\.{0,2}$/.test(v)) return void expect(() => buildHttpRequest(remote, { v }, {})).toThrow(InvalidArgument);
      const { url, headers, body } = buildHttpRequest(remote, { v }, { KEY: 'secret' });
      const { host, pathname, searchParams } = new URL(url);
      expect([host, ...pathname.split('/').map(decodeURIComponent), ...searchParams]).toEqual([
        'shop.example',
        '',
        'a',
        v,
        'b',
        ['q', v],
        ['role', 'user'],
      ]);
      expect(headers.h).toMatch(/^[ -~]*$/);
      expect(JSON.parse(body)).toEqual({ v, said: `is ${v}` });
    }),
    { seed: 8 },
  );
});

it('sends the other arguments as a query or a body, and keeps the secret out of the answer and the trace', async () => {
  const read = await server.execute('read', { id: 'a b', note: 'x&y' });
  expect(read.data).toMatchObject({
    method: 'GET',
    url: '/v1/orders/a%20b?note=x%26y',
    key: '[masked]',
    isKeyRight: true,
  });
  expect(read.warnings).toEqual([expect.stringContaining('held a secret')]);
  expect(JSON.stringify((await server.api('GET', `/traces/${read.trace_id}`)).body)).not.toContain('the-key');
  expect((await server.execute('write', { id: 'a', note: 'n' })).data).toMatchObject({
    method: 'POST',
    body: '{"note":"n"}',
  });
  expect((await server.execute('read', { id: 'long' })).data).toEqual({ id: '12345678901234567890' });
});

it.each([
  ['read', '404', { code: 'EXECUTION_FAILED', reason: 'HTTP_404', message: expect.stringContaining('[masked]') }],
  ['read', 'halved', { message: expect.stringMatching(/\.\[masked\]$/) }],
  ['read', '302', { reason: 'HTTP_302' }],
  ['read', '503', { retryable: true }],
  ['read', '..', { code: 'VALIDATE_FAILED' }],
  ['read', 'huge', { code: 'INVALID_RESULT' }],
  ['read', 'hang', { code: 'EXTERNAL_TIMEOUT' }],
  ['write', 'hang', { code: 'OUTCOME_UNKNOWN' }],
  ['write', '504', { code: 'OUTCOME_UNKNOWN' }],
  ['write', 'endless', { code: 'INVALID_RESULT', message: expect.stringContaining('larger than 4 MB') }],
  ['write', 'bomb', { code: 'INVALID_RESULT', message: expect.stringContaining('larger than 4 MB') }],
  ['write', 'damaged', { code: 'OUTCOME_UNKNOWN', message: expect.stringContaining('Z_DATA_ERROR') }],
  ['write', 'nonsense', { code: 'OUTCOME_UNKNOWN', reason: 'INVALID_RESULT' }],
])('%s of %s is %j', async (skill, id, error) => {
  expect((await server.execute(skill, { id })).error).toMatchObject(error);
});

it('is made with no code, and shows a reviewer where it sends', async () => {
  const create = (url) =>
    server.api('POST', '/skills', { name: 'made', changes: { description: 'Use it.', parameters, remote: { url } } });
  expect((await create('https://{id}.example/')).body.detail).toContain('would choose the host');
  expect((await create('https://shop.example/{idd}')).body.detail).toContain('{idd} is neither');
  const url = `http://127.0.0.1:${service.address().port}/{id}`;
  const { review_id } = (await create(url)).body;
  expect((await server.api('GET', `/reviews/${review_id}`)).body.changes[0].risks).toContainEqual({
    kind: 'remote',
    value: url,
  });
  await ship(server, review_id);
  expect((await server.execute('made', { id: 'x' })).data.url).toBe('/x');
});

it('sends a form', async () => {
  const input = { to: 'a&b=灯 +', tags: ['x', 'y'], card: { year: 30 }, items: [{ sku: 1 }], none: null };
  expect((await server.execute('form', input)).data).toEqual([
    ['to', 'a&b=灯 +'],
    ['tags', 'x'],
    ['tags', 'y'],
    ['card[year]', '30'],
    ['items[0][sku]', '1'],
  ]);
  const headers = { 'content-type': 'application/x-www-form-urlencoded; charset=utf-8' };
  const asPairs = httpRemoteSchema.parse({ url: 'https://a.example', method: 'PUT', headers, body: 'v={v}&w={w}&x=1' });
  expect(buildHttpRequest(asPairs, { v: '&x=2' }, {}).body).toBe('v=%26x%3D2&x=1');
});

it('sends multipart, with files', async () => {
  const files = [
    { filename: 'a".txt', text: '灯\n' },
    { filename: 'b.png', content_type: 'image/png', base64: 'UE5H' },
  ];
  expect((await server.execute('upload', { tags: [1, 2], attributes: { name: 'a' }, files })).data).toEqual([
    ['tags', '1'],
    ['tags', '2'],
    ['attributes', '{"name":"a"}'],
    ['files', 'a".txt', 'text/plain; charset=utf-8', '灯\n'],
    ['files', 'b.png', 'image/png', 'PNG'],
  ]);
  expect((await server.execute('upload', { file: { filename: 'a', base64: 'not base64!' } })).error).toMatchObject({
    code: 'VALIDATE_FAILED',
    message: expect.stringContaining('not valid base64'),
  });
});

it.each([
  ['latin', 'café €'],
  ['chinese', '灯'],
  ['unknown', '灯'],
])('reads the %s answer in its charset', async (id, data) => {
  expect((await server.execute('read', { id })).data).toBe(data);
});

it("names its own span as the parent of the service's, in the caller's trace if there is one", async () => {
  const request = { skill: 'read', input: { id: 'trace' } };
  const headers = { authorization: `Bearer ${server.token}`, traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-00` };
  const { data, span_id } = (await server.api('POST', '/execute', request, headers)).body;
  expect(data).toBe(`00-${'a'.repeat(32)}-${span_id.replaceAll('-', '').slice(-16)}-00`);
  for (const trace_id of ['对话 1', '0'.repeat(32)])
    expect((await server.execute('read', request.input, { trace_id })).data).toMatch(/^00-(?!0{32})\w{32}-\w{16}-01$/);
});

it.each([
  [422, { code: 'EXECUTION_FAILED', caller_error: true, hint: expect.stringContaining('fix that argument') }],
  [401, { code: 'EXECUTION_FAILED', reason: 'HTTP_401', retryable: false }],
  [403, { code: 'EXECUTION_FAILED', reason: 'HTTP_403', retryable: false }],
  [429, { code: 'EXECUTION_FAILED', reason: 'HTTP_429', retryable: true }],
  [503, { code: 'EXECUTION_FAILED', reason: 'HTTP_503', retryable: true }],
  [500, { code: 'EXECUTION_FAILED', reason: 'HTTP_500', retryable: false }],
  [502, { code: 'NETWORK_UNAVAILABLE', retryable: true }, { code: 'OUTCOME_UNKNOWN' }],
  [504, { code: 'EXTERNAL_TIMEOUT', retryable: true }, { code: 'OUTCOME_UNKNOWN' }],
])('reads the status %i alike from a service and from an MCP server', async (status, ofRead, ofWrite = ofRead) => {
  const errors = [];
  for (const skill of ['status_read', 'status_write', 'mcp_read', 'mcp_write'])
    errors.push({ ...(await server.execute(skill, { status })).error, message: '' });
  expect(errors).toMatchObject([ofRead, ofWrite, ofRead, ofWrite]);
  expect(errors.slice(2)).toEqual(errors.slice(0, 2));
});

const rpcError = (code, message = 'No.') => ({ reply: { error: { code, message } } });

it.each([
  [rpcError(-32603), 'MCP_-32603'],
  [rpcError(-32602, 'Unknown tool: act'), 'MCP_-32602'],
  [{ status: 404 }, 'HTTP_404'],
])('does not blame the caller for %j from an MCP server', async (input, reason) => {
  const { error } = await server.execute('mcp_write', input);
  expect([error.reason, error.caller_error]).toEqual([reason, undefined]);
});

it("opens no breaker or incident for a caller's mistakes, but withdraws a version that makes them", async () => {
  const missingFile = {
    reply: { result: { isError: true, content: [{ type: 'text', text: 'ENOENT: no such file' }] } },
  };
  for (const [skill, input] of [
    ['picky', { status: 422 }],
    ['mcp_picky', rpcError(-32602)],
    ['mcp_picky', missingFile],
  ])
    for (let calls = 0; calls < 12; calls++)
      expect((await server.execute(skill, input)).error).toMatchObject({
        code: 'EXECUTION_FAILED',
        caller_error: true,
      });
  for (let calls = 0; calls < 10; calls++) await server.execute('failing', { status: 500 });
  expect((await server.execute('failing', { status: 500 })).error.code).toBe('CIRCUIT_OPEN');

  const [{ id }] = await rescan(server, statusSkill('guarded', '422'));
  await ship(server, id, { percent: 50 });
  async function failures() {
    const answers = await Promise.all(Array.from({ length: 40 }, () => server.execute('guarded')));
    return answers.filter(({ ok }) => !ok).length;
  }
  expect(await failures()).toBeGreaterThan(0);
  await expect.poll(failures, { interval: 500 }).toBe(0);

  const incidents = async () => (await server.api('GET', '/incidents')).body.items.map(({ skill }) => skill);
  await expect.poll(incidents).toContain('failing');
  expect((await incidents()).filter((skill) => skill.endsWith('picky'))).toEqual([]);
});
