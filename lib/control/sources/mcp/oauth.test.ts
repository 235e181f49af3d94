import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { runCli } from '@/lib/testing/cli';
import { OAuthUpstream } from '@/lib/testing/oauth-upstream';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { groupBy } from '@/lib/util/collections';

const KEYS = { SKILLOPS_SECRET_KEY: 'a key that is long enough for these tests' };
const NEW_KEY = { SKILLOPS_NEW_SECRET_KEY: 'another key that is long enough for them' };

let upstream: OAuthUpstream;
let server: TestServer;
let replica: TestServer;
beforeAll(async () => {
  const env = { ...KEYS, ...NEW_KEY };
  [upstream, server] = await Promise.all([OAuthUpstream.start(), startServer({ skills: {}, env })]);
  replica = await server.replica();
});
afterAll(async () => {
  await Promise.all([replica.stop(), server.stop()]);
  upstream.stop();
});

const step = (name, body, on = server) => on.api('POST', `/account-links/${name}`, body, {});
const tokenIn = (text) => /\/connect-account#(\S+)$/.exec(text)[1];
const call = (user, on = server, more = {}) => on.execute('whoami', {}, { user, ...more });
const linkOf = async (user) => tokenIn((await call(user)).error.message);
const accounts = async (query = '') => (await server.api('GET', `/upstreams/notes/accounts${query}`)).body;
const setAddress = (address) => server.api('POST', '/upstreams', { name: 'notes', url: upstream.url(), ...address });
const refreshes = () => upstream.grants.filter((grant) => grant === 'refresh_token').length;
const caughtUp = () => replica.api('GET', '/upstreams');

/** It begins on one replica and ends on the other. */
async function connect(token, account, at = upstream) {
  const { url, proof } = (await step('start', { token })).body;
  const answer = await step('finish', { proof, query: (await at.signIn(url, account)).search }, replica);
  await server.api('GET', '/upstreams');
  return answer;
}
const connectAdmin = async (name = 'notes', at = upstream) => {
  await caughtUp();
  return connect(tokenIn((await server.api('POST', `/upstreams/${name}/connect`)).body.url), 'admin', at);
};

describe('one account for all calls', () => {
  it('leads from a 401 to a sign-in, and then proposes the tools', async () => {
    const refused = await setAddress({});
    expect(refused).toMatchObject({ status: 502, body: { errors: [{ path: 'oauth.account' }] } });
    expect((await setAddress({ oauth: {} })).body).toEqual({ reviews: [], needs_account: true });
    const { console_url } = (await connectAdmin()).body;
    await ship(server, console_url.replace(`${server.url}/reviews/`, ''));
    expect((await call('ada')).data.account).toBe('admin');
    expect((await accounts()).items).toMatchObject([{ user: null, state: 'connected' }]);
  });

  it('masks a token that the server repeats, and stores it only encrypted', async () => {
    expect((await call(undefined)).data.token).toBe('[masked]');
    expect((await server.execute('whoami', { fail: true })).error.message).toContain('Not with [masked].');
    const rows = await server.sql('SELECT sealed FROM upstream_accounts UNION ALL SELECT sealed FROM upstream_clients');
    expect(rows).toEqual(Array(2).fill({ sealed: expect.stringMatching(/^enc1:/) }));
    expect(upstream.seen.filter(({ token }) => token === server.token)).toEqual([]);
  });

  it('refreshes a refused token once for two replicas and many calls, in the same session', async () => {
    await caughtUp();
    await call(undefined, replica);
    const { token, session } = upstream.seen.at(-1);
    upstream.refused.add(token);
    const answers = await Promise.all(
      [server, replica].flatMap((on) => Array.from({ length: 10 }, () => call(undefined, on))),
    );
    expect(answers.map(({ data }) => data?.account)).toEqual(Array(20).fill('admin'));
    expect(refreshes()).toBe(1);
    expect(upstream.seen.some((one) => one.session === session && one.token !== token)).toBe(true);
  });

  it('asks for an admin when the account is gone, and gives the caller no link', async () => {
    await server.api('DELETE', `/upstreams/notes/accounts/${(await accounts()).items[0].id}`);
    const { error } = await call('ada');
    expect(error).toMatchObject({ reason: 'SERVER_NOT_CONNECTED', retryable: false });
    expect(error.message).not.toContain('#');
    await connectAdmin();
    expect((await call('ada')).ok).toBe(true);
  });
});

