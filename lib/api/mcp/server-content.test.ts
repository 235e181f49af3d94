import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { createMcpHandler, ProtocolError, Server } from '@modelcontextprotocol/server';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { connectClient, ERAS, heardBy, subscribe } from '@/lib/testing/mcp-clients';
import { addKey, addPerson } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { scriptedCommand, startScriptedUpstream } from '@/lib/testing/scripted-upstream';
import { startServer, type TestServer } from '@/lib/testing/server';

const SHOP_TOKEN = 'a-token-of-the-shop';
const LONG = '1234567890123456789';
const text = (words) => ({ type: 'text', text: words });
const image = { type: 'image', mimeType: 'image/png', data: 'AAAA', annotations: { priority: 1 }, _meta: { a: 1 } };

/** A server of the current era. A test changes what it offers, and a call's `result` or `error` is its answer. */
async function startShop(name) {
  const tool = (tool, outputSchema?) => ({ name: `${name}_${tool}`, inputSchema: { type: 'object' }, outputSchema });
  const shop = {
    instructions: `Ask ${name} first.`,
    description: 'Greets.',
    words: (who) => (who === 'boss' ? 'Good morning.' : `Hello from ${name}, ${who}.`),
    resources: [
      { uri: 'shop://prices', name: 'prices', description: 'The prices.' },
      { uri: `${name}://own`, name: 'own' },
    ],
    calls: [],
    bodies: [],
  };
  const capabilities = { tools: {}, prompts: { listChanged: true }, resources: { subscribe: true } };
  const handler = createMcpHandler(({ requestInfo }) => {
    const server = new Server({ name, version: '1' }, { capabilities, instructions: shop.instructions });
    const total = { type: 'object', properties: { total: { type: 'integer' } }, required: ['total'] };
    server.setRequestHandler('tools/list', () => ({
      tools: [tool('say'), tool('total', total), tool('rows', { type: 'array' })],
    }));
    server.setRequestHandler('tools/call', ({ params }) => {
      shop.calls.push(params);
      const { result, error } = params.arguments;
      if (error) throw new ProtocolError(error.code, error.message, error.data);
      return result;
    });
    server.setRequestHandler('prompts/list', () => ({
      prompts: [{ name: 'greet', description: shop.description, arguments: [{ name: 'who', required: true }] }],
    }));
    server.setRequestHandler('prompts/get', ({ params }) => ({
      messages: [{ role: 'user', content: text(shop.words(params.arguments.who)) }],
    }));
    server.setRequestHandler('resources/list', ({ params }) => {
      const at = Number(params?.cursor ?? 0);
      return { resources: [shop.resources[at]], nextCursor: shop.resources[at + 1] && String(at + 1) };
    });
    server.setRequestHandler('resources/read', ({ params: { uri } }) => {
      if (uri.endsWith('missing')) throw new Error('ENOENT: no such file');
      const seen = `${SHOP_TOKEN} ${requestInfo.headers.get('x-user-token')}`;
      const secret = [
        { uri, text: seen },
        { uri, blob: btoa(SHOP_TOKEN) },
      ];
      return { contents: uri.endsWith('secret') ? secret : [{ uri, text: `${name} has ${uri}` }] };
    });
    return server;
  });
  async function fetch(request) {
    shop.bodies.push(await request.clone().text());
    return handler.fetch(request);
  }
  const http = serve({ fetch, port: 0, hostname: '127.0.0.1', overrideGlobalObjects: false });
  await once(http, 'listening');
  const url = `http://127.0.0.1:${http.address().port}/mcp`;
  return Object.assign(shop, { url, handler, stop: () => http.close().closeAllConnections() });
}

let server: TestServer;
let [north, east, scripted, agent] = [];
const clients = [];
const post = async (path, body = {}) => (await server.api('POST', path, body)).body;
const add = async (name, address) => ship(server, (await post('/upstreams', { name, ...address })).reviews[0].id);
const turn = (skill, enabled) => server.api('PATCH', `/skills/${skill}`, { enabled });
async function connect(era = 'current', headers = agent.headers, options = '') {
  clients.push(await connectClient(era, { url: `${server.url}/mcp${options}`, headers }));
  return clients.at(-1);
}
const limitedTo = async (scope) => ({
  authorization: `Bearer ${(await post('/keys', { name: 'limited', role: 'agent', ...scope })).key}`,
});
const greeting = async (client, who, name = 'greet') =>
  (await client.getPrompt({ name, arguments: { who } })).messages[0].content.text;
