import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { rescan, says, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

const received = [];
let refusals = 0;
const receiver = createServer(async (request, response) => {
  const [raw, url] = [await text(request), new URL(request.url, 'http://receiver')];
  if (refusals-- > 0) return response.writeHead(500).end();
  received.push({ url, raw, body: JSON.parse(raw), headers: request.headers });
  response.end(url.pathname === '/wecom' ? '{"errcode":93000,"errmsg":"invalid webhook url"}' : '{"code":0}');
});
const hmac = (key, message) => createHmac('sha256', key).update(message).digest('base64');

let server: TestServer;
beforeAll(async () => {
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const skills = {
    ...skillFiles('steady', {}, says('fine')),
    ...skillFiles('moody', {}, "export default ({ fail }) => { if (fail) throw new Error('no'); };"),
  };
  server = await startServer({ skills, env: { SKILLOPS_NAME: '<!channel>' } });
});
afterAll(() => server.stop().then(() => receiver.close()));

const add = async (format, more?) =>
  (
    await server.api('POST', '/webhooks', {
      name: format,
      format,
      url: `http://127.0.0.1:${receiver.address().port}/${format}?key=private`,
      ...more,
    })
  ).body;
const alertsOn = (topic) =>
  expect.poll(() => received.filter(({ body }) => body.topic === topic).map(({ body }) => body.text), {
    timeout: 40_000,
  });

it('speaks each chat format, signs where the bot asks, and reads a refusal inside a 200', async () => {
  const outcomes = [];
  for (const format of ['slack', 'feishu', 'dingtalk', 'wecom']) {
    const { id } = await add(format, { secret: 'SECx', locale: format === 'slack' ? 'en' : 'zh-CN' });
    outcomes.push((await server.api('POST', `/webhooks/${id}/test`)).body.error);
    expect(JSON.stringify((await server.api('GET', '/webhooks')).body)).not.toMatch(/private|SECx/);
    await server.api('DELETE', `/webhooks/${id}`);
  }
  expect(outcomes).toEqual([null, null, null, '93000 invalid webhook url']);
  const [slack, feishu, dingtalk, wecom] = received;
  expect(slack.body.text).toContain('[SkillOps ‹!channel›] This is a test.');
  expect(feishu.body).toMatchObject({ msg_type: 'text', sign: hmac(`${feishu.body.timestamp}\nSECx`, '') });
  expect(dingtalk.url.searchParams.get('sign')).toBe(
    hmac('SECx', `${dingtalk.url.searchParams.get('timestamp')}\nSECx`),
  );
  expect(wecom.body).toMatchObject({ msgtype: 'text', text: { content: expect.stringContaining('测试') } });
});

it('sends one signed alert for a review of several skills, trying again after a failure', async () => {
  const { secret } = await add('json');
  refusals = 1;
  await rescan(server, Object.assign({}, ...[1, 2, 3, 4, 5].map((number) => skillFiles(`new_${number}`))));
  await alertsOn('review').toEqual(['Admin token proposed new_1 1.0.0 and 4 more skills for review.']);
  const { raw, headers } = received.at(-1);
  const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${raw}`;
  expect(headers['webhook-signature']).toBe(`v1,${hmac(Buffer.from(secret.slice(6), 'base64'), signed)}`);
  await expect
    .poll(async () => (await server.api('GET', '/deliveries')).body.items)
    .toMatchObject([{ status: 'delivered', attempts: 2 }]);
});

it("tells of a failing skill once, of its recovery, of a guard's rollback and of a report", {
  timeout: 120_000,
}, async () => {
  const callMoody = (count, input) => Promise.all(Array.from({ length: count }, () => server.execute('moody', input)));
  // Fewer in a row than would open its breaker.
  await callMoody(9, { fail: true });
  await alertsOn('failing').toEqual([expect.stringMatching(/^moody is failing: (\d+) of \1 calls/)]);
  expect((await server.api('GET', '/incidents')).body.items).toMatchObject([{ skill: 'moody' }]);
  await callMoody(1, {});
  await callMoody(9, { fail: true });
  await callMoody(250, {});
  await alertsOn('failing').toEqual([expect.any(String), 'moody has stopped failing.']);

  await ship(server, (await rescan(server, { 'steady/handler.ts': 'export default () => { throw 1; };' }))[0].id, {
    percent: 20,
  });
  for (let call = 0; call < 120; call++) await server.execute('steady');
  await server.api('POST', '/reports/current');
  await alertsOn('rollback').toEqual([
    expect.stringMatching(/^The guard withdrew steady 1\.0\.1\. The candidate failed \d+ of/),
  ]);
  await alertsOn('report').toEqual([expect.stringMatching(/so far\n.* calls succeeded/)]);
});
