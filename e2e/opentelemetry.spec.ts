import { chatSpan, encodeSpans, newTraceId, postSpans, toolSpan } from '@/lib/testing/otlp';
import { button, expect, field, figure, link, test } from './fixtures';

test("an agent's spans lead from a key to a trace, and its tool to a review", async ({ page, server }) => {
  await page.goto('/connect?tab=opentelemetry');
  await expect(page.getByText('None so far.')).toBeVisible();
  await button(page, 'Create key').click();
  await field(page, 'Name').fill('sailor');
  await page.keyboard.press('Enter');
  await expect(page.getByText('Waiting for the first call')).toBeVisible();
  const key = /%20(\S+)/.exec(await figure(page, 'Environment').innerText())[1];

  const trace = newTraceId();
  const spans = [
    chatSpan(trace, 'Is it foggy in Bergen?'),
    toolSpan(trace, 'get_fog', { harbour: 'Bergen' }, { start: Date.now() }),
  ];
  await postSpans(server.url, key, encodeSpans(spans));
  await link(page, 'Open the trace').click();
  await expect(page.getByText('Is it foggy in Bergen?')).toBeVisible();

  await page.goBack();
  await button(page, 'Register').dblclick();
  await page.waitForURL(/reviews\/rev/);
  await expect(page.getByRole('heading', { level: 1 })).toContainText('get_fog');
  // The other tests share this server, and some of them count what waits for review.
  await server.api('POST', `/reviews/${page.url().split('/').at(-1)}/withdraw`, {});
  await page.goto('about:blank');
});
