import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { chatSpan, encodeSpans, newTraceId, otelSpan, toolSpan } from '@/lib/testing/otlp';
import { decodeRequest } from './extract';
import { OTLP_LIMITS } from './items';

const trace = newTraceId();
const json = JSON.stringify;
const decode = (body, encoding = 'protobuf', isGzipped = false) =>
  decodeRequest({ body: Buffer.from(body), encoding, isGzipped, now: Date.now() });
const itemsOf = (result) => result.chunks.flatMap((chunk) => JSON.parse(chunk.json));
const read = (...spans) => itemsOf(decode(encodeSpans(spans)));

const [INPUT, OUTPUT, QUERY] = [{ city: 'Oslo' }, { sky: 'clear' }, '奥斯陆 weather?'];
const TOOL = { name: 'weather', description: 'Gives it.', parameters: { type: 'object', required: ['city'] } };
const PARTS = json([
  { role: 'system', parts: [{ type: 'text', content: 'PRIVATE' }] },
  { role: 'user', parts: [{ type: 'text', content: 'PRIVATE, an earlier turn' }] },
  {
    role: 'user',
    parts: [
      { type: 'text', content: QUERY },
      { type: 'blob', content: 'PRIVATE' },
    ],
  },
  { role: 'user', parts: [{ type: 'tool_call_response', result: 'PRIVATE' }] },
]);
const MESSAGE = { type: 'tool', tool_call_id: 'call_1', content: json(OUTPUT) };

// The attributes are in the forms that each package writes.
it.each([
  [
    'GenAI',
    'execute_tool weather',
    {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'weather',
      'gen_ai.tool.call.arguments': json(INPUT),
      'gen_ai.tool.call.result': json(OUTPUT),
    },
    { 'gen_ai.input.messages': PARTS, 'gen_ai.tool.definitions': json([TOOL]) },
  ],
  [
    'OpenInference',
    'weather',
    {
      'openinference.span.kind': 'TOOL',
      'tool.name': 'weather',
      'input.value': json(INPUT),
      'output.value': json({ type: 'tool', data: MESSAGE }),
    },
    {
      'input.value': 'PRIVATE',
      'llm.input_messages.10.message.role': 'user',
      'llm.input_messages.10.message.contents.0.message_content.type': 'text',
      'llm.input_messages.10.message.contents.0.message_content.text': QUERY,
      'llm.input_messages.9.message.role': 'user',
      'llm.input_messages.9.message.content': 'PRIVATE',
      'llm.tools.0.tool.json_schema': json({ type: 'function', function: TOOL }),
    },
  ],
  [
    'older Traceloop',
    'weather.tool',
    {
      'traceloop.span.kind': 'tool',
      'traceloop.entity.name': 'weather',
      'traceloop.entity.input': json({ args: [], kwargs: INPUT }),
      'traceloop.entity.output': json(OUTPUT),
    },
    {
      'gen_ai.prompt.0.role': 'user',
      'gen_ai.prompt.0.content': QUERY,
      'gen_ai.prompt.1.role': 'assistant',
      'gen_ai.prompt.1.content': 'PRIVATE',
      'llm.request.functions.0.name': 'weather',
      'llm.request.functions.0.description': TOOL.description,
      'llm.request.functions.0.parameters': json(TOOL.parameters),
    },
  ],
  [
    'Traceloop on LangChain',
    'execute_tool weather',
    {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'weather',
      'gen_ai.tool.call.arguments': json({
        input_str: "{'city': 'Oslo'}",
        metadata: 'PRIVATE',
        inputs: INPUT,
        kwargs: {},
      }),
      'gen_ai.tool.call.result': json({ output: { lc: 1, kwargs: MESSAGE }, kwargs: {} }),
    },
    { 'gen_ai.input.messages': PARTS, 'gen_ai.tool.definitions': json([TOOL]) },
  ],
  [
    'AI SDK 6',
    'ai.toolCall',
    { 'ai.toolCall.name': 'weather', 'ai.toolCall.args': json(INPUT), 'ai.toolCall.result': json(OUTPUT) },
    {
      'ai.prompt': json({ system: 'PRIVATE', prompt: QUERY }),
      'ai.prompt.tools': [json({ ...TOOL, parameters: undefined, inputSchema: TOOL.parameters })],
    },
  ],
  [
    'older Pydantic AI',
    'running tool',
    { 'gen_ai.tool.name': 'weather', tool_arguments: json(INPUT), tool_response: json(OUTPUT) },
    {
      'pydantic_ai.all_messages': PARTS,
      model_request_parameters: json({
        function_tools: [{ ...TOOL, parameters: undefined, parameters_json_schema: TOOL.parameters }],
      }),
    },
  ],
])('reads %s alike in both encodings, and keeps nothing else of the prompt', (_, name, attributes, ofModel) => {
  const spans = [otelSpan(trace, { name, attributes }), otelSpan(trace, { attributes: ofModel })];
  const items = read(...spans);
  expect(items).toMatchObject([
    { type: 'call', traceId: trace, name: 'weather', input: INPUT, output: OUTPUT },
    { type: 'context', query: QUERY },
    { type: 'tool', ...TOOL },
  ]);
  expect(json(items)).not.toContain('PRIVATE');
  expect(itemsOf(decode(gzipSync(encodeSpans(spans, 'json')), 'json', true))).toEqual(items);
});

