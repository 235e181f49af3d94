import { once } from 'node:events';
import { createServer } from 'node:http';
import { auth, Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { runCli } from '@/lib/testing/cli';
import { makeClock } from '@/lib/testing/clock';
import { makeFolder } from '@/lib/testing/files';
import { IdentityProvider } from '@/lib/testing/identity-provider';
import { CALLBACK, consent, openAs, SignInState } from '@/lib/testing/mcp-sign-in';
import { addKey, addMember, addPerson, Browser, PASSWORD } from '@/lib/testing/people';
import { says } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { DAY_MS } from '@/lib/util/time';

const WHO = 'export default (_, ctx) => ({ user: ctx.user });';
const service = createServer(({ headers }, response) => response.end(`got ${'x-token' in headers}`));
const clock = makeClock();
let provider: IdentityProvider;
let one: TestServer;
let two: TestServer;
let admin: Awaited<ReturnType<typeof addPerson>>;
let author: typeof admin;
beforeAll(async () => {
  provider = await IdentityProvider.start();
  await once(service.listen(0, '127.0.0.1').unref(), 'listening');
  one = await startServer({
    skills: {
      ...skillFiles('who', {}, WHO),
      ...skillFiles('red_only', {}, WHO),
      ...skillFiles('relay', {
        remote: { url: `http://127.0.0.1:${service.address().port}/`, forward_headers: ['X-Token'] },
      }),
      ...skillFiles('pay', { requires_approval: true }, WHO),
    },
    env: { ...provider.env, ...clock.env, SKILLOPS_BEHIND_PROXY: 'true', SKILLOPS_OIDC_SCOPES: 'groups' },
  });
  provider.setUp(one.url);
  two = await one.replica();
  await one.api('POST', '/teams', { name: 'red' });
  await one.api('PATCH', '/skills/red_only', { team: 'red' });
  admin = await addPerson(one, 'admin', 'admin@example.com');
  author = await addPerson(one, 'author', 'author@example.com');
});
afterAll(() => two.stop().then(() => Promise.all([one.stop(), provider.stop()])));

/** Signs a client in with the official client's own steps. */
async function signIn({ headers }, state = new SignInState()) {
  const serverUrl = `${one.url}/mcp`;
  state.saved = undefined;
  await auth(state, { serverUrl });
  const { searchParams } = await consent(headers, state.opened);
  await auth(state, { serverUrl, authorizationCode: searchParams.get('code'), iss: searchParams.get('iss') });
  const [{ id }] = await one.sql('SELECT id FROM oauth_grants WHERE client_id = $1', [state.client.client_id]);
  return { id, state, token: state.saved.access_token, refreshToken: state.saved.refresh_token };
}

async function rpc(server, token, method, params = {}, more = {}) {
  const response = await fetch(`${server.url}/mcp`, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...(token && { authorization: `Bearer ${token}` }),
      ...more,
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
  });
  return { status: response.status, headers: response.headers, ...(await response.json()) };
}
const statusOn = async (server, token) => (await rpc(server, token, 'tools/list')).status;
const call = async (token, name, more = {}, headers = {}) =>
  JSON.stringify(await rpc(two, token, 'tools/call', { name, ...more }, headers));

async function post(step, body, headers = {}, server = two) {
  const isForm = step !== 'register';
  const response = await fetch(`${server.url}/api/auth/oauth2/${step}`, {
    method: 'POST',
    headers,
    body: isForm ? new URLSearchParams(body) : typeof body === 'string' ? body : JSON.stringify(body),
  });
  return { status: response.status, ...JSON.parse((await response.text()) || '{}') };
}
const refresh = ({ state, refreshToken }) =>
  post('token', { grant_type: 'refresh_token', client_id: state.client.client_id, refresh_token: refreshToken });

/** Opens a stream on the second server, and gives a function that waits for its end. */
async function listen(token) {
  const headers = { accept: 'text/event-stream', authorization: `Bearer ${token}` };
  const response = await fetch(`${two.url}/mcp`, { headers });
  expect(response.status).toBe(200);
  const ended = response.text().catch(() => {});
  return () => ended;
}
const lastEvent = async (action) => (await one.api('GET', `/audit?action=${action}`)).body.items[0];
function advance(ms) {
  clock.set(Date.now() + ms);
  onTestFinished(() => clock.set(Date.now()));
}

