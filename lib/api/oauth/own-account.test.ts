// A person whose client has signed in to SkillOps, at an MCP server where each end user has their own account.

import { auth, Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { heardBy, subscribe } from '@/lib/testing/mcp-clients';
import { consent, SignInState } from '@/lib/testing/mcp-sign-in';
import { OAuthUpstream } from '@/lib/testing/oauth-upstream';
import { addPerson } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';

const ERAS = ['legacy', 'modern'];
const INBOX = 'notes://inbox';
const LINK = /\/connect-account#skl_[\w-]{43}/;
const COMPLETE = { ref: { type: 'ref/prompt', name: 'brief' }, argument: { name: 'topic', value: '' } };

/** The sessions that have subscribed to the inbox, and what the tool `chat` has received. */
const subscribed = new Set();
const received = [];

/** Everything that this server says depends on the account. */
function offerPrivateContent(server) {
  const on = (method, answer) =>
    server.setRequestHandler(method, ({ params }, { http, mcpReq }) =>
      answer({ ...http.authInfo, account: http.authInfo.clientId, params, mcpReq }),
    );
  server.registerCapabilities({
    prompts: {},
    resources: { subscribe: true, listChanged: true },
    completions: {},
    logging: {},
  });
  on('tools/list', () => ({
    tools: ['whoami', 'chat'].map((name) => ({
      name,
      inputSchema: { type: 'object' },
      annotations: { readOnlyHint: true },
    })),
  }));
  on('tools/call', async ({ account, token, params: { name, _meta }, mcpReq }) => {
    if (name === 'whoami') return { content: [], structuredContent: { account, meta: _meta } };
    const message = `With ${token}`;
    await mcpReq.notify({
      method: 'notifications/progress',
      params: { progressToken: _meta.progressToken, progress: 1, message },
    });
    await mcpReq.notify({ method: 'notifications/message', params: { level: 'error', data: message } });
    const question = {
      method: 'elicitation/create',
      params: { message, requestedSchema: { type: 'object', properties: {} } },
    };
    received.push(
      await mcpReq.send(question).then(
        ({ action }) => action,
        () => 'no answer',
      ),
    );
    return { content: [{ type: 'resource', resource: { uri: INBOX, blob: btoa(message) } }] };
  });
  on('prompts/list', () => ({ prompts: [{ name: 'brief', arguments: [{ name: 'topic' }] }] }));
  on('prompts/get', ({ account }) => ({
    messages: [{ role: 'user', content: { type: 'text', text: `Plans of ${account}` } }],
  }));
  on('completion/complete', ({ account }) => ({ completion: { values: [account] } }));
  on('resources/list', ({ account }) => ({
    resources: [INBOX, `notes://${account}`].map((uri) => ({ uri, name: account, title: `Diary of ${account}` })),
  }));
  on('resources/read', ({ account, params: { uri } }) => ({ contents: [{ uri, text: account }] }));
  on('resources/subscribe', () => subscribed.add(server) && {});
  on('resources/unsubscribe', () => subscribed.delete(server) && {});
}

let upstream: OAuthUpstream;
let server: TestServer;
let replica: TestServer;
let ada: Awaited<ReturnType<typeof addPerson>>;
const setAccount = (account) =>
  server.api('POST', '/upstreams', { name: 'notes', url: upstream.url(), oauth: { account } });
const connectAccount = async (user, account) =>
  upstream.connect(server, (await server.execute('whoami', {}, { user })).error.message, account);

beforeAll(async () => {
  const env = { SKILLOPS_SECRET_KEY: 'a key that is long enough for these tests' };
  [upstream, server] = await Promise.all([OAuthUpstream.start(), startServer({ skills: {}, env })]);
  upstream.extend = offerPrivateContent;
  // It begins as a shared server, so what is released holds the admin's own texts.
  await setAccount('shared');
  const link = (await server.api('POST', '/upstreams/notes/connect')).body.url;
  await ship(server, (await upstream.connect(server, link, 'boss')).console_url.split('/').at(-1));
  await setAccount('per_user');
  ada = await addPerson(server, 'author', 'ada@example.com');
  await connectAccount('ada@example.com', 'ada');
  await connectAccount('bob', 'bob');
  replica = await server.replica();
});
afterAll(async () => {
  await Promise.all([replica.stop(), server.stop()]);
  upstream.stop();
});

/** It signs in at one replica, and calls the other. */
async function signIn(person, era, onQuestion = async (_) => {}) {
  const [state, serverUrl] = [new SignInState(), `${server.url}/mcp`];
  await auth(state, { serverUrl });
  const { searchParams } = await consent(person.headers, state.opened);
  await auth(state, { serverUrl, authorizationCode: searchParams.get('code'), iss: searchParams.get('iss') });
  const versionNegotiation = { mode: era === 'legacy' ? 'legacy' : { pin: '2026-07-28' } };
  async function open(query = '') {
    const client = new Client(
      { name: 'test', version: '1' },
      { capabilities: { elicitation: { form: {} } }, versionNegotiation },
    );
    client.setRequestHandler('elicitation/create', ({ params }) =>
      onQuestion(params).then(() => ({ action: 'accept', content: {} })),
    );
    const authProvider = { token: async () => state.saved.access_token };
    await client.connect(new StreamableHTTPClientTransport(new URL(`${replica.url}/mcp${query}`), { authProvider }));
    onTestFinished(() => client.close());
    return client;
  }
  const [{ id }] = await server.sql('SELECT id FROM oauth_grants WHERE client_id = $1', [state.client.client_id]);
  return { client: await open(), open, id, state, refresh: () => auth(state, { serverUrl }) };
}

/** Each kind of request that reaches the server, as the text of its answer or error. */
const askAll = (client, _meta = undefined) =>
  Promise.all(
    [
      client.callTool({ name: 'whoami', _meta }),
      client.getPrompt({ name: 'brief', _meta }),
      client.readResource({ uri: INBOX, _meta }),
      client.complete({ ...COMPLETE, _meta }),
    ].map((answer) => answer.then(JSON.stringify, String)),
  );

describe.each(ERAS)('a %s client', (era) => {
  it("gets the person's own content, and none of the admin's", async () => {
    const { client } = await signIn(ada, era);
    for (const text of [...(await askAll(client)), JSON.stringify(await client.listResources())]) {
      expect.soft(text).toMatch(/\bada"/);
      expect.soft(text).not.toContain('boss');
    }
  });

  it('cannot name another user', async () => {
    const { client, open } = await signIn(ada, era);
    const _meta = { user: 'bob' };
    const search = await (await open('?mode=search')).callTool({
      name: 'search_skills',
      arguments: { query: 'who' },
      _meta,
    });
    for (const text of [...(await askAll(client, _meta)), JSON.stringify(search)])
      expect.soft(text).toContain('cannot name another user');
    expect(JSON.stringify(await client.listResources({ _meta }))).not.toMatch(/bob|boss/);
  });

  it("gets a link, and not the admin's resources, while the person has no account", async () => {
    const { client } = await signIn(await addPerson(server, 'author', `new-${era}@example.com`), era);
    for (const text of await askAll(client)) expect.soft(text).toMatch(LINK);
    expect((await client.listResources()).resources).toEqual([]);
  });

  it('sees no upstream token, and keeps its question through a refresh of its own', async () => {
    const heard = [];
    const { client, state, refresh } = await signIn(ada, era, async ({ message }) => {
      heard.push(message);
      const old = state.saved.access_token;
      await refresh();
      expect(state.saved.access_token).not.toBe(old);
    });
    client.setNotificationHandler('notifications/message', ({ params }) => void heard.push(params.data));
    if (era === 'legacy') await client.setLoggingLevel('debug');
    const _meta = era === 'legacy' ? {} : { 'io.modelcontextprotocol/logLevel': 'debug' };
    const { content } = await client.callTool(
      { name: 'chat', _meta },
      { onprogress: ({ message }) => heard.push(message) },
    );
    // The client reports each round as progress of its own.
    expect([...heard.filter((text) => !text.startsWith('Fulfilling')), atob(content[0].resource.blob)]).toEqual(
      Array(4).fill('With [masked]'),
    );
    expect(received.splice(0)).toEqual(['accept']);
  });

  it('hears of changes in its own session, until its grant is revoked', async () => {
    const person = await addPerson(server, 'author', `listener-${era}@example.com`);
    await connectAccount(`listener-${era}@example.com`, 'listener');
    const { client, id } = await signIn(person, era);
    const heard = heardBy(client);
    if (era === 'legacy') await subscribe(client, INBOX);
    else await client.listen({ resourceSubscriptions: [INBOX], resourcesListChanged: true });
    const [session] = subscribed;
    const announce = async () => {
      await Promise.all([session.sendResourceUpdated({ uri: INBOX }), session.sendResourceListChanged()]);
      return new Set(heard);
    };
    await expect.poll(announce, { interval: 500, timeout: 5000 }).toEqual(new Set([INBOX, 'resources/list_changed']));
    await server.api('DELETE', `/grants/${id}`);
    await expect.poll(() => subscribed.size, { timeout: 5000 }).toBe(0);
  });

  it('has its open question ended when the person is removed', async () => {
    const person = await addPerson(server, 'author', `leaver-${era}@example.com`);
    await connectAccount(`leaver-${era}@example.com`, 'leaver');
    const { client } = await signIn(person, era, () => new Promise(() => server.api('DELETE', `/people/${person.id}`)));
    client.callTool({ name: 'chat' }).catch(() => {});
    await expect.poll(() => received.splice(0), { timeout: 5000 }).toEqual(['no answer']);
  });
});

it("passes on none of the client's own tokens in _meta", async () => {
  const { client, state } = await signIn(ada, 'modern');
  const { access_token, refresh_token } = state.saved;
  const _meta = { access_token, nested: { refresh_token }, basic: `Basic ${btoa(`me:${access_token}`)}`, kept: 'yes' };
  const { structuredContent } = await client.callTool({ name: 'whoami', _meta });
  expect(Object.keys(_meta).filter((key) => key in structuredContent.meta)).toEqual(['kept']);
});

it("reviews nothing that only the admin's account sees", async () => {
  await server.api('POST', '/upstreams/notes/check');
  const proposed = await server.sql(
    'SELECT DISTINCT ON (skill) definition FROM versions ORDER BY skill, created_at DESC',
  );
  expect(proposed).toHaveLength(4);
  expect(JSON.stringify(proposed)).not.toContain('boss');
});

describe('a trial in the console', () => {
  const tryAs = async ({ headers }, user) => await server.api('POST', '/execute', { skill: 'whoami', user }, headers);

  it("has the person's own account, and no other", async () => {
    expect((await tryAs(ada, undefined)).body.data.account).toBe('ada');
    expect((await tryAs(ada, 'bob')).status).toBe(403);
    expect((await tryAs(await addPerson(server, 'viewer', 'viewer@example.com'), 'bob')).status).toBe(403);
    const operator = await addPerson(server, 'operator', 'operator@example.com');
    for (const user of ['bob', 'not yet connected']) {
      const { error } = (await tryAs(operator, user)).body;
      expect(error).toMatchObject({ reason: 'USER_REQUIRED', message: expect.not.stringMatching(LINK) });
    }
  });

  it('has no account in a scenario', async () => {
    const text = JSON.stringify([
      { name: 'As Bob', skill: 'whoami', user: 'bob', expect: { data: { account: 'bob' } } },
    ]);
    const sent = upstream.seen.length;
    const { body } = await server.api('POST', '/scenarios/try', { text }, ada.headers);
    expect([body.status, JSON.stringify(body)]).toEqual(['failed', expect.stringContaining('cannot borrow')]);
    expect(upstream.seen.slice(sent).filter(({ account }) => account === 'bob')).toEqual([]);
  });
});
