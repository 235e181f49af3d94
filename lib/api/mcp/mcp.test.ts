import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { TOOL_FORMATS } from '@/lib/domain/skill/providers';
import { addKey, addPerson, signIn } from '@/lib/testing/people';
import { brokenRules, schemaOfTool } from '@/lib/testing/provider-rules';
import { rescan, says, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const parameters = { id: { type: 'string', required: true } };
let server: TestServer;
let key: string;
const clients = [];
beforeAll(async () => {
  server = await startServer({
    skills: {
      ...skillFiles(
        'find_order',
        { parameters, returns: ['id'], read_only: true, tags: ['shop'], fallback: 'apologise' },
        ECHO,
      ),
      ...skillFiles(
        'refund',
        { group: 'money', dependencies: ['apologise'] },
        "export default (_, ctx) => ctx.call('apologise', {});",
      ),
      ...skillFiles('apologise', { read_only: true }, says('sorry')),
      ...skillFiles('track_parcel', {}, says('old')),
      ...skillFiles('away', { remote: 'elsewhere' }),
      ...skillFiles('guide'),
      'guide/references/价格 表.md': 'Prices.',
    },
  });
  ({ key } = await addKey(server, 'agent'));
});
afterAll(async () => {
  // Open streams must not hold up a stop.
  expect(await server.stop()).toBe(0);
  await Promise.all(clients.map((client) => client.close()));
}, 30_000);

async function connect({ era = 'new', token = key, query = '', onChanged = () => {} } = {}) {
  const [Kind, Transport] = era === 'new' ? [Client, StreamableHTTPClientTransport] : [OldClient, OldTransport];
  const options = {
    versionNegotiation: { mode: { pin: '2026-07-28' } },
    listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged } },
  };
  const client = new Kind({ name: 'test', version: '1' }, options);
  await client.connect(
    new Transport(new URL(`${server.url}/mcp${query}`), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    }),
  );
  clients.push(client);
  return client;
}
const namesOf = async (client) => (await client.listTools()).tools.map(({ name }) => name);

describe.each(['old', 'new'])('a client of the %s era', (era) => {
  it('lists and calls tools, with its trace, subject and key', async () => {
    const client = await connect({ era });
    expect(await namesOf(client)).toEqual(['apologise', 'find_order', 'guide', 'refund', 'track_parcel']);
    expect((await client.listTools()).tools[1]).toMatchObject({
      annotations: { readOnlyHint: true },
      outputSchema: { required: ['id'] },
    });
    const call = {
      name: 'find_order',
      arguments: { id: 'a' },
      _meta: { trace_id: era, subject: 'ada', idempotency_key: era },
    };
    expect(await client.callTool(call)).toMatchObject({
      structuredContent: { id: 'a' },
      content: [{ text: '{"id":"a"}' }],
    });
    expect((await client.callTool(call))._meta.replayed).toBe(true);
    expect((await server.api('GET', `/traces/${era}`)).body.spans[0]).toMatchObject({ subject: 'ada', source: 'api' });
    expect(await client.callTool({ name: 'find_order' })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringMatching(/^INVALID_PARAMS.*\n.*call again/) }],
    });
    await expect(client.callTool({ name: 'nothing' })).rejects.toMatchObject({ code: -32602 });
  });

  it('reads instructions as resources', async () => {
    const client = await connect({ era });
    const [{ uri }] = (await client.listResources()).resources;
    expect((await client.readResource({ uri })).contents[0].text).toContain('Do guide well.');
    expect(
      (await client.readResource({ uri: encodeURI('skill://guide/references/价格 表.md') })).contents[0].text,
    ).toBe('Prices.');
    await expect(client.readResource({ uri: 'skill://find_order/handler.ts' })).rejects.toThrow();
  });

  it("hears of a switch, and gets a fallback's answer that its schema would refuse", async () => {
    let heard = 0;
    const client = await connect({ era, onChanged: () => heard++ });
    await client.listTools();
    await server.api('PATCH', '/skills/find_order', { enabled: false });
    await expect.poll(() => heard).toBe(1);
    expect((await client.callTool({ name: 'find_order', arguments: { id: 'a' } })).content[0].text).toContain('sorry');
    expect(await namesOf(client)).not.toContain('find_order');
    await server.api('PATCH', '/skills/find_order', { enabled: true });
  });
});

it('shows a limited key only its skills, at every door', async () => {
  const { key: token } = (await server.api('POST', '/keys', { name: 'teller', role: 'agent', groups: ['money'] })).body;
  const api = async (method, path, body?) =>
    (await server.api(method, path, body, { authorization: `Bearer ${token}` })).body;
  const client = await connect({ token });
  expect(await namesOf(client)).toEqual(['refund']);
  expect((await client.listResources()).resources).toEqual([]);
  expect((await client.callTool({ name: 'refund' })).content[0].text).toBe('sorry');
  expect((await api('GET', '/skills')).items).toMatchObject([{ name: 'refund' }]);
  expect((await api('GET', '/skills/find_order')).status).toBe(404);
  expect(JSON.stringify(await api('POST', '/route', { query: 'find order' }))).not.toContain('find_order');
  expect(
    (await api('POST', '/execute', { skill: 'find_order', input: { id: 'a' }, idempotency_key: 'new' })).error.code,
  ).toBe('SKILL_NOT_FOUND');
  const row = { trace_id: 't', skill: 'find_order', started_at: new Date(), latency_ms: 1, ok: false };
  expect((await api('POST', '/executions', { executions: [row] })).detail).toContain('outside');
  expect((await server.api('POST', '/keys', { name: 'x', role: 'viewer', tags: ['shop'] })).status).toBe(400);
});

