import { readdirSync } from 'node:fs';
import AxeBuilder from '@axe-core/playwright';
import { auth } from '@modelcontextprotocol/client';
import type { Page } from '@playwright/test';
import { SignInState } from '@/lib/testing/mcp-sign-in';
import { OAuthUpstream } from '@/lib/testing/oauth-upstream';
import { rescan, ship } from '@/lib/testing/releases';
import type { TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { button, expect, link, ORDER, rows, test } from './fixtures';

const [DESKTOP, PHONE] = [
  { width: 1440, height: 900 },
  { width: 375, height: 750 },
];

/** Each screen: its address, and what to click until it is complete. */
const STOPS: [path: string, ...clicks: string[]][] = [
  ['/', 'h2:text-is("Busiest")'],
  ['/reports/current?dimension=all', 'h2:text-is("All figures")'],
  ['/skills', 'summary', 'input[aria-label="Select all"]'],
  ['/skills/create_return_order'],
  ['/skills/handle_return_request'],
  ['/skills/handle_return_request?tab=runs'],
  ...['health', 'tool', 'files', 'dependencies', 'routing', 'calls'].map((tab) => [`/skills/query_order?tab=${tab}`]),
  ['/skills/toured?tab=history'],
  ['/playground'],
  ['/playground?skill=quote', 'button:text-is("Add item")', 'button:text-is("Run")', 'figure pre'],
  ['/traces?subject=tour', '[data-opens-row]', 'aside figure pre'],
  ['/traces/routed'],
  ['/editor', 'button:text-is("HTTP")'],
  ['/editor?skill=toured&from=1.0.0', 'summary'],
  ['/reviews'],
  ['/reviews', '[data-opens-row]', 'figure'],
  ['/approvals'],
  ['/approvals', 'main a[href^="/approvals/"]', 'h2:text-is("Decision")'],
  ['/rollouts'],
  ['/rollouts', '[data-opens-row]', 'figure'],
  ['/routing'],
  ['/routing?tab=evals'],
  ['/routing?tab=cases'],
  ['/routing?tab=scenarios', 'button:text-is("Add a scenario")'],
  ['/routing?tab=queries&show=all', 'button:text-is("Add case")'],
  ['/routing?tab=try'],
  ['/agent'],
  ['/connect'],
  ...['agents', 'openapi', 'opentelemetry', 'functions', 'laptops'].map((tab) => [`/connect?tab=${tab}`]),
  ['/connect?tab=servers', 'button:text-is("Add a server")'],
  ['/connect?tab=reference&q=execute', 'summary'],
  ['/settings', 'h2:text-is("People")'],
  ['/settings/teams'],
  ['/settings/teams?team=Shop', 'button:text-is("Add member")'],
  ['/settings/keys', 'button:text-is("Create key")'],
  ['/settings/secrets', 'button:text-is("Add secret")'],
  ['/settings/alerts'],
  ['/settings/audit', '[data-opens-row]'],
  ['/settings/account'],
  ['/sign-in'],
];

test.beforeAll(async ({ server, admin: _ }) => {
  for (const [description, percent] of [
    ['First.', 100],
    ['Second.', 20],
    ['Third\u200b.', 0],
  ] as const) {
    const [{ id }] = await rescan(server, skillFiles('toured', { description }));
    if (percent) await ship(server, id, { percent });
  }
  await ship(server, (await rescan(server, skillFiles('held', { requires_approval: true }, ECHO)))[0].id);
  await server.execute('held', { amount: 900 }, { user: 'cara' });
  await server.api('POST', '/teams', { name: 'Shop' });
  await server.api('PATCH', '/skills/toured', { team: 'Shop' });
  await server.api('POST', '/evals/import');
  await server.api('POST', '/evals/runs');
  await server.api('POST', '/route', { query: 'where is my parcel', trace_id: 'routed' });
  await server.execute('handle_return_request', { order_id: ORDER });
  await server.execute('compose_order_reply', { order_id: ORDER }, { subject: 'tour' });
  await server.execute('hostile', { text: 'it broke' }, { subject: 'tour' });
});

/** The screens whose addresses are made for one visit. */
async function oneTimeStops(server: TestServer): Promise<typeof STOPS> {
  const client = new SignInState('Desk agent', `${server.url}/callback`);
  await auth(client, { serverUrl: `${server.url}/mcp` });
  const upstream = await OAuthUpstream.start();
  await server.api('POST', '/upstreams', { name: 'notes', url: upstream.url(), oauth: {} });
  const accountLink = (await server.api('POST', '/upstreams/notes/connect')).body.url;
  upstream.stop();
  return [
    [client.opened.href, 'dl'],
    [accountLink, 'h1:has-text("notes")'],
    [(await server.api('POST', '/invitations', { role: 'viewer' })).body.url, 'input[name=password]'],
  ];
}

async function seriousFaults(page: Page): Promise<string[]> {
  const { violations } = await new AxeBuilder({ page })
    .options({ resultTypes: ['violations'] })
    .setLegacyMode()
    .analyze();
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}

test('no page has a serious accessibility fault or scrolls sideways, light on a desktop or dark on a phone', async ({
  page,
  server,
}) => {
  test.setTimeout(600_000);
  const visited = ['/settings'];
  for (const [path, ...clicks] of [...(await oneTimeStops(server)), ...STOPS]) {
    await page.setViewportSize(DESKTOP);
    await page.goto(path);
    await page.locator('h1').waitFor();
    await expect(page.locator('[aria-busy=true]')).toHaveCount(0);
    for (const selector of clicks) await page.locator(selector).first().click();
    await expect(page.locator('[aria-busy=true]').or(page.getByLabel('Loading'))).toHaveCount(0);
    visited.push(new URL(page.url()).pathname);

    for (const [colorScheme, size] of [
      ['light', DESKTOP],
      ['dark', PHONE],
    ] as const) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize(size);
      await expect(page.locator('html')).toHaveClass(colorScheme);
      await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth), path).toBe(size.width);
      expect.soft(await seriousFaults(page), `${path} in ${colorScheme}`).toEqual([]);
    }
  }

  const pages = readdirSync('app', { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('page.tsx'))
    .map((file) => `/${file.replace(/\(console\)\/|\/?page\.tsx/g, '')}`);
  const isToured = (route) => visited.some((path) => new RegExp(`^${route.replace(/\[\w+\]/, '[^/]+')}$`).test(path));
  expect(pages.filter((route) => !isToured(route))).toEqual([]);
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

  test("a call's error is in Chinese, with the model's text beside it", async ({ page, server }) => {
    const { trace_id, error } = await server.execute('query_order', {});
    await page.goto(`/traces/${trace_id}`);
    const notice = page.locator('[data-notice]', { hasText: '缺少 order_id。' });
    await expect(notice).toContainText('然后再次调用。');
    await notice.getByText('模型收到的原文').click();
    await expect(notice.locator('[lang=en]')).toHaveText(`${error.code}: ${error.message} ${error.hint}`);
  });

  test('the console speaks Chinese, and keeps another choice of language or theme', async ({ page }) => {
    await page.goto('/skills');
    await expect(page.getByRole('heading', { level: 1 })).toHaveText('技能');
    await expect(page.locator('html')).toHaveAttribute('lang', 'zh-CN');
    await page.locator('summary').first().click();
    await expect(page.getByRole('list').filter({ hasText: 'broken/SKILL.md' })).toContainText(
      '依赖 "nowhere" 不是此文件夹中的技能。',
    );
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
