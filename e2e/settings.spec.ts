import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import {
  button,
  clipboard,
  expect,
  field,
  figure,
  filterBy,
  holdBack,
  link,
  PASSWORD,
  rows,
  signIn,
  slowDoubleClick,
  test,
  toast,
} from './fixtures';

test('signing in returns to the page that was asked for, and so does a session that ends', async ({
  page,
  context,
  refusals,
}) => {
  refusals.push(401);
  await context.clearCookies();
  await page.goto('/traces?outcome=failed');
  await signIn(page, 'ada@example.com', 'not the password');
  await expect(page.getByText('The email address or password is wrong.')).toBeVisible();
  await signIn(page, 'ada@example.com', PASSWORD);
  await expect(button(page, 'Outcome Failed or fell back')).toBeVisible();

  await context.clearCookies();
  await expect(page).toHaveURL(`/sign-in?next=${encodeURIComponent('/traces?outcome=failed')}`);
});

test('an invitation works once, and a viewer can only look', async ({ page, context, refusals }) => {
  refusals.push(410);
  await page.goto('/settings');
  await button(page, 'Invite someone').click();
  await field(page, 'Email (optional)').fill('vic@example.com');
  await button(page, 'Create link').click();
  await button(figure(page, 'One-time link'), 'Copy').click();
  const invitation = await clipboard(page);

  await context.clearCookies();
  await page.goto(invitation);
  await expect(field(page, 'Email')).toHaveValue('vic@example.com');
  await field(page, 'Name').fill('Vic');
  await field(page, 'Password').fill(PASSWORD);
  await button(page, 'Join').click();
  await link(page, 'Skills').click();
  await expect(page.getByRole('switch', { name: 'Enable greet' })).toBeDisabled();
  await expect(button(page, 'Rescan folder')).toBeHidden();
  for (const path of ['/playground', '/settings/keys', '/settings/audit']) {
    await page.goto(path);
    await expect(page.getByText('Your role cannot open this')).toBeVisible();
  }

  await page.getByRole('button', { name: 'Vic Viewer' }).click();
  await page.getByRole('menuitem', { name: 'Sign out' }).click();
  await expect(page).toHaveURL('/sign-in');
  await page.goto(invitation);
  await expect(page.getByRole('heading')).toHaveText('This link no longer works');
});

test('an author changes their password; an admin resets it, changes their role and removes them', async ({
  page,
  context,
  admin,
  becomes,
  refusals,
}) => {
  refusals.push(400, 409);
  await becomes('Otto', 'author');
  await page.goto('/settings');
  await field(page, 'Current password').fill('not the password');
  await field(page, 'New password').fill('another long password');
  await button(page, 'Change password').click();
  await expect(field(page, 'Current password')).toHaveAccessibleDescription('That is not your current password.');
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain('password');
  await field(page, 'Current password').fill(PASSWORD);
  await button(page, 'Change password').click();
  await expect(toast(page, 'Your password is changed.')).toBeVisible();

  await context.addCookies(admin.cookies);
  await page.goto('/settings/people');
  await button(page, 'Password reset link for Otto').click();
  await page.goto(await figure(page, 'One-time link').locator('pre').innerText());
  await field(page, 'Password').fill('a third long password');
  await button(page, 'Set password').click();
  await expect(page.getByRole('button', { name: 'Otto Author' })).toBeVisible();

  await context.addCookies(admin.cookies);
  await page.goto('/settings/people');
  await field(page, 'Role of Otto').selectOption('operator');
  await button(page, 'Change role').click();
  await expect(field(page, 'Role of Otto')).toHaveValue('operator');
  await field(page, 'Role of Ada').selectOption('viewer');
  await button(page, 'Change role').click();
  await expect(toast(page, 'There must always be an admin')).toBeVisible();

  await button(page, 'Remove Otto').click();
  await field(page, 'Type otto@example.com to confirm').fill('otto@example.com');
  await page.keyboard.press('Enter');
  await expect(toast(page, 'Otto is removed.')).toBeVisible();
  await expect(field(page, 'Role of Otto')).toBeHidden();
});

test('a key works until it is revoked, and the audit log says who did it', async ({ page, server }) => {
  await page.goto('/settings/keys');
  await button(page, 'Create key').click();
  await field(page, 'Name').fill('support bot');
  await page.keyboard.press('Enter');
  const key = await figure(page, 'Key').locator('pre').innerText();
  await button(page, 'Done').click();
  const statusWithKey = async () =>
    (await server.api('GET', '/me', undefined, { authorization: `Bearer ${key}` })).status;
  expect(await statusWithKey()).toBe(200);
  await expect(page.getByText(key)).toBeHidden();

  await button(rows(page).filter({ hasText: 'support bot' }), 'Revoke').click();
  await expect(button(page.getByRole('dialog'), 'Revoke')).toBeDisabled();
  await field(page, 'Type support bot to confirm').fill('support bot');
  await page.keyboard.press('Enter');
  await expect(toast(page, 'support bot is revoked.')).toBeVisible();
  expect(await statusWithKey()).toBe(401);

  await link(page, 'Audit log').click();
  await page.getByRole('searchbox').fill('support bot');
  await expect(rows(page)).toHaveText([/AdaRevoked a key/, /AdaCreated a key/]);
  await filterBy(page, 'Action', 'Created a key');
  await expect(rows(page)).toHaveCount(1);
  await button(rows(page), 'Created a key').click();
  await expect(figure(page, 'role').locator('ins')).toHaveText('agent');
});

