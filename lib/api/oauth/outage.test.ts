import path from 'node:path';
import { auth, Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { expect, it, onTestFinished } from 'vitest';
import { runCli } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { consent, SignInState } from '@/lib/testing/mcp-sign-in';
import { addPerson } from '@/lib/testing/people';
import { startPostgres } from '@/lib/testing/postgres';
import { says } from '@/lib/testing/releases';
import { startServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

it('a token works on a restored backup, also while its Postgres is away', { timeout: 120_000 }, async () => {
  const [postgres, first] = await Promise.all([
    startPostgres(),
    startServer({ skills: skillFiles('say', {}, says('hello')) }),
  ]);
  onTestFinished(postgres.remove);
  const [state, serverUrl] = [new SignInState(), `${first.url}/mcp`];
  await auth(state, { serverUrl });
  const { searchParams } = await consent((await addPerson(first, 'author', 'a@example.com')).headers, state.opened);
  await auth(state, { serverUrl, authorizationCode: searchParams.get('code'), iss: searchParams.get('iss') });
  const backup = path.join(makeFolder(), 'skillops.backup');
  expect((await runCli(['backup', backup], first.env)).code).toBe(0);
  await first.stop();

  const env = { DATABASE_URL: postgres.url, SKILLOPS_DATA_DIR: makeFolder(), SKILLOPS_SKILLS_DIR: first.skillsDir };
  expect((await runCli(['restore', backup], env)).code).toBe(0);
  const server = await startServer({ env });
  const { access_token, refresh_token } = state.saved;
  const body = new URLSearchParams({ grant_type: 'refresh_token', client_id: state.client.client_id, refresh_token });
  const refresh = () => fetch(`${server.url}/api/auth/oauth2/token`, { method: 'POST', body });

  // The server now has the skill's code, but has never seen the token.
  await server.execute('say');
  await postgres.stop();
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
