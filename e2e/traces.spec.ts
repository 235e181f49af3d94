import { rescan, ship } from '@/lib/testing/releases';
import { DAY_MS } from '@/lib/util/time';
import { HOSTILE } from './extra-skills';
import { button, expect, field, figure, filterBy, link, rows, test } from './fixtures';

// A search that finds no call asks whether its text is a trace id.
test.use({ refusals: [404] });

test('new calls arrive by themselves, and every filter narrows the list and the chart', async ({ page, server }) => {
  const subject = 'chat 7';
  await page.goto('/traces');
  await filterBy(page, 'Subject', subject);
  await expect(page.getByText('Nothing matches')).toBeVisible();
  await server.execute('query_order', { order_id: 'ORD202601010004' }, { subject, trace_id: 'first' });
  await server.execute('query_order', { order_id: 'ORD202601010005' }, { subject });
  await server.execute('track_shipment', { order_id: 'wrong' }, { subject });
  await expect(rows(page)).toHaveCount(3);
  await expect(figure(page, 'Calls and failures over time')).toContainText(/3 calls\s*1 failure/);

  for (const [chip, text, row] of [
    ['Skill', 'track_shipment', /track_shipment/],
    ['Outcome', 'Failed', /INVALID_PARAMS/],
    ['Error code', 'INVALID_PARAMS', /wrong/],
    ['Trace ID', 'first', /ORD202601010004/],
  ] as const) {
    await filterBy(page, chip, text);
    await expect(rows(page)).toHaveText([row]);
    await button(page, `Clear filter: ${chip}`).click();
    await expect(rows(page)).toHaveCount(3);
  }

  await page.getByRole('searchbox').fill('ord202601010005');
  await expect(page).toHaveURL(/value=ord202601010005/);
  await page.reload();
  await expect(rows(page)).toHaveText([/ORD202601010005/]);
  await expect(figure(page, 'Calls and failures over time')).toContainText(/1 call\s*0 failures/);

  await field(page, 'Time range').selectOption('custom');
  await field(page, 'From').fill('2020-01-01T00:00');
  await expect(page).toHaveURL(/from=20(19|20)/);
  // What Next does when it has been slow to draw an earlier address.
  await page.evaluate(() => history.replaceState(history.state, '', '/traces'));
  await field(page, 'To').fill('2020-01-02T00:00');
  await expect(page).toHaveURL(/from=20(19|20).*to=2020/);
  await expect(page.getByText('Nothing matches')).toBeVisible();
});

test('the keyboard walks the list and its peek, and older calls load on request', async ({ page, server }) => {
  for (let grams = 1; grams <= 55; grams++) {
    await server.execute('quote', { to: { city: 'Oslo' }, parcels: [{ grams }] }, { subject: 'many' });
  }
  await page.goto('/traces?subject=many');
  await expect(rows(page).first()).toContainText('"grams":55');
  await page.keyboard.press('j');
  await page.keyboard.press('Enter');
  await expect(figure(page, 'Input')).toContainText('"grams": 55');
  await page.keyboard.press('j');
  await expect(figure(page, 'Input')).toContainText('"grams": 54');
  await link(page, 'Full page').focus();
  await page.keyboard.press('Escape');
  await expect(page.getByRole('complementary')).toBeHidden();
  await expect(button(rows(page).nth(1), 'quote')).toBeFocused();

  await button(page, 'Load older').click();
  await expect(page.getByRole('table')).toHaveAttribute('aria-rowcount', '56');
});

test('a waterfall nests the calls that a skill made', async ({ page, server }) => {
  const { trace_id } = await server.execute('compose_order_reply', { order_id: 'ORD202601010002' });
  await page.goto('/skills');
  await expect(rows(page).first()).toBeVisible();
  await page.keyboard.press('ControlOrMeta+k');
  await page.getByRole('combobox').fill(trace_id);
  await page.getByRole('option', { name: 'Open trace' }).click();
  const spans = page.getByRole('region', { name: 'Waterfall' }).getByRole('button');
  await expect(spans).toHaveText([/compose_order_reply/, /query_order/, /track_shipment/]);
  await spans.last().click();
  await expect(figure(page, 'Output')).toContainText('tracking_number');
});

test('odd ids survive every link, a trace opens on its failure, and hostile text stays text', async ({
  page,
  server,
}) => {
  const trace_id = '订单/a.b?c#d %2F 100%';
  await server.execute('greet', {}, { trace_id });
  await server.execute('hostile', { text: HOSTILE }, { trace_id, subject: HOSTILE });
  await page.goto(`/traces/${encodeURIComponent(trace_id)}`);
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(trace_id);
  await expect(figure(page, 'Printed by the handler')).toContainText(HOSTILE);
  await expect(page.locator('main').getByRole('alert')).toContainText(HOSTILE);
  await expect(page.locator('main').locator('img, b')).toHaveCount(0);

  await link(page, HOSTILE).click();
  await button(rows(page), 'hostile').click();
  await link(page, 'Full page').click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(trace_id);
  await link(page, 'Replay in playground').click();
  await expect(field(page, 'text')).toHaveValue(HOSTILE);

  await link(page, 'Open skill').click();
  await expect(page.getByRole('region', { name: 'Instructions' })).toContainText(`${HOSTILE} [a picture] a link`);
  await expect(page.locator('main').locator('img, b, a[href^=javascript]')).toHaveCount(0);
});

