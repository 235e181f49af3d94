import { execFileSync } from 'node:child_process';
import { button, clipboard, expect, field, figure, holdBack, link, ORDER, PASSWORD, signIn, test } from './fixtures';

test('the form builds nested input, and its curl command makes the same call', async ({ page, server }) => {
  const input = {
    to: { city: "L'Aquila $HOME" },
    parcels: [{ grams: 250 }],
    speed: 'fast',
    insured: false,
    extras: { a: 1 },
  };
  await page.goto('/playground');
  await button(page, 'Choose a skill').click();
  await page.getByRole('option', { name: 'quote', exact: true }).click();
  await field(page, 'city').fill(input.to.city);
  await button(page, 'Add item').click();
  await field(page, 'grams').fill('250');
  await field(page, 'speed').selectOption({ label: 'fast' });
  await field(page, 'insured').selectOption({ label: 'false' });
  await field(page, 'extras').fill('{"a":');
  await expect(button(page, 'Run')).toBeDisabled();
  await field(page, 'extras').fill('{"a": 1}');
  await page.keyboard.press('ControlOrMeta+Enter');
  expect(JSON.parse(await figure(page, 'Envelope').locator('pre').innerText()).data).toEqual(input);

  await button(page, 'Copy as curl').click();
  const env = { PATH: process.env.PATH, SKILLOPS_KEY: server.token };
  const answer = execFileSync('sh', ['-c', await clipboard(page)], { env, encoding: 'utf8', stdio: 'pipe' });
  expect(JSON.parse(answer).data).toEqual(input);
});

test('raw JSON keeps every digit through the form, and a fault is shown at its field', async ({ page }) => {
  await page.goto('/playground?skill=quote');
  await page.getByRole('radio', { name: 'JSON' }).click();
  await field(page, 'Input as JSON').fill('{"to": {}, "parcels": [{"grams": 12345678901234567891}]}');
  await page.getByRole('radio', { name: 'Form' }).click();
  await expect(field(page, 'grams')).toHaveValue('12345678901234567891');

  const sent = page.waitForRequest('**/execute');
  await button(page, 'Run').click();
  expect((await sent).postData()).toContain('"grams":12345678901234567891');
  await expect(field(page, 'city')).toHaveAccessibleDescription(/to\.city is missing/);
  await expect(page.getByText('Hint for the model')).toBeVisible();
});

test('a skill that writes runs only once it is confirmed, and a dry run needs no confirming', async ({
  page,
  server,
}) => {
  await page.goto('/playground?skill=hand_off_to_human');
  await button(page, 'Use example').click();
  await page.getByText('Trace ID, subject and end user').click();
  await field(page, 'trace_id').fill('hand-off');
  await button(page, 'Dry run').click();
  await expect(figure(page, 'Envelope')).toContainText('"dry_run": true');

  await button(page, 'Run').click();
  await expect(page.getByRole('dialog')).toContainText('opens a support ticket');
  await button(page, 'Cancel').click();
  await expect(button(page, 'Run')).toBeFocused();
  await button(page, 'Run').click();
  await button(page, 'Run for real').click();
  await expect(figure(page, 'Envelope')).toContainText('ticket_id');
  const { spans } = (await server.api('GET', '/traces/hand-off')).body;
  expect(spans.map((span) => span.dry_run)).toEqual([true, false]);

  await link(page, 'Open trace').click();
  await expect(figure(page, 'Output')).toContainText('ticket_id');
});

test('a replay asks again for what was masked, and never sends the mask', async ({ page, server }) => {
  const { trace_id } = await server.execute('get_customer_info', { customer_id: 'CUS1002', phone: '+1 555 0100 999' });
  await page.goto(`/traces/${trace_id}`);
  await expect(figure(page, 'Input')).toContainText('"phone": "[masked]"');
  await link(page, 'Replay in playground').click();
  await expect(field(page, 'customer_id')).toHaveValue('CUS1002');
  await expect(field(page, 'phone')).toHaveValue('');
  await expect(page.getByRole('note')).toContainText(/Enter them again.*phone/);

  const sent = page.waitForRequest('**/execute');
  await button(page, 'Run').click();
  expect((await sent).postDataJSON().input).toEqual({ customer_id: 'CUS1002' });
});

