import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { conversationWith, outline } from '@/lib/testing/agent';
import { startServer, type TestServer } from '@/lib/testing/server';

let server: TestServer;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

const order = (last: number) => `ORD20260101000${last}`;
const conversation = () => conversationWith(server, randomUUID());
const callsIn = (steps) => steps.filter(({ type }) => type === 'choice').map(({ skill, input }) => [skill, input]);

it.each([
  [
    'I want to return my order',
    'Could you give me the order number?',
    /^Done\. The return number is RET\d+\..*refund is 58\.00\.$/,
    'cancel my return',
    /status is cancelled/,
  ],
  ['我要退货', '请提供订单号。', /^已办好。退货单号是 RET\d+。.*退款是 58\.00。$/, '我不退了', /状态是已取消/],
])('opens a return and cancels it again: %s', async (request, question, opened, change, cancelled) => {
  const say = conversation();
  expect((await say(request)).at(-1).text).toBe(question);
  expect(callsIn(await say('ord 2026 0101 0001'))).toEqual([['create_return_order', { order_id: order(1) }]]);
  const [{ envelope }, reply] = await say(true);
  expect(reply.text).toMatch(opened);
  expect(callsIn(await say(change))).toEqual([['cancel_return_order', { return_id: envelope.data.return_id }]]);
  expect((await say(true)).at(-1).text).toMatch(cancelled);
});

it('looks up the return number, and not from the result for another order', async () => {
  const say = conversation();
  await say(`where is my refund for ${order(1)}`);
  expect(callsIn(await say(`cancel my return for ${order(6)}`)).at(-1)[1]).toEqual({ return_id: 'RET20260101000601' });

  const other = conversation();
  expect((await other('cancel my return')).at(-1).pending.missing).toEqual(['order_id']);
  expect(callsIn(await other('it is ORD 2026-0101-0006'))).toEqual([
    ['query_return_request', { order_id: order(6) }],
    ['cancel_return_order', { return_id: 'RET20260101000601' }],
  ]);
});

it('gives the policy’s answer for a return that is out of time', async () => {
  const steps = await conversation()(`Can I still return order ${order(4)}?`);
  expect(outline(steps)).toBe('route choice result done');
  expect(steps.at(-1).text).toMatch(/Allowed: no\. The 30 days for a return ended/);
});

it.each([
  [['cancel my return', "I don't have one"], /passed this to a person\. The ticket number is TIC/],
  [['我要退货', '我没有订单号'], /^已为你转接人工。工单号是 TIC/],
  [['where is my parcel', 'hmm', 'no idea'], /ticket number is TIC/],
  [['let me talk to a person'], /ticket number is TIC/],
])('opens a ticket after %j, once the operator allows it', async (messages, reply) => {
  const say = conversation();
  let steps = [];
  for (const message of messages) steps = await say(message);
  expect(outline(steps)).toBe('route choice question');
  expect(callsIn(steps)).toEqual([['hand_off_to_human', { summary: messages.join('\n') }]]);
  expect((await say(true)).at(-1)).toMatchObject({ kind: 'hand_off', text: expect.stringMatching(reply) });
});

it('claims no ticket when the operator declines it', async () => {
  const say = conversation();
  await say('let me talk to a person');
  expect(await say(false)).toMatchObject([{ kind: 'hand_off', text: expect.stringContaining('no ticket was opened') }]);
});

it('passes on a skill’s reason, and takes a corrected number', async () => {
  const say = conversation();
  expect((await say(`track my package ${order(9)}`)).at(-1).text).toContain(`There is no order ${order(9)}.`);
  expect(callsIn(await say(`sorry, ${order(2)}`))).toEqual([['track_shipment', { order_id: order(2) }]]);
});

it.each([
  [`track my package ${order(2)} and then tell me how much I paid`, ['track_shipment', 2], ['query_order', 2]],
  [`查一下 ${order(2)} 的物流，然后看看 ${order(1)} 还能退吗`, ['track_shipment', 2], ['check_return_policy', 1]],
  [`track my package ${order(1)} and ${order(2)}`, ['track_shipment', 1], ['track_shipment', 2]],
])('plans %s', async (request, ...calls) => {
  const steps = await conversation()(request);
  expect(outline(steps)).toBe('route plan choice result choice result done');
  expect(callsIn(steps)).toEqual(calls.map(([skill, last]) => [skill, { order_id: order(last) }]));
});

it('asks once for a whole plan, and stops it at the first failure', async () => {
  const say = conversation();
  expect(outline(await say('please start a return, then track my package'))).toBe('route plan asks');
  const steps = await say(order(4));
  expect(outline(steps)).toBe('route choice VALIDATE_FAILED said');
  expect(steps.at(-1).text).toMatch(/30 days.*not gone on with the rest/);
});

it.each([
  ['I changed my mind and want to cancel my return', 'cancel_return_order'],
  ['Hi, can you help me? I want to return my order', 'create_return_order'],
  [`where is my parcel? my order number is ${order(2)}`, 'track_shipment'],
  [`这个还能退吗？订单号 ${order(4)}`, 'check_return_policy'],
])('takes "%s" as one request', async (request, skill) => {
  const [, first] = await conversation()(request);
  expect(first.pending?.skill ?? first.skill).toBe(skill);
});

it('makes no plan for a request that one flow serves', async () => {
  const steps = await conversation()('return it and then send me a confirmation');
  expect(steps).toMatchObject([{ type: 'route' }, { pending: { skill: 'handle_return_request' } }]);
});