describe("each end user's own account", () => {
  beforeAll(async () => {
    await setAddress({ oauth: { account: 'per_user' } });
    await caughtUp();
  });

  it("gives a link, never uses the admin's account, and opens no breaker", async () => {
    const sent = upstream.seen.length;
    for (let count = 0; count < 12; count++)
      expect((await call('ada')).error).toMatchObject({ code: 'ACCOUNT_REQUIRED', reason: 'ACCOUNT_REQUIRED' });
    expect((await call(undefined)).error.reason).toBe('USER_REQUIRED');
    expect(upstream.seen.length).toBe(sent);
    expect((await server.api('GET', '/breakers')).body.items).toEqual([]);
    expect((await step('preview', { token: await linkOf('ada') })).body).toMatchObject({
      server: 'notes',
      user: 'ada',
    });
    expect(await server.sql('SELECT end_user FROM account_links')).toEqual([{ end_user: 'ada' }]);
  });

  it('keeps the link out of the trace, even when another skill passes it on', async () => {
    const handler = { language: 'typescript', code: "export default (_, ctx) => ctx.call('whoami', {});" };
    const changes = { description: 'Asks who is signed in.', dependencies: ['whoami'] };
    await ship(server, (await server.api('POST', '/skills', { name: 'ask', changes, handler })).body.review_id);
    const { error, trace_id } = await server.execute('ask', {}, { user: 'ada' });
    const trace = JSON.stringify((await server.api('GET', `/traces/${trace_id}`)).body);
    expect(trace).toContain('/connect-account#[masked]');
    expect(trace).not.toContain(tokenIn(error.message));
  });

  it('counts a missing account in no figure, and still lists the call', async () => {
    const listed = async (query) => (await server.api('GET', `/traces?${query}`)).body.items;
    expect(await listed('skill=ask')).toEqual([]);
    expect(await listed('skill=ask&error_code=ACCOUNT_REQUIRED')).toHaveLength(1);
    const kinds = "SELECT DISTINCT kind FROM spans WHERE error->>'reason' = 'ACCOUNT_REQUIRED'";
    expect(await server.sql(kinds)).toEqual([{ kind: 'cancelled' }]);
  });

  it('lets a link work once, and only in the browser that began it', async () => {
    const token = await linkOf('ada');
    expect((await connect(token, null)).body.detail).toContain('cancelled');
    const { url, proof } = (await step('start', { token })).body;
    const { search: query } = await upstream.signIn(url, 'ada@notes');
    expect((await step('finish', { proof: 'of another browser', query })).status).toBe(410);
    expect((await step('finish', { proof, query: query.replace('state=', 'state=x') })).status).toBe(410);
    const twice = await Promise.all([server, replica].map((on) => step('finish', { proof, query }, on)));
    expect(twice.map(({ status }) => status).sort()).toEqual([200, 410]);
    expect((await step('start', { token })).status).toBe(410);
    expect((await call('ada')).data.account).toBe('ada@notes');
  });

  it('does not blame the skill for an account that the server forbids', async () => {
    await connect(await linkOf('eve'), 'outsider');
    expect((await call('eve')).error).toMatchObject({ reason: 'HTTP_403', caller_error: true, retryable: false });
    await server.api('DELETE', `/upstreams/notes/accounts/${(await accounts('?user=eve')).items[0].id}`);
  });

  it('refuses a link that has expired', async () => {
    const token = await linkOf('late');
    await server.sql("UPDATE account_links SET expires_at = now() - interval '1 second'");
    expect((await step('start', { token })).status).toBe(410);
  });

  it('never sends two accounts in one session, even for one subject', async () => {
    await connect(await linkOf('bob'), 'bob@notes');
    const users = ['ada', 'bob', 'bob', 'ada', 'ada', 'bob'];
    const answers = await Promise.all(
      users.map((user, index) => call(user, index % 2 ? server : replica, { subject: 's' })),
    );
    expect(answers.map(({ data }) => data.account)).toEqual(users.map((user) => `${user}@notes`));
    const sessions = groupBy(
      upstream.seen.filter(({ session, account }) => session && account),
      ({ session }) => session,
    );
    for (const requests of sessions.values()) expect(new Set(requests.map(({ account }) => account)).size).toBe(1);
  });

  it('waits on no query in a warm call', async () => {
    await call('ada');
    await server.sql('ALTER TABLE upstream_accounts RENAME TO elsewhere');
    const answer = await call('ada');
    await server.sql('ALTER TABLE elsewhere RENAME TO upstream_accounts');
    expect(answer.data.account).toBe('ada@notes');
  });

  it('refreshes an expired token once, and outlasts a failing authorization server', async () => {
    upstream.tokenSeconds = 2;
    await connect(await linkOf('cy'), 'cy@notes');
    upstream.tokenSeconds = 600;
    await sleep(2000);
    upstream.isTokenEndpointDown = true;
    expect((await call('cy')).error).toMatchObject({ code: 'NETWORK_UNAVAILABLE' });
    upstream.isTokenEndpointDown = false;
    const before = refreshes();
    const both = async () =>
      (await Promise.all([server, replica, replica].map((on) => call('cy', on)))).map(({ ok }) => ok);
    await expect.poll(both, { interval: 1000 }).toEqual([true, true, true]);
    expect(refreshes()).toBe(before + 1);
  });

  it('asks again for a wider scope, and when the user has taken access back', async () => {
    upstream.neededScope = 'more';
    await connect(await linkOf('bob'), 'bob@notes');
    expect((await call('bob')).data.account).toBe('bob@notes');
    upstream.neededScope = '';
    await upstream.endGrantOf('bob@notes');
    expect((await call('bob')).error.reason).toBe('ACCOUNT_REQUIRED');
    expect((await accounts('?user=BO')).items).toMatchObject([{ user: 'bob', state: 'expired' }]);
    expect((await server.api('GET', '/upstreams')).body.items[0].accounts).toEqual({ admin: 'connected', users: 2 });
  });

  it('keeps every account through a change of key', async () => {
    expect((await runCli(['secrets', 'change-key'], server.env)).code).toBe(0);
    const [{ secret_key_id }] = await server.sql('SELECT secret_key_id FROM install');
    const keys = "SELECT DISTINCT split_part(sealed, ':', 2) AS id FROM upstream_accounts WHERE sealed IS NOT NULL";
    expect(await server.sql(keys)).toEqual([{ id: secret_key_id }]);
    upstream.refused.add(upstream.seen.findLast(({ account }) => account === 'ada@notes').token);
    expect((await call('ada', replica)).data.account).toBe('ada@notes');
  });

  it('drops a removed account on every replica within a second, and revokes its token', async () => {
    const first = await accounts('?limit=1');
    const [ada] = (await accounts(`?limit=1&cursor=${encodeURIComponent(first.next_cursor)}`)).items;
    const { token } = upstream.seen.findLast(({ account }) => account === 'ada@notes');
    await server.api('DELETE', `/upstreams/notes/accounts/${ada.id}`);
    expect(await upstream.provider.AccessToken.find(token)).toBeUndefined();
    await sleep(1000);
    const sent = upstream.seen.length;
    expect((await call('ada', replica)).error.reason).toBe('ACCOUNT_REQUIRED');
    expect(upstream.seen.slice(sent).filter((one) => one.token === token)).toEqual([]);
    const events = (await server.api('GET', '/audit?action=upstream.account_removed')).body.items;
    expect(events[0].before.user).toMatch(/^masked_/);
  });

  it("erases a user's account and open links", async () => {
    const token = await linkOf('ada');
    expect((await server.api('POST', '/end-users/erase', { user: 'cy' })).body.accounts).toBe(1);
    await server.api('POST', '/end-users/erase', { user: 'ada' });
    expect((await accounts()).items.map(({ user }) => user)).toEqual([null, 'bob']);
    expect((await step('start', { token })).status).toBe(410);
  });

  it('sends no token to another URL, whether the address or a secret in it has changed', async () => {
    await server.api('PUT', '/secrets/NOTES_PATH', { value: 'first' });
    const { body } = await setAddress({ url: upstream.url('/{NOTES_PATH}'), oauth: { account: 'per_user' } });
    expect(body).toMatchObject({ needs_account: true, warnings: [expect.stringContaining('disconnected (2)')] });
    expect(upstream.seen.filter(({ path, token }) => path === '/first' && token)).toEqual([]);
    await caughtUp();
    await connect(await linkOf('ada'), 'ada@notes');
    expect((await call('ada')).data.account).toBe('ada@notes');
    await server.api('PUT', '/secrets/NOTES_PATH', { value: 'second' });
    expect((await call('ada')).error.reason).toBe('ACCOUNT_REQUIRED');
    expect(upstream.seen.filter(({ path, token }) => path === '/second' && token)).toEqual([]);
  });
});