test('Enter runs the skill, and the input and result outlast a visit to the trace and a reload', async ({ page }) => {
  await page.goto('/playground?skill=quote');
  await field(page, 'city').fill('Oslo');
  await field(page, 'city').press('Enter');
  await expect(figure(page, 'Envelope')).toContainText('"city": "Oslo"');
  await field(page, 'extras').fill('{"a":');
  await link(page, 'Open trace').click();
  await expect(figure(page, 'Output')).toBeVisible();
  for (const comeBack of [() => page.goBack(), () => page.reload()]) {
    await comeBack();
    await expect(field(page, 'city')).toHaveValue('Oslo');
    await expect(field(page, 'extras')).toHaveValue('{"a":');
    await expect(figure(page, 'Envelope')).toContainText('"city": "Oslo"');
  }
  await field(page, 'city').press('End');
  await field(page, 'city').press('Shift+Enter');
  await expect(page.getByText('Ends with a line break')).toBeVisible();
  await button(page, 'Start over').click();
  await expect(field(page, 'city')).toHaveValue('');
  await expect(page.getByText('Nothing has run yet')).toBeVisible();
});

test('a real run that is confirmed during a dry run happens, and its result stays', async ({ page }) => {
  const letGo = await holdBack(page, '**/execute', '"dry_run":true');
  await page.goto('/playground?skill=hand_off_to_human');
  await button(page, 'Use example').click();
  await button(page, 'Dry run').click();
  await button(page, 'Run').click();
  await button(page, 'Run for real').click();
  await expect(figure(page, 'Envelope')).toContainText('ticket_id');
  const lateAnswer = page.waitForResponse('**/execute');
  letGo();
  await (await lateAnswer).finished();
  await page.reload();
  await expect(figure(page, 'Envelope')).toContainText('ticket_id');
});

test('the conversation outlasts a reload, also in the middle of a plan', async ({ page }) => {
  const letGo = await holdBack(page, '**/agent/**', '"choice"');
  await page.goto('/agent');
  await field(page, 'What the customer says').fill(`track the shipment of ${ORDER}`);
  await page.keyboard.press('Enter');
  await expect(page.getByRole('log')).toContainText('Chose');
  await field(page, 'What the customer says').fill('and then');
  await page.reload();
  letGo();
  await button(page, 'Continue').click();
  await expect(page.getByRole('log')).toContainText(new RegExp(`of ${ORDER}.*Chose.*Done`));
  await expect(field(page, 'What the customer says')).toHaveValue('and then');
  await button(page, 'New conversation').click();
  await expect(page.getByText('Say something as a customer')).toBeVisible();
});

test('what was typed outlasts a session that ends, but not a sign-out or another person', async ({
  page,
  context,
  becomes,
  refusals,
}) => {
  refusals.push(401);
  const message = field(page, 'What the customer says');
  const stored = () => page.evaluate(() => JSON.stringify(sessionStorage));
  await page.goto('/agent');
  await message.fill('from Ada');
  await page.goto('about:blank');
  await becomes('Nina', 'author');
  await page.goto('/reviews');
  await expect(page.getByRole('button', { name: 'Nina Author' })).toBeVisible();
  expect(await stored()).not.toContain('from Ada');
  await link(page, 'Playground').click();
  await link(page, 'Test agent').click();
  await expect(message).toHaveValue('');

  await message.fill('from Nina');
  await context.clearCookies();
  await signIn(page, 'nina@example.com', PASSWORD);
  await expect(message).toHaveValue('from Nina');

  await page.getByRole('button', { name: 'Nina Author' }).click();
  await page.getByRole('menuitem', { name: 'Sign out' }).click();
  await expect(page).toHaveURL('/sign-in');
  expect(await stored()).not.toContain('from Nina');
});

test('a trace id that is pasted into the command menu opens its trace, and other text finds calls', async ({
  page,
  server,
  refusals,
}) => {
  refusals.push(404);
  await server.execute('greet', {}, { trace_id: 'chat/42 ü' });
  await page.goto('/playground');
  for (const [text, address] of [
    ['chat/42 ü', '/traces/chat%2F42%20%C3%BC'],
    [ORDER, `/traces?value=${ORDER}&range=30d`],
  ] as const) {
    await page.getByRole('button', { name: 'Jump to' }).click();
    await page.keyboard.insertText(text);
    await page.keyboard.press('Enter');
    await expect(page).toHaveURL(address);
  }
});