it('lets a viewer list and not call', async () => {
  const client = await connect({ token: (await addKey(server, 'viewer')).key });
  expect((await client.callTool({ name: 'refund' })).content[0].text).toContain('may not do this');
});

it('gives a plain call the candidate only if its parameters match, while search follows the subject', async () => {
  const [plain, searching] = [await connect(), await connect({ query: '?mode=search' })];
  const subjects = Array.from({ length: 30 }, (_, number) => ({ subject: `s${number}` }));
  const answers = async () =>
    new Set(
      await Promise.all(
        subjects.map(async (_meta) => (await plain.callTool({ name: 'track_parcel', _meta })).content[0].text),
      ),
    );
  const hidden = async () => (await server.api('GET', '/rollouts?running=true')).body.items[0].hidden_from_mcp;
  await ship(server, (await rescan(server, skillFiles('track_parcel', {}, says('new'))))[0].id, { percent: 50 });
  expect([await answers(), await hidden()]).toEqual([new Set(['old', 'new']), false]);

  await ship(server, (await rescan(server, skillFiles('track_parcel', { parameters }, says('newer'))))[0].id, {
    percent: 50,
  });
  expect([await answers(), await hidden()]).toEqual([new Set(['old']), true]);
  expect(await namesOf(searching)).toEqual(['search_skills', 'call_skill']);
  const pairs = new Set();
  for (const _ of subjects) {
    const { trace_id, skills } = (
      await searching.callTool({ name: 'search_skills', arguments: { query: 'track parcel' } })
    ).structuredContent;
    const input = skills[0].inputSchema.required ? { id: 'a' } : {};
    const { content } = await searching.callTool({
      name: 'call_skill',
      arguments: { name: skills[0].name, input, trace_id },
    });
    pairs.add(`${input.id} ${content[0].text}`);
  }
  expect(pairs).toEqual(new Set(['undefined old', 'a newer']));
});

it('ends the stream of a key that is revoked', async () => {
  const { id, headers } = await addKey(server, 'agent');
  const stream = await fetch(`${server.url}/mcp`, { headers: { ...headers, accept: 'text/event-stream' } });
  const ended = expect(stream.text()).rejects.toThrow('terminated');
  await server.api('DELETE', `/keys/${id}`);
  await ended;
});

it("ends the streams that people opened with a cookie when their own rights change, and no one else's", async () => {
  async function listen(email) {
    const { id, headers } = await addPerson(server, 'author', email);
    const stream = await fetch(`${server.url}/mcp`, { headers: { ...headers, accept: 'text/event-stream' } });
    const person = { id, isOpen: stream.ok };
    stream.text().catch(() => Object.assign(person, { isOpen: false }));
    return person;
  }
  const people = [await listen('demoted@example.com'), await listen('removed@example.com')];
  const open = () => people.map(({ isOpen }) => isOpen);
  await server.api('PATCH', `/people/${people[0].id}`, { role: 'viewer' });
  await expect.poll(open).toEqual([false, true]);
  await server.api('DELETE', `/people/${people[1].id}`);
  await expect.poll(open).toEqual([false, false]);
});

it("ends the stream of a browser that signs out, and not that of the person's other browser", async () => {
  const { headers } = await addPerson(server, 'viewer', 'leaving@example.com');
  const other = { cookie: (await signIn(server, 'leaving@example.com')).headers.get('set-cookie').split(';')[0] };
  const open = new Set([headers, other]);
  for (const browser of open) {
    const stream = await fetch(`${server.url}/mcp`, { headers: { ...browser, accept: 'text/event-stream' } });
    stream.text().catch(() => open.delete(browser));
  }
  const sent = { ...headers, origin: server.url, 'content-type': 'application/json' };
  await fetch(`${server.url}/api/auth/sign-out`, { method: 'POST', body: '{}', headers: sent });
  await expect.poll(() => open.has(headers)).toBe(false);
  await server.api('GET', '/me', undefined, other);
  expect([...open]).toEqual([other]);
});

