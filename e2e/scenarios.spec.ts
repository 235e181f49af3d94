import { rescan, ship } from '@/lib/testing/releases';
import { HOTEL, REORDERED } from '@/lib/testing/scenario-skills';
import { button, clipboard, expect, field, link, test, toast } from './fixtures';

test('a failed call becomes a scenario, which catches a broken flow in its review', async ({
  page,
  server,
  refusals,
}) => {
  refusals.push(400);
  for (const id of new Set((await rescan(server, HOTEL)).map(({ id }) => id))) await ship(server, id);
  const { trace_id } = await server.execute('book_stay', { nights: 2, card: '87654321' });

  await page.goto(`/traces/${trace_id}`);
  await button(page, 'Save as scenario').click();
  const [dialog, yaml] = [page.getByRole('dialog'), field(page, 'Scenario, in YAML')];
  await expect(dialog).toContainText('does not validate');
  const text = (await yaml.inputValue()).replace('[masked]', '11112222').replace(/name: .*/, 'name: A declined card');
  await yaml.fill(`${text}  exepct: 1`);
  await button(dialog, 'Save').click();
  await expect(dialog.getByRole('alert')).toContainText('exepct');
  await yaml.fill(text);
  await page.reload();
  await button(dialog, 'Try it').click();
  await expect(dialog.getByRole('status')).toHaveText('Passed');
  await button(dialog, 'Copy as YAML').click();
  expect(await clipboard(page)).toBe(text);
  await button(dialog, 'Save').click();
  await expect(toast(page, 'The scenario was saved.')).toBeVisible();

  await page.goto('/skills/book_stay?tab=routing');
  await expect(page.getByText('Edge cases: 1 of 5.')).toBeVisible();
  await link(page, 'Open its scenarios').click();
  await button(page, 'Run all scenarios').click();
  await expect(page.getByRole('list', { name: 'Scenarios' })).toContainText('PassedA declined card', {
    timeout: 60_000,
  });
  await page.goto('/reports/current');
  await expect(page.getByRole('table', { name: 'Offline and live' })).toContainText(/Completion–\d/);

  const { id } = (await rescan(server, REORDERED))[0] ?? {};
  await page.goto(`/reviews/${id}`);
  await expect(page.getByRole('region', { name: 'Scenarios' })).toContainText('BrokenA declined card');
  await button(page, 'Approve').click();
  await expect(page.getByText('Say in a comment why')).toBeVisible();
  await button(page, 'Withdraw').click();
  await expect(page.getByText('Ada withdrew it')).toBeVisible();
});
