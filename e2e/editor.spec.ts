import type { Page } from '@playwright/test';
import { says, ship } from '@/lib/testing/releases';
import { button, expect, field, figure, link, test } from './fixtures';

const choose = (page: Page, kind: string) => page.getByRole('radio', { name: kind }).click();

test('code is written, rejected, revised and edited, and CodeMirror loads only for that', async ({ page, server }) => {
  const scripts: Promise<string>[] = [];
  page.on('response', (response) => response.url().endsWith('.js') && scripts.push(response.text().catch(() => '')));
  const hasCodeMirror = async () => (await Promise.all(scripts)).some((text) => text.includes('cm-scroller'));
  const code = field(page, 'Handler');

  await page.goto('/skills');
  await link(page, 'New skill').click();
  await field(page, 'Name').fill('say_word');
  await field(page, 'Description').fill('Says a word.');
  await choose(page, 'Flow');
  await field(page, 'Steps').fill('[');
  await expect(page.getByText('Fix these fields before sending: Steps')).toBeVisible();
  expect(await hasCodeMirror()).toBe(false);

  await choose(page, 'TypeScript');
  await code.fill('export default () => {\n  return 1 +;\n};');
  expect(await hasCodeMirror()).toBe(true);
  await expect(code).toHaveAccessibleDescription(/Line 2 has a syntax error \(Unexpected ";"\)/);
  await expect(page.locator('.cm-lintRange-error')).toHaveText('  return 1 +;');
  await expect(button(page, 'Send for review')).toBeDisabled();

  await choose(page, 'Python');
  await expect(code).toContainText('def run(params: dict)');
  await field(page, 'Read-only').focus();
  for (const _ of [1, 2]) await page.keyboard.press('Tab');
  await expect(page.locator('summary', { hasText: 'More fields' })).toBeFocused();
  await code.press('Control+a');
  // The second line is indented for the typist, and `?` and `/` are not taken for shortcuts.
  await page.keyboard.type('def run(params):\nreturn "one?/');
  await expect(code).toHaveAccessibleDescription(/Line 2 has a syntax error/);
  await page.keyboard.type('"');
  await page.keyboard.press('Escape');
  await page.keyboard.press('Tab');
  await expect(page.locator('summary', { hasText: 'More fields' })).toBeFocused();
  await page.keyboard.press('Enter');
  await field(page, 'Secrets').fill('WORD_KEY');
  const unset = page.getByRole('alert').filter({ hasText: 'The secret WORD_KEY is not set on the server' });
  await expect(unset).toBeVisible();
  await button(page, 'Send for review').click();

  await field(page, 'Comment or reason').fill('It should say two.');
  await expect(unset).toBeVisible();
  await button(page, 'Reject').click();
  await expect(page.getByText('Ada rejected')).toBeVisible();
  await link(page, 'Revise').click();
  await expect(page.getByRole('region', { name: 'What was said in the review' })).toContainText(
    /Ada rejected.*It should say two\./,
  );
  await expect(code.locator('.cm-line')).toHaveText(['def run(params):', '    return "one?/"']);
  await code.fill('def run(params):\n    return "two"');
  await button(page, 'Send for review').click();
  await page.waitForURL(/reviews/);
  await ship(server, page.url().split('/').at(-1) ?? '');

  await page.goto('/skills/say_word');
  await link(page, 'Edit').click();
  await expect(code).toContainText('return "two"');
  // `fill` selects through the DOM, and an editor that has only just loaded can undo that selection.
  await code.press('Control+a');
  await page.keyboard.insertText('def run(params):\n    return "three"');
  // Meanwhile, someone else releases a change to another field.
  await ship(
    server,
    (await server.api('POST', '/skills/say_word/versions', { changes: { summary: 'Theirs' } })).body.review_id,
  );
  const [sent] = await Promise.all([page.waitForRequest(/versions$/), button(page, 'Send for review').click()]);
  expect(sent.postDataJSON()).toMatchObject({ from: '1.0.1', changes: {} });
  await expect(figure(page, 'handler.py').locator('del, ins')).toHaveText(['two', 'three']);
  await expect(figure(page, 'summary')).toHaveCount(0);

  scripts.length = 0;
  await page.reload();
  await expect(figure(page, 'handler.py')).toBeVisible();
  await link(page, 'Playground').click();
  await page.waitForURL(/playground/);
  expect([scripts.length > 0, await hasCodeMirror()]).toEqual([true, false]);
});

test('a draft outlasts Back and a reload, and is never shown to the next person', async ({ page, server, becomes }) => {
  const handler = { language: 'typescript', code: says('stored') };
  await server.api('POST', '/skills', { name: 'say_draft', changes: { description: 'Stored.' }, handler });
  const code = field(page, 'Handler');

  // The previous release kept drafts under this key, with no owner.
  await page.addInitScript(() => {
    if (location.pathname + location.search === '/editor')
      sessionStorage.setItem('draft new', '{"name": "left_behind"}');
  });
  await page.goto('/editor');
  await expect(field(page, 'Name')).toHaveValue('');
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain('left_behind');

  await page.goto('/editor?skill=say_draft&from=1.0.0');
  await code.fill(says('discarded'));
  await button(page, 'Discard edits').click();
  await expect(code).toHaveText(says('stored'));
  await field(page, 'Summary').fill('Only for Ada');
  await code.fill(says('draft'));
  await link(page, 'Traces').click();
  await page.waitForURL(/traces/);
  await page.goBack();
  await expect(code).toHaveText(says('draft'));
  await page.reload();
  await expect(code).toHaveText(says('draft'));
  await expect(field(page, 'Summary')).toHaveValue('Only for Ada');

  await page.goto('about:blank');
  await becomes('Lin', 'author');
  await page.goto('/editor?skill=say_draft&from=1.0.0');
  await expect(code).toHaveText(says('stored'));
  await expect(field(page, 'Summary')).toHaveValue('');
});
