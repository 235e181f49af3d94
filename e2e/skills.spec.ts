import { writeFiles } from '@/lib/testing/files';
import { rescan, ship } from '@/lib/testing/releases';
import { skillFiles } from '@/lib/testing/skills';
import { skillFile } from './extra-skills';
import { button, expect, field, figure, filterBy, link, rows, slowDoubleClick, test, toast } from './fixtures';

test('search and filters narrow the list, and survive a reload', async ({ page }) => {
  await page.goto('/skills');
  await filterBy(page, 'Owner', 'returns-team');
  await page.getByRole('searchbox').fill('退货进度');
  await expect(page).toHaveURL(/owner=returns-team&q=/);
  await page.reload();
  await expect(rows(page)).toHaveText([/query_return_request/]);

  await page.getByRole('button', { name: /^Off/ }).click();
  await expect(page.getByText('Nothing matches')).toBeVisible();
  await button(page, 'Clear filters').click();
  await expect(link(page, 'track_shipment')).toBeVisible();
});

test('a switch acts at once, and Undo turns it back', async ({ page, server }) => {
  await page.goto('/skills');
  await page.getByRole('switch', { name: 'Enable greet' }).click();
  await expect(toast(page, 'greet is off')).toBeVisible();
  expect((await server.execute('greet')).error?.code).toBe('SKILL_DISABLED');
  await button(page, 'Undo').click();
  await expect(toast(page, 'greet is on')).toBeVisible();
  await expect(page.getByRole('switch', { name: 'Enable greet' })).toBeChecked();
  expect((await server.execute('greet')).ok).toBe(true);
});

test('a double click stops a skill once, and its reason follows into the audit log', async ({ page, server }) => {
  await page.goto('/skills?q=quote');
  const control = page.getByRole('switch', { name: 'Enable quote' });
  await slowDoubleClick(page, control, () => toast(page, 'quote is off').waitFor());
  await button(page, 'Add reason').click();
  await field(page, 'Reason').fill('Prices are stale');
  await page.keyboard.press('Enter');
  await expect(toast(page, 'The reason is in the audit log.')).toBeVisible();
  expect((await server.execute('quote')).error?.code).toBe('SKILL_DISABLED');

  await page.goto('/settings/audit?search=STALE');
  await expect(rows(page)).toHaveText([/Gave a reasonquotePrices are stale/, /Switched offquotePrices are stale/]);
  await server.api('PATCH', '/skills/quote', { enabled: true });
});

test('ticks that a search hides are announced, and come back with their rows', async ({ page }) => {
  await page.goto('/skills');
  await field(page, 'Select greet').check();
  await page.getByRole('searchbox').fill('hostile');
  await expect(page.getByRole('toolbar')).toContainText('0 selected1 ticked row is hidden, and will be left out.');
  await field(page, 'Select all').check();
  await button(page, 'Switch off').click();
  await expect(page.getByRole('dialog')).toContainText(/Switch off 1 skill.*1 ticked row is hidden/);
  await button(page, 'Cancel').click();
  await page.getByRole('searchbox').fill('');
  await expect(page.getByRole('toolbar')).toContainText('2 selected');
});

test('an import forgets its preview when the file is cleared', async ({ page }) => {
  const tools = [{ name: 'lookup', description: 'Looks a word up.', input_schema: { type: 'object' } }];
  await page.goto('/skills');
  await button(page, 'Import').click();
  const file = { name: 'tools.json', mimeType: 'application/json', buffer: Buffer.from(JSON.stringify(tools)) };
  await field(page, 'File').setInputFiles(file);
  await expect(button(page, 'Propose 1 skill')).toBeEnabled();
  await field(page, 'File').setInputFiles([]);
  await expect(button(page, 'Propose')).toBeDisabled();
  await expect(page.getByRole('dialog')).not.toContainText('lookup');
});

test('a double click on a release releases once', async ({ page, server }) => {
  const changes = { summary: 'Tracks a parcel' };
  const { review_id } = (await server.api('POST', '/skills/track_shipment/versions', { changes })).body;
  await page.goto(`/reviews/${review_id}`);
  const releases: string[] = [];
  page.on('request', (request) => request.url().endsWith('/release') && releases.push(request.url()));
  await button(page, 'Approve').click();
  await button(page, '20% first').dblclick();
  await expect(page).toHaveURL(/rollouts/);
  expect(releases).toHaveLength(1);
  await server.api('POST', '/skills/track_shipment/rollback', {});
});

test('the skills that a filter shows are switched together, and a change by somebody else shows by itself', async ({
  page,
  server,
}) => {
  await page.goto('/skills?owner=returns-team');
  const switches = rows(page).getByRole('switch');
  await field(page, 'Select all').check();
  await button(page.getByRole('toolbar'), 'Switch off').click();
  await button(page.getByRole('dialog'), 'Switch off').click();
  await expect(switches.and(page.locator('[aria-checked=true]'))).toHaveCount(0);
  const { disabled } = (await server.api('GET', '/switches')).body;
  expect([disabled.includes('create_return_order'), disabled.includes('query_order')]).toEqual([true, false]);
  await button(page, 'Undo').click();
  await expect(switches.and(page.locator('[aria-checked=false]'))).toHaveCount(0);

  await server.api('PATCH', '/skills/create_return_order', { enabled: false });
  await expect(page.getByRole('switch', { name: 'Enable create_return_order' })).not.toBeChecked();
  await server.api('PATCH', '/skills/create_return_order', { enabled: true });
});

