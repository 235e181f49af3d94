import { REAL_PROGRAM } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { startServer, type TestServer } from '@/lib/testing/server';
import { button, expect, field, figure, link, ORDER, PASSWORD, rows, test, toast } from './fixtures';

// Nobody has signed in to this install, so the usual server and its admin are not started.
test.use({ baseURL: '', storageState: { cookies: [], origins: [] } });

let fresh: TestServer;
test.beforeAll(async () => {
  test.setTimeout(600_000);
  // As on a user's first start, embedded Postgres is created in an empty folder.
  fresh = await startServer({
    program: REAL_PROGRAM,
    console: true,
    env: { DATABASE_URL: undefined, SKILLOPS_DATA_DIR: makeFolder() },
  });
});
test.afterAll(() => fresh.stop());

test('a browser that asks for the usual icon gets ours, without signing in', async ({ request }) => {
  const response = await request.get(`${fresh.url}/favicon.ico`);
  expect([response.status(), response.headers()['content-type']]).toEqual([200, 'image/svg+xml']);
});

test('open the printed link, run a skill, find its trace, switch it off and see the next call refused', async ({
  page,
}) => {
  await page.goto(fresh.setupLink);
  await field(page, 'Name').fill('Ada');
  await field(page, 'Email').fill('ada@example.com');
  await field(page, 'Password').fill(PASSWORD);
  await button(page, 'Create account').click();
  await link(page, 'Skills').click();
  await expect(rows(page)).toHaveCount(13);

  await link(page, 'query_order').click();
  await link(page, 'Run in playground').click();
  await field(page, 'order_id').fill(ORDER);
  await button(page, 'Run').click();
  await expect(figure(page, 'Envelope')).toContainText('"status": "delivered"');
  await expect(figure(page, 'Printed by the handler')).toContainText(`Found ${ORDER}`);

  await link(page, 'Traces').click();
  await page.getByRole('searchbox').fill(ORDER);
  await expect(rows(page)).toHaveCount(1);
  await rows(page).click();
  await expect(figure(page, 'Output')).toContainText('"status": "delivered"');

  await link(page, 'Skills').click();
  await page.getByRole('switch', { name: 'Enable query_order' }).click();
  await expect(page.getByRole('dialog')).toContainText('create_return_order');
  await button(page, 'Switch off').click();
  await expect(toast(page, 'query_order is off')).toBeVisible();

  await link(page, 'query_order').click();
  await link(page, 'Run in playground').click();
  await button(page, 'Use example').click();
  await button(page, 'Run').click();
  await expect(figure(page, 'Envelope')).toContainText('"code": "SKILL_DISABLED"');
  expect((await fresh.execute('query_order', { order_id: ORDER })).error?.code).toBe('SKILL_DISABLED');
});
