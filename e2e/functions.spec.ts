import { SkillOps } from '../clients/typescript/dist/index.js';
import { button, expect, field, figure, link, test } from './fixtures';

test('Connect leads from a function in code to its review and its first trace', async ({ page, server }) => {
  await page.goto('/connect?tab=functions&framework=vercel_ai');
  await expect(page.getByText('Waiting for the first function…')).toBeVisible();
  await button(page, 'Create key').click();
  await field(page, 'Name').fill('Weather agent');
  await page.keyboard.press('Enter');
  await expect(figure(page, 'agent.ts')).not.toContainText('YOUR_KEY');
  const [, key] = /key: '(.*?)'/.exec(await figure(page, 'agent.ts').innerText());

  const ops = new SkillOps({ url: server.url, key });
  await ops.wrap('get_weather', () => 'sunny', { description: 'Use to get the weather.' })({});
  await ops.close();
  await expect(page.getByText('Connected. Your agent called get_weather.')).toBeVisible();
  await link(page, 'Open the review').click();
  await expect(page.getByText("Read from an agent's code by Weather agent")).toBeVisible();
  await expect(page.getByText('Use to get the weather.').first()).toBeVisible();
  await expect(link(page, 'Try it')).toHaveCount(0);
  await page.goto('/skills/get_weather');
  await expect(page.getByRole('note').filter({ hasText: "a function in an agent's code" })).toContainText(
    'reported by the key Weather agent',
  );
});
