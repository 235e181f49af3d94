import { DAY_MS } from '@/lib/util/time';
import { button, expect, field, figure, filterBy, link, ORDER, rows, test } from './fixtures';

test('a limited key warns before it expires, and is replaced once', async ({ page, server }) => {
  const keys = async () =>
    (await server.api('GET', '/keys')).body.items.filter(({ name }: { name: string }) => name === 'weekly bot');
  await page.goto('/settings/keys');
  await page.setViewportSize({ width: 1280, height: 600 });
  await button(page, 'Create key').click();
  await expect(button(page.getByRole('dialog'), 'Create key')).toBeInViewport({ ratio: 1 });
  await field(page, 'Name').fill('weekly bot');
  await field(page, 'Only these skills').fill('Query_order');
  await expect(page.getByText('Did you mean query_order?')).toBeVisible();
  await field(page, 'Only these skills').fill('query_order');
  await field(page, 'Expires').selectOption('After 1 day');
  await field(page, 'Requests a minute').fill('60');
  await page.keyboard.press('Enter');
  await button(page, 'Done').click();

  await page.goto('/');
  const warning = page.getByRole('note').filter({ hasText: 'The key weekly bot expires soon' });
  await link(warning, 'Open API keys').click();
  await button(warning, 'Replace').click();
  await field(page, 'The old key stops working').selectOption('At once');
  await field(page, 'The new key expires').selectOption('After 90 days');
  await button(page.getByRole('dialog'), 'Replace').dblclick();
  const key = await figure(page, 'Key').locator('pre').innerText();
  await page.reload();
  await expect(figure(page, 'Key')).toContainText(key);
  await button(page, 'Done').click();
  await expect(rows(page).filter({ hasText: 'weekly bot' })).toHaveText([/Replace/, /Expired.*Replaced/]);
  await expect(warning).toBeHidden();

  const [fresh, ...older] = await keys();
  expect([fresh, ...older]).toMatchObject([{ skills: ['query_order'], rate_per_minute: 60 }, { status: 'expired' }]);
  expect(Date.parse(fresh.expires_at)).toBeGreaterThan(Date.now() + 89 * DAY_MS);
});

test("an admin finds a user's traces, and erases them after typing the name", async ({ page, server, becomes }) => {
  for (const user of ['张三', '张三', 'someone else'])
    await server.execute('query_order', { order_id: ORDER }, { user });
  await page.goto('/traces');
  await filterBy(page, 'End user', '张三');
  await expect(rows(page)).toHaveCount(2);
  await button(page, 'Erase this user').click();
  await expect(page.getByText('2 traces with 2 spans will be erased.')).toBeVisible();
  await expect(button(page, 'Erase')).toBeDisabled();
  await page.getByRole('dialog').getByRole('textbox').fill('张三');
  await page.keyboard.press('Enter');
  await expect(page.getByText(/names this user only as masked_/)).toBeVisible();
  await button(page, 'Done').click();
  await expect(rows(page)).toHaveCount(0);

  await becomes('Opal', 'operator');
  await page.goto('/traces?user=someone+else');
  await expect(rows(page)).toHaveCount(1);
  await expect(button(page, 'Erase this user')).toBeHidden();
});
