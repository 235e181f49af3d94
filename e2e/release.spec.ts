import type { Page } from '@playwright/test';
import { rescan, says, ship } from '@/lib/testing/releases';
import type { TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { button, expect, field, figure, link, rows, test, toast } from './fixtures';

async function register(server: TestServer, name: string, frontmatter = {}): Promise<void> {
  const [{ id }] = await rescan(server, skillFiles(name, { read_only: true, ...frontmatter }, says('old')));
  await ship(server, id);
}

async function callAs(server: TestServer, skill: string, subjects: number): Promise<void> {
  for (let subject = 0; subject < subjects; subject++) await server.execute(skill, {}, { subject: `user-${subject}` });
}

async function restart(server: TestServer, page: Page): Promise<void> {
  const address = page.url();
  await page.goto('about:blank');
  Object.assign(server, await server.restart({ PORT: new URL(server.url).port }));
  await page.goto(address);
}

// With a second operator about, Ada could no longer approve her own changes in other tests.
test.afterEach(async ({ server, page }) => {
  await page.goto('about:blank');
  const people = (await server.api('GET', '/people')).body.items;
  for (const { id } of people.filter(({ name }) => name === 'Lin')) await server.api('DELETE', `/people/${id}`);
});

const measure = (page: Page, name: string) => page.getByRole('row', { name }).getByRole('cell');

test('two people edit, reject, revise, approve, release to 20%, promote and roll back', async ({
  page,
  server,
  browser,
  admin,
  becomes,
}) => {
  test.slow();
  await register(server, 'query_stock', { description: '查询商品库存。' });
  await becomes('Lin', 'operator');
  const ada = await (await browser.newContext({ storageState: admin, baseURL: server.url })).newPage();

  await page.goto('/skills/query_stock');
  await link(page, 'Edit').click();
  await page.waitForURL(/editor/);
  await field(page, 'Description').fill('查询商品价格。');
  await expect(page.getByText('Say what it is not for')).toBeVisible();
  await page.reload();
  await expect(field(page, 'Description')).toHaveValue('查询商品价格。');
  await button(page, 'Send for review').click();
  await expect(button(page, 'Approve')).toBeDisabled();

  await ada.goto('/skills');
  await ada.getByRole('link', { name: /^Changes \d+$/ }).click();
  await link(ada, 'query_stock 1.0.1').click();
  await expect(figure(ada, 'description').locator('del, ins')).toHaveText(['库存', '价格']);
  await button(ada, 'Reject').click();
  await expect(ada.getByText('Say why')).toBeVisible();
  await expect(field(ada, 'Comment or reason')).toBeFocused();
  await field(ada, 'Comment or reason').fill('It is about stock.');
  await button(ada, 'Reject').click();
  await expect(ada.getByText('Ada rejected')).toBeVisible();

  await page.reload();
  await link(page, 'Revise').click();
  await field(page, 'Description').fill('当用户询问商品库存时使用。不用于查询价格。');
  await button(page, 'Send for review').click();
  await expect(page.getByText('It is about stock.')).toBeVisible();

  await ada.reload();
  await link(ada, 'Open the latest revision').click();
  await expect(ada.getByRole('heading', { level: 1 })).toHaveText('query_stock 1.0.2');
  await button(ada, 'Approve').click();
  await button(ada, '20% first').waitFor();
  await ada.keyboard.press('Tab');
  await expect(button(ada, '20% first')).toBeFocused();
  await button(ada, '20% first').click();
  await expect(field(ada, 'Share of subjects')).toHaveValue('20');
  await expect(ada.getByRole('heading', { level: 1 })).toBeFocused();
  await ada.goto('/reviews?inbox=closed');
  await expect(link(ada, 'query_stock 1.0.1')).toBeVisible();
  await expect(link(ada, 'query_stock 1.0.2')).toHaveCount(0);
  await ada.context().close();

  await callAs(server, 'query_stock', 100);
  await page.goto('/rollouts');
  await restart(server, page);
  await link(page, 'query_stock 1.0.2').click();
  await expect(measure(page, 'Success')).toHaveText(['100%', '100%']);
  await field(page, 'Share of subjects').fill('50');
  await expect(page.getByText(/At 50%, .* the guard needs about/)).toBeVisible();
  await button(page, 'Move to 50%').click();
  await expect(toast(page, 'now serves 50%')).toBeVisible();
  await button(page, 'Promote').click();
  await button(page.getByRole('dialog'), 'Promote').click();
  await expect(page.getByText('Lin made this version stable.')).toBeVisible();
  expect((await server.execute('query_stock')).version).toBe('1.0.2');

  await page.goto('/skills/query_stock?tab=history');
  await button(page, 'Roll back 1.0.2').click();
  await expect(toast(page, 'is withdrawn')).toBeVisible();
  await restart(server, page);
  expect((await server.execute('query_stock')).version).toBe('1.0.0');
  await expect(page.getByRole('region', { name: 'Timeline' }).getByRole('listitem')).toContainText([
    /Rolled back1.0.2 → 1.0.0.*Lin/,
    /Released a version.*Lin/,
    /Changed a rollout.*50%/,
    /Started a rollout.*20%.*Ada/,
    /Approved a review.*Ada/,
    /Rejected a review.*It is about stock/,
  ]);
});

test('a broken candidate is seen in the playground, and withdrawn by the guard under real calls', async ({
  page,
  server,
}) => {
  test.slow();
  await register(server, 'query_price');
  const [{ id }] = await rescan(server, {
    'query_price/handler.ts': "export default () => { throw new Error('no price'); };",
  });
  await page.goto(`/reviews/${id}`);
  await link(page, 'Compare with stable').click();
  await button(page, 'Run').click();
  await expect(page.getByRole('region', { name: 'Stable 1.0.0' })).toContainText('"old"');
  await expect(page.getByRole('region', { name: 'Proposed 1.0.1' })).toContainText('no price');

  await page.goBack();
  await button(page, 'Approve').click();
  await button(page, 'With a plan…').click();
  await field(page, 'Share of subjects now, %').fill('20');
  await button(page, 'Apply').click();
  await expect(page.getByText('5% → 20% → 50% → 100%')).toBeVisible();
  await callAs(server, 'query_price', 150);
  await expect(page.getByText('The guard withdrew this candidate')).toBeVisible({ timeout: 20_000 });
  await expect(page.getByText('The guard stopped counting')).toBeVisible();
  await restart(server, page);
  await expect(page.getByText(/The candidate failed (\d+) of \1 calls, stable 0 of \d+/)).toBeVisible();
  const failed = measure(page, 'Failed calls').getByRole('link');
  const count = Number(await failed.textContent());
  await failed.click();
  await expect(rows(page)).toHaveCount(count);
  await expect(page.getByRole('button', { name: /^Roll back/ })).toBeHidden();
  expect((await server.api('GET', '/skills/query_price')).body).toMatchObject({ version: '1.0.0', rollout: null });
});

test('a fix to two skills is proven better, promoted as one, and listed in the weekly report', async ({
  page,
  server,
}) => {
  test.slow();
  const files = (description: string, word: string) => ({
    'parcel-word.ts': `export const word = '${word}';`,
    ...Object.assign(
      {},
      ...['track_parcel', 'find_parcel'].map((name) =>
        skillFiles(
          name,
          { read_only: true, description },
          "import { word } from '../parcel-word.ts'; export default () => word;",
        ),
      ),
    ),
  });
  const registered = await rescan(server, files('Parcels.', 'old'));
  for (const id of new Set(registered.map((review) => review.id))) await ship(server, id);
  await ship(server, (await rescan(server, files('Use when a user asks about a parcel.', 'new')))[0].id, {
    percent: 50,
  });
  await page.goto('/rollouts');
  const together = page.getByRole('region', { name: '2 skills of one review' });
  await link(together, 'track_parcel 1.0.1').click();
  await expect(page.getByText('No miss has been reported')).toBeVisible();

  // Subjects that see the old descriptions call the wrong skill.
  for (let subject = 0, misses = 0; misses < 12; subject++) {
    const { data, trace_id } = await server.execute('find_parcel', {}, { subject: `user-${subject}` });
    if (data === 'new') continue;
    await server.api('POST', '/feedback', { trace_id, outcome: 'wrong_skill', expect_skill: 'track_parcel' });
    misses++;
  }
  await expect(measure(page, 'Wrong 12')).toHaveText(['12', '0'], { timeout: 20_000 });
  await expect(page.getByText('Proven better', { exact: true })).toBeVisible();

  await link(page, 'Show them all').click();
  await expect(together).toContainText('2 are proven better');
  await button(together, 'Promote all').click();
  await button(page.getByRole('dialog'), 'Promote all').click();
  await expect(together).toBeHidden();
  await page.goto('/reports/current');
  const fix = page.getByRole('listitem').filter({ hasText: 'find_parcel 1.0.1' });
  await expect(fix).toContainText('ReleasedProven better');
  await link(fix, 'find_parcel 1.0.1').click();
  await expect(page.getByText('The candidate has fewer misses')).toBeVisible();
});

test('a rollback can be undone with its plan, and stays on the overview until someone deals with it', async ({
  page,
  server,
}) => {
  await register(server, 'query_bill');
  const { review_id } = (await server.api('POST', '/skills/query_bill/versions', { changes: { summary: 'Bills' } }))
    .body;
  await ship(server, review_id, { percent: 20, plan: [20, 60, 100], step_minutes: 7 });
  await page.goto(`/reviews/${review_id}`);
  await link(page, 'Open rollout').click();
  await button(page, 'Roll back 1.0.1').click();
  const first = page.url();
  await button(page, 'Undo').click();
  await expect(page).not.toHaveURL(first);
  await expect(page.getByText('20% → 60% → 100%, at least 7 min each')).toBeVisible();

  await server.api('POST', '/skills/query_bill/rollback', { reason: 'Agents were confused.' });
  const notice = page.getByRole('alert').filter({ hasText: 'query_bill 1.0.1 was rolled back.' });
  for (const address of [page.url(), `/reviews/${review_id}`, '/', '/skills/query_bill?tab=history']) {
    await page.goto(address);
    await expect(notice).toContainText('Agents were confused.');
    await expect(link(notice, 'Revise')).toBeVisible();
  }
  await button(page.getByRole('region', { name: 'Versions' }), 'Release again').click();
  await button(page.getByRole('dialog'), 'Release').click();
  await expect(page.getByText('20% → 60% → 100%, at least 7 min each')).toBeVisible();

  await server.api('POST', '/skills/query_bill/rollback');
  await page.goto('/');
  await button(notice, 'Dismiss').click();
  await button(page.getByRole('dialog'), 'Dismiss').click();
  await expect(notice).toBeHidden();
});

test('a skill is made in the console, released in an emergency, deprecated and archived', async ({
  page,
  server,
  refusals,
}) => {
  refusals.push(400);
  await page.goto('/skills');
  await link(page, 'New skill').click();
  await field(page, 'Name').fill('repeat_word');
  await page.getByRole('radio', { name: 'Python' }).click();
  await field(page, 'Description').fill('Repeats\u200b a word.');
  await expect(page.getByRole('alert').filter({ hasText: 'U+200B' })).toBeVisible();
  await field(page, 'Parameters').fill('word: { type: wordy }');
  await expect(field(page, 'Parameters')).toHaveAttribute('aria-invalid', 'true');
  await field(page, 'Parameters').fill('word: { type: string }');
  await button(page, 'Send for review').click();
  await button(page, 'Release unreviewed…').click();
  await field(page, 'Why it cannot wait').fill('A customer is waiting.');
  await button(page, 'Apply').click();
  await expect(page.getByText('still needs a review')).toBeVisible();
  expect((await server.execute('repeat_word', { word: 'hi' })).data).toEqual({ input: { word: 'hi' } });

  await link(page, 'repeat_word').click();
  for (const stage of ['Deprecated', 'Archived']) {
    await field(page, 'Stage').selectOption({ label: stage });
    await expect(page.getByRole('dialog')).toContainText('Ada (admin token): 1 call');
    await button(page, 'Change stage').click();
    await expect(toast(page, `is now “${stage}”`)).toBeVisible();
  }
  await page.goto('/skills?q=repeat_word');
  await page.getByText('1 archived skill').click();
  await expect(link(page, 'repeat_word')).toBeVisible();
  await expect(rows(page)).toHaveCount(0);
});
