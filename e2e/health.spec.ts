import { readFile } from 'node:fs/promises';
import { button, expect, field, link, rows, test, toast } from './fixtures';

test('sample traffic fills the overview and a report that says why, and one click removes it', async ({
  page,
  server,
}) => {
  test.slow();
  const { trace_id } = await server.execute('greet');
  await page.goto('/?from=2020-01-01T00:00:00Z&to=2020-01-02T00:00:00Z');
  await button(page, 'Make sample traffic').click();
  await expect(page.getByRole('progressbar')).toBeVisible();
  await link(page, 'Read its report').click({ timeout: 120_000 });

  const about = (skill) => page.getByRole('article').filter({ has: page.getByRole('heading', { name: skill }) });
  await expect(about('track_shipment')).toContainText(
    /INVALID_RESULT errors rose from 0.*track_shipment 1.1.0-sample was released.*rolled back/,
  );
  await expect(about('query_return_request')).toContainText(
    /query_order took \d+ queries.*query_order 1.1.0-sample was released/,
  );
  await expect(page.getByText(/query_order → check_return_policy: \d+ traces/)).toBeVisible();
  const download = page.waitForEvent('download');
  await button(page, 'Markdown').click();
  expect(await readFile(await (await download).path(), 'utf8')).toContain('> These figures include sample traffic.');
  await about('track_shipment')
    .getByRole('link', { name: /INVALID_RESULT errors/ })
    .first()
    .click();
  await expect(rows(page).first()).toContainText(/track_shipment\s*Sample\s*INVALID_RESULT/);

  await page.goto('/skills/track_shipment?tab=health&range=30d');
  await expect(page.getByRole('region', { name: 'Releases and switches' })).toContainText('1.0.0 → 1.1.0-sample');
  await page.getByRole('region', { name: 'Calls' }).getByRole('application').click();
  await expect(page).toHaveURL(/traces\?skill=track_shipment&source=production&from=/);
  await expect(rows(page).first()).toContainText('track_shipment');

  await page.goto('/');
  await button(page, 'Remove the sample').click();
  await expect(toast(page, 'sample traffic is removed')).toBeVisible();
  expect((await server.api('GET', '/reports/last')).body).toMatchObject({ rows: [], has_sample: false });
  expect((await server.api('GET', '/traces?source=sample')).body.items).toEqual([]);
  expect((await server.api('GET', `/traces/${trace_id}`)).status).toBe(200);
});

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
