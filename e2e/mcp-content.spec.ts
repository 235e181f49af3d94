import { packagePath } from '@/lib/platform/paths';
import { ship } from '@/lib/testing/releases';
import { expect, link, test } from './fixtures';

// Other files share this server.
test.afterAll(async ({ server }) => {
  const { skills } = (await server.api('GET', '/upstreams')).body.items.find(({ name }) => name === 'demo');
  for (const change of [{ stage: 'deprecated' }, { stage: 'archived' }])
    for (const name of skills) await server.api('PATCH', `/skills/${name}`, change);
  expect((await server.api('DELETE', '/upstreams/demo')).status).toBe(200);
});

test("a server's prompts are listed, and a change of one reads as text", async ({ page, server }) => {
  const command = [process.execPath, packagePath('node_modules/@modelcontextprotocol/server-everything/dist/index.js')];
  await ship(server, (await server.api('POST', '/upstreams', { name: 'demo', command })).body.reviews[0].id);
  await page.goto('/skills?q=demo.prompt');
  await expect(link(page, 'demo.prompt.args-prompt')).toBeVisible();
  await page.getByRole('searchbox').clear();
  await expect(link(page, 'demo.prompt.args-prompt')).toHaveCount(0);
  await link(page, 'Connect').click();
  await link(page, 'MCP servers').click();
  await page.getByText('4 prompts').click();
  await link(page, 'demo.prompt.resource-prompt').click();
  await expect(page.getByText('Its messages are passed on without a review.')).toBeVisible();

  const { mcp } = (await server.api('GET', '/skills/demo.prompt.args-prompt')).body.definition;
  mcp.text.messages[0].content.text = mcp.text.messages[0].content.text.replace('weather', 'traffic');
  const { review_id } = (await server.api('POST', '/skills/demo.prompt.args-prompt/versions', { changes: { mcp } }))
    .body;
  await page.goto(`/reviews/${review_id}`);
  const diff = page.getByRole('figure', { name: 'Prompt text' });
  await expect(diff.locator('del')).toHaveText('weather');
  await expect(diff.locator('ins')).toHaveText('traffic');
  await server.api('POST', `/reviews/${review_id}/reject`, { comment: 'No.' });
});