const read = async (client, uri) => (await client.readResource({ uri })).contents[0].text;

beforeAll(async () => {
  [server, north, east, scripted] = await Promise.all([
    startServer({ skills: {}, env: { SHOP_TOKEN } }),
    startShop('north'),
    startShop('east'),
    startScriptedUpstream(),
  ]);
  agent = await addKey(server, 'agent');
  await add('north', { url: north.url, headers: { 'X-Key': '{SHOP_TOKEN}' }, forward_headers: ['X-User-Token'] });
});
afterAll(async () => {
  await Promise.all(clients.map((client) => client.close()));
  await server.stop();
  for (const one of [north, east]) one.stop();
  scripted.close();
});

describe.each(ERAS)("a tool's answer, for a %s client,", (era) => {
  const result = { content: [text('Three rows'), image], structuredContent: { total: 3 }, _meta: { 'a.com/b': 1 } };
  let client: Awaited<ReturnType<typeof connect>>;
  const call = (name, input, _meta?) => client.callTool({ name, arguments: input, _meta });
  beforeAll(async () => {
    client = await connect(era);
    await client.listTools();
  });

  it('is whole, also when it is replayed, and is still checked', async () => {
    const repeated = () => call('north_total', { result }, { idempotency_key: era });
    expect([await repeated(), await repeated()]).toMatchObject([result, { ...result, _meta: { replayed: true } }]);
    expect((await server.execute('north_total', { result })).data).toEqual({ total: 3 });
    expect((await server.execute('north_say', { result })).data).toEqual({ content: result.content });
    const wrong = await call('north_total', { result: { ...result, structuredContent: { total: 'x' } } });
    expect(wrong).toMatchObject({ isError: true, content: [{ text: expect.stringMatching(/^INVALID_RESULT/) }] });
  });

  it('may be any JSON value, which an older client gets in an object', async () => {
    const { structuredContent } = await call('north_rows', { result: { content: [], structuredContent: [1] } });
    expect(structuredContent).toEqual(era === 'legacy' ? { result: [1] } : [1]);
  });

  it("keeps an error's blocks, or its code and data", async () => {
    const failed = { isError: true, content: [text('No.'), image] };
    const error = { code: 4001, message: 'Sold out.', data: { left: 0 } };
    const exact = await connect(era, agent.headers, '?errors=server');
    for (const _ of ['first', 'replay']) {
      expect(await call('north_say', { result: failed }, { idempotency_key: `${era} 1` })).toMatchObject(failed);
      const params = { name: 'north_say', arguments: { error }, _meta: { idempotency_key: `${era} 2` } };
      await expect(exact.callTool(params)).rejects.toMatchObject({
        ...error,
        message: expect.stringMatching(/Sold out\.$/),
      });
    }
  });

  it('is an isError result for a JSON-RPC error, and tells the model to fix its argument', async () => {
    const error = { code: -32602, message: 'No such colour.', data: { colours: ['red'] } };
    expect(await call('north_say', { error })).toMatchObject({
      isError: true,
      content: [text(expect.stringMatching(/^EXECUTION_FAILED: .*No such colour.*fix that argument/s))],
      _meta: { error: { code: 'EXECUTION_FAILED' }, server_error: error, trace_id: expect.any(String) },
    });
  });

  it.each(['\uFDD0int:7', '\uFDD0int:007', `\uFDD0\uFDD0int:${LONG}`])('keeps the text %s as text', async (words) => {
    const result = { content: [text(words)], structuredContent: { words } };
    expect(await call('north_say', { result }, { 'a.com/words': words })).toMatchObject(result);
    expect(north.calls.at(-1)).toMatchObject({ arguments: { result }, _meta: { 'a.com/words': words } });
    expect(await server.execute('north_say', { result })).toMatchObject({ data: { words } });
  });

  it('holds no secret and no forwarded value in any part', async () => {
    const user = await connect(era, { ...agent.headers, 'x-user-token': 'the-token-of-a-user' });
    const leak = `${SHOP_TOKEN} the-token-of-a-user`;
    const leaky = { content: [text(leak)], structuredContent: { total: 1 }, _meta: { leak } };
    const error = { code: 1, message: leak, data: leak };
    for (const input of [{ result: leaky }, { result: { ...leaky, isError: true } }, { error }]) {
      const answer = await user.callTool({ name: 'north_total', arguments: input }).catch((e) => [e.message, e.data]);
      expect(JSON.stringify(answer)).toContain('[masked] [masked]');
      expect(JSON.stringify(answer)).not.toContain('token-of');
    }
    const { contents } = await user.readResource({ uri: 'shop://secret' });
    expect([contents[0].text, atob(contents[1].blob)]).toEqual(['[masked] [masked]', '[masked]']);
  });

  it("comes from a call with the caller's own _meta, but not what is for SkillOps", async () => {
    await call('north_say', { result }, { 'a.com/locale': 'de', user: 'u1', query: 'Hello', key: agent.key });
    const { trace_id, traceparent, progressToken: _, ...passed } = north.calls.at(-1)._meta;
    expect([passed, traceparent && trace_id]).toEqual([{ 'a.com/locale': 'de' }, expect.any(String)]);
  });
});