describe('the official client', () => {
  it.each(
    [
      ['2', Client, StreamableHTTPClientTransport, '/mcp'],
      ['2', Client, StreamableHTTPClientTransport, '/mcp?mode=search'],
      ['1', OldClient, OldTransport, '/mcp'],
      ['1', OldClient, OldTransport, '/mcp/?mode=search'],
    ].map(([version, Kind, Transport, route]) => ({ version, Kind, Transport, route })),
  )(
    'version $version signs in from $route alone, calls as the person, and refreshes',
    async ({ version, Kind, Transport, route }) => {
      const authProvider = new SignInState();
      // The server knows itself as 127.0.0.1.
      const url = new URL(one.url.replace('127.0.0.1', route === '/mcp' ? 'localhost' : '127.0.0.1') + route);
      const newClient = () => new Kind({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
      const first = new Transport(url, { authProvider });
      await expect(newClient().connect(first)).rejects.toThrow(/Unauthorized/i);
      const { searchParams } = await consent(author.headers, authProvider.opened);
      expect(searchParams.get('iss')).toBe(url.origin);
      await first.finishAuth(version === '1' ? searchParams.get('code') : searchParams);

      const client = newClient();
      onTestFinished(() => client.close());
      await client.connect(new Transport(url, { authProvider }));
      const who = async () =>
        JSON.stringify(
          await client.callTool(
            route === '/mcp' ? { name: 'who' } : { name: 'call_skill', arguments: { name: 'who' } },
          ),
        );
      expect(await who()).toContain('author@example.com');
      const old = authProvider.saved.access_token;
      expect(await statusOn(two, old)).toBe(200);

      advance(DAY_MS / 2 + 1000);
      expect(await statusOn(two, old)).toBe(401);
      expect(await who()).toContain('author@example.com');
    },
  );
});

describe('a token', () => {
  it('makes production calls, and gives an admin no more than an agent has', async () => {
    const unreleased = makeFolder({
      ...skillFiles('draft', {}, WHO),
      ...skillFiles('who', { summary: 'New' }, says('new')),
    });
    expect((await runCli(['push', unreleased], { SKILLOPS_URL: one.url, SKILLOPS_KEY: one.token })).code).toBe(0);
    const { token } = await signIn(admin);
    const _meta = { trace_id: 'mine', user: 'admin@example.com', version: '1.1.0' };
    expect(await call(token, 'who', { _meta })).toContain('admin@example.com');
    await expect.poll(() => two.sql("SELECT source FROM spans WHERE trace_id = 'mine'")).toEqual([{ source: 'api' }]);
    const { headers: key } = await addKey(one, 'agent');
    expect((await rpc(one, token, 'tools/list')).result).toEqual((await rpc(one, '', 'tools/list', {}, key)).result);
    expect(await call(token, 'draft')).toMatch(/not been released|no skill/i);
    expect(await call(token, 'who', { _meta: { user: 'other' } })).toContain('cannot name another user');
    expect(await call(token, 'who', {}, { 'skillops-user': 'other' })).toContain('cannot name another user');
    for (const [method, route] of [
      ['GET', '/skills'],
      ['POST', '/execute'],
      ['POST', '/keys'],
      ['GET', '/grants'],
    ]) {
      const answer = await one.api(method, route, undefined, { authorization: `Bearer ${token}` });
      expect([answer.status, answer.body.detail_code]).toEqual([401, 'grant.only_for_mcp']);
    }
  });

  it('is refused when it is cut or changed, and is stored and logged nowhere', async () => {
    const { token, refreshToken } = await signIn(author);
    const [head, , signature] = token.split('.');
    const otherClaims = (await signIn(admin)).token.split('.')[1];
    for (const wrong of [token.slice(0, -8), `${head}.${otherClaims}.${signature}`, refreshToken])
      expect(await statusOn(one, wrong)).toBe(401);
    await call(token, 'who');
    const tables = await one.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
    const rows = await one.sql(
      tables.map(({ tablename }) => `SELECT t::text FROM "${tablename}" t`).join(' UNION ALL '),
    );
    const kept = JSON.stringify(rows) + one.output() + two.output();
    expect([kept.includes(signature), kept.includes(refreshToken.slice(7))]).toEqual([false, false]);
  });

  it('is not forwarded to a service, in whichever header it comes', async () => {
    const { token, refreshToken } = await signIn(author);
    expect(await call(token, 'relay', {}, { 'x-token': 'another' })).toContain('got true');
    for (const ours of [token, refreshToken])
      expect(await call(token, 'relay', {}, { 'x-token': `Bearer ${ours}` })).toContain('got false');
  });

  it('holds a call that its person cannot approve, and that lapses with the grant', async () => {
    const { id, token } = await signIn(admin);
    const hold = async (input) => /apr_\w+/.exec(await call(token, 'pay', { arguments: input }))[0];
    const [first, second] = [await hold({ n: 1 }), await hold({ n: 2 })];
    expect((await one.api('POST', `/approvals/${first}/approve`, {}, admin.headers)).status).toBe(403);
    const operator = await addPerson(one, 'operator', 'operator@example.com');
    const approve = async (approval) => {
      await one.api('POST', `/approvals/${approval}/approve`, {}, operator.headers);
      const result = async () => (await one.api('GET', `/approvals/${approval}`)).body.result;
      await expect.poll(result).not.toBeNull();
      return result();
    };
    expect((await approve(first)).data).toEqual({ user: 'admin@example.com' });
    const theirs = (await signIn(operator)).token;
    expect(await call(theirs, 'get_approval', { arguments: { approval_id: first } })).not.toContain(
      'admin@example.com',
    );
    await one.api('DELETE', `/grants/${id}`);
    expect((await approve(second)).error.message).toContain('no longer allowed');
  });

  it('follows the roles that the person has now, and ends with the person', async () => {
    const member = await addMember(one, 'red', 'author', 'member@example.com');
    const grant = await signIn(member);
    expect(await call(grant.token, 'red_only')).toContain('member@example.com');
    expect(await call(grant.token, 'who')).toContain('not a skill of your team');
    let ended = await listen(grant.token);
    await one.api('PUT', `/teams/red/members/${member.id}`, { role: 'viewer' });
    await ended();
    expect(await call(grant.token, 'red_only')).toContain('may not do this');

    ended = await listen(grant.token);
    await one.api('DELETE', `/people/${member.id}`);
    await ended();
    expect([await statusOn(two, grant.token), (await refresh(grant)).error]).toEqual([401, 'invalid_grant']);
    expect((await lastEvent('grant.revoked')).after).toEqual({ cause: 'person_removed' });
  });

  it('comes through single sign-on, and loses a role from a group when that runs out', async () => {
    await one.api('PUT', '/teams/red/groups/reds', { role: 'author' });
    provider.account = { email: 'sso@example.com', idToken: { groups: ['reds'] } };
    const [state, browser] = [new SignInState(), new Browser(one)];
    await auth(state, { serverUrl: `${one.url}/mcp` });
    const next = (await browser.follow(state.opened)).searchParams.get('next');
    const started = await browser.startSignOn({ callbackURL: one.url + next });
    const page = await browser.follow((await started.json()).url, /^\/consent$/);
    const preview = await one.api('POST', '/consent/preview', { request: page.search.slice(1) }, browser.headers);
    expect(preview.body).toEqual({
      client: 'Test client',
      redirect_uri: CALLBACK,
      email: 'sso@example.com',
      may_call_all: false,
      teams: ['red'],
    });
    const grant = await signIn(browser, state);
    expect(await call(grant.token, 'red_only')).toContain('sso@example.com');
    const ended = await listen(grant.token);
    advance(20 * DAY_MS);
    await ended();
    expect(await call((await refresh(grant)).access_token, 'red_only')).toContain('may not do this');
  });
});

describe('a grant', () => {
  it('is listed for its person and for admins, and is revoked on every server for good', async () => {
    const [grant, other] = [await signIn(author, new SignInState('Listed')), await signIn(admin)];
    await statusOn(one, grant.token);
    const listed = async (headers) => (await one.api('GET', '/grants', undefined, headers)).body.items;
    expect((await listed(author.headers))[0]).toMatchObject({ client: 'Listed', last_used_at: expect.any(String) });
    expect(new Set((await listed(author.headers)).map(({ person }) => person.id))).toEqual(new Set([author.id]));
    expect((await listed(admin.headers)).map(({ id }) => id)).toEqual(expect.arrayContaining([grant.id, other.id]));
    expect((await one.api('DELETE', `/grants/${other.id}`, undefined, author.headers)).status).toBe(404);

    const ended = await listen(grant.token);
    await one.api('DELETE', `/grants/${grant.id}`, undefined, author.headers);
    expect(await statusOn(one, grant.token)).toBe(401);
    await ended();
    expect(await lastEvent('grant.revoked')).toMatchObject({
      target: 'author@example.com',
      before: { client: 'Listed' },
    });
    const again = await signIn(author, grant.state);
    expect(await lastEvent('grant.created')).toMatchObject({ after: { client: 'Listed', redirect_uri: CALLBACK } });
    expect([await statusOn(two, again.token), await statusOn(two, grant.token)]).toEqual([200, 401]);
    expect((await refresh(grant)).error).toBe('invalid_grant');
  });

  it('gives no token for a code once it is revoked', async () => {
    const { id, state } = await signIn(author);
    const code = (await consent(author.headers, state.opened)).searchParams.get('code');
    await one.api('DELETE', `/grants/${id}`);
    const form = {
      code,
      client_id: state.client.client_id,
      code_verifier: state.codeVerifier(),
      redirect_uri: CALLBACK,
    };
    expect(await post('token', { grant_type: 'authorization_code', ...form })).toMatchObject({
      error: 'invalid_grant',
    });
  });

  it('survives a repeated refresh, and ends if an old refresh token comes back later', async () => {
    const grant = await signIn(author);
    const [first, second] = [await refresh(grant), await refresh(grant)];
    expect([second.refresh_token, await statusOn(one, second.access_token)]).toEqual([first.refresh_token, 200]);
    advance(60_000);
    expect((await refresh(grant)).error).toBe('invalid_grant');
    expect(await statusOn(two, first.access_token)).toBe(401);
    expect((await lastEvent('grant.revoked')).after).toEqual({ cause: 'token_reused' });
  });

  it('that is least used gives way once a person has a hundred', async () => {
    const person = await addPerson(one, 'author', 'collector@example.com');
    await one.sql(`
      INSERT INTO oauth_clients (id, client_id, name, created_at, updated_at)
      SELECT -n, -n, 'old ' || n, now(), now() FROM generate_series(1, 100) AS n;
      INSERT INTO oauth_grants (id, reference_id, client_id, user_id, redirect_uri, created_at, updated_at, last_used_at)
      SELECT n, n, -n, '${person.id}', '${CALLBACK}', now(), now(), now() - n * interval '1 hour' FROM generate_series(1, 100) AS n`);
    await signIn(person);
    expect((await one.api('GET', '/grants', undefined, person.headers)).body.items).toHaveLength(100);
    expect(await lastEvent('grant.revoked')).toMatchObject({
      before: { client: 'old 100' },
      after: { cause: 'too_many' },
    });
  });

  it('ends when its client revokes it', async () => {
    const { state, token, refreshToken } = await signIn(author);
    expect((await post('revoke', { client_id: state.client.client_id, token: refreshToken })).status).toBe(200);
    expect(await statusOn(two, token)).toBe(401);
  });

  it('outlives the session in which it was made, but not the password', async () => {
    const person = await addPerson(one, 'author', 'leaver@example.com');
    const grant = await signIn(person);
    await one.sql("UPDATE oauth_refresh_tokens SET session_id = 'gone' WHERE grant_id = $1", [grant.id]);
    expect((await refresh(grant)).status).toBe(200);
    await one.api('POST', '/me/password', { current: PASSWORD, password: `${PASSWORD} 2` }, person.headers);
    expect(await statusOn(one, grant.token)).toBe(401);
  });
});

describe('consent', () => {
  it('is asked every time, only of a signed-in person, and only for what the client registered', async () => {
    const { state } = await signIn(author);
    const changed = (fields) =>
      `${state.opened.href.split('?')[0]}?${new URLSearchParams({ ...Object.fromEntries(state.opened.searchParams), ...fields })}`;
    const errorOf = async (fields) => {
      const page = await openAs(author.headers, changed(fields));
      return `${page.pathname} ${page.searchParams.get('error')}`;
    };
    expect((await openAs({}, state.opened)).pathname).toBe('/sign-in');
    expect(await errorOf({ prompt: 'none', scope: 'openid anything' })).toBe('/consent null');
    expect(await errorOf({ redirect_uri: 'https://other.example/callback' })).toBe('/consent invalid_redirect');
    expect(await errorOf({ client_id: 'unknown' })).toBe('/consent invalid_client');
    expect(await errorOf({ resource: 'https://other.example/mcp' })).toBe('/consent invalid_target');
    expect(await errorOf({ state: '\0' })).toBe('/consent invalid_request');
    expect(await errorOf({ code_challenge_method: 'plain' })).toBe('/callback invalid_request');

    const request = (await openAs(author.headers, state.opened)).search.slice(1);
    const decide = async (text, headers?) =>
      (await one.api('POST', '/consent', { request: text, allow: true }, headers)).body.detail_code;
    expect(await decide(request)).toBe('grant.needs_person');
    expect(await decide(request.replace('callback', 'other'), author.headers)).toBe('grant.request_expired');
    advance(11 * 60_000);
    expect(await decide(request, author.headers)).toBe('grant.request_expired');
  });

  it('that is denied makes no grant', async () => {
    const state = new SignInState('Denied');
    await auth(state, { serverUrl: `${one.url}/mcp` });
    expect((await consent(author.headers, state.opened, false)).searchParams.get('error')).toBe('access_denied');
    expect(JSON.stringify((await one.api('GET', '/grants')).body)).not.toContain('Denied');
  });
});

describe('discovery and registration', () => {
  it('a wrong key is told so, and nothing under /.well-known is a page', async () => {
    const { status, headers, detail } = await rpc(one, 'sko_wrong', 'tools/list');
    expect([status, detail]).toEqual([401, 'That key is unknown or has been revoked.']);
    expect(headers.get('www-authenticate')).toMatch(
      /^Bearer error="invalid_token", .*Correct the Authorization header/,
    );
    expect(
      (await rpc(one, '', 'tools/list', {}, { 'x-forwarded-proto': 'https' })).headers.get('www-authenticate'),
    ).toBe(`Bearer resource_metadata="${one.url.replace('http', 'https')}/.well-known/oauth-protected-resource/mcp"`);
    for (const name of ['', '/', '/openid-configuration', '/oauth-authorization-server/mcp']) {
      const response = await fetch(`${one.url}/.well-known${name}`);
      expect([response.status, (await response.json()).detail_code]).toEqual([404, 'request.no_such_route']);
    }
  });

  it('another site may read only the routes that use no cookie', async () => {
    const from = async (method, route) => {
      const response = await fetch(one.url + route, { method, headers: { origin: 'https://app.example' } });
      return `${response.status} ${response.headers.get('access-control-allow-origin')}`;
    };
    expect(await from('GET', '/.well-known/oauth-protected-resource/mcp')).toBe('200 *');
    expect(await from('GET', '/.well-known/oauth-authorization-server')).toBe('200 *');
    expect(await from('OPTIONS', '/api/auth/oauth2/token')).toBe('204 *');
    expect(await from('POST', '/api/auth/oauth2/token')).toBe('400 *');
    for (const route of ['/mcp', '/api/v1/consent', '/api/auth/oauth2/authorize', '/api/auth/oauth2/consent'])
      expect(await from('POST', route)).toBe('403 null');
  });

  it.each([
    ['not JSON', '{', 400],
    ['no address', { client_name: 'x' }, 400],
    ['a script as its address', { redirect_uris: ['javascript:alert(1)'] }, 400],
    ['plain HTTP to another machine', { redirect_uris: ['http://app.example/callback'] }, 400],
    ['too large', { redirect_uris: [CALLBACK], client_name: 'x'.repeat(70_000) }, 413],
  ])('a registration that is %s is refused in the form of OAuth', async (_, body, status) => {
    expect(await post('register', body)).toMatchObject({ status, error: expect.stringMatching(/^invalid_/) });
  });

  it('takes the addresses of apps and sites, and keeps only a plain name', async () => {
    for (const uri of ['cursor://anysphere.cursor-mcp/oauth/callback', 'https://app.example/callback']) {
      const body = {
        redirect_uris: [uri],
        client_name: `A\u202e\0\nB${'c'.repeat(200)}`,
        logo_uri: uri,
        skip_consent: true,
      };
      const client = await post('register', body);
      expect(client).toMatchObject({
        status: 201,
        client_name: `A B${'c'.repeat(77)}`,
        client_secret: expect.any(String),
      });
      expect(client).not.toHaveProperty('logo_uri');
    }
  });

  it('junk is slowed and dropped, and displaces no client that has a grant', async () => {
    const grant = await signIn(author);
    await one.sql(`INSERT INTO oauth_clients (id, client_id, name, created_at, updated_at)
      SELECT n, n, 'junk', now(), now() FROM generate_series(1, 1100) AS n`);
    const answers = [];
    for (let tries = 0; tries < 31; tries++)
      answers.push(await post('register', { redirect_uris: [CALLBACK] }, { 'x-forwarded-for': '10.9.9.9' }));
    expect(answers.slice(-2)).toMatchObject([{ status: 201 }, { status: 429, error: 'temporarily_unavailable' }]);
    const unused =
      'SELECT count(*)::int FROM oauth_clients WHERE client_id NOT IN (SELECT client_id FROM oauth_grants)';
    expect([await one.sql(unused), (await refresh(grant)).status]).toEqual([[{ count: 1000 }], 200]);
  });
});
