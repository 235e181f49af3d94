import { button, expect, field, link, rows, test } from './fixtures';

const get = (operationId: string, tag: string) => ({
  get: { operationId, tags: [tag], summary: `The ${operationId}` },
});
const DOCUMENT = {
  openapi: '3.1.0',
  info: { title: 'Probe' },
  security: [{ token: [] }],
  components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  paths: { '/me': get('probe_me', 'people'), '/teams': get('probe_teams', 'teams'), '/echo': { trace: {} } },
};

test('an OpenAPI document leads to a review, a first call and its trace', async ({ page, server }) => {
  await page.goto('/skills');
  await button(page, 'Import').click();
  const buffer = Buffer.from(JSON.stringify(DOCUMENT));
  await field(page, 'File').setInputFiles({ name: 'probe.json', mimeType: 'application/json', buffer });
  await expect(page.getByText('does not say where its API runs')).toBeVisible();
  // The install's own API stands in for a service.
  await field(page, 'Base URL').fill(`${server.url}/api/v1`);
  await button(page, 'Read the document').click();
  await expect(page.getByText('2 of 3 selected, 1 unusable')).toBeVisible();
  await field(page, 'Tag').selectOption('teams');
  await expect(rows(page)).toHaveCount(1);
  await field(page, 'Select all').uncheck();
  await button(page, 'Continue').click();
  await button(page, 'Propose 1 skill').click();

  await button(page, 'Set OPENAPI_PROBE_TOKEN').click();
  await field(page, 'Value').fill((await server.api('POST', '/keys', { name: 'probe', role: 'agent' })).body.key);
  await page.getByRole('dialog').locator('[type=submit]').click();
  await expect(page.getByText('No secret is missing.')).toBeVisible();
  await link(page, 'Open the review').click();
  await expect(page.getByText(`OPENAPI_PROBE_TOKEN is sent to ${server.url} by probe_me.`)).toBeVisible();
  const review = new URL(page.url()).pathname;
  await server.api('POST', `${review}/approve`, { comment: 'Agreed.' });
  await server.api('POST', `${review}/release`, { percent: 100 });

  await page.goto('/connect?tab=openapi');
  await link(page, 'Try probe_me').click();
  await button(page, 'Run').click();
  await expect(page.locator('figure pre').first()).toContainText('"role": "agent"');
  await page.goto('/connect?tab=openapi');
  await link(page, 'Open the trace').click();
  await expect(page).toHaveURL(/\/traces\/\w+/);

  await page.goBack();
  await button(page, 'Import another document').click();
  await field(page, 'File').setInputFiles({ name: 'probe.json', mimeType: 'application/json', buffer });
  await expect(field(page, 'Base URL')).toHaveValue(`${server.url}/api/v1`);
  await field(page, 'Base URL').clear();
  await button(page, 'Read the document').click();
  await expect(page.getByText('does not say where its API runs')).toBeVisible();
});