it("takes a root's input as the query only if it is what a user said", () => {
  const queryOf = (value, parent?) => read(otelSpan(trace, { parent, attributes: { 'input.value': value } }))[0]?.query;
  expect(queryOf('Hello')).toBe('Hello');
  expect(queryOf(json({ messages: [{ role: 'user', content: 'Hello' }] }))).toBe('Hello');
  expect(queryOf(json({ template: 'PRIVATE' }))).toBeUndefined();
  expect(queryOf('{"template": "PRIVATE, and cut o')).toBeUndefined();
  expect(queryOf('PRIVATE', 'a'.repeat(16))).toBeUndefined();
});

it("takes no query from a LangChain chain, which has only its conversation's first message", () => {
  const attributes = { 'llm.input_messages.0.message.role': 'user', 'llm.input_messages.0.message.content': 'First' };
  const queriesOf = (kind) => read(otelSpan(trace, { attributes: { ...attributes, 'openinference.span.kind': kind } }));
  expect(['LLM', 'CHAIN', 'AGENT'].map(queriesOf)).toMatchObject([[{ query: 'First' }], [], []]);
});

it("keeps only the tool's own message of a LangGraph command", () => {
  const outputOf = (update) => {
    const attributes = { 'gen_ai.tool.call.result': json({ graph: null, update, resume: null, goto: [] }) };
    return read(toolSpan(trace, 'a', {}, { attributes }))[0].output;
  };
  const earlier = { type: 'human', data: { content: 'PRIVATE' } };
  expect(outputOf({ messages: [earlier, { type: 'tool', data: MESSAGE }] })).toEqual(OUTPUT);
  expect([{ messages: [earlier] }, { prompt: 'PRIVATE' }, null].map(outputOf)).toEqual(Array(3).fill(undefined));
});

it('knows each sign of a failure, and an exception that was handled', () => {
  const events = [
    { name: 'exception', time: [0, 0], attributes: { 'exception.type': 'KeyError', 'exception.message': 'No key.' } },
  ];
  const errorOf = (options, more = {}) => read({ ...toolSpan(trace, 'a', {}, options), ...more })[0].error;
  expect(errorOf({ error: 'Broken.' })).toEqual({ message: 'Broken.' });
  expect(errorOf({ attributes: { 'error.type': 'tool_error' } })).toMatchObject({ code: 'tool_error' });
  expect(errorOf({ attributes: { 'error.type': 'no such card 4111' } })).toEqual({ message: '' });
  expect(errorOf({}, { events })).toEqual({ code: 'KeyError', message: 'No key.' });
  expect(errorOf({}, { events, status: { code: 1 } })).toBeUndefined();
});

it('bounds long values, and keeps the digits of a large integer', () => {
  const attributes = { 'gen_ai.tool.call.result': '{"id":12345678901234567890}' };
  const [call, context] = read(
    toolSpan(trace, 'a', 'x'.repeat(300_000), { attributes }),
    chatSpan(trace, `${'word '.repeat(399)}13800138000`),
  );
  expect(call).toMatchObject({ input: { $truncated: true, bytes: 300_002 }, output: { id: '12345678901234567890' } });
  expect(context.query).toBe('word '.repeat(399).trim());
});

it('reads JSON as general tools write it', () => {
  const span = toolSpan(trace, 'a', {}, { start: Date.now() - 5000 });
  const text = String(encodeSpans([span], 'json'));
  for (const variant of [
    `\uFEFF${text}\r\n`,
    text.replace(trace, trace.toUpperCase()),
    text.replace(trace, Buffer.from(trace, 'hex').toString('base64')),
    text.replace(/"(\d{19})"/g, '$1'),
    text.replace('{', '{"later":1,'),
  ])
    expect(itemsOf(decode(variant, 'json'))).toEqual(read(span));
});

it('refuses a body that is too large or cannot be read', () => {
  expect(decode(gzipSync(Buffer.alloc(OTLP_LIMITS.inflatedBytes + 1)), 'json', true).refusal).toBe('too_large');
  const spans = Array(OTLP_LIMITS.spans + 1).fill({});
  expect(decode(json({ resourceSpans: [{ scopeSpans: [{ spans }] }] }), 'json').refusal).toBe('too_many_spans');
  for (const body of ['[]', '{"resourceSpans":1}', '{"resource_spans":[]}', '{'])
    expect(decode(body, 'json').refusal).toBe('unreadable');
  expect(decode(encodeSpans([toolSpan(trace, 'a', {})]).subarray(0, 60)).refusal).toBe('unreadable');
  expect(decode('plain', 'json', true).refusal).toBe('unreadable');
});

it('never loses a request to one odd attribute', () => {
  const names = [
    'gen_ai.input.messages',
    'gen_ai.tool.definitions',
    'ai.prompt',
    'input.value',
    'gen_ai.tool.call.arguments',
    'gen_ai.tool.call.result',
    'tool.parameters',
    'error.type',
  ];
  const key = fc.constantFrom(
    'role',
    'parts',
    'content',
    'type',
    'kwargs',
    'args',
    'function',
    'name',
    'messages',
    'toString',
    'text',
  );
  const value = fc.anything({ key, values: [fc.constantFrom('user', 'text', null, 1, '\0')], maxDepth: 4 });
  const property = fc.property(value, (odd) => {
    const attributes = Object.fromEntries(names.map((name) => [name, json(odd)]));
    expect(read(toolSpan(trace, 'a', {}, { attributes }), otelSpan(trace, { attributes }))[0].name).toBe('a');
  });
  fc.assert(property, { seed: 20, numRuns: 100 });
});
