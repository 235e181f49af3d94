import type { Page } from '@playwright/test';
import { button, expect, field, figure, link, ORDER, test } from './fixtures';

async function say(page: Page, text: string, label = 'What the customer says') {
  await field(page, label).fill(text);
  await page.keyboard.press('Enter');
}

test('without a model, the agent asks for what is missing, and asks before a write', async ({ page }) => {
  await page.goto('/agent');
  await say(page, 'what did I order');
  await expect(page.getByText('Could you give me the order number?')).toBeVisible();
  await say(page, ORDER);
  await expect(page.getByRole('log')).toContainText(/query_order.*From the customer.*delivered.*Done/s);
  await say(page, 'I want to send this back');
  await button(page, 'Decline').click();
  await expect(page.getByText('I have not made that change.')).toBeVisible();
});

const RETURNS = [
  {
    locale: 'en',
    labels: ['What the customer says', 'Allow'],
    requests: ['cancel my return', 'I want to return my order'],
    replies: [
      'Could you give me the order number?',
      'The status is cancelled.',
      /return number is RET\d+.*refund is 26\.00/,
    ],
  },
  {
    locale: 'zh-CN',
    labels: ['客户说的话', '允许'],
    requests: ['撤销我的退货', '我要退货'],
    replies: ['请提供订单号。', '状态是已取消。', /退货单号是 RET\d+.*退款是 26\.00/],
  },
];

// The order begins and ends with an open return, so the other tests of this server find it as they expect.
for (const { locale, labels, requests, replies } of RETURNS)
  test(`a return is cancelled and opened again, in ${locale}`, async ({ page, context, server }) => {
    await context.addCookies([{ name: 'skillops_locale', value: locale, url: server.url }]);
    await page.goto('/agent');
    await say(page, requests[0], labels[0]);
    await expect(page.getByText(replies[0])).toBeVisible();
    await say(page, 'ord 2026 0101 0006', labels[0]);
    await button(page, labels[1]).click();
    await expect(page.getByText(replies[1])).toBeVisible();
    await expect(page.getByRole('log')).toContainText('query_return_request.return_id');
    await say(page, requests[1], labels[0]);
    await button(page, labels[1]).click();
    await expect(page.getByText(replies[2])).toBeVisible();
  });

test('a plan stops at its first failure, and the trace shows it beside the calls', async ({ page }) => {
  const steps = page.getByRole('list', { name: 'Plan' }).getByRole('listitem');
  const outcome = [/check_return_policy.*Succeeded/, /create_return_order.*Failed/, /track_shipment.*Not run/];
  await page.goto('/agent');
  await say(page, 'can I still return ORD202601010004? please start a return and track my package');
  await expect(page.getByText('I have not gone on with the rest')).toBeVisible();
  await expect(steps).toHaveText(outcome);
  await page.getByText('Scratchpad: 1 result').click();
  await expect(figure(page, 'Result 1: check_return_policy')).toContainText('"allowed": false');

  await page.goto(await link(page, 'Trace').getAttribute('href'));
  await page.getByRole('region', { name: 'Waterfall' }).getByRole('button', { name: 'Plan' }).click();
  await expect(steps).toHaveText(outcome);
  await link(steps.first(), 'Open call').click();
  await expect(page.getByRole('heading', { name: 'check_return_policy' })).toBeVisible();
});
