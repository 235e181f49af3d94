import type { Page, Request } from '@playwright/test';
import { ship } from '@/lib/testing/releases';
import { button, expect, link, ORDER, test } from './fixtures';

const REFUSED = /Your role cannot open this|Your role does not allow this|Only an operator can run/;

test.describe.configure({ timeout: 300_000 });

let reviews: Record<'http' | 'wording', string>;

test.beforeAll(async ({ server, admin: _ }) => {
  const propose = async (path: string, body: object) => (await server.api('POST', path, body)).body.review_id;
  const reword = (name: string) => propose(`/skills/${name}/versions`, { changes: { summary: 'New words' } });
  await ship(server, await reword('query_order'), { percent: 20 });
  const changes = { description: 'Finds a parcel.', remote: { url: `${server.url}/healthz` } };
  reviews = { wording: await reword('greet'), http: await propose('/skills', { name: 'find_parcel', changes }) };
  await server.api('POST', '/evals/cases', { cases: [{ query: 'hello there', expect_skill: 'greet' }] });
  await server.execute('query_order', { order_id: ORDER }, { trace_id: 'walk' });
});

const settled = (page: Page) =>
  page.waitForFunction(
    () => document.querySelector('h1') && !document.querySelector('[aria-busy=true], [aria-label=Loading]'),
  );

/** One address of each kind is enough: the same page with another id offers the same controls. */
function kindOf(href: string): string {
  const { pathname, searchParams } = new URL(href, 'http://console');
  const page = pathname.replace(/^\/(skills|rollouts|traces|reports)\/.+/, '/$1/one');
  return [page, searchParams.get('tab'), searchParams.get('review')].join(' ');
}

/** Returns a wait for all that a click sets off. One answer often leads to another request, or to another page. */
function watchRequests(page: Page): () => Promise<void> {
  const open = new Set<Request>();
  let started = 0;
  page.on('request', (request) => {
    if (!request.url().startsWith('http') || request.headers()['next-router-prefetch']) return;
    started++;
    open.add(request);
  });
  page.on('requestfinished', (request) => open.delete(request));
  page.on('requestfailed', (request) => open.delete(request));
  return async () => {
    for (let seen = -1; open.size > 0 || seen !== started; ) {
      seen = open.size > 0 ? -1 : started;
      await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(resolve)));
      await settled(page);
    }
  };
}

/** Presses a button, and sends the dialog that it may open. */
async function press(page: Page, name: string): Promise<void> {
  await page.evaluate((text) => {
    const buttons = [...document.querySelectorAll<HTMLElement>('main button:enabled')];
    buttons.find((one) => (one.ariaLabel ?? one.textContent) === text)?.click();
  }, name);
  const dialog = page.getByRole('dialog');
  for (const control of await dialog.locator(':is(input, textarea)[required]').all()) await control.fill('1');
  for (const submit of await dialog.locator('[type=submit]:enabled').all()) await submit.click();
}

/** Follows each kind of link, and presses each kind of button. A 403 is an error in the browser, which fails the test. */
async function walk(page: Page, start: string[]): Promise<Set<string>> {
  const addresses = new Map(start.map((href) => [kindOf(href), href]));
  const note = (href: string) => addresses.has(kindOf(href)) || addresses.set(kindOf(href), href);
  const pressed = new Set<string>();
  const quiet = watchRequests(page);
  const open = async (href: string) => {
    // As a link does. Loading each page anew would take twice as long.
    await page.evaluate((to) => Object(window).next.router.push(to), href);
    // Settings goes on to its first section.
    await page.waitForURL((url) =>
      href === '/settings' ? url.pathname.startsWith('/settings/') : kindOf(url.href) === kindOf(href),
    );
    await settled(page);
  };
  await page.goto('/');
  await settled(page);
  for (const href of addresses.values()) {
    await open(href);
    const here = page.url();
    const { links, tabs, buttons } = await page.evaluate(() => {
      const all = (selector: string) => [...document.querySelectorAll<HTMLElement>(selector)];
      return {
        links: all('a[href^="/"]:not([href^="/api"])').map((one) => one.getAttribute('href') ?? ''),
        tabs: all('[role=tab][aria-selected=false]').map(({ id }) => id.split('-trigger-')[1]),
        buttons: all('main button:enabled:not(th *, [role=tab], [role=radio], [aria-haspopup], [aria-pressed])').map(
          (one) => one.ariaLabel ?? one.textContent ?? '',
        ),
      };
    });
    for (const next of [...links, ...tabs.map((tab) => `${new URL(here).pathname}?tab=${tab}`)]) note(next);
    expect(await page.locator('body').innerText(), href).not.toMatch(REFUSED);
    for (const name of buttons) {
      if (pressed.has(name)) continue;
      pressed.add(name);
      await press(page, name);
      await quiet();
      expect(await page.locator('body').innerText(), `${name} on ${href}`).not.toMatch(REFUSED);
      await page.keyboard.press('Escape');
      if (kindOf(page.url()) !== kindOf(here)) await open(here);
    }
  }
  return new Set([...[...addresses.keys()].map((kind) => kind.trim()), ...pressed]);
}

async function inCommandMenu(page: Page): Promise<string[]> {
  await page.keyboard.press('ControlOrMeta+k');
  await expect(page.getByRole('option').first()).toBeVisible();
  const names = await page.getByRole('dialog').getByRole('option').allInnerTexts();
  return names.map((name) => name.trim()).filter((name) => /^[A-Z]/.test(name));
}

const FOR_ALL = [
  'Overview',
  'Skills',
  'Changes',
  'Approvals',
  'Routing',
  'Traces',
  'Connect',
  'Settings',
  'Weekly report',
  'Reviews',
  'Rollouts',
  'Account',
];
const START = ['/', '/skills/query_order', '/traces/walk'];

test('nothing that a viewer is offered is then refused', async ({ page, becomes }) => {
  await becomes('Vera', 'viewer');
  const met = await walk(page, START);
  expect([...met]).toEqual(
    expect.arrayContaining(['/rollouts/one', '/routing cases', `/reviews/${reviews.http}`, 'Export']),
  );
  expect(await inCommandMenu(page)).toEqual(FOR_ALL);

  for (const path of ['/agent', '/editor']) {
    await page.goto(path);
    await expect(page.getByText('Your role cannot open this')).toBeVisible();
    await expect(page.getByRole('main').getByRole('button')).toHaveCount(0);
  }
});

test('nothing that an author is offered is then refused', async ({ page, becomes }) => {
  await becomes('Arno', 'author');
  const met = await walk(page, START);
  expect([...met]).toEqual(
    expect.arrayContaining(['/agent', '/editor', `/playground  ${reviews.wording}`, 'Rescan folder', 'Run']),
  );
  expect((await inCommandMenu(page)).sort()).toEqual([...FOR_ALL, 'Playground', 'Test agent', 'New skill'].sort());

  await page.goto(`/playground?skill=find_parcel&review=${reviews.http}`);
  await expect(link(page, 'Open review')).toBeVisible();
  await expect(button(page, 'Run')).toBeHidden();
});
