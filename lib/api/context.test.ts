// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are the expressions under test
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { effectsFolder } from '@/lib/testing/effects';
import { addKey, addPerson } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const effects = effectsFolder();
const CONTEXT = { subject: 'chat-1', user: '张三', query: 'look it up twice' };

/** What a shop has been asked. It answers HTTP, and MCP at /mcp. */
const asked = [];
const shopTools = createMcpHandler(() => {
  const tools = new Server({ name: 'shop', version: '1' }, { capabilities: { tools: {} } });
  tools.setRequestHandler('tools/list', () => ({
    tools: [{ name: 'my_cart', description: 'Use for the cart.', inputSchema: { type: 'object' } }],
  }));
  tools.setRequestHandler('tools/call', (_, { http }) => ({
    content: [{ type: 'text', text: http.req.headers.get('x-user') }],
  }));
  return tools;
});
const shop = createServer(
  getRequestListener(async (incoming) => {
    const { pathname, search } = new URL(incoming.url);
    if (pathname === '/mcp') return shopTools.fetch(incoming);
    asked.push({ path: pathname + search, user: incoming.headers.get('x-user'), body: await incoming.text() });
    return Response.json({});
  }),
);
const anyText = { type: 'string' };

let server: TestServer;
let shopUrl: string;
beforeAll(async () => {
  await once(shop.listen(0, '127.0.0.1'), 'listening');
  shopUrl = `http://127.0.0.1:${shop.address().port}`;
  const remote = {
    method: 'POST',
    url: `${shopUrl}/users/{ctx.user}?chat={ctx.subject}`,
    headers: { 'X-User': '{ctx.user}' },
    body: { for: '{ctx.user}' },
  };
  const skills = [
    skillFiles('whoami', { read_only: true }, 'export default (_, ctx) => [ctx.user];'),
    skillFiles(
      'snake',
      { dependencies: ['whoami'] },
      "def run(params, ctx):\n    return [ctx.user, *ctx.call('whoami')]",
    ),
    skillFiles('later', {
      steps: [
        { skill: 'inner', input: { who: '${user}' } },
        { skill: 'whoami', after_commit: true },
      ],
      output: ['${inner.who}', '${user}'],
    }),
    skillFiles(
      'mine',
      { preconditions: ['${input.owner == user} Not yours.'], success_criteria: ['${result.owner == user}'] },
      ECHO,
    ),
    skillFiles('orders', { remote }),
    // These use the names `user` and `ctx.user` for things of their own.
    skillFiles('user', { read_only: true }, 'export default () => ({ vip: true });'),
    skillFiles('by_dependency', { dependencies: ['user'], preconditions: ['${user.vip}'] }, ECHO),
    skillFiles('by_parameter', { parameters: { user: anyText }, preconditions: ["${user == 'own'}"] }, ECHO),
    skillFiles('by_step', { steps: [{ skill: 'user', when: '${input.run}' }], output: ['${user}'] }),
    skillFiles('by_template', { parameters: { 'ctx.user': anyText }, remote }),
    skillFiles('inner', { read_only: true }, ECHO),
    skillFiles('notify', {}, ECHO),
    skillFiles('relay', { read_only: true, dependencies: ['inner'] }, "export default (_, ctx) => ctx.call('inner');"),
    skillFiles('outer', { steps: [{ skill: 'relay' }, { skill: 'notify', after_commit: true }] }),
    skillFiles('dial', { read_only: true, parameters: { phone: { type: 'string', sensitive: true } } }, ECHO),
    skillFiles('narrow', { read_only: true, max_concurrency: 1 }, effects.handler('narrow')),
  ];
  server = await startServer({ skills: Object.assign({}, ...skills), env: effects.env });
});
afterAll(() => server.stop().then(() => shop.close()));

const spansOf = async (traceId) => (await server.api('GET', `/traces/${traceId}`)).body.spans ?? [];
const post = (path, body, signal?) =>
  fetch(server.url + path, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${server.token}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    },
    body: JSON.stringify(body),
    signal,
  });

it.each([
  ['REST', (trace_id) => server.execute('outer', {}, { ...CONTEXT, trace_id })],
  [
    'MCP',
    (trace_id) =>
      post('/mcp', {
        jsonrpc: '2.0',
        id: 1,
        method: 'tools/call',
        params: { name: 'outer', _meta: { ...CONTEXT, trace_id } },
      }),
  ],
])(
  "the context from %s reaches a flow's steps, ctx.call and the steps that the queue runs later",
  async (door, send) => {
    await send(door);
    const { subject, user, query } = CONTEXT;
    await expect
      .poll(() => spansOf(door))
      .toMatchObject([
        { skill: 'outer', subject, user, query },
        ...['relay', 'inner', 'notify'].map((skill) => ({ skill, subject, user, query: null })),
      ]);
    await expect.poll(async () => JSON.stringify(await server.sql('SELECT state FROM flow_runs'))).not.toContain(user);
  },
);

