import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { conversationWith, outline } from '@/lib/testing/agent';
import { type ModelServer, startModelServer } from '@/lib/testing/model-server';
import { rescan, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

const ORDER = 'ORD202601010001';
const LOOK_UP = ['query_order', { order_id: ORDER }];
const order_id = { type: 'string', required: true, pattern: '^ORD[0-9]{12}$' };
const skills = {
  ...skillFiles(
    'query_order',
    { description: 'Looks up an order.', read_only: true, parameters: { order_id } },
    "export default () => ({ customer_id: 'CUS7', story: 'long '.repeat(50) });",
  ),
  ...skillFiles(
    'send_gift',
    {
      description: 'Sends a gift.',
      parameters: {
        customer_id: { type: 'string', required: true },
        size: { enum: ['small', 'extra_large'] },
        pin: { type: 'string', sensitive: true },
      },
    },
    'let sent = 0; export default () => ({ sent: ++sent });',
  ),
  ...skillFiles(
    'check_stock',
    { description: 'Checks stock.', read_only: true },
    "export default () => { throw new Error('down'); };",
  ),
};

const reference = (path) => `\${${path}}`;

let server: TestServer;
const conversation = (traceId = 'chat') => conversationWith(server, traceId);

describe('with a chat model', () => {
  let model: ModelServer;
  beforeAll(async () => {
    model = await startModelServer();
    server = await startServer({ skills, env: { SKILLOPS_LLM_URL: model.url, SKILLOPS_LLM_MODEL: 'scripted' } });
  });
  afterAll(() => server.stop().then(model.close));

  it('traces each argument to its source, and asks the operator before a write', async () => {
    const say = conversation();
    model.script = [
      LOOK_UP,
      ['send_gift', { customer_id: 'CUS7', size: 'small' }],
      'Sent.',
      ['send_gift', { customer_id: 'CUS7' }],
    ];
    expect(await say('a gift for whoever placed ord 2026-0101-0001')).toMatchObject([
      { offered: ['check_stock', 'query_order', 'send_gift'] },
      { sources: { order_id: { from: 'customer' } } },
      { envelope: { ok: true } },
      { sources: { customer_id: { from: 'result', skill: 'query_order' }, size: { from: 'model' } } },
      { type: 'question' },
    ]);
    expect(await say(true)).toMatchObject([{ envelope: { data: { sent: 1 } } }, { text: 'Sent.' }]);
    await say('another');
    expect(outline(await say(false))).toBe('declined');
  });

  it('lets the model fix an argument that a service refused', async () => {
    const text = `look up order ${ORDER}`;
    model.script = [LOOK_UP, 'Found.', LOOK_UP];
    const [route, choice, result] = await conversation('refused')(text);
    const error = { code: 'EXECUTION_FAILED', message: 'No.', retryable: false, hint: 'Fix it.', reason: 'HTTP_422' };
    const envelope = { ...result.envelope, ok: false, data: null, error: { ...error, caller_error: true } };
    const steps = [{ type: 'customer', text }, route, choice, { ...result, envelope }];
    expect((await server.api('POST', '/agent/step', { trace_id: 'refused', steps })).body.type).toBe('choice');
    expect(model.chats.at(-1).messages.at(-1).content).toContain('Fix it.');
  });

  it("sends a model's reasoning and signatures back, with a stand-in for the agent's own steps", async () => {
    let turn = 0;
    const signed = (thought_signature) => ({ extra_content: { google: { thought_signature } } });
    model.extend = ({ tool_calls, ...message }) => ({
      ...message,
      reasoning_content: `Thought ${++turn}.`,
      tool_calls: tool_calls?.map((call) => ({ ...call, ...signed(`signature-${turn}`) })),
    });
    const steps = [LOOK_UP, LOOK_UP].map(([skill, input]) => ({ skill, input }));
    model.script = [['make_plan', { steps }], LOOK_UP, 'Found.', 'Bye.'];
    const say = conversation('thinking');
    await say(`look up order ${ORDER}, and then look up that order again`);
    await say('thanks');
    const history = () => model.chats.at(-1).messages.filter(({ role }) => role === 'assistant');
    expect(history()).toMatchObject([
      { reasoning_content: 'Thought 1.', tool_calls: [signed('signature-1')] },
      {
        reasoning_content: expect.stringContaining('own rules'),
        tool_calls: [signed('skip_thought_signature_validator')],
      },
      { reasoning_content: 'Thought 2.', tool_calls: [signed('signature-2')] },
      { reasoning_content: 'Thought 3.', content: 'Found.' },
    ]);

    model.extend = (message) => ({ ...message, reasoning: 'A field of another provider.' });
    model.script = [LOOK_UP, 'Found.'];
    await conversation('plain')(`look up order ${ORDER}`);
    model.extend = undefined;
    expect(JSON.stringify(history())).toMatch(/^(?!.*(reasoning|extra_content)).*query_order/);
  });

  it.each([
    [
      'an invented identifier',
      [['query_order', { order_id: 'ORD999999999999' }], 'Which order?'],
      'route choice invented said',
    ],
    ['a part of a real one', [['send_gift', { customer_id: 'ORD2026' }], 'Who?'], 'route choice invented said'],
    ['a tool that was not offered', [['drop_tables', {}], 'Sorry.'], 'route choice not_offered said'],
    [
      'invalid parameters, twice at most',
      [['query_order', {}], ['query_order', '{"order'], ['send_gift', {}], LOOK_UP],
      `route ${'choice INVALID_PARAMS '.repeat(3)}hand_off`,
    ],
    ['a failed step', [['check_stock', {}], LOOK_UP], 'route choice EXECUTION_FAILED hand_off'],
    ['a plan that never ends', () => LOOK_UP, `route ${'choice result '.repeat(8)}hand_off`],
  ])('stops %s', async (_, script, expected) => {
    model.script = script;
    expect(outline(await conversation()(`about ${ORDER}`))).toBe(expected);
  });

  it('keeps the last three results whole, and older ones summarised', () => {
    const results = model.chats.at(-1).messages.filter(({ role }) => role === 'tool');
    expect(results.map(({ content }) => content.length > 250)).toEqual([...Array(5).fill(false), true, true, true]);
    expect(results[0].content).toContain('CUS7');
  });

  it('fills in a named field from the whole result, also once that is summarised', async () => {
    const story = ['send_gift', { customer_id: reference('1.story') }];
    model.script = [
      LOOK_UP,
      LOOK_UP,
      LOOK_UP,
      LOOK_UP,
      ['send_gift', { customer_id: reference('1.constructor') }],
      story,
    ];
    const steps = await conversation()(`about ${ORDER}`);
    expect(outline(steps.slice(-4))).toBe('choice unknown_field choice question');
    expect(steps.at(-2)).toMatchObject({
      input: { customer_id: 'long '.repeat(50) },
      sources: { customer_id: { from: 'result', skill: 'query_order', field: 'story' } },
    });
  });

  const GIFT = { skill: 'send_gift', input: { customer_id: reference('query_order.customer_id') } };
  const FIND = { skill: 'query_order', input: { order_id: ORDER } };
  const planSpanOf = async (traceId) =>
    (await server.api('GET', `/traces/${traceId}`)).body.spans.filter(({ kind }) => kind === 'plan');

  it('runs a plan in order, and records it, masked, beside its calls', async () => {
    const say = conversation('planned');
    const gift = { ...GIFT, input: { ...GIFT.input, pin: '73519' } };
    model.script = [['make_plan', { steps: [FIND, gift] }], 'Sent.'];
    const steps = await say(`find ${ORDER} and send them a gift with pin 73519`);
    expect(outline(steps)).toBe('route plan choice result choice question');
    expect(steps[4].input).toEqual({ customer_id: 'CUS7', pin: '73519' });
    const [sent] = await say(true);
    const outcome = [steps[3], sent].map(({ envelope: { skill, span_id } }) => ({ skill, span_id, status: 'done' }));
    await expect
      .poll(() => planSpanOf('planned'))
      .toMatchObject([{ input: [FIND.input, { ...GIFT.input, pin: '[masked]' }], output: outcome }]);
    expect(
      JSON.stringify(await server.sql("SELECT input, output, query FROM spans WHERE trace_id = 'planned'")),
    ).not.toContain('73519');
    const { items } = (await server.api('GET', '/traces?trace_id=planned')).body;
    expect(items.map(({ kind }) => kind)).toEqual(['call', 'call', 'call']);
    const [counted] = await server.sql(`SELECT (SELECT count(*) FROM spans WHERE kind = 'call')::int AS calls,
      (SELECT sum(calls) FROM rollups WHERE skill = '' AND width = 60)::int AS rolled_up`);
    expect(counted.rolled_up).toBe(counted.calls);
  });

  it.each([
    ['a failure', { skill: 'check_stock' }, 'choice result choice EXECUTION_FAILED hand_off', 'done failed not_run'],
    ['a skill that is not offered', { skill: 'drop_tables' }, 'not_offered said', 'not_run not_run not_run'],
  ])('stops a plan at %s', async (name, second, expected, statuses) => {
    const traceId = name.replaceAll(' ', '-');
    model.script = [['make_plan', { steps: [FIND, second, GIFT] }], 'Sorry.'];
    expect(outline(await conversation(traceId)(`find ${ORDER} and do the rest`))).toBe(`route plan ${expected}`);
    await expect
      .poll(async () => (await planSpanOf(traceId))[0]?.output.map(({ status }) => status).join(' '))
      .toBe(statuses);
  });

  it('makes a write once, however often the model repeats it', async () => {
    const say = conversation();
    model.script = () => ['send_gift', { customer_id: 'CUS7', size: 'small' }];
    expect((await say('a gift for CUS7'))[1]).toMatchObject({ left_out: { size: 'small' } });
    expect(outline(await say(true))).toBe('result done');
  });

  it('asks for a value that a plan made up, and then goes on with the plan', async () => {
    const say = conversation();
    model.script = [['make_plan', { steps: [{ ...FIND, input: { order_id: 'ORD999999999999' } }, GIFT] }]];
    expect(outline(await say('find my order and send me a gift'))).toBe('route plan choice invented asks');
    expect(outline(await say(ORDER))).toBe('route choice result choice question');
  });

  it('counts prose in place of a call as a miss, but not a question for a missing value', async () => {
    model.script = ['Your order ORD555555555555 is on its way.', 'Which order is it?', 'It is on its way.'];
    expect((await conversation()(`look up my order ${ORDER}`)).at(-1)).toMatchObject({
      miss: { query: `look up my order ${ORDER}`, skill: 'query_order' },
      invented: ['ORD555555555555'],
    });
    const say = conversation();
    expect((await say('look up my order')).at(-1)).not.toHaveProperty('miss');
    expect((await say(ORDER)).at(-1).miss.skill).toBe('query_order');

    await server.api('POST', '/evals/cases', { cases: [{ query: 'look up my order', expect_skill: 'query_order' }] });
    model.script = ['I would call query_order.'];
    const { result } = (await server.api('POST', '/evals/runs', { scored: 'model' })).body;
    expect(result.misses).toMatchObject([{ expect_skill: 'query_order', chosen: null }]);
  });

  it.each([
    ['look up my order', {}, 'route choice INVALID_PARAMS asks'],
    [`look up my order ${ORDER}`, { order_id: 'ORD1' }, 'route choice invented choice result done'],
  ])('does not pass on a tool’s words that the model repeats after "%s"', async (text, input, expected) => {
    model.script = ({ messages }) =>
      messages.at(-1).role === 'tool' ? messages.at(-1).content : ['query_order', input];
    expect(outline(await conversation()(text))).toBe(expected);
  });

  it.each(['look up my order', 'hello there'])('does not let the model ask for ever after "%s"', async (text) => {
    const say = conversation();
    model.script = () => 'Which order is it?';
    const turns = [await say(text), await say('hmm'), await say('hmm')];
    expect(turns.map(outline)).toEqual(['route said', 'route said', 'route hand_off']);
  });

  it('marks a miss when the model looks a value up, and then only says that it has acted', async () => {
    const request = `send a gift to whoever placed ${ORDER}`;
    model.script = [LOOK_UP, 'The gift is sent.', LOOK_UP, 'Shall I send it now?'];
    expect((await conversation()(request)).at(-1).miss).toEqual({ query: request, skill: 'send_gift' });
    expect((await conversation()(request)).at(-1)).not.toHaveProperty('miss');
  });

  it('offers a few skills once there are fifteen, and says when the model fails', async () => {
    const more = Array.from({ length: 12 }, (_, index) => skillFiles(`order_thing_${index}`));
    await ship(server, (await rescan(server, Object.assign({}, ...more)))[0].id);
    for (const [text, least] of [
      ['look up my order', 8],
      ['gift', 5],
    ]) {
      model.script = ['Hello.'];
      await conversation()(text);
      expect(model.chats.at(-1).tools).toHaveLength(least);
    }
    model.isDown = true;
    expect((await conversation()('hello')).at(-1)).toMatchObject({ status: 502, code: 'model_failed' });
  });
});

describe('without one', () => {
  beforeAll(async () => {
    server = await startServer({ skills });
  });
  afterAll(() => server.stop());

  it('fills what patterns, enums and results hold, and asks for the rest', async () => {
    const say = conversation();
    expect(outline(await say('sing'))).toBe('route none_fits');
    expect((await say('look up my order')).at(-1).pending.missing).toEqual(['order_id']);
    expect(outline(await say('no idea'))).toBe('route asks');
    expect(outline(await say(`是${ORDER.toLowerCase()}`))).toBe('route choice result done');
    expect(await say('send an extra large gift')).toMatchObject([
      {},
      { input: { customer_id: 'CUS7', size: 'extra_large' } },
      { type: 'question' },
    ]);
  });

  it('takes a whole answer for a free field', async () => {
    const say = conversation();
    await say('send a gift');
    expect((await say('CUS9'))[1].input).toEqual({ customer_id: 'CUS9' });
  });
});
