import path from 'node:path';
import { auth, Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { expect, it, onTestFinished } from 'vitest';
import { runCli } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { consent, SignInState } from '@/lib/testing/mcp-sign-in';
import { OAuthUpstream } from '@/lib/testing/oauth-upstream';
import { addPerson } from '@/lib/testing/people';
import { startPostgres } from '@/lib/testing/postgres';
import { says, ship } from '@/lib/testing/releases';
import { startServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

const KEY = { SKILLOPS_SECRET_KEY: 'a key that is long enough for these tests' };

it('tokens and accounts work on a restored backup, also while its Postgres is away', { timeout: 120_000 }, async () => {
  const [postgres, upstream, first] = await Promise.all([
    startPostgres(),
    OAuthUpstream.start(),
    startServer({
      skills: { ...skillFiles('say', {}, says('hello')), ...skillFiles('cold', {}, says('late')) },
      env: KEY,
    }),
  ]);
  onTestFinished(postgres.remove);
  onTestFinished(() => upstream.stop());
  await first.api('POST', '/upstreams', { name: 'notes', url: upstream.url(), oauth: { account: 'per_user' } });
  const link = (await first.api('POST', '/upstreams/notes/connect')).body.url;
  await ship(first, (await upstream.connect(first, link, 'admin')).console_url.split('/').at(-1));
  await upstream.connect(first, (await first.execute('whoami', {}, { user: 'ada' })).error.message, 'ada@notes');
  const [state, serverUrl] = [new SignInState(), `${first.url}/mcp`];
  await auth(state, { serverUrl });
  const { searchParams } = await consent((await addPerson(first, 'author', 'a@example.com')).headers, state.opened);
  await auth(state, { serverUrl, authorizationCode: searchParams.get('code'), iss: searchParams.get('iss') });
  const backup = path.join(makeFolder(), 'skillops.backup');
  expect((await runCli(['backup', backup], first.env)).code).toBe(0);
  await first.stop();

  const env = {
    ...KEY,
    DATABASE_URL: postgres.url,
    SKILLOPS_DATA_DIR: makeFolder(),
    SKILLOPS_SKILLS_DIR: first.skillsDir,
  };
  expect((await runCli(['restore', backup], env)).code).toBe(0);
  const server = await startServer({ env });
  const { access_token, refresh_token } = state.saved;
  const body = new URLSearchParams({ grant_type: 'refresh_token', client_id: state.client.client_id, refresh_token });
  const refresh = () => fetch(`${server.url}/api/auth/oauth2/token`, { method: 'POST', body });

  // The server now has the skill's code, but has never seen the token.
  await server.execute('say');
  const whoami = (user) => server.execute('whoami', {}, { user });
  await whoami('ada');
  await postgres.stop();
  expect((await whoami('ada')).data.account).toBe('ada@notes');
  for (const { error } of [await server.execute('cold'), await whoami('bob')]) {
    expect.soft(error.message).not.toMatch(/prisma|127\.0\.0\.1|ECONN/i);
    expect.soft(error).toMatchObject({ message: expect.stringContaining('database'), retryable: true });
  }
  const client = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${access_token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit }));
  expect(JSON.stringify(await client.callTool({ name: 'say' }))).toContain('hello');
  await client.close();
  // `invalid_grant` would make the client throw its tokens away.
  const refused = await refresh();
  expect([refused.status, (await refused.json()).error]).toEqual([503, 'temporarily_unavailable']);

  await postgres.start();
  await expect.poll(async () => (await refresh()).status, { timeout: 20_000 }).toBe(200);
  await server.stop();
});