test('chosen skills change stage together', async ({ page }) => {
  await page.goto('/skills');
  for (const name of ['hostile', 'quote']) await field(page, `Select ${name}`).check();
  await field(page, 'Change stage').selectOption('deprecated');
  await button(page, 'Change stage').click();
  await expect(rows(page).filter({ hasText: 'Deprecated' })).toHaveText([/hostile/, /quote/]);
});

test('a success rate comes with its sample size', async ({ page, server }) => {
  for (const text of ['one', 'two', 'three']) await server.execute('parse_order_context', { text });
  await server.execute('parse_order_context', {});
  await expect(async () => {
    await page.goto('/skills?state=failing&q=parse_order');
    await expect(rows(page)).toContainText('75% of 4', { timeout: 5000 });
  }).toPass();
});

test('a load problem names its file, line and remedy', async ({ page }) => {
  await page.goto('/skills');
  await page.getByText('The last scan found 1 error').click();
  await expect(page.getByRole('list', { name: 'Load problems' })).toContainText(
    /broken\/SKILL\.md:5.*nowhere.*To fix it: /,
  );
});

test('one skill shows what a model sees, its files and its graph', async ({ page, server }) => {
  await page.goto('/skills/create_return_order');
  await expect(page.getByRole('region', { name: 'Parameters' })).toContainText('^ORD[0-9]{12}$');

  await page.getByRole('tab', { name: 'What a model sees' }).click();
  const shown = await figure(page, 'create_return_order').locator('pre').innerText();
  expect(JSON.parse(shown)).toEqual((await server.api('GET', '/skills/create_return_order')).body.tool);

  await page.getByRole('tab', { name: 'Files' }).click();
  await expect(figure(page, 'create_return_order/handler.ts')).toContainText('export default');

  await page.setViewportSize({ width: 1280, height: 900 });
  await page.getByRole('tab', { name: 'Dependencies' }).click();
  await link(page, 'check_return_policy').waitFor();
  for (const node of await page.getByRole('region', { name: 'Dependencies' }).getByRole('link').all())
    await expect(node).toBeInViewport({ ratio: 0.99 });
  await link(page, 'check_return_policy').click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('check_return_policy');
});

test('an edited folder waits until it is released, and a new one can be rejected', async ({
  page,
  server,
  refusals,
}) => {
  refusals.push(404);
  writeFiles(server.skillsDir, {
    'greet/SKILL.md': skillFile('greet', 'Say hello warmly.'),
    'greet/handler.js': "export default () => ({ said: 'welcome' });",
    'newcomer/SKILL.md': `${skillFile('newcomer', 'A new skill.')}Be kind.`,
  });
  await page.goto('/skills?state=pending');
  await button(page, 'Rescan folder').click();
  await expect(rows(page)).toHaveText([/greet.*To review/, /newcomer.*Not released/]);

  await link(page, 'greet').click();
  await link(page, 'Open review').click();
  await expect(figure(page, 'description').locator('del, ins')).toHaveText(['politely', 'warmly']);
  await expect(figure(page, 'handler.js').locator('ins')).toHaveText('welcome');
  expect((await server.execute('greet')).data).toEqual({ said: 'hello' });
  await button(page, 'Approve').click();
  await button(page, 'Everyone').click();
  await button(page.getByRole('dialog'), 'Release').click();
  await expect(toast(page, 'is serving 100%')).toBeVisible();
  expect((await server.execute('greet')).data).toEqual({ said: 'welcome' });

  await page.goto('/skills/newcomer');
  await link(page, 'Open review').click();
  await field(page, 'Comment or reason').fill('Not needed.');
  await button(page, 'Reject').click();
  await expect(page.getByText('Ada rejected')).toBeVisible();
  expect((await server.execute('newcomer')).error?.code).toBe('SKILL_NOT_FOUND');
});

test('of 5,000 skills only those in view are drawn', async ({ page, server }) => {
  const [sample] = (await server.api('GET', '/skills')).body.items;
  const items = Array.from({ length: 5000 }, (_, index) => ({ ...sample, name: `skill_${index}` }));
  await page.route('**/api/v1/skills', (route) => route.fulfill({ json: { items, next_cursor: null } }));
  await page.goto('/skills');
  await expect(link(page, 'skill_0')).toBeVisible();
  await expect(async () => {
    await page.keyboard.press('End');
    await expect(link(page, 'skill_4999')).toBeInViewport({ timeout: 2000 });
  }).toPass({ timeout: 30_000 });
  expect(await rows(page).count()).toBeLessThan(100);
});

test('a flag that is flipped in the folder switches off at once, and on from the overview', async ({
  page,
  server,
}) => {
  const flagged = (enabled: boolean) => rescan(server, skillFiles('flagged', { enabled }));
  for (const { id, skill } of await flagged(true)) if (skill === 'flagged') await ship(server, id);
  await flagged(false);
  await flagged(true);
  await page.goto('/');
  const notice = page.getByRole('note').filter({ hasText: 'now enabled in its folder' });
  await expect(notice).toContainText('flagged');
  await notice.getByRole('button', { name: 'Switch on' }).click();
  await expect(notice).toBeHidden();
  expect((await server.execute('flagged')).ok).toBe(true);
});
