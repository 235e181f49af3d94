// What an operator does, from a first start on. JOURNEY_LOCALE=zh-CN walks it in Chinese, and JOURNEY_SKILLS names a
// folder of skills to load beside the samples. Each step leaves a screenshot in test-results.
import { execSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, type Page, test } from '@playwright/test';
import { createTranslator } from 'use-intl/core';
import { packagePath } from '@/lib/platform/paths';
import { makeFolder } from '@/lib/testing/files';
import { rescan, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { messages } from '@/messages';
import { button, field, figure, link, ORDER, PASSWORD, rows, toast } from './fixtures';

const { JOURNEY_LOCALE: locale = 'en', JOURNEY_SKILLS } = process.env;
const t = createTranslator({ locale, messages: messages[locale] });
const alerts = [];
const chat = createServer(async (request, response) => response.end(String(alerts.push(await json(request)))));
const faults = [];
let server: TestServer;
let page: Page;

test.describe.configure({ mode: 'serial', timeout: 240_000 });
test.beforeAll(async ({ browser }) => {
  const skillsDir = makeFolder();
  for (const folder of [packagePath('skills'), JOURNEY_SKILLS].filter(Boolean))
    cpSync(folder, skillsDir, { recursive: true });
  server = await startServer({ skillsDir, console: true });
  await once(chat.listen(0, '127.0.0.1'), 'listening');
  page = await (await browser.newContext({ locale, baseURL: server.url })).newPage();
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
});
test.afterEach(() => expect(faults).toEqual([]));
test.afterAll(() =>
  page
    .context()
    .close()
    .then(() => Promise.all([server.stop(), chat.close()])),
);

const step = (name, work) =>
  test.step(name, async () => {
    await work();
    await expect(page.locator('[aria-busy=true]')).toHaveCount(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBe(0);
    await page.screenshot({ path: test.info().outputPath(`${name}.png`) });
  });
const press = (key, values?) => button(page, t(key, values)).click();
const confirm = (key) => button(page.getByRole('dialog'), t(key)).click();
const visit = (name) => link(page.getByRole('banner'), t(`nav.${name}`)).click();
const visitReport = () => visit('overview').then(() => link(page, t('nav.reports')).click());
const alertOn = async (topic) => {
  await expect.poll(() => alerts.some((alert) => alert.topic === topic), { timeout: 60_000 }).toBe(true);
  return alerts.find((alert) => alert.topic === topic);
};

test('the first ten minutes: sample traffic, a new skill, its release, and a call from an agent', async () => {
  await step('1 start', async () => {
    await page.goto(server.setupLink);
    await field(page, t('auth.name')).fill('Ada');
    await field(page, t('auth.email')).fill('ada@example.com');
    await field(page, t('auth.password')).fill(PASSWORD);
    await press('auth.setup.submit');
    await expect(button(page, t('sample.make'))).toBeVisible();
  });
  await step('2 sample', async () => {
    await press('sample.make');
    await expect(link(page, t('sample.read'))).toBeVisible({ timeout: 180_000 });
    await expect(page.getByRole('application').first()).toBeVisible();
  });
  await step('3 write', async () => {
    await page.keyboard.press('Control+k');
    await page.keyboard.insertText(t('editor.create'));
    await page.keyboard.press('Enter');
    await field(page, t('editor.name')).fill('check_gift_card');
    await page.getByRole('radio', { name: 'TypeScript' }).click();
    await field(page, t('editor.fields.description')).fill(
      'Use when a customer asks how much is left on a gift card. Not for refunds; use query_return_request.',
    );
    await field(page, t('editor.fields.parameters')).fill(
      'card: { type: string, required: true, description: The card number. }',
    );
    await field(page, t('editor.fields.read_only')).check();
    await field(page, t('editor.code')).fill('export default ({ card }) => ({ card, balance: 25 });');
  });
  await step('4 approve', async () => {
    await press('editor.propose');
    await press('review.approve');
    await press('release.everyone');
    await confirm('release.release');
    await expect(toast(page, 'check_gift_card')).toBeVisible();
  });
  await step('5 connect', async () => {
    await visit('connect');
    await link(page, t('connect.titles.agents')).click();
    await press('keys.create');
    await field(page, t('keys.name')).fill('support agent');
    await confirm('keys.create');
    await page.getByRole('radio', { name: 'curl' }).click();
    await expect(figure(page, 'POST /execute')).toContainText('sko_');
    const pasted = (await figure(page, 'POST /execute').locator('pre').innerText())
      .replace('query_order', 'check_gift_card')
      .replace('order_id', 'card');
    expect(JSON.parse(execSync(pasted, { stdio: 'pipe' }).toString()).data.balance).toBe(25);
    await expect(page.getByText(t('connect.connected', { skill: 'check_gift_card' }))).toBeVisible();
  });
  await step('6 alerts', async () => {
    await visitReport();
    await link(page, t('report.setUpSending')).click();
    await press('alerts.add');
    await field(page, t('alerts.name')).fill('On call');
    await field(page, t('alerts.format')).selectOption('json');
    await field(page, t('alerts.url')).fill(`http://127.0.0.1:${chat.address().port}/`);
    await confirm('alerts.add');
    await press('common.done');
  });
});

test('at 3 a.m., on a phone: from the alert to the cause, a rollback, and calls that work again', async () => {
  await page.setViewportSize({ width: 375, height: 750 });
  const broken = "import { hostname } from 'node:os';\nexport default () => hostname.carrier.track();";
  const [{ id }] = await rescan(server, { 'query_order/handler.ts': broken });
  await ship(server, id);
  const call = () => server.execute('query_order', { order_id: ORDER });
  for (let calls = 0; calls < 30; calls++) await call();
  await step('1 alert', async () => {
    await page.goto((await alertOn('failing')).url);
    await expect(rows(page).first()).toContainText('query_order');
  });
  await step('2 cause', async () => {
    await page.getByRole('link', { name: /^EXECUTION_FAILED · / }).click();
    await expect(rows(page).first()).toContainText('EXECUTION_FAILED');
    await rows(page).first().click();
    await expect(page.getByText("reading 'track'").first()).toBeVisible();
    await expect(figure(page, t('trace.stack'))).toContainText('handler.ts:2');
  });
  await step('3 stop', async () => {
    await press('common.close');
    await button(page, t('rollout.rollBack', { from: '1.0.1' })).click();
    await expect(toast(page, 'query_order')).toBeVisible();
  });
  await step('4 confirm', async () => {
    expect(await call()).toMatchObject({ ok: true, version: '1.0.0' });
    await visit('overview');
    await expect(page.getByText(t('story.states.rolled_back.text', { name: 'query_order 1.0.1' }))).toBeVisible();
    await press('story.dismiss');
    await confirm('story.dismiss');
    await expect(page.getByText(t('overview.allClear'))).toBeVisible({ timeout: 30_000 });
  });
  await page.setViewportSize({ width: 1440, height: 900 });
});

test("the sample's tour: from a group of misses to a suggested fix, 50%, its proof and the report", async () => {
  const tour = async (index) => {
    await visit('overview');
    await page
      .getByRole('list', { name: t('sample.tour.title') })
      .getByRole('link')
      .nth(index)
      .click();
  };
  await step('1 misses', async () => {
    await tour(0);
    await expect(page.getByText(t('misses.usersWant'))).toBeVisible();
    await button(page, t('misses.confirm', { skill: 'track_shipment' }))
      .first()
      .click();
    await expect(toast(page, 'track_shipment')).toBeVisible();
  });
  await step('2 suggestion', async () => {
    await tour(1);
    await expect(
      page.getByText(t('learning.estimate', { cases: 2, before: '0%', after: '100%' })).first(),
    ).toBeVisible();
    await expect(field(page, t('editor.fields.triggers'))).toHaveValue(/^where is my parcel\n.*courier/s);
    await expect(page.getByText(t('learning.fixedByCopy', { count: 1 }))).toBeVisible();
  });
  await step('3 rollout', async () => {
    await press('editor.propose');
    await press('review.approve');
    await press('release.withPlan');
    await field(page, t('release.percent')).fill('50');
    await field(page, t('release.plan')).fill('');
    // The guard withdraws up to 1 healthy candidate in 100, which would fail this test as often.
    await field(page, t('release.guard')).uncheck();
    await confirm('release.apply');
    await page.waitForURL(/rollouts\//);
    await expect(button(page, t('sample.send'))).toBeVisible();
  });
  await step('4 proof', async () => {
    // Each round nearly always proves it, and the evidence adds up.
    for (const _ of [1, 2]) await server.api('POST', '/sample/conversations', { skill: 'track_shipment' });
    await expect(page.getByText(t('rollout.selection.standing.proven.text'))).toBeVisible({ timeout: 30_000 });
  });
  await step('5 report', async () => {
    await press('rollout.promote');
    await confirm('rollout.promote');
    await expect(toast(page, 'track_shipment')).toBeVisible();
    await tour(4);
    await expect(page.getByRole('link', { name: 'track_shipment 1.0.1' }).first()).toBeVisible();
    for (const week of ['last', 'current'])
      expect(
        (await server.api('GET', `/reports/${week}`)).body.fixes.filter(({ skill }) => skill !== 'check_gift_card'),
      ).toMatchObject([{ sample: true, proven_better: true }]);
  });
  await server.api('POST', '/skills/track_shipment/rollback');
  const { items } = (await server.api('GET', '/evals/cases')).body;
  await server.api('POST', '/evals/remove', { ids: items.map(({ id }) => id) });
});

test('a complaint: from its trace to a case, a better description, its impact, 20% and everyone', async () => {
  const query = 'the courier left my order with a neighbour, who signed for it?';
  const route = async (subject?) => (await server.api('POST', '/route', { query, subject })).body;
  const { trace_id, candidates } = await route();
  expect(candidates[0].name).not.toBe('track_shipment');
  await server.execute('query_order', { order_id: ORDER }, { trace_id });
  await step('1 trace', async () => {
    await page.keyboard.press('Control+k');
    await page.keyboard.insertText(trace_id);
    await page.getByRole('option', { name: t('shell.openTrace', { text: trace_id }) }).click();
    await expect(page.getByRole('blockquote')).toHaveText(query);
  });
  await step('2 case', async () => {
    await press('cases.add');
    await field(page, t('cases.expected')).selectOption('track_shipment');
    await press('cases.save');
    await press('cases.editSkill');
    await page.waitForURL(/editor/);
  });
  await step('3 impact', async () => {
    const description = field(page, t('editor.fields.description'));
    await description.fill(
      `Use when the courier left a parcel with a neighbour, or to see who signed for it. ${await description.inputValue()}`,
    );
    await expect(
      page.getByRole('list', { name: t('impact.fixed', { count: 1 }) }).filter({ hasText: query }),
    ).toBeVisible();
  });
  await step('4 review', async () => {
    await press('editor.propose');
    await field(page, t('review.comment')).fill('The complaint is fixed.');
    await press('review.approve');
    await expect(button(page, t('release.first', { percent: 20 }))).toBeVisible();
  });
  await step('5 rollout', async () => {
    await press('release.first', { percent: 20 });
    await page.waitForURL(/rollouts\//);
    const chosen = new Set();
    for (let number = 0; number < 60; number++) {
      chosen.add((await route(`user-${number}`)).candidates[0].name);
      await server.execute('track_shipment', { order_id: ORDER }, { subject: `user-${number}` });
    }
    expect(chosen.size).toBe(2);
    await expect(page.getByRole('cell', { name: '100%' })).toHaveCount(2);
  });
  await step('6 promote', async () => {
    await press('rollout.promote');
    await confirm('rollout.promote');
    await expect.poll(async () => (await route()).decision).toBe('track_shipment');
  });
});

test('on Monday: the report, each regression to its cause, and on to the team', async () => {
  const about = (skill) => page.getByRole('article').filter({ has: page.getByRole('heading', { name: skill }) });
  await step('1 report', async () => {
    await visitReport();
    await expect(about('track_shipment')).toContainText(/INVALID_RESULT.*1\.1\.0-sample/);
    await expect(about('query_return_request')).toContainText(/query_order.*1\.1\.0-sample/);
  });
  await step('2 calls', async () => {
    await about('track_shipment')
      .getByRole('link', { name: /INVALID_RESULT/ })
      .first()
      .click();
    await expect(rows(page).first()).toContainText(/track_shipment.*INVALID_RESULT/);
  });
  await step('3 release', async () => {
    await page.goto('/skills/track_shipment?tab=health&range=30d');
    await expect(page.getByText('1.0.0 → 1.1.0-sample')).toBeVisible();
    await page.getByRole('application').first().click();
    await expect(page).toHaveURL(/traces\?skill=track_shipment&source=production&from=/);
  });
  await step('4 send', async () => {
    await visitReport();
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Markdown').click()]);
    expect(await readFile(await download.path(), 'utf8')).toContain(t('sample.included'));
    await press('report.send');
    expect((await alertOn('report')).text).toContain('track_shipment');
  });
  await step('5 tidy', async () => {
    await visit('overview');
    await press('sample.remove');
    await expect(toast(page, t('sample.removed'))).toBeVisible();
    expect((await server.api('GET', '/reports/last')).body).toMatchObject({ rows: [], has_sample: false });
    expect((await server.api('GET', '/traces?skill=check_gift_card')).body.items).toHaveLength(1);
  });
});
