import { once } from 'node:events';
import { createServer } from 'node:http';
import { auth } from '@modelcontextprotocol/client';
import { SignInState } from '@/lib/testing/mcp-sign-in';
import { button, expect, figure, PASSWORD, rows, signIn, test } from './fixtures';

test('a person signs in, allows an MCP client, and revokes it', async ({ page, context, server }) => {
  const callback = createServer((_, response) => response.end('Connected'));
  await once(callback.listen(0, '127.0.0.1').unref(), 'listening');
  const client = new SignInState('<b>Desk</b> agent', `http://127.0.0.1:${callback.address().port}/callback`);
  await page.goto('/connect?tab=agents');
  const serverUrl = await figure(page, 'Address').locator('pre').innerText();
  await auth(client, { serverUrl });

  await page.goto('about:blank');
  await context.clearCookies();
  expect((await page.request.get('/.well-known/openid-configuration', { maxRedirects: 0 })).status()).toBe(404);
  await page.goto(client.opened.href);
  await signIn(page, 'ada@example.com', PASSWORD);
  await expect(page.locator('dl')).toContainText(
    /<b>Desk<\/b> agent.*A program on this computer.*call all released skills/,
  );
  await page.reload();
  await button(page, 'Allow').dblclick();
  await page.waitForURL(/\/callback\?code=/);
  const query = new URL(page.url()).searchParams;
  await auth(client, { serverUrl, authorizationCode: query.get('code'), iss: query.get('iss') });
  const headers = { authorization: `Bearer ${client.saved.access_token}` };
  const isAccepted = async () => (await fetch(serverUrl, { headers })).status !== 401;
  expect(await isAccepted()).toBe(true);
  expect((await server.api('GET', '/audit?action=grant.created')).body.items).toHaveLength(1);

  await page.goto('/settings/account');
  const grants = page.getByRole('region', { name: 'Connected MCP clients' });
  await expect(rows(grants)).toHaveText([/<b>Desk<\/b> agent/]);
  await button(grants, 'Revoke').click();
  await button(page.getByRole('dialog'), 'Revoke').click();
  await expect(grants).toBeHidden();
  expect(await isAccepted()).toBe(false);
  callback.close();
});
