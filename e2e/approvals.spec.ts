// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are the expressions under test

import AxeBuilder from '@axe-core/playwright';
import { addKey } from '@/lib/testing/people';
import { rescan, ship } from '@/lib/testing/releases';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { button, expect, field, figure, link, test } from './fixtures';

test('an operator approves one call on a phone, and denies their own', async ({ page, server }) => {
  await page.goto('/');
  await expect(link(page, 'Routing')).toBeVisible();
  await expect(page.getByRole('link', { name: /^Approvals/ })).toHaveCount(0);
  const parameters = { amount: { type: 'number', required: true } };
  const files = skillFiles('pay_back', { parameters, requires_approval: '${amount > 500}' }, ECHO);
  await ship(server, (await rescan(server, files))[0].id);
  const call = { skill: 'pay_back', input: { amount: 900 }, user: 'cara', query: 'I want my money back' };
  await server.api('POST', '/execute', call, (await addKey(server, 'agent')).headers);

  await page.setViewportSize({ width: 375, height: 750 });
  await page.reload();
  await link(page, '1 call waits for approval').click();
  await page.getByRole('link', { name: /pay_back.*for cara/ }).click();
  await expect(page.getByRole('region', { name: 'The call' })).toContainText(/money back.*amount900.*cara/s);
  await expect(page.getByRole('region', { name: 'Decision' })).toBeVisible();
  await expect(page.locator('[aria-busy=true]')).toHaveCount(0);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
  await button(page, 'Approve and run').dblclick();
  await expect(figure(page.getByRole('region', { name: 'Decision' }), 'Result')).toContainText('900');

  await page.goto('/playground?skill=pay_back');
  await field(page, 'amount').fill('700');
  await button(page, 'Run').click();
  await page.getByRole('dialog').getByRole('button', { name: /^Run/ }).click();
  await link(page, 'Open request').click();
  await expect(page.getByText('You made this call, so someone else must approve it.')).toBeVisible();
  await expect(button(page, 'Approve and run')).toHaveCount(0);
  await field(page, 'Comment').fill('Only a test.');
  await button(page, 'Deny').click();
  await expect(page.getByText('Denied by Ada')).toBeVisible();
  await page.goBack();
  await expect(page.getByRole('region', { name: 'Request for approval' })).toContainText('Only a test.');
});