describe('schemas and names that a provider would refuse', () => {
  const awkward = {
    type: 'object',
    properties: {
      订单号: { type: 'string', pattern: '^\\p{Lu}+$', sensitive: true },
      rows: { type: 'array', items: { type: 'object', properties: { 'filter[id]': { type: 'integer', default: 7 } } } },
      labels: { type: 'array' },
      value: true,
    },
    required: ['订单号'],
    anyOf: [{ required: ['rows'] }, { required: ['labels'] }],
  };
  const own = { 订单号: 'SECRETID', rows: [{ 'filter[id]': 1 }] };
  let aliases: Record<string, string>;
  let sent: object;
  beforeAll(async () => {
    const returns = { type: 'object', properties: { rows: true } };
    const preconditions = [`\${input.rows[0]['filter[id]'] == 1}`];
    const reviews = await rescan(server, {
      ...skillFiles(
        'awkward',
        { parameters: awkward, returns, preconditions, read_only: true, fallback: 'spare' },
        ECHO,
      ),
      ...skillFiles('spare', { parameters: awkward, read_only: true }, ECHO),
      ...skillFiles('dot', { name: 'files.read' }, says('dot')),
      ...skillFiles('slash', { name: 'files/read' }, says('slash')),
      ...skillFiles('files_read', {}, says('plain')),
    });
    for (const id of new Set(reviews.map((review) => review.id))) await ship(server, id);
    const names = (await server.api('GET', '/tools?format=anthropic')).body.parameter_names.awkward;
    aliases = Object.fromEntries(Object.entries(names).map((pair) => pair.reverse()));
    sent = { [aliases.订单号]: 'SECRETID', rows: [{ [aliases['filter[id]']]: 1 }] };
  });

  it.each(TOOL_FORMATS)('are listed, routed and exported for %s, and import as the same skills', async (format) => {
    const { items } = (await server.api('GET', `/tools?format=${format}`)).body;
    expect(brokenRules(format, items)).toEqual([]);
    const [tool] = (await server.api('POST', '/route', { query: 'awkward', format })).body.tools;
    expect(items).toContainEqual(tool);
    expect(schemaOfTool(format, tool).required).toEqual([format.startsWith('openai') ? '订单号' : aliases.订单号]);
    const { content } = (await server.api('GET', `/export?format=${format}`)).body;
    expect(JSON.parse(content)).toEqual(items);
    const upload = { content: Buffer.from(content).toString('base64'), preview: true };
    const { skills } = (await server.api('POST', '/import', upload)).body;
    expect(skills).toHaveLength(items.length);
    // An earlier test leaves this skill in a rollout, and an import is compared with the candidate.
    expect(skills.filter(({ name, change }) => change !== 'same' && name !== 'track_parcel')).toEqual([]);
  });

  it.each(['old', 'new'])('are listed and called by a client of the %s era', async (era) => {
    const client = await connect({ era, query: '?ask=query' });
    const { tools } = await client.listTools();
    expect(brokenRules('mcp', tools)).toEqual([]);
    const files = tools.filter(({ name }) => name.startsWith('files_read'));
    const answers = await Promise.all(files.map(({ name }) => client.callTool({ name })));
    expect(answers.map(({ content }) => content[0].text)).toEqual(['dot', 'slash', 'plain']);
    for (const input of [sent, own])
      expect((await client.callTool({ name: 'awkward', arguments: input })).structuredContent).toEqual(own);
  });

  it('reach the trace, an idempotency key and a fallback under their own names', async () => {
    const call = async (input, more?) =>
      (await server.api('POST', '/execute', { skill: 'awkward', input, ...more })).body;
    const once = { idempotency_key: 'aliases', trace_id: 'aliases' };
    expect([await call(own, once), await call(sent, once)]).toMatchObject([{ data: own }, { replayed: true }]);
    expect((await call({ ...sent, rows: JSON.stringify(sent.rows) })).data).toEqual(own);
    await server.api('PATCH', '/skills/awkward', { enabled: false });
    expect(await call(sent, { trace_id: 'aliases' })).toMatchObject({ fallback: true, data: own });
    await server.api('PATCH', '/skills/awkward', { enabled: true });
    const { spans } = (await server.api('GET', '/traces/aliases')).body;
    expect(spans.map(({ input }) => input)).toEqual(Array(4).fill({ ...own, 订单号: '[masked]' }));
  });

  it('are checked against the full schema, with a hint in the names that the model saw', async () => {
    const errorOf = async (input) => (await server.execute('awkward', input)).error;
    const lower = await errorOf({ ...sent, [aliases.订单号]: 'abc' });
    expect([lower.faults[0].path, lower.hint.split(':')[0]]).toEqual(['订单号', aliases.订单号]);
    expect((await errorOf({ ...own, 订单号: 'abc' })).hint).toMatch(/^订单号:/);
    expect((await errorOf({ rows: sent.rows })).hint).toContain(`does not give ${aliases.订单号},`);
    expect((await errorOf({ labels: [] })).hint).toContain(`${aliases.订单号} (订单号)`);
    expect((await errorOf({ [aliases.订单号]: 'A' })).code).toBe('INVALID_PARAMS');
  });

  it('are named in the advice on a version', async () => {
    const { findings } = (await server.api('GET', '/skills/awkward/diff?to=1.0.0')).body;
    expect(findings.map(({ rule }) => rule)).toEqual(expect.arrayContaining(['provider_renames', 'provider_loses']));
  });
});