it('a routing and a call that ran outside keep their end user too', async () => {
  const trace_id = 'others';
  await server.api('POST', '/route', { query: 'inner', user: 42, trace_id });
  const execution = {
    skill: 'inner',
    ok: true,
    latency_ms: 1,
    started_at: new Date().toISOString(),
    user: '42',
    trace_id,
  };
  await server.api('POST', '/executions', { executions: [execution] });
  await expect.poll(() => spansOf(trace_id)).toMatchObject([{ user: '42' }, { user: '42' }]);
});

it('an end user and a query that hold a sensitive value are masked, also in the routing before', async () => {
  const phone = '13800138000';
  const { trace_id } = (await server.api('POST', '/route', { query: 'inner', user: phone })).body;
  await server.execute('dial', { phone }, { user: phone, query: `call ${phone}`, trace_id });
  const user = expect.stringMatching(/^masked_/);
  await expect.poll(() => spansOf(trace_id)).toMatchObject([{ user }, { user, query: 'call [masked]' }]);
  expect(JSON.stringify(await server.sql('SELECT * FROM spans'))).not.toContain(phone);
});

it('a user or query that does not fit is left out with a warning, since the first release ignored both', async () => {
  expect(await server.execute('inner', {}, { user: { id: 1 }, query: 'x'.repeat(100_000) })).toMatchObject({
    ok: true,
    warnings: ['user', 'query'].map(
      (name) => `The field ${name} was ignored, because it is too long or has the wrong form.`,
    ),
  });
});