it('uses the client that an admin gives, where SkillOps cannot register itself', async () => {
  const redirect = `${server.url}/connect-account`;
  const client = { client_id: 'ours', client_secret: 'the-secret-of-our-client', redirect_uris: [redirect] };
  const other = await OAuthUpstream.start([{ ...client, grant_types: ['authorization_code', 'refresh_token'] }]);
  const add = (oauth) => server.api('POST', '/upstreams', { name: 'crm', url: other.url('/crm'), oauth });
  expect((await add({})).body.errors).toEqual([
    { path: 'oauth.client_id', message: expect.stringContaining(redirect) },
  ]);
  const typed = await add({ client_id: 'ours', client_secret: client.client_secret });
  expect([typed.status, JSON.stringify(typed.body).includes(client.client_secret)]).toEqual([400, false]);
  await server.api('PUT', '/secrets/CRM_SECRET', { value: client.client_secret });
  await add({ client_id: 'ours', client_secret: '{CRM_SECRET}' });
  expect((await connectAdmin('crm', other)).body.console_url).toContain('/reviews/');
  await server.api('DELETE', '/upstreams/crm');
  expect(await server.sql("SELECT id FROM upstream_accounts WHERE server = 'crm'")).toEqual([]);
  other.stop();
});

it('signs in to a server that speaks only the older SSE transport', async () => {
  const add = (oauth) => server.api('POST', '/upstreams', { name: 'old', url: upstream.url('/sse'), oauth });
  expect((await add(undefined)).body).toMatchObject({ errors: [{ path: 'oauth.account' }] });
  await add({ account: 'per_user' });
  await ship(server, (await connectAdmin('old')).body.console_url.split('/').at(-1));
  const callIn = (subject) => server.execute('old_whoami', {}, { user: 'dee', subject });
  await connect(tokenIn((await callIn('first')).error.message), 'dee@notes');
  expect((await callIn('first')).data).toEqual({ account: 'dee@notes', token: '[masked]' });
  await upstream.endGrantOf('dee@notes');
  expect((await callIn('second')).error.reason).toBe('ACCOUNT_REQUIRED');
});

it('refuses OAuth on a server that has no key to encrypt tokens', async () => {
  const keyless = await server.replica({ SKILLOPS_SECRET_KEY: undefined, SKILLOPS_NEW_SECRET_KEY: undefined });
  const { status, body } = await keyless.api('POST', '/upstreams', { name: 'more', url: upstream.url(), oauth: {} });
  const { error } = await call('ada', keyless);
  await keyless.stop();
  expect([status, body.detail]).toEqual([409, expect.stringContaining('SKILLOPS_SECRET_KEY')]);
  expect(error.message).toContain('SKILLOPS_SECRET_KEY');
});
