import { once } from 'node:events';
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { SkillOps } from '@/clients/typescript/src';
import { definitionSchema } from '@/lib/domain/skill/definition';
import { addKey, addPerson } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { forwardedHeadersOf } from './forwarded-headers';

const TOKEN = 'users-own-token-4f9a8b7c6d5e';
const WITH_TOKEN = { 'X-User-Token': `Bearer ${TOKEN}`, 'X-Lang': 'zh', 'X-Other': 'private' };
const forward_headers = ['X-User-Token', 'X-Lang'];

/** What the shop has been sent. It answers HTTP, and MCP at /mcp, and always repeats the token. */
let sent = [];
let redirectsMcp = false;
let failures = 0;
const shopTools = createMcpHandler(() => {
  const tools = new Server({ name: 'shop', version: '1' }, { capabilities: { tools: {} } });
  tools.setRequestHandler('tools/list', () => ({
    tools: [{ name: 'cart', description: 'Use for the cart.', inputSchema: { type: 'object' } }],
  }));
  tools.setRequestHandler('tools/call', ({ params: { arguments: input } }, { http }) => {
    const token = http.req.headers.get('x-user-token');
    sent.push({ path: '/mcp', input, headers: { 'x-user-token': token } });
    return { isError: Boolean(input.fail), content: [{ type: 'text', text: `${' '.repeat(input.pad ?? 0)}${token}` }] };
  });
  return tools;
});
const listener = getRequestListener(async (request) => {
  const { pathname: path } = new URL(request.url);
  if (path === '/moved' || (path === '/mcp' && redirectsMcp))
    return Response.redirect(urlOf(elsewhere, '/stolen'), 307);
  if (request.headers.get('x-user-token') === 'expired') return new Response('Expired.', { status: 401 });
  if (path === '/mcp') return shopTools.fetch(request);
  const headers = Object.fromEntries(request.headers);
  sent.push({ path, headers });
  const echo = { token: headers['x-user-token']?.replace('Bearer ', ''), lang: headers['x-lang'] };
  return Response.json(echo, { status: path === '/fail' || (path === '/notify' && failures-- > 0) ? 401 : 200 });
});
const [shop, elsewhere] = [createServer(listener), createServer(listener)];
const urlOf = (one, path: string) => `http://127.0.0.1:${one.address().port}${path}`;

let server: TestServer;
let agent: Awaited<ReturnType<typeof addKey>>;
beforeAll(async () => {
  await Promise.all([shop, elsewhere].map((one) => once(one.listen(0, '127.0.0.1'), 'listening')));
  const http = (name, more = {}) =>
    skillFiles(name, { remote: { url: urlOf(shop, `/${name}`), forward_headers }, ...more });
  const skills = [
    ...['orders', 'fail', 'moved'].map((name) => http(name)),
    http('notify', { idempotent: true }),
    skillFiles('plain', { remote: { url: urlOf(shop, '/plain'), forward_headers: [] } }),
    skillFiles('outer', { dependencies: ['orders'] }, "export default (_, ctx) => ctx.call('orders');"),
    skillFiles('flow', { steps: [{ skill: 'orders' }, { skill: 'notify', after_commit: true }] }),
  ];
  server = await startServer({ skills: Object.assign({}, ...skills) });
  agent = await addKey(server, 'agent');
  const { body } = await server.api('POST', '/upstreams', { name: 'shop', url: urlOf(shop, '/mcp'), forward_headers });
  await ship(server, body.reviews[0].id);
});
afterAll(async () => {
  await server.stop();
  for (const one of [shop, elsewhere]) one.close().closeAllConnections();
});

async function call(skill: string, headers: object = WITH_TOKEN, more = {}, by: object = agent.headers) {
  sent = [];
  return (await server.api('POST', '/execute', { skill, ...more }, { ...by, ...headers })).body;
}
const tokensSent = () => sent.map(({ headers }) => headers['x-user-token']);
const edit = (remote) =>
  server.api('POST', '/skills/plain/versions', { changes: { remote: { url: urlOf(shop, '/plain'), ...remote } } });