test('a pasted trace id is found at any age, and the id .. opens', async ({ page, server }) => {
  const started_at = new Date(Date.now() - 3 * DAY_MS).toISOString();
  const old = { trace_id: '..', skill: 'greet', started_at, latency_ms: 1, ok: true };
  await server.api('POST', '/executions', { executions: [old] });
  await server.execute('greet', {}, { trace_id: 'Pasted-Id' });
  await page.goto('/traces');
  await page.getByRole('searchbox').fill('Pasted-Id');
  await expect(rows(page)).toHaveText([/greet/]);
  await page.getByRole('searchbox').fill('..');
  await link(page, 'Open the trace').click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('..');
  await expect(page.getByRole('region', { name: 'Waterfall' })).toContainText('greet');
});

test('a number opens its calls, and failures stand under their own version', async ({ page, server }) => {
  const skill = 'check_return_policy';
  const [{ id }] = await rescan(server, { [`${skill}/notes.md`]: 'A second version, which can be rolled back.' });
  await ship(server, id);
  const started_at = new Date(Date.now() - 60_000).toISOString();
  const calls = (count: number, more: object) =>
    Array(count).fill({ trace_id: 'counted', skill, version: '0.9.0', started_at, latency_ms: 5, ok: true, ...more });
  await server.api('POST', '/executions', {
    executions: [
      ...calls(10, { version: '1.0.1' }),
      ...calls(3, { ok: false, error_code: 'EXTERNAL_TIMEOUT' }),
      ...calls(2, { fallback: true }),
      ...calls(4, { ok: false, error_code: 'SKILL_DISABLED' }),
    ],
  });
  await page.goto(`/skills/${skill}?tab=health`);
  await expect(button(page, 'Roll back 1.0.1')).toBeVisible();
  await expect(link(page, '66.7%')).toBeVisible();
  for (const [name, count] of [
    ['15', 15],
    ['4 refused calls are not counted', 4],
    ['Fallback · 2', 2],
  ] as const) {
    await link(page, name).click();
    await expect(page).toHaveURL(/traces\?.*from=.*to=/);
    await expect(rows(page)).toHaveCount(count);
    await page.goBack();
  }
  await link(page, '5 calls failed or fell back').click();
  await expect(rows(page)).toHaveText(Array(5).fill(/0\.9\.0/));
  await expect(page.getByRole('region', { name: skill }).getByRole('listitem')).toHaveText([/^0\.9\.0Not serving now/]);
  await expect(button(page, 'Roll back 1.0.1')).toBeHidden();

  await page.goto(`/traces?skill=${skill}`);
  await expect(figure(page, 'Calls and failures over time')).toContainText(
    /19 calls\s*5 failures\s*66.7% of 15 production calls succeeded/,
  );
});

test("a report's other weeks keep its view", async ({ page }) => {
  const view = 'by=owner&q=order&dimension=all';
  await page.goto(`/reports/2026-W10?${view}`);
  await link(page, 'The week before').click();
  await expect(page).toHaveURL(`/reports/2026-W09?${view}`);
});

test('a long trace opens at its latest call, with its end user and query', async ({ page, server }) => {
  const started = Date.now() - 60_000;
  const executions = Array.from({ length: 1200 }, (_, index) => ({
    trace_id: 'long-session',
    skill: 'chatty',
    ok: true,
    latency_ms: 1,
    started_at: new Date(started + index),
    user: '张三',
    query: `question ${index}`,
  }));
  await server.api('POST', '/executions', { executions });
  await page.goto('/traces/long-session');
  await expect(page.getByText('question 0', { exact: true })).toBeVisible();
  await link(page, 'List all its calls').click();
  await rows(page).first().click();
  await expect(page.getByText('question 1199')).toBeVisible();
  await expect(page.getByRole('region', { name: 'chatty' })).toContainText('张三');
});

test('a search and a count that are cut off say so, and go on when asked', async ({ page, server }) => {
  const started_at = (index: number) => new Date(Date.now() - 2 * DAY_MS - 60_000 * index).toISOString();
  const executions = Array.from({ length: 400 }, (_, index) => ({
    trace_id: `slow-${index}`,
    skill: 'slow_search',
    started_at: started_at(index),
    latency_ms: 1,
    ok: true,
    subject: index === 399 ? 'oldest' : null,
  }));
  await server.api('POST', '/executions', { executions });
  // The server then stops after its first piece, as it does on a large log.
  const withoutTime = /\/api\/v1\/(traces|stats\/volume)\?/;
  await page.route(withoutTime, async (route) => {
    const url = new URL(route.request().url());
    url.searchParams.set('timeout_ms', '0');
    await route.fulfill({ response: await route.fetch({ url: url.href }) });
  });
  await page.goto('/traces?range=7d&skill=slow_search&subject=oldest');
  await expect(page.getByText('The search took too long')).toBeVisible();
  await expect(page.getByText('Nothing matches')).toBeHidden();
  await expect(figure(page, 'Calls and failures over time')).toContainText('0+ calls');
  await page.unroute(withoutTime);
  await button(page, 'Continue searching').click();
  await expect(rows(page)).toHaveCount(1);
  await button(page, 'Count all').click();
  await expect(figure(page, 'Calls and failures over time')).toContainText(/1 call\s*0 failures/);
  await expect(page.getByText(/The search took too long|Only the calls since/)).toHaveCount(0);
});