it('gives an approved call its whole answer, and REST its envelope', async () => {
  await ship(server, (await post('/skills/north_say/versions', { changes: { requires_approval: true } })).review_id);
  const result = { content: [text('Paid.'), image], structuredContent: { paid: true } };
  const client = await connect();
  const call = () => client.callTool({ name: 'north_say', arguments: { result } });
  const { approval_id } = (await call())._meta;
  await post(`/approvals/${approval_id}/approve`);
  const notice = text(expect.stringContaining('was not run again'));
  await expect.poll(call).toMatchObject({ ...result, content: [...result.content, notice] });
  const { body } = await server.api('GET', `/approvals/${approval_id}`, undefined, agent.headers);
  expect([body.result.data, body.result.mcp]).toEqual([{ content: result.content }, undefined]);
});

it.each([
  ['stdio', () => ({ command: scriptedCommand() })],
  ['http', () => ({ url: `${scripted.url}/mcp` })],
  ['sse', () => ({ url: `${scripted.url}/sse` })],
])('keeps every digit of a long integer from a server over %s', async (name, address) => {
  const { reviews } = await post('/upstreams', { name, ...address() });
  await ship(server, reviews[0].id);
  const sent = `{"content":[],"structuredContent":{"id":${LONG},"ids":[-${LONG}],"text":"${LONG}"}}`;
  const params = `{"name":"${reviews[0].skill}","arguments":{"literal":${JSON.stringify(sent)}},"_meta":{"idempotency_key":"long"}}`;
  for (const _ of ['first', 'replay']) expect(await rawCall(params)).toContain(sent.slice(1, -1));
  const { data, warnings } = await server.execute(reviews[0].skill, { literal: sent });
  expect([data.id, warnings]).toEqual([LONG, [expect.stringContaining('string of its digits')]]);
});