it('sends only the named headers, and masks a token that comes back', async () => {
  const answer = await call('orders', { ...WITH_TOKEN, cookie: 'a=b' });
  expect(Object.keys(sent[0].headers).filter((name) => /^x-|authorization|cookie/.test(name))).toEqual([
    'x-lang',
    'x-user-token',
  ]);
  expect(tokensSent()).toEqual([`Bearer ${TOKEN}`]);
  expect(answer).toMatchObject({
    data: { token: '[masked]', lang: 'zh' },
    warnings: [expect.stringContaining('masked')],
  });
  await call('plain');
  expect(tokensSent()).toEqual([undefined]);
  expect((await call('orders', {})).warnings).toBeUndefined();
  expect((await call('fail', {})).warnings).toContain(
    'X-User-Token was not forwarded, because the request does not have it.',
  );
});

it('forwards from MCP, and from the TypeScript client', async () => {
  sent = [];
  const client = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: { ...agent.headers, ...WITH_TOKEN } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit }));
  await client.callTool({ name: 'orders' });
  await client.close();
  const ops = new SkillOps({ url: server.url, key: agent.key });
  await ops.conversation({ headers: { 'X-User-Token': 'of the conversation' } }, async () => {
    await (await ops.tools()).find(({ name }) => name === 'orders').execute({});
    expect((await ops.execute('plain', {}, { headers: {} })).warnings).toBeUndefined();
    await ops.execute('orders', {}, { headers: { 'x-user-token': 'of the call' } });
  });
  expect(tokensSent()).toEqual([`Bearer ${TOKEN}`, 'of the conversation', undefined, 'of the call']);
});

it("forwards for nested calls and a flow's steps, but not for a step that is tried again after the request", async () => {
  await call('outer');
  expect(tokensSent()).toEqual([`Bearer ${TOKEN}`]);
  failures = 1;
  const { trace_id } = await call('flow', WITH_TOKEN, { idempotency_key: 'flow' });
  await expect.poll(tokensSent).toEqual([`Bearer ${TOKEN}`, `Bearer ${TOKEN}`, undefined]);
  const lastWarnings = async () => (await server.api('GET', `/traces/${trace_id}`)).body.spans.at(-1).warnings;
  await expect
    .poll(lastWarnings)
    .toContainEqual(expect.stringMatching(/X-User-Token was not forwarded.*after it ended/));
});

it("each call on a shared MCP connection carries its own caller's header", async () => {
  sent = [];
  const tokens = Array.from({ length: 12 }, (_, index) => (index % 3 ? `${TOKEN}-${index}` : null));
  await Promise.all(
    tokens.map((token, index) =>
      server.api(
        'POST',
        '/execute',
        { skill: 'cart', input: { index } },
        { ...agent.headers, ...(token && { 'x-user-token': token }) },
      ),
    ),
  );
  sent.sort((a, b) => a.input.index - b.input.index);
  expect(tokensSent()).toEqual(tokens);
});

it.each(['orders', 'cart'])("one user's expired token does not pause %s for the others", async (skill) => {
  for (let tries = 0; tries < 12; tries++)
    expect((await call(skill, { 'x-user-token': 'expired' })).error).toMatchObject({ reason: 'HTTP_401' });
  expect((await call(skill)).ok).toBe(true);
});

it('follows no redirect to another origin', async () => {
  expect([(await call('moved')).ok, sent]).toEqual([false, []]);
  redirectsMcp = true;
  expect([(await call('cart')).ok, sent]).toEqual([false, []]);
  redirectsMcp = false;
});

it("sends no credential for SkillOps, and none of a browser's headers", async () => {
  const person = await addPerson(server, 'operator', 'op@example.com');
  const other = await addKey(server, 'admin');
  const basic = `Basic ${Buffer.from(`me:${agent.key}`).toString('base64')}`;
  for (const value of [agent.key, `Bearer ${other.key}`, server.token, basic, person.headers.cookie]) {
    const { warnings } = await call('orders', { 'x-user-token': value }, {}, person.headers);
    expect([tokensSent(), warnings]).toEqual([
      [undefined],
      [expect.stringContaining('holds a credential for SkillOps')],
    ]);
  }
  await call('orders', { ...WITH_TOKEN, 'sec-fetch-site': 'same-origin' }, {}, person.headers);
  expect(tokensSent()).toEqual([undefined]);
});

