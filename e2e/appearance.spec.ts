import AxeBuilder from '@axe-core/playwright';
import type { Page } from '@playwright/test';
import { rescan, ship } from '@/lib/testing/releases';
import { skillFiles } from '@/lib/testing/skills';
import { button, expect, link, ORDER, rows, test } from './fixtures';

/** Visits each kind of screen, and calls `check` once it is complete. */
async function tour(page: Page, check: () => Promise<void>): Promise<void> {
  const stops: [path: string, ...clicks: string[]][] = [
    ['/', 'h2:text-is("Busiest")'],
    ['/reports/current', 'h2:text-is("All figures")'],
    ['/skills', 'summary'],
    ['/skills/create_return_order'],
    ['/skills/handle_return_request'],
    ['/skills/query_order?tab=files'],
    ['/skills/query_order?tab=dependencies'],
    ['/playground?skill=quote', 'button:text-is("Add item")', 'button:text-is("Run")', 'figure pre'],
    ['/traces?subject=tour', '[data-opens-row]', 'aside figure pre'],
    ['/skills/toured?tab=history'],
    ['/editor?skill=toured&from=1.0.0', 'summary'],
    ['/reviews', '[data-opens-row]', 'figure'],
    ['/rollouts', '[data-opens-row]', 'figure'],
    ['/routing?tab=cases', 'button:text-is("Add case")'],
    ['/agent'],
    ['/connect'],
    ['/connect?tab=servers', 'button:text-is("Add a server")'],
    ['/connect?tab=reference&q=execute', 'summary'],
    ['/settings/people'],
    ['/settings/alerts'],
    ['/settings/audit'],
    ['/settings/account'],
    ['/routing?tab=evals'],
    ['/skills/compose_order_reply?tab=health'],
    ['/settings/keys', 'button:text-is("Create key")'],
    ['/sign-in'],
  ];
  for (const [path, ...clicks] of stops) {
    await test.step(path, async () => {
      await page.goto(path);
      await page.locator('h1').waitFor();
      await expect(page.locator('[aria-busy=true]')).toHaveCount(0);
      for (const selector of clicks) await page.locator(selector).first().click();
      await expect(page.locator('[aria-busy=true]').or(page.getByLabel('Loading'))).toHaveCount(0);
      await check();
    });
  }
}

test.beforeAll(async ({ server, admin: _ }) => {
  for (const [description, percent] of [
    ['First.', 100],
    ['Second.', 20],
    ['Third\u200b.', 0],
  ] as const) {
    const [{ id }] = await rescan(server, skillFiles('toured', { description }));
    if (percent) await ship(server, id, { percent });
  }
  await server.execute('compose_order_reply', { order_id: ORDER }, { subject: 'tour' });
  await server.execute('hostile', { text: 'it broke' }, { subject: 'tour' });
});

async function expectAccessible(page: Page): Promise<void> {
  const { violations } = await new AxeBuilder({ page })
    .options({ resultTypes: ['violations'] })
    .setLegacyMode()
    .analyze();
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  expect.soft(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
}

test('in light, on a desktop, no screen has a serious accessibility fault', async ({ page }) => {
  await tour(page, () => expectAccessible(page));
});

test('in dark, on a phone, no screen has one either, or scrolls sideways', async ({ page }) => {
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.setViewportSize({ width: 375, height: 750 });
  await tour(page, async () => {
    await expect(page.locator('html')).toHaveClass(/dark/);
    expect.soft(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
    await expectAccessible(page);
  });
});

test('a read that fails says so, and can be tried again', async ({ page, refusals }) => {
  refusals.push(503, 404);
  const json = { title: 'Unavailable', status: 503, detail: '', code: 'database_unavailable' };
  await page.route('**/api/v1/skills', (route) => route.fulfill({ status: 503, json }));
  await page.goto('/skills');
  await expect(page.getByText('The server cannot reach its database.')).toBeVisible();
  await page.unrouteAll();
  await button(page, 'Try again').click();
  await expect(rows(page).first()).toBeVisible();

  await page.route('**/api/v1/status', (route) => route.fulfill({ status: 503, json }));
  await expect(page.getByText("Agents' calls go on")).toBeVisible();
  await page.unrouteAll();

  await page.goto('/skills/nothing');
  await expect(page.getByText('No skill is named nothing')).toBeVisible();
  await page.goto('/nothing');
  await expect(page.getByRole('heading')).toHaveText('No such page');
});

test.describe('in a Chinese browser', () => {
  test.use({ locale: 'zh-CN' });

  test('the console speaks Chinese, and keeps another choice of language or theme', async ({ page }) => {
    await page.goto('/skills');
    await expect(page.getByRole('heading', { level: 1 })).toHaveText('技能');
    await expect(page.locator('html')).toHaveAttribute('lang', 'zh-CN');
    await link(page, '设置').click();
    await link(page, '我的账号').click();
    await page.getByRole('radio', { name: '深色' }).click();
    await page.getByRole('radio', { name: 'English' }).click();
    await expect(page.getByRole('heading', { level: 1 })).toHaveText('Settings');
    await page.reload();
    await expect(page).toHaveTitle('Settings · SkillOps');
    await expect(page.locator('html')).toHaveClass(/dark/);
  });
});
