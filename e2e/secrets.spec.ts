import { button, expect, field, test, toast } from './fixtures';

test('a missing secret is stored, replaced and removed, and its value is never shown or kept', async ({
  page,
  server,
  refusals,
}) => {
  refusals.push(400);
  const changes = {
    description: 'Gives the weather in a city.',
    secrets: ['WEATHER_KEY'],
    remote: { url: `${server.url}/healthz?key={WEATHER_KEY}` },
  };
  const { review_id } = (await server.api('POST', '/skills', { name: 'get_weather', changes })).body;
  await page.goto('/settings/secrets');
  const rowIn = (name: string) =>
    page.getByRole('region', { name }).getByRole('listitem').filter({ hasText: 'WEATHER_KEY' });
  const [missing, stored] = [rowIn('Asked for, but not set'), rowIn('Stored secrets')];
  await expect(missing).toContainText('get_weather Proposed');
  await button(missing, 'Set').click();
  await field(page, 'Value').fill('typed-in-private-1\n');
  await button(page, 'Store').dblclick();
  await expect(stored).toContainText('Set by Ada');
  await expect(missing).toBeHidden();

  await button(page, 'Add secret').click();
  await field(page, 'Name').fill('DATABASE_URL');
  await field(page, 'Value').fill('typed-in-private-2');
  await button(page, 'Store').click();
  await expect(page.getByText('DATABASE_URL is a setting of SkillOps')).toBeVisible();
  await field(page, 'Name').fill('WEATHER_KEY');
  await expect(page.getByText('This replaces the stored value of WEATHER_KEY.')).toBeVisible();
  await button(page, 'Store').click();
  await expect(page.getByRole('dialog')).toBeHidden();
  const kept = await page.evaluate(() => JSON.stringify([document.body.innerHTML, localStorage, sessionStorage]));
  expect(kept).not.toContain('typed-in-private');

  await button(stored, 'Remove').click();
  const dialog = page.getByRole('dialog');
  await expect(dialog).toContainText('get_weather');
  await dialog.getByRole('textbox').fill('WEATHER_KEY');
  await button(dialog, 'Remove').click();
  await expect(toast(page, 'WEATHER_KEY is removed')).toBeVisible();
  await expect(missing).toBeVisible();
  await server.api('POST', `/reviews/${review_id}/withdraw`);
});