it('stores no value, wherever it is repeated', async () => {
  const answers = [
    await call('orders', WITH_TOKEN, { idempotency_key: 'a' }),
    await call('fail', WITH_TOKEN, { idempotency_key: 'a' }),
    await call('cart', WITH_TOKEN, { idempotency_key: 'a', input: { TOKEN }, query: `use ${TOKEN}` }),
    // The message is cut in the middle of the token.
    await call('cart', WITH_TOKEN, { idempotency_key: 'b', input: { fail: true, pad: 975 } }),
  ];
  const logged = (await server.api('GET', `/traces/${answers[0].trace_id}`)).body.spans[0];
  expect(logged.output).toEqual({ token: '[masked]', lang: '[masked]' });
  const rows = await Promise.all(
    ['spans', 'keyed_calls', 'flow_runs'].map((table) => server.sql(`SELECT * FROM ${table}`)),
  );
  expect(rows.map(({ length }) => length > 0)).toEqual([true, true, true]);
  expect(JSON.stringify([answers, rows, server.output()])).not.toContain(TOKEN.slice(0, 9));
});

it.each(['Authorization', 'cOOkie', 'Proxy_Authorization', 'TE', 'Host', 'SkillOps-User', 'Mcp-Session-Id', 'x-fixed'])(
  '%s cannot be named, and is not sent if it was stored',
  async (name) => {
    const address = { url: urlOf(shop, '/mcp'), headers: { 'X-Fixed': 'ours' }, forward_headers: [name] };
    for (const answer of [await edit(address), await server.api('POST', '/upstreams', { name: 'other', ...address })])
      expect(answer.body).toMatchObject({ status: 400, detail: expect.stringContaining(name) });
    const definition = definitionSchema.parse({ name: 'old', kind: 'http', description: '', remote: address });
    const request = { caller: { header: () => 'theirs' } };
    expect(forwardedHeadersOf({ gateway: { skills: () => new Map() }, request, skill: { definition } })).toEqual({});
  },
);

it('finds the headers of every skill that a call may reach', () => {
  const version = (name, fields) => ({
    definition: definitionSchema.parse({ name, kind: 'http', description: '', ...fields }),
  });
  const forwarding = (name, more = {}) =>
    version(name, { remote: { url: 'http://shop', forward_headers: [name] }, ...more });
  const skills = new Map([
    [
      'a',
      {
        stable: forwarding('X-Stable', { undo: 'b' }),
        rollout: { candidate: forwarding('X-Next', { fallback: 'c' }) },
      },
    ],
    ['b', { stable: forwarding('X-Undo', { dependencies: ['a'] }) }],
    ['c', { stable: version('c', { kind: 'mcp', remote: { server: 'shop', tool: 'c' } }) }],
    ['d', { stable: forwarding('X-Unreached') }],
  ]);
  const gateway = {
    skills: () => skills,
    mcpServers: { addressOf: () => ({ headers: {}, forward_headers: ['X-Mcp'] }) },
  };
  const request = { caller: { header: (name) => `${name} value` } };
  const headers = forwardedHeadersOf({
    gateway,
    request,
    skill: version('top', { kind: 'code', dependencies: ['a'] }),
  });
  expect(Object.keys(headers).sort()).toEqual(['x-mcp', 'x-next', 'x-stable', 'x-undo']);
});

it('is absent when it is unset, and a diff points a new header out', async () => {
  expect(JSON.stringify(await server.sql("SELECT definition FROM versions WHERE skill = 'plain'"))).not.toContain(
    'forward',
  );
  const { version } = (await edit({ forward_headers: ['X-User-Token'] })).body;
  const { risks } = (await server.api('GET', `/skills/plain/diff?from=1.0.0&to=${version}`)).body;
  expect(risks).toContainEqual({ kind: 'header', value: 'X-User-Token' });
  const command = await server.api('POST', '/upstreams', { name: 'local', command: ['true'], forward_headers });
  expect(command.body.detail).toContain('A command gets no headers.');
});
