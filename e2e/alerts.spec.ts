import { button, expect, field, test } from './fixtures';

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