test('a webhook shows its secret once, and a failed test says why', async ({ page, server }) => {
  await page.goto('/settings/alerts');
  await button(page, 'Add webhook').click();
  await field(page, 'Name').fill('On call');
  await field(page, 'Format').selectOption('json');
  await field(page, 'Address').fill(`${server.url}/api/v1/nothing`);
  await button(page.getByRole('dialog'), 'Add webhook').click();
  await expect(page.getByRole('dialog')).toContainText('whsec_');
  await button(page, 'Done').click();
  await button(page, 'Test').click();
  await expect(page.getByRole('region', { name: 'Deliveries' })).toContainText('Failed HTTP 401');
  await button(page, 'Remove').click();
  await button(page.getByRole('dialog'), 'Remove').click();
  await expect(page.getByText('No webhooks yet')).toBeVisible();
});

test('a dialog outlasts a reload, a double click makes one link, and the link stays until it is dismissed', async ({
  page,
  server,
}) => {
  await page.goto('/settings/people');
  // The second click lands on the backdrop of the dialog that the first one opened.
  await slowDoubleClick(page, button(page, 'Invite someone'), () => page.getByRole('dialog').waitFor());
  await field(page, 'Email (optional)').fill('twice@example.com');
  await page.getByRole('radio', { name: 'Operator' }).check();
  await page.mouse.click(5, 5);
  await page.reload();
  await button(page, 'Create link').dblclick();
  const shown = figure(page, 'One-time link').locator('pre');
  const url = await shown.innerText();
  await page.reload();
  await expect(shown).toHaveText(url);
  await button(page, 'Done').click();
  await expect(page.getByRole('dialog')).toBeHidden();
  expect((await server.api('GET', '/audit?search=twice@')).body.items).toMatchObject([
    { action: 'link.created', after: { role: 'operator' } },
  ]);
});

test('errors are at their fields in both languages, a web page is not quoted, and a report is sent once', async ({
  page,
  context,
  server,
  refusals,
}) => {
  refusals.push(400);
  const site = createServer((_, response) => response.writeHead(404).end('<!DOCTYPE html><title>Gone</title><p>No'));
  await once(site.listen(0, '127.0.0.1').unref(), 'listening');
  const dialog = page.getByRole('dialog');
  await page.goto('/settings/alerts');
  await button(page, 'Add webhook').click();
  await button(dialog, 'Add webhook').click();
  await expect(field(page, 'Name')).toHaveAccessibleDescription('Fill this in');
  await field(page, 'Name').fill('Team');
  await field(page, 'Address').fill(`http://127.0.0.1:${(site.address() as AddressInfo).port}`);
  for (const box of await dialog.getByRole('checkbox').all()) await box.uncheck();
  await button(dialog, 'Add webhook').click();
  await expect(dialog.getByRole('group')).toHaveAccessibleDescription('Must have at least one item');
  await expect(dialog.getByRole('alert')).toBeHidden();

  await context.addCookies([{ name: 'skillops_locale', value: 'zh-CN', url: server.url }]);
  await page.reload();
  await dialog.locator('[type=submit]').click();
  await expect(dialog.getByRole('group')).toHaveAccessibleDescription('至少需要一项');

  await context.clearCookies({ name: 'skillops_locale' });
  await page.reload();
  await field(page, 'The weekly report').check();
  await button(dialog, 'Add webhook').dblclick();
  await button(page, 'Test').click();
  await expect(toast(page, 'HTTP 404: the address answered with a web page (Gone)')).toBeVisible();
  await expect(page.locator('body')).not.toContainText('DOCTYPE');
  expect((await server.api('GET', '/webhooks')).body.items).toHaveLength(1);

  const reports = async () => (await server.api('GET', '/audit?action=report.made&search=Ada')).body.items.length;
  const letGo = await holdBack(page, '**/api/v1/reports/**');
  await page.goto('/reports/last');
  const send = button(page, 'Send to webhooks');
  // Two separate clicks while the server is slow, then a double click that its answer comes in the middle of.
  await send.click();
  await send.click();
  letGo();
  await expect(toast(page, 'Working')).toHaveCount(0);
  expect(await reports()).toBe(1);
  await slowDoubleClick(page, send, async () => {
    await expect.poll(reports).toBe(2);
    await expect(toast(page, 'Working')).toHaveCount(0);
  });
  await expect(toast(page, 'Working')).toHaveCount(0);
  expect(await reports()).toBe(2);
  site.close();
});

test('a link opens an audit event that is older than the first page', async ({ page, server, refusals }) => {
  refusals.push(404);
  await server.api('PATCH', '/skills/greet', { enabled: false, reason: 'Long ago' });
  const [{ id }] = (await server.api('GET', '/audit?limit=1')).body.items;
  const skills = (await server.api('GET', '/skills')).body.items.map(({ name }) => name);
  for (const stage of ['shadow', 'live', 'shadow', 'live']) await server.api('POST', '/switches', { skills, stage });
  expect((await server.api('GET', '/audit')).body.items.map((event) => event.id)).not.toContain(id);
  await page.goto(`/settings/audit?event=${id}`);
  await expect(page.getByRole('complementary')).toContainText(/Switched off.*greet.*Long ago/);
  await page.goto('/settings/audit?event=999999');
  await expect(page.getByRole('complementary')).toContainText('The audit log has no such event');
});
