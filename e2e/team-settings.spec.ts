import { IdentityProvider } from '@/lib/testing/identity-provider';
import { startServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { test as base, button, expect, field, link, PASSWORD, rows, toast } from './fixtures';

const OWNERS = { pay: 'Payments', refund: 'payments', ship: 'Logistics', misc: 'Bob' };

// Teams change most pages, so these tests have a server of their own.
const test = base.extend({
  server: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const provider = await IdentityProvider.start();
      const skills = Object.entries(OWNERS).map(([name, owner]) => skillFiles(name, { owner }));
      const server = await startServer({ skills: Object.assign({}, ...skills), env: provider.env, console: true });
      await use(server);
      await Promise.all([server.stop(), provider.stop()]);
    },
    { scope: 'worker', timeout: 600_000 },
  ],
});
test.use({ refusals: [409] });

test('an admin makes teams from owners, and hands one to its own admin', async ({ page, server, context }) => {
  const dialog = page.getByRole('dialog');
  await page.goto('/settings/people');
  await expect(field(page, 'Role of Ada').getByRole('option')).toHaveText(['Viewer', 'Author', 'Operator', 'Admin']);

  await expect(link(page, 'Teams')).toHaveCount(0);
  await link(page, 'Set up teams').click();
  await button(page, 'Make teams from owners').click();
  await field(dialog, 'Bob').uncheck();
  await field(dialog, 'Team').last().fill('支付/100%');
  await page.reload();
  await expect(dialog).toContainText('This creates 2 teams and moves 3 skills.');
  await button(dialog, 'Make teams').dblclick();
  await expect(toast(page, 'Created 2 teams and moved 3 skills.')).toBeVisible();

  await link(page, '支付/100%').click();
  await button(page, 'Add group').click();
  await field(dialog, 'Group').fill('/payments');
  await button(dialog, 'Add group').click();
  await expect(field(page, 'Role of /payments')).toHaveValue('viewer');
  await button(page, 'Remove team').click();
  await dialog.getByRole('textbox').fill('支付/100%');
  await button(dialog, 'Remove team').click();
  await expect(page.getByRole('main').getByRole('alert')).toContainText('still owns 2 skills (pay, refund)');

  await button(page, 'Invite someone').click();
  await dialog.getByRole('radio', { name: 'Admin' }).check();
  await button(dialog, 'Create link').click();
  const invitation = await dialog.getByText('/join#').innerText();
  await context.clearCookies();
  await page.goto(invitation);
  await expect(page.getByText('You are invited to the team 支付/100%, with the Admin role.')).toBeVisible();
  await field(page, 'Name').fill('Lin');
  await field(page, 'Email').fill('lin@example.com');
  await field(page, 'Password').fill(PASSWORD);
  await button(page, 'Join').click();

  for (const skill of ['pay', 'ship']) await server.execute(skill);
  await field(page, 'Team').selectOption('Logistics');
  const busiest = page.getByRole('region', { name: 'Busiest' });
  await expect(link(busiest, 'ship')).toBeVisible();
  await expect(link(busiest, 'pay')).toBeHidden();

  await link(page, 'Settings').click();
  await expect(rows(page)).toHaveCount(2);
  await expect(link(page, 'Logistics')).toBeHidden();
  await link(page, '支付/100%').click();
  await button(page, 'Add member').click();
  await field(dialog, 'Email').fill('ada@example.com');
  await button(dialog, 'Add member').click();
  await expect(field(page, 'Role of Ada')).toHaveValue('viewer');
  await expect(button(page, 'Add group')).toBeHidden();
  await button(page, 'Remove Ada').click();
  await button(dialog, 'Remove Ada').click();
  await expect(field(page, 'Role of Ada')).toBeHidden();
});
