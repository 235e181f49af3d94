import { expect, it } from 'vitest';
import { requestOf, toServerDraft, withoutCredentials } from './server-draft';

it.each([
  ['url', 'https://example.com/mcp?token=abcd1234efgh&region=eu', 'https://example.com/mcp?token=[masked]&region=eu'],
  ['url', 'https://ada:pw@example.com/mcp', 'https://ada:[masked]@example.com/mcp'],
  ['headers', 'X-Region: eu\nAuthorization: Bearer short', 'X-Region: eu\nAuthorization: [masked]'],
  ['headers', 'X-Shop: abcd1234efgh\nBearer abcd1234efgh', 'X-Shop: [masked]\n[masked]'],
  ['headers', 'Authorization: Bearer {SHOP_TOKEN}', 'Authorization: Bearer {SHOP_TOKEN}'],
  ['command', 'npx shop --api-key abcd1234efgh --port 80', 'npx shop --api-key [masked] --port 80'],
  ['env', 'REGION=eu\nTOKEN=short', 'REGION=eu\nTOKEN=[masked]'],
  ['client_secret', 'hush', '[masked]'],
  ['secrets', 'GITHUB_PERSONAL_TOKEN, TOKEN=x, abcd1234efgh', 'GITHUB_PERSONAL_TOKEN, [masked], [masked]'],
])('the %s %j is kept as %j', (field, typed, kept) => {
  expect(withoutCredentials({ ...toServerDraft({}), [field]: typed })).toEqual({ ...toServerDraft({}), [field]: kept });
});

it.each([
  {
    url: 'https://example.com/mcp',
    oauth: { account: 'per_user', client_id: 'a', client_secret: '{B}', scope: 'c d' },
  },
  {
    command: ['sh', '-c', `echo "it's"\n`, ''],
    env: { A: 'one\ntwo', KEY: '{KEY}', LOG: 'a-long-and-harmless-value' },
    cwd: '/srv',
  },
])('an edit of the name keeps every field of %j, even after a reload', (fields) => {
  const address = { ...fields, sessions: 'per_subject', max_sessions: 4, session_idle_seconds: 60 };
  expect(requestOf(withoutCredentials({ ...toServerDraft(address), name: 'new' }))).toMatchObject(address);
});
