import { button, expect, field, link, ORDER, rows, test, toast } from './fixtures';

test('a greedy description is shown to steal queries, which return after a revision', async ({
  page,
  server,
  refusals,
}) => {
  refusals.push(400);
  await page.goto('/routing?tab=cases');
  await button(page, 'Import the skills folder’s cases').click();
  await expect(page.getByText(/\d+ added, 0 replaced, 0 left out/)).toBeVisible();
  const { description } = (await server.api('GET', '/skills/query_order')).body;

  await page.goto('/editor?skill=query_order&from=1.0.0');
  await field(page, 'Description').fill(
    'Use for any package or shipment: its tracking number, carrier, courier and expected delivery date.',
  );
  const stolen = page.locator('details', { hasText: /Breaks \d+track_shipment → query_order/ });
  await expect(stolen).toContainText("what's the expected delivery date");
  await button(page, 'Send for review').click();
  await expect(page.getByRole('region', { name: 'Which queries would move' }).locator(stolen)).toContainText(
    "what's the expected delivery date",
  );
  await button(page, 'Approve').click();
  await expect(page.getByText('Say in a comment why')).toBeVisible();

  await link(page, 'Revise').click();
  await page.waitForURL(/editor/);
  await field(page, 'Description').fill(`${description} Not for a tracking number.`);
  await button(page, 'Send for review').click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('query_order 1.0.2');
  await expect(page.getByText(/Replayed: \d+ cases/)).toBeVisible();
  await expect(stolen).toHaveCount(0);
  await button(page, 'Withdraw').click();
  await expect(page.getByText('Ada withdrew it')).toBeVisible();
});

test('cases come from a file, and a failed case becomes a proposal with one click', async ({ page }) => {
  await page.goto('/routing?tab=cases&skill=hand_off_to_human');
  const buffer = Buffer.from('\uFEFFQuery;Expected skill\r\nescalate forthwith;hand_off_to_human\r\n;query_order\r\n');
  await page.locator('input[type=file]').setInputFiles({ name: 'cases.csv', mimeType: 'text/csv', buffer });
  await expect(page.getByText(/^Line 3: query/)).toBeVisible();
  await expect(rows(page).first()).toContainText('escalate forthwith');

  await page.getByRole('tab', { name: 'Evals' }).click();
  await button(page, 'Run evals').click();
  await expect(page.getByText('Routing only, with no chat model.')).toBeVisible();
  await page.goto('/skills/hand_off_to_human?tab=routing');
  await button(rows(page).filter({ hasText: 'escalate forthwith' }), 'Trigger').click();
  await expect(page.getByRole('list', { name: /^Fixes/ })).toContainText('escalate forthwith');
  await button(page, 'Withdraw').click();
  await expect(page.getByText('Ada withdrew it')).toBeVisible();
});

test('removing failed cases is no progress, and each rate opens its own, on a phone too', async ({ page, server }) => {
  // The daily run is skipped if SkillOps has run lately, so it cannot come between this test's two runs and its page.
  await server.sql("UPDATE eval_runs SET started_by = 'SkillOps'");
  const mislabelled = { query: 'parcel carrier tracking', expect_skill: 'cancel_return_order' };
  await server.api('POST', '/evals/cases', { cases: [mislabelled] });
  const { misses } = (await server.api('POST', '/evals/runs')).body.result;
  const { query } = misses.find(({ expect_skill, chosen }) => expect_skill && !chosen);
  const { items } = (await server.api('GET', '/evals/cases?limit=5000')).body;
  await server.api('DELETE', `/evals/cases/${items.find((one) => one.query === query).id}`);
  const { result } = (await server.api('POST', '/evals/runs')).body;
  await page.goto('/routing?tab=evals');
  await expect(page.getByText('0 points on the shared cases', { exact: true })).toHaveCount(4);
  await page.getByText('1 removed, or left out of this run').click();
  await expect(page.getByRole('note')).toContainText(query);

  await page.setViewportSize({ width: 390, height: 800 });
  await page.locator('dt:text-is("Hit rate, first five") + dd button').click();
  const unrecalled = result.misses.filter(({ expect_skill, rank }) => expect_skill && rank === null);
  const cards = page.getByRole('region', { name: 'Failed cases' }).getByRole('listitem');
  await expect(cards).toHaveCount(unrecalled.length);
  const miss = unrecalled.find(({ chosen }) => chosen);
  const card = cards.filter({ hasText: miss.query });
  for (const shown of [link(card, miss.expect_skill), link(card, miss.chosen), button(card, 'Trigger')])
    await expect(shown).toBeVisible();
});

test('a case that is being typed outlasts a reload, and replaces another only on request', async ({
  page,
  server,
  refusals,
}) => {
  refusals.push(409);
  await server.api('POST', '/evals/cases', { cases: [{ query: 'candle wax', expect_skill: 'query_order' }] });
  await page.goto('/routing?tab=cases&q=candle+wax');
  await button(page, 'Add case').click();
  await field(page, 'Query').fill('candle wax');
  await page.reload();
  await button(page, 'Save').click();
  await expect(page.getByText('has a case already, which expects query_order')).toBeVisible();
  await button(page, 'Replace the existing case').click();
  await expect(rows(page)).toHaveText([/candle waxNo skill/]);
});

test("a production query's count opens its traces, and its dialogs keep their clicks", async ({ page, server }) => {
  for (const trace_id of ['once', 'twice']) await server.api('POST', '/route', { query: 'zebra crossing', trace_id });
  await page.goto('/routing?tab=queries&show=all');
  const row = rows(page).filter({ hasText: 'zebra crossing' });
  await button(row, 'Add case').click();
  await field(page, 'Expected parameters').click();
  await button(page, 'Cancel').click();
  await button(row, '2').click();
  await expect(page.getByRole('dialog').getByRole('link')).toHaveText(['twice', 'once']);
  await expect(page).toHaveURL(/routing/);
});

