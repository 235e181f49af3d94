import { button, expect, field, figure, link, test } from './fixtures';

test('Connect leads from a device key and a hook to the trace of a use', async ({ page, server }) => {
  await page.goto('/connect?tab=laptops');
  for (const role of ['device', 'hook']) {
    await button(page, `Create a ${role} key`).click();
    await field(page, 'Name').fill(`${role} of laptops`);
    await page.keyboard.press('Enter');
    await expect(page.getByRole('dialog')).toBeHidden();
  }
  await field(page, 'Also send the prompt').check();
  await page.reload();
  const shown = (name: string) => figure(page, name).locator('pre').innerText();
  const [, address] = /'(.*)'/.exec(await shown('Run on the laptop')) ?? [];
  const { skills } = await (await fetch(`${address}/.well-known/agent-skills/index.json`)).json();
  const [{ url, headers }] = JSON.parse(await shown('~/.claude/settings.json')).hooks.UserPromptExpansion[0].hooks;
  const event = { hook_event_name: 'UserPromptExpansion', session_id: 'on-a-laptop', command_name: skills[0].name };
  await fetch(url, { method: 'POST', headers, body: JSON.stringify({ ...event, prompt: 'the words of a person' }) });
  await link(page, 'Open the trace').click();
  await expect(page).toHaveURL(`${server.url}/traces/on-a-laptop`);
  await expect(page.getByText('the words of a person').first()).toBeVisible();
});
