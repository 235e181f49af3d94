import { cpSync } from 'node:fs';
import { type APIRequestContext, test as base, expect, type Locator, type Page } from '@playwright/test';
import { packagePath } from '@/lib/platform/paths';
import { makeFolder } from '@/lib/testing/files';
import { startServer, type TestServer } from '@/lib/testing/server';
import { EXTRA_SKILLS } from './extra-skills';

export { expect };

export const PASSWORD = 'a long enough password';
const SKILLOPS_SECRET_KEY = 'the secret key of the browser tests';
export const ORDER = 'ORD202601010001';

type Cookies = Awaited<ReturnType<APIRequestContext['storageState']>>;

/** Makes an account through a one-time link, and signs `request` in as that person. */
async function join(request: APIRequestContext, server: TestServer, link: string, name: string): Promise<void> {
  const account = { email: `${name.toLowerCase()}@example.com`, password: PASSWORD };
  await server.api('POST', '/join', { ...account, name, token: new URL(link).hash.slice(1) });
  const answer = await request.post(`${server.url}/api/auth/sign-in/email`, { data: account });
  await expect(answer).toBeOK();
}

export const test = base.extend<
  {
    /** The HTTP statuses that a test means to provoke. Any other error in the browser's console fails it. */
    refusals: number[];
    becomes: (name: string, role: string) => Promise<void>;
  },
  { server: TestServer; admin: Cookies }
>({
  server: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const skillsDir = makeFolder(EXTRA_SKILLS);
      cpSync(packagePath('skills'), skillsDir, { recursive: true });
      const server = await startServer({ skillsDir, console: true, env: { SKILLOPS_SECRET_KEY } });
      await use(server);
      await server.stop();
    },
    // The first start may have to build the console.
    { scope: 'worker', timeout: 600_000 },
  ],
  admin: [
    async ({ server, playwright }, use) => {
      const request = await playwright.request.newContext();
      await join(request, server, server.setupLink, 'Ada');
      await use(await request.storageState());
    },
    { scope: 'worker' },
  ],
  baseURL: ({ server }, use) => use(server.url),
  storageState: ({ admin }, use) => use(admin),
  permissions: ['clipboard-read', 'clipboard-write'],
  // biome-ignore lint/correctness/noEmptyPattern: as above
  refusals: ({}, use) => use([]),
  becomes: ({ server, context, playwright }, use) =>
    use(async (name, role) => {
      // The cookie is replaced in one step, because an open page polls and would get a 401 in between.
      const request = await playwright.request.newContext({ storageState: { cookies: [], origins: [] } });
      await join(request, server, (await server.api('POST', '/invitations', { role })).body.url, name);
      await context.addCookies((await request.storageState()).cookies);
    }),
  page: async ({ page, refusals }, use) => {
    const errors: string[] = [];
    page.on('pageerror', (error) => errors.push(error.message));
    page.on(
      'console',
      (message) => message.type() === 'error' && errors.push(`${message.text()} ${message.location().url}`),
    );
    await use(page);
    expect(errors.filter((error) => !refusals.some((status) => error.includes(`status of ${status}`)))).toEqual([]);
  },
});

type Scope = Page | Locator;

export const button = (scope: Scope, name: string) => scope.getByRole('button', { name, exact: true });
export const link = (scope: Scope, name: string) => scope.getByRole('link', { name, exact: true });
export const field = (scope: Scope, name: string) => scope.getByLabel(name, { exact: true });
export const figure = (scope: Scope, name: string) => scope.getByRole('figure', { name, exact: true });
export const rows = (scope: Scope) => scope.locator('tbody tr[aria-rowindex]');
export const toast = (page: Page, text: string | RegExp) => page.locator('[data-sonner-toast]', { hasText: text });
export const clipboard = (page: Page) => page.evaluate(() => navigator.clipboard.readText());

/** Sets a filter chip by typing and pressing Enter. */
export async function filterBy(page: Page, chip: string, text: string): Promise<void> {
  await button(page, chip).click();
  await page.getByRole('combobox', { name: chip }).fill(text);
  await page.keyboard.press('Enter');
}

/** A double click whose second half comes only after `between`, on whatever is under the pointer by then. */
export async function slowDoubleClick(page: Page, target: Locator, between: () => Promise<unknown>): Promise<void> {
  await target.click();
  await between();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
}

/** Holds back the requests that match, as a slow network would, until the returned function is called. */
export async function holdBack(page: Page, url: string, body = ''): Promise<() => void> {
  let letGo = () => {};
  const held = new Promise<void>((resolve) => {
    letGo = resolve;
  });
  await page.route(url, async (route) => {
    if (route.request().postData()?.includes(body)) await held;
    await route.continue();
  });
  return letGo;
}

export async function signIn(page: Page, email: string, password: string): Promise<void> {
  await field(page, 'Email').fill(email);
  await field(page, 'Password').fill(password);
  await button(page, 'Sign in').click();
}