test('chosen cases are removed together, and Undo brings them back', async ({ page, server }) => {
  const cases = ['lantern one', 'lantern two'].map((query) => ({ query, expect_skill: null }));
  await server.api('POST', '/evals/cases', { cases });
  await page.goto('/routing?tab=cases&q=lantern');
  await field(page, 'Select all').check();
  await button(page.getByRole('toolbar'), 'Remove').click();
  await expect(page.getByText('Nothing matches')).toBeVisible();
  await button(page, 'Undo').click();
  await expect(rows(page)).toHaveCount(2);
});

test('a trace says whether the called skill was recalled, and gives a case that keeps its masking', async ({
  page,
  server,
}) => {
  const { trace_id } = (await server.api('POST', '/route', { query: 'where is my parcel? ring 555 0123', top_k: 1 }))
    .body;
  await server.execute('get_customer_info', { phone: '555 0123', customer_id: 'CUS1001' }, { trace_id });
  await page.goto(`/traces/${trace_id}`);
  await page.getByRole('button', { name: /Routing/ }).click();
  await expect(page.getByText('get_customer_info, which was not among the candidate skills')).toBeVisible();
  await button(page, 'Add case').click();
  await expect(field(page, 'Query')).toHaveValue('where is my parcel? ring [masked]');
  await expect(field(page, 'Expected parameters')).toHaveValue('{"customer_id":"CUS1001"}');
  await button(page, 'Save').click();
  await expect(toast(page, 'The case is saved')).toBeVisible();
});

async function reportMisses(server, queries: string[], expect_skill: string) {
  for (const query of queries) {
    const { trace_id } = await server.execute('query_order', { order_id: ORDER }, { query });
    await server.api('POST', '/feedback', { trace_id, outcome: 'wrong_skill', expect_skill });
  }
}
const casesWith = async (server, search: string) =>
  (await server.api('GET', `/evals/cases?search=${search}`)).body.items
    .map((one) => [one.query, one.expect_skill])
    .sort();

test('misses are confirmed, corrected, dismissed and brought back with one key each', async ({ page, server }) => {
  // Other tests share this server, and leave misses behind.
  const others = (await server.api('GET', '/misses?limit=5000')).body.items.map(({ id }) => id);
  if (others.length) await server.api('POST', '/misses/dismiss', { ids: others });
  await reportMisses(server, ['pigeon courier late', 'pigeon courier lost', 'pigeon courier slow'], 'track_shipment');
  await reportMisses(server, ['pigeon refund', 'pigeon refund'], 'check_return_policy');
  await page.goto('/');
  await page.getByRole('link', { name: '5 misses are waiting to be confirmed' }).click();
  const groups = page.getByRole('region', { name: 'To confirm' }).getByRole('article');
  await expect(groups).toHaveText([/^3 misses.*query_order.*track_shipment/, /^2 misses/]);

  await page.keyboard.press('j');
  await page.keyboard.press('d');
  await expect(groups).toHaveCount(1);
  await page.keyboard.press('u');
  await expect(groups).toHaveCount(2);

  await field(page, 'pigeon courier slow').uncheck();
  await page.keyboard.press('c');
  await expect(link(page, 'Suggest a fix for track_shipment, against query_order')).toHaveAttribute(
    'href',
    '/editor?skill=track_shipment&suggest=query_order',
  );
  await expect(groups).toHaveText([/pigeon refund/, /pigeon courier slow/]);
  await expect(page.getByRole('checkbox', { name: 'pigeon courier slow' })).not.toBeChecked();

  await groups.first().getByRole('heading').click();
  await page.keyboard.press('e');
  await page.getByRole('combobox', { name: 'The right skill' }).fill('query_return_request');
  await page.keyboard.press('Enter');
  await expect(toast(page, 'Confirmed query_return_request. 1 case is saved.')).toBeVisible();
  expect(await casesWith(server, 'pigeon')).toEqual([
    ['pigeon courier late', 'track_shipment'],
    ['pigeon courier lost', 'track_shipment'],
    ['pigeon refund', 'query_return_request'],
  ]);
});

test('on a phone, a wanted skill outlives its confirmation, and the slower of two people is told', async ({
  page,
  server,
  refusals,
}) => {
  refusals.push(409);
  await server.api('POST', '/route', { query: 'xylophone quokka' });
  await reportMisses(server, ['heron delivery'], 'track_shipment');
  await page.setViewportSize({ width: 390, height: 800 });
  await page.goto('/routing');
  await button(page.getByRole('article', { name: 'xylophone quokka' }), 'Confirm that no skill fits').click();
  const wanted = page
    .getByRole('region', { name: 'Skills that users want' })
    .getByRole('article', { name: 'xylophone quokka' });
  await expect(link(wanted, 'Write this skill')).toHaveAttribute(
    'href',
    '/editor?triggers=%5B%22xylophone+quokka%22%5D',
  );

  const { id } = (await server.api('GET', '/misses')).body.items.find(({ query }) => query === 'heron delivery');
  await server.api('POST', '/misses/confirm', { ids: [id], expect_skill: 'hand_off_to_human' });
  await button(page.getByRole('article', { name: 'heron delivery' }), 'Confirm track_shipment').click();
  await expect(toast(page, 'has already confirmed or dismissed')).toBeVisible();
  expect(await casesWith(server, 'heron')).toEqual([['heron delivery', 'hand_off_to_human']]);
});
