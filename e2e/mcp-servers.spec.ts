import { OAuthUpstream } from '@/lib/testing/oauth-upstream';
import { ship } from '@/lib/testing/releases';
import { button, expect, field, test, toast } from './fixtures';

test('an imported server gets an account from an admin, and then one from an end user', async ({
  page,
  server,
  browser,
}) => {
  const upstream = await OAuthUpstream.start();
  const mcpServers = { notes: { url: upstream.url() }, lost: { command: 'no-such-program', env: { KEY: 'hunter2' } } };
  await page.goto('/connect?tab=servers');
  await button(page, 'Import a file').click();
  await field(page, 'Or paste its text').fill(JSON.stringify({ mcpServers }));
  await button(page, 'Show its servers').click();
  await expect(page.getByText('KEY={LOST_KEY} no-such-program')).toBeVisible();
  await button(page, 'Add 2 servers').click();
  await expect(page.getByText(/It was not added.*ENOENT/)).toBeVisible();
  await button(page.getByRole('dialog'), 'Connect an account').click();
  await button(page, 'Continue to sign in').click();
  await page.waitForURL(/\/reviews\//);
  await ship(server, page.url().split('/').at(-1));

  await page.goto('/connect?tab=servers');
  const row = page.getByRole('listitem').filter({ hasText: upstream.url() });
  await button(row, 'Edit').click();
  await field(page, 'Sign-in').selectOption('per_user');
  await page.getByText('Sessions', { exact: true }).click();
  await field(page, 'Maximum sessions').fill('8');
  await button(page, 'Connect').click();
  await expect(row.getByText('No end user has connected yet')).toBeVisible();
  expect((await server.api('GET', '/upstreams')).body.items).toContainEqual(
    expect.objectContaining({ max_sessions: 8 }),
  );

  const call = () => server.execute('whoami', {}, { user: 'grace' });
  const visitor = await browser.newPage({ storageState: { cookies: [], origins: [] } });
  upstream.account = 'grace@notes';
  await visitor.goto((await call()).error.message.split(' ').at(-1));
  await expect(visitor.getByText('grace', { exact: true })).toBeVisible();
  await button(visitor, 'Continue to sign in').click();
  await expect(visitor.getByText('Your notes account is connected')).toBeVisible();
  await visitor.close();
  expect((await call()).data.account).toBe('grace@notes');

  await page.reload();
  await row.getByText('1 end user has connected').click();
  await button(row.getByRole('listitem').filter({ hasText: 'grace' }), 'Disconnect').click();
  await button(page.getByRole('dialog'), 'Disconnect').click();
  await expect(toast(page, 'The account is disconnected.')).toBeVisible();
  expect((await call()).error.reason).toBe('ACCOUNT_REQUIRED');
  await server.api('PATCH', '/skills/whoami', { enabled: false });
  await server.api('DELETE', '/upstreams/notes');
  upstream.stop();
});