it('dry_run in a place where it is not read is refused, and not ignored', async () => {
  const _meta = { dry_run: true, trace_id: 'dry' };
  const toolCall = (params) => ({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
  const answers = await Promise.all([
    post('/api/v1/execute?dry_run=true', { skill: 'notify', trace_id: 'dry' }),
    post('/mcp', toolCall({ name: 'notify', _meta })),
    post('/mcp?mode=search', toolCall({ name: 'call_skill', arguments: { name: 'notify', ..._meta } })),
  ]);
  for (const answer of answers) expect(await answer.text()).toContain('dry_run works only as a field in the body');
  expect(await spansOf('dry')).toEqual([]);
});

it('a read that waits for its turn is not run once its caller has disconnected', async () => {
  effects.set('hang narrow');
  const first = server.execute('narrow', { as: 'first' });
  await expect.poll(effects.lines).toEqual(['narrow first']);
  const body = { skill: 'narrow', input: { as: 'gone' }, trace_id: 'gone' };
  await expect(post('/api/v1/execute', body, AbortSignal.timeout(1500))).rejects.toThrow();
  // The server hears of the closed connection before it answers a later request.
  await server.execute('inner');
  effects.clear('hang narrow');
  await first;
  await expect.poll(() => spansOf('gone')).toMatchObject([{ error_code: 'CANCELLED' }]);
  expect(effects.lines()).toEqual(['narrow first']);
});

const withHeaders = (headers) => ({ authorization: `Bearer ${server.token}`, ...headers });
const base64 = (text) => `=?base64?${Buffer.from(text).toString('base64')}?=`;
const whoami = async (headers, more?) =>
  (await server.api('POST', '/execute', { skill: 'whoami', ...more }, headers)).body;

it('headers give the subject and end user, unless the body does, and never filter the log', async () => {
  const headers = withHeaders({ 'SkillOps-Subject': base64('会话'), 'SkillOps-User': 'ada' });
  const trace_id = 'headers';
  await server.api('POST', '/route', { query: 'inner', trace_id }, headers);
  await whoami(headers, { trace_id });
  await whoami(headers, { trace_id, subject: 'own', user: 'bob' });
  const fromHeaders = { subject: '会话', user: 'ada' };
  expect(await spansOf(trace_id)).toMatchObject([fromHeaders, fromHeaders, { subject: 'own', user: 'bob' }]);
  expect((await server.api('GET', '/traces?trace_id=headers', undefined, headers)).body.items).toHaveLength(2);
});

it.each([
  ['张三', base64('张三')],
  ['张三', Buffer.from('张三').toString('latin1')],
  ['José', 'José'],
  ['Lovelace, Ada', 'Lovelace, Ada'],
  [null, ''],
])('a header can name %s', async (user, header) => {
  expect((await whoami(withHeaders({ 'SkillOps-User': header }))).data).toEqual([user]);
});

it('a header that cannot be read is refused', async () => {
  for (const header of ['x'.repeat(257), '=?base64?*?=', '=?base64?/w==?=', base64('a\0b')])
    expect(await whoami(withHeaders({ 'SkillOps-User': header }))).toMatchObject({
      status: 400,
      detail: expect.stringContaining('SkillOps-User'),
    });
  const twice = request(`${server.url}/api/v1/tools`, { headers: withHeaders({ 'SkillOps-Subject': ['a', 'b'] }) });
  expect((await once(twice.end(), 'response'))[0].resume().statusCode).toBe(400);
});

it('handlers, rules and flows read the end user, also in a step that runs later', async () => {
  const user = '张三';
  expect((await server.execute('snake', {}, { user })).data).toEqual([user, user]);
  expect((await server.execute('snake')).data).toEqual([null, null]);
  expect((await server.execute('mine', { owner: user }, { user })).ok).toBe(true);
  expect((await server.execute('mine', { owner: 'bob', user: 'bob' }, { user })).error.code).toBe('RULE_DENIED');
  expect((await server.execute('later', {}, { user, trace_id: 'later' })).data).toEqual([user, user]);
  await expect.poll(async () => (await spansOf('later')).at(-1)).toMatchObject({ skill: 'whoami', output: [user] });
});

it('a parameter, dependency or step keeps its name', async () => {
  const run = (skill, input) => server.execute(skill, input, { user: 'ada' });
  expect([(await run('by_dependency', {})).ok, (await run('by_parameter', { user: 'own' })).ok]).toEqual([true, true]);
  expect((await run('by_step', { run: true })).data).toEqual([{ vip: true }]);
  expect((await run('by_step', { run: false })).data).toEqual([null]);
  await run('by_template', { 'ctx.user': 'own' });
  expect(asked.splice(0)).toMatchObject([{ user: 'own' }]);
});

it('an HTTP template encodes the context, lets no argument replace it, and sends nothing without an end user', async () => {
  const user = '张/..?\r\n"';
  await server.execute('orders', { 'ctx.user': 'admin' }, { user, subject: 'a&b' });
  expect((await server.execute('orders', { 'ctx.user': 'admin' })).error).toMatchObject({ reason: 'USER_REQUIRED' });
  expect(asked.splice(0)).toEqual([
    {
      path: `/users/${encodeURIComponent(user)}?chat=a%26b`,
      user: '%E5%BC%A0/..?%0D%0A"',
      body: JSON.stringify({ for: user }),
    },
  ]);
});

it("an MCP server's header carries the end user of each call", async () => {
  const add = (headers) => server.api('POST', '/upstreams', { name: 'shop', url: `${shopUrl}/mcp`, headers });
  expect((await add({ Authorization: '{ctx.user}' })).body.detail_code).toBe('mcp.misplaced_context');
  await ship(server, (await add({ 'X-User': 'id={ctx.user}' })).body.reviews[0].id);
  const answers = await Promise.all(['ada', '张', undefined].map((user) => server.execute('my_cart', {}, { user })));
  expect(answers.map(({ data, error }) => data ?? error.reason)).toEqual(['id=ada', 'id=%E5%BC%A0', 'USER_REQUIRED']);
});

it("an idempotency key does not replay one end user's answer to another", async () => {
  const run = (user) => server.execute('whoami', {}, { user, idempotency_key: 'same' });
  await run('ada');
  expect(await run('ada')).toMatchObject({ replayed: true, data: ['ada'] });
  for (const other of ['bob', undefined]) expect((await run(other)).error.code).toBe('IDEMPOTENCY_CONFLICT');
});

it('a person is their own end user, and only an operator may name another', async () => {
  const signedIn = async (role) => ({
    ...(await addPerson(server, role, `${role}@example.com`)).headers,
    origin: server.url,
  });
  const [author, operator] = [await signedIn('author'), await signedIn('operator')];
  expect((await whoami(author)).data).toEqual(['author@example.com']);
  expect((await whoami({ ...author, 'SkillOps-User': 'ada' })).status).toBe(403);
  expect((await whoami(operator, { user: 'ada' })).data).toEqual(['ada']);
});

it("counts what each key's calls carry", async () => {
  const { id, headers } = await addKey(server, 'agent');
  const contextOf = async () =>
    (await server.api('GET', '/stats/context')).body.items.find(({ key_id }) => key_id === id);
  await whoami(headers);
  expect(await contextOf()).toMatchObject({
    calls: 1,
    conversation: 0,
    query: 0,
    user: 0,
    feedback: 0,
    mcp_access: null,
  });
  const { trace_id } = (await server.api('POST', '/route', { query: 'who' }, headers)).body;
  await whoami(headers, { trace_id });
  await whoami(headers, { subject: 'chat', user: 'ada', query: 'who' });
  await server.api('POST', '/feedback', { trace_id, outcome: 'completed' }, headers);
  expect(await contextOf()).toMatchObject({ calls: 3, conversation: 2, query: 2, user: 1, feedback: 1 });
  await server.api('DELETE', `/keys/${id}`);
  expect(await contextOf()).toBeUndefined();
});
