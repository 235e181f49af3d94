// biome-ignore-all lint/suspicious/noTemplateCurlyInString: it is the rule under test

import type { Browser, Page } from '@playwright/test';
import { startServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { test as base, button, expect, field, figure, link, PASSWORD, rows, toast } from './fixtures';

const skills = {
  ...skillFiles(
    'refund',
    {
      description: 'Refund money to a customer.',
      triggers: ['refund my money'],
      parameters: { amount: { type: 'number', required: true } },
      secrets: ['BANK_TOKEN'],
      requires_approval: '${amount > 500}',
    },
    'export default ({ amount }, ctx) => ({ paid: amount, to: ctx.user, signed: process.env.BANK_TOKEN?.length });',
  ),
  ...skillFiles('find_order', { description: 'Find an order.', read_only: true }, ECHO),
};

const test = base.extend({
  server: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const server = await startServer({
        skills,
        env: { SKILLOPS_SECRET_KEY: 'a key that is long enough for this test' },
        console: true,
      });
      await use(server);
      await server.stop();
    },
    { scope: 'worker', timeout: 600_000 },
  ],
});

/** The install's admin makes a team, gives it a skill, and invites its admin, who joins in a browser of their own. */
async function setUpTeam(page: Page, browser: Browser, team: string, skill: string, name: string): Promise<Page> {
  const dialog = page.getByRole('dialog');
  await page.goto('/settings/teams');
  await button(page, 'Create team').first().click();
  await field(dialog, 'Name').fill(team);
  await button(dialog, 'Create team').click();
  await button(page, 'Invite someone').click();
  await dialog.getByRole('radio', { name: 'Admin' }).check();
  await button(dialog, 'Create link').click();
  const invitation = await dialog.getByText('/join#').innerText();

  await page.goto(`/skills/${skill}`);
  await button(page, 'Team').click();
  await field(dialog, 'Team').selectOption(team);
  await button(dialog, 'Save').click();
  await expect(page.getByText(`Team: ${team}`)).toBeVisible();

  const own = await (await browser.newContext({ storageState: { cookies: [], origins: [] } })).newPage();
  await own.goto(invitation);
  await field(own, 'Name').fill(name);
  await field(own, 'Email').fill(`${name}@example.com`);
  await field(own, 'Password').fill(PASSWORD);
  await button(own, 'Join').click();
  await expect(link(own, 'Skills')).toBeVisible();
  return own;
}

test('two teams share an install, from the invitations to an approved call', async ({ page, browser, server }) => {
  const billing = await setUpTeam(page, browser, 'Billing', 'refund', 'Bea');
  const support = await setUpTeam(page, browser, 'Support', 'find_order', 'Sam');

  const dialog = billing.getByRole('dialog');
  await billing.goto('/settings/secrets');
  await button(billing, 'Set').click();
  await field(dialog, 'Value').fill('token-of-the-bank');
  await button(dialog, 'Store').click();
  await expect(toast(billing, 'BANK_TOKEN')).toBeVisible();
  await billing.goto('/settings/keys');
  await button(billing, 'Create key').first().click();
  await field(dialog, 'Name').fill('Shop agent');
  await button(dialog, 'Create key').click();
  const agent = { authorization: `Bearer ${await dialog.getByText(/^sko_/).innerText()}` };

  const context = { trace_id: 'chat-1', user: 'cara', query: 'refund my money for the broken lamp' };
  const call = { skill: 'refund', input: { amount: 900 }, ...context };
  await server.api('POST', '/route', context, agent);
  const held = (await server.api('POST', '/execute', call, agent)).body;
  expect(held.error.code).toBe('APPROVAL_PENDING');

  // Support sees the skill and that it was called, but no switch, no payload and no request.
  await support.goto('/skills');
  await expect(support.getByRole('switch', { name: /find_order/ })).toBeEnabled();
  await expect(support.getByRole('switch', { name: /refund/ })).toBeDisabled();
  await support.goto('/traces/chat-1');
  await expect(support.getByText('Only the team of this skill can see the input and the result.')).toBeVisible();
  await expect(support.getByRole('main')).not.toContainText(/cara|lamp/);
  await support.goto(`/approvals/${held.approval_id}`);
  await expect(support.getByText('No such request')).toBeVisible();

  // A trigger of Support would take Billing's query. Both are told, and only Billing can read the query.
  await support.goto('/editor?skill=find_order&from=1.0.0');
  await field(support, 'Triggers').fill('refund my money for the broken one');
  await button(support, 'Send for review').click();
  await expect(support).toHaveURL(/reviews/);
  await expect(support.getByText('Billing would lose 1 query of refund.')).toBeVisible();
  await expect(support.getByRole('main')).not.toContainText('lamp');
  await link(support, 'Changes 1').click();
  await expect(support).toHaveURL(/team=Support/);
  await billing.goto('/reviews?team=Billing');
  await expect(rows(billing)).toContainText('Affects other teams');
  await rows(billing).getByRole('link').click();
  await expect(billing.getByText('An operator of Support decides on this change.')).toBeVisible();
  await expect(billing.getByText(context.query)).toBeVisible();
  await expect(button(billing, 'Approve')).toHaveCount(0);

  await billing.setViewportSize({ width: 375, height: 750 });
  await billing.goto('/');
  await link(billing, '1 call waits for approval').click();
  await billing.getByRole('link', { name: /refund.*for cara/ }).click();
  await button(billing, 'Approve and run').click();
  await expect(figure(billing.getByRole('region', { name: 'Decision' }), 'Result')).toContainText('900');
  expect((await server.api('POST', '/execute', call, agent)).body).toMatchObject({
    approval_id: held.approval_id,
    data: { paid: 900, to: 'cara', signed: 'token-of-the-bank'.length },
  });
});