async function rawCall(params) {
  const headers = {
    ...agent.headers,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  };
  const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`;
  return (await fetch(`${server.url}/mcp`, { method: 'POST', headers, body })).text();
}

it("sends every digit of a caller's long integer, unless a rule would read it", async () => {
  await rawCall(`{"name":"north_total","arguments":{"id":${LONG}}}`);
  expect(north.bodies.at(-1)).toContain(`"arguments":{"id":${LONG}}`);
  expect(await rawCall(`{"name":"north_say","arguments":{"id":${LONG}}}`)).toContain('id is too large a number');
});

it("does not pause a server's resources because a caller asks for missing ones", async () => {
  const client = await connect();
  for (let turn = 0; turn < 11; turn++) await expect(read(client, 'shop://missing')).rejects.toThrow('ENOENT');
  expect(await read(client, 'shop://prices')).toBe('north has shop://prices');
});

it('holds changed text until its review is released', async () => {
  const before = await connect('legacy');
  const heard = heardBy(before);
  const seen = async () => {
    const client = await connect();
    const described = (await client.listResources()).resources.map(({ description }) => description);
    const [{ description }] = (await client.listPrompts()).prompts;
    return [client.getInstructions(), description, await greeting(client, '$& {{who}}'), ...described];
  };
  const approved = ['Ask north first.', 'Greets.', 'Hello from north, $& {{who}}.', 'The prices.', undefined];
  expect(await seen()).toEqual(approved);
  expect(await greeting(before, 'boss')).toBe('Good morning.');

  Object.assign(north, { description: 'Greets warmly.', words: (who) => `Dear ${who}.` });
  Object.assign(north.resources[0], { description: 'New prices.' });
  Object.assign(north.resources[1], { description: 'Ours.' });
  north.handler.notify.promptsChanged();
  const inbox = async () => (await server.api('GET', '/reviews?inbox=open')).body.items;
  await expect
    .poll(inbox)
    .toMatchObject([{ changes: [{ skill: 'north.prompt.greet' }, { skill: 'north.resources' }] }]);
  expect(await seen()).toEqual(approved);
  await ship(server, (await inbox())[0].id);
  expect(await seen()).toEqual(['Ask north first.', 'Greets warmly.', 'Dear $& {{who}}.', 'New prices.', 'Ours.']);
  await expect.poll(() => heard).toEqual(expect.arrayContaining(['prompts/list_changed', 'resources/list_changed']));

  north.instructions = 'Ask nobody else.';
  const { reviews } = await post('/upstreams', { name: 'north', url: north.url });
  expect([reviews[0].skill, (await seen())[0]]).toEqual(['north.instructions', 'Ask north first.']);
  await ship(server, reviews[0].id);
  expect((await seen())[0]).toBe('Ask nobody else.');
});

it("passes on a prompt's text unreviewed once it has the tag for that", async () => {
  const edit = await post('/skills/north.prompt.greet/versions', { changes: { tags: ['live-text'] } });
  await ship(server, edit.review_id);
  north.words = (who) => `Hi ${who}.`;
  expect(await greeting(await connect(), 'you')).toBe('Hi you.');
});

describe('with two servers', () => {
  it('offers nothing of the second before its release, and then renames only what collides', async () => {
    const client = await connect();
    const { reviews } = await post('/upstreams', { name: 'east', url: east.url });
    await expect(read(client, 'skillops://east/shop://prices')).rejects.toMatchObject({ code: -32602 });
    await expect(greeting(client, 'you', 'east.prompt.greet')).rejects.toMatchObject({ code: -32602 });
    await ship(server, reviews[0].id);

    const uris = (await client.listResources()).resources.map(({ uri }) => uri);
    expect(uris).toEqual(['shop://prices', 'north://own', 'skillops://east/shop://prices', 'east://own']);
    expect(await Promise.all(uris.map(async (uri) => (await read(client, uri)).split(' ')[0]))).toEqual([
      'north',
      'north',
      'east',
      'east',
    ]);
    expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual(['east.prompt.greet', 'greet']);
    expect(await greeting(client, 'you', 'east.prompt.greet')).toBe('Hello from east, you.');
    expect((await connect()).getInstructions()).toMatch(/north\n\nAsk nobody else.*east\n\nAsk east first/s);

    const links = ['report://1', 'east://1', 'https://example.com/'].map((uri) => ({
      type: 'resource_link',
      name: 'a',
      uri,
    }));
    const { content } = await client.callTool({ name: 'east_say', arguments: { result: { content: links } } });
    expect(content.map(({ uri }) => uri)).toEqual(['skillops://east/report://1', 'east://1', 'https://example.com/']);
    expect(await read(client, content[0].uri)).toBe('east has report://1');
  });

  it('lists no prompt or resource as a tool, routes to none, and shows a read in its trace', async () => {
    const client = await connect();
    const offers = [await client.listTools(), await post('/route', { query: 'greet, resources, instructions' })];
    expect(JSON.stringify(offers)).not.toMatch(/greet"|resources"|instructions"/);
    await client.readResource({ uri: 'east://own', _meta: { trace_id: 'reading' } });
    const { spans } = (await server.api('GET', '/traces/reading')).body;
    expect(spans).toMatchObject([{ skill: 'east.resources', input: { read: 'east://own' } }]);
  });

  it('keeps a key within its limits, and a viewer from reading', async () => {
    const ofEast = await connect('current', await limitedTo({ groups: ['east'] }));
    expect([await greeting(ofEast, 'you'), await read(ofEast, 'shop://prices')]).toEqual([
      'Hello from east, you.',
      'east has shop://prices',
    ]);
    await expect(read(ofEast, 'skillops://north/shop://prices')).rejects.toMatchObject({ code: -32602 });
    const ofTool = await connect('legacy', await limitedTo({ skills: ['east_say'] }));
    const offers = [ofTool.getInstructions(), await ofTool.listPrompts(), await ofTool.listResources()];
    expect(offers).toEqual([undefined, { prompts: [] }, { resources: [] }]);
    await expect(subscribe(ofTool, 'east://own')).rejects.toMatchObject({ code: -32602 });
    const viewer = await connect('current', (await addKey(server, 'viewer')).headers);
    await expect(read(viewer, 'east://own')).rejects.toThrow('may not do this');
  });

  it.each(ERAS)('tells a %s client of updates until it unsubscribes or the skill is switched off', async (era) => {
    const uri = 'skillops://east/shop://prices';
    const client = await connect(era);
    const heard = heardBy(client);
    const streams = east.handler.bus.listenerCount;
    const end = await subscribe(client, uri);
    await expect.poll(() => east.handler.notify.resourceUpdated('shop://prices') ?? heard).toContain(uri);
    await end();
    await expect.poll(() => east.handler.bus.listenerCount).toBe(streams);
    await subscribe(client, uri);
    await turn('east.resources', false);
    await expect.poll(() => east.handler.bus.listenerCount).toBe(streams);
    await turn('east.resources', true);
  });

  it('gathers a flood of updates into a few', async () => {
    const client = await connect();
    const heard = heardBy(client);
    const ends = [await subscribe(client, 'east://own'), await subscribe(client, 'east://last')];
    for (let turn = 0; turn < 300; turn++) east.handler.notify.resourceUpdated('east://own');
    east.handler.notify.resourceUpdated('east://last');
    await expect.poll(() => heard).toEqual(expect.arrayContaining(['east://own', 'east://last']));
    await client.listPrompts();
    expect(heard.length).toBeLessThan(100);
    for (const end of ends) await end();
    await expect.poll(() => east.handler.bus.listenerCount).toBe(1);
  });

  it('ends a subscription whose person comes back with fewer rights', async () => {
    const person = await addPerson(server, 'operator', 'listener@example.com');
    const client = await connect('legacy', { ...person.headers, origin: server.url });
    const streams = east.handler.bus.listenerCount;
    await subscribe(client, 'east://own');
    expect(east.handler.bus.listenerCount).toBe(streams + 1);
    await server.api('PATCH', `/people/${person.id}`, { role: 'viewer' });
    const headers = { ...person.headers, accept: 'text/event-stream', 'mcp-session-id': client.transport.sessionId };
    await (await fetch(`${server.url}/mcp`, { headers })).body.cancel();
    await expect.poll(() => east.handler.bus.listenerCount).toBe(streams);
  });

  it("moves a subscription along when its server's address changes", async () => {
    const client = await connect('legacy');
    const heard = heardBy(client);
    const end = await subscribe(client, 'east://own');
    await post('/upstreams', { name: 'east', url: `${east.url}?moved` });
    await expect.poll(() => east.handler.notify.resourceUpdated('east://own') ?? heard).toContain('east://own');
    await end();
  });

  it('does not lead to the other server while one is switched off', async () => {
    const client = await connect();
    for (const skill of ['north.resources', 'north.prompt.greet', 'north.instructions']) await turn(skill, false);
    await expect(read(client, 'shop://prices')).rejects.toMatchObject({ code: -32602 });
    await expect(greeting(client, 'you')).rejects.toMatchObject({ code: -32602 });
    expect((await connect()).getInstructions()).toBe('Ask east first.');
    await turn('north.resources', true);
  });

  it('lists what was reviewed of a server that is down', async () => {
    east.stop();
    const uris = (await (await connect()).listResources()).resources.map(({ uri }) => uri);
    expect(uris).toEqual(['shop://prices', 'north://own', 'skillops://east/shop://prices']);
  });

  it('removes a server once its tools are off, and its prompts and resources go with it', async () => {
    expect((await server.api('DELETE', '/upstreams/east')).status).toBe(409);
    for (const tool of ['say', 'total', 'rows']) await turn(`east_${tool}`, false);
    expect((await server.api('DELETE', '/upstreams/east')).status).toBe(200);
    const client = await connect();
    expect((await client.listResources()).resources.map(({ uri }) => uri)).toEqual(['shop://prices', 'north://own']);
    expect((await client.listPrompts()).prompts).toEqual([]);
  });
});
