// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are the expressions under test

import { rescan, ship } from '@/lib/testing/releases';
import { skillFiles } from '@/lib/testing/skills';
import { button, expect, field, link, test, toast } from './fixtures';

test('a flow is drawn, with its rules, and a run on top of it', async ({ page, server }) => {
  await server.execute('handle_return_request', { order_id: 'ORD202601010005' });
  await page.goto('/skills/handle_return_request');
  const nodes = page.getByRole('list', { name: 'Steps of the flow' }).getByRole('listitem');
  await expect(nodes).toContainText([
    'query_order',
    'check_return_policy',
    /Only if.*cancel_return_order/s,
    'Commit',
    'send_order_notification',
  ]);
  await expect(page.getByText('Enforced', { exact: true })).toBeVisible();
  await page.getByRole('tab', { name: 'Runs' }).click();
  await expect(nodes).toContainText(['Done', 'Done', 'Skipped', 'Commit', 'Skipped']);
});

test('an operator settles a stuck run and an unknown call, and resets a breaker', async ({ page, server }) => {
  const files = {
    ...skillFiles('stall', { timeout_ms: 200 }, 'export default () => new Promise(() => {});'),
    ...skillFiles('stalling_flow', { steps: [{ id: 'only', skill: 'stall' }], output: '${only.id}' }),
  };
  await ship(server, (await rescan(server, files))[0].id);
  await server.execute('stalling_flow');
  await page.goto('/');
  await link(page, 'Open run').click();
  await expect(page.getByRole('list', { name: 'Steps of the flow' })).toContainText('Needs attention OUTCOME_UNKNOWN');
  await button(page, 'Settle…').click();
  await field(page, 'What you found').selectOption('yes');
  await field(page, 'Its result').fill('id: 7');
  await button(page, 'Settle').click();
  await expect(page.getByRole('region', { name: 'Run of version 1.0.0' })).toContainText('Succeeded');

  await Promise.all(
    Array.from({ length: 10 }, (_, index) => server.execute('stall', {}, index ? {} : { idempotency_key: 'once' })),
  );
  await page.goto('/skills/stall');
  await button(page, 'Reset breaker').click();
  await expect(toast(page, 'Calls to stall run again')).toBeVisible();
  await button(page, 'Settle…').click();
  await field(page, 'What you found').selectOption('no');
  await button(page, 'Settle').click();
  await expect(page.getByRole('main').getByRole('alert')).toHaveCount(0);
});
