import { existsSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { envelopeSchema } from '@/lib/domain/call/schema';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const orderId = {
  order_id: { type: 'string', required: true, pattern: '^ORD[0-9]{4}$', description: 'The order number.' },
};
const mode = { mode: { type: 'string', default: 'fine' } };
const MISBEHAVE = `export default function run({ mode }) {
  if (mode === 'loop') for (;;);
  if (mode === 'exit') process.exit(3);
  if (mode === 'hog') for (const kept = []; ; ) kept.push(Buffer.alloc(2 ** 22, 1));
  if (mode === 'throw') throw Object.assign(new Error('Out of stock.'), { code: 'NO_STOCK', hint: 'Offer another size.', retryable: true });
  return { mode };
}`;

const skills = {
  ...skillFiles(
    'find_order',
    { read_only: true, returns: ['order_id'] },
    'export default () => ({ order_id: "ORD0001" });',
  ),
  ...skillFiles(
    'read_order',
    { read_only: true, parameters: orderId },
    'def run(order_id):\n    return {"open": order_id != "ORD0000"}',
  ),
  ...skillFiles(
    'cancel_order',
    { parameters: orderId, dependencies: ['read_order'] },
    `import { writeFileSync } from 'node:fs';
    export async function validate(input, ctx) {
      if (input.order_id === 'ORD9999') throw new Error('The check broke.');
      if (!(await ctx.call('read_order', input)).open) return 'That order is closed.';
    }
    export default (input, ctx) => { writeFileSync(ctx.dataDir + '/' + input.order_id, ''); return { key: ctx.idempotencyKey }; };`,
  ),
  ...skillFiles(
    'relay',
    { dependencies: ['read_order', 'write_badly'] },
    'export default ({ to, input }, ctx) => ctx.call(to, input);',
  ),
  ...skillFiles('read_badly', { read_only: true, parameters: mode, timeout_ms: 3000, memory_mb: 32 }, MISBEHAVE),
  ...skillFiles(
    'write_badly',
    { parameters: mode, timeout_ms: 3000, memory_mb: 32 },
    `${MISBEHAVE}\nexport const fallback = () => 'never';`,
  ),
  ...skillFiles(
    'slow',
    { read_only: true, timeout_ms: 1000 },
    `export default () => new Promise(() => {});
    export function fallback({ fail }) { if (fail) throw new Error('No cache.'); return 'cached'; }`,
  ),
  ...skillFiles(
    'promise_total',
    { returns: { type: 'object', properties: { total: { type: 'number' } }, required: ['total'] } },
    ECHO,
  ),
  ...skillFiles(
    'odd_result',
    {},
    'import datetime\ndef run(params):\n    print("noise")\n    return {"n": float("nan"), "big": 2**64, "day": datetime.date(2026, 1, 2)}',
  ),
  ...skillFiles('note_down', {}, 'def run(params, ctx):\n    ctx.shared["count"] = ctx.shared["count"] + 1'),
  ...skillFiles(
    'share_notes',
    { dependencies: ['note_down'] },
    `export default async (_, ctx) => {
      ctx.shared.count ??= 0;
      await ctx.call('note_down');
      await ctx.call('note_down');
      return ctx.shared;
    };`,
  ),
  ...skillFiles('greet'),
  'greet/references/tone.md': 'Be kind. 要友善。',
  'greet/assets/logo.png': Uint8Array.of(0x89, 0xff),
};

let server: TestServer;
beforeAll(async () => {
  server = await startServer({ skills });
});
afterAll(() => server.stop());

const spansOf = async ({ trace_id }) => (await server.api('GET', `/traces/${trace_id}`)).body.spans;
const wrote = (name) => existsSync(path.join(server.dataDir, 'skill-data', name));

describe('the envelope', () => {
  it('has the same shape for an answer and for an error', async () => {
    const answer = await server.execute('read_order', { order_id: 'ORD0001' }, { trace_id: 'mine' });
    expect(envelopeSchema.parse(answer)).toMatchObject({
      ok: true,
      skill: 'read_order',
      version: '1.0.0',
      trace_id: 'mine',
      data: { open: true },
      error: null,
      fallback: false,
      replayed: false,
    });
    const { status, body } = await server.api('POST', '/execute', { skill: 'read_ordr' });
    expect(status).toBe(200);
    expect(envelopeSchema.parse(body)).toMatchObject({
      ok: false,
      version: null,
      data: null,
      error: { code: 'SKILL_NOT_FOUND' },
    });
    expect(body.error.hint).toMatch(/^Did you mean read_order/);
  });

  it('tells a model which field, what is valid and which skill could supply it', async () => {
    const { error } = await server.execute('cancel_order', {});
    expect(error).toMatchObject({ code: 'INVALID_PARAMS', message: 'order_id is missing.', retryable: false });
    expect(error.hint).toBe(
      'order_id: The order number; string, matching ^ORD[0-9]{4}$. Get order_id from find_order, or ask the user. Then call again.',
    );
  });

  it('does not point to a skill that is switched off', async () => {
    await server.api('PATCH', '/skills/find_order', { enabled: false });
    expect((await server.execute('cancel_order', {})).error.hint).not.toContain('find_order');
  });

  it("carries a handler's own code and hint, and keeps the stack for the trace", async () => {
    const answer = await server.execute('read_badly', { mode: 'throw' });
    expect(answer.error).toEqual({
      code: 'EXECUTION_FAILED',
      message: 'Out of stock.',
      reason: 'NO_STOCK',
      hint: 'Offer another size.',
      retryable: true,
    });
    expect((await spansOf(answer))[0].error.stack).toContain('handler.ts:5');
  });

  it('refuses a result that breaks its schema, and keeps it in the trace', async () => {
    const answer = await server.execute('promise_total', { total: 'many' });
    expect(answer).toMatchObject({ data: null, error: { code: 'INVALID_RESULT', faults: [{ path: 'total' }] } });
    expect(answer.error.hint).toContain('do not call it again');
    expect((await spansOf(answer))[0].output).toEqual({ total: 'many' });
  });

  it('stays valid JSON, with every digit, whatever the handler returns or prints', async () => {
    const answer = await server.execute('odd_result');
    expect(answer.data).toEqual({ n: null, big: '18446744073709551616', day: '2026-01-02' });
    expect(answer.warnings).toHaveLength(2);
    expect((await spansOf(answer))[0].printed).toBe('noise\n');
  });

  it('refuses an argument that would be rounded', async () => {
    const { body } = await server.api(
      'POST',
      '/execute',
      '{"skill": "promise_total", "input": {"total": 9007199254740993}}',
    );
    expect(body.error).toMatchObject({ code: 'INVALID_PARAMS', faults: [{ path: 'total' }] });
    expect((await spansOf(body))[0].input).toEqual({ total: '9007199254740993' });
  });
});

describe('validate and dry runs', () => {
  it('runs the handler only when validate agrees', async () => {
    expect((await server.execute('cancel_order', { order_id: 'ORD0000' })).error).toMatchObject({
      code: 'VALIDATE_FAILED',
      message: 'That order is closed.',
    });
    expect((await server.execute('cancel_order', { order_id: 'ORD9999' })).error.code).toBe('VALIDATE_EXCEPTION');
    expect((await server.execute('cancel_order', { order_id: 'ORD0001' }, { idempotency_key: 'k1' })).data).toEqual({
      key: 'k1',
    });
    expect(['ORD0000', 'ORD9999', 'ORD0001'].map(wrote)).toEqual([false, false, true]);
  });

  it('makes every check in a dry run, and no change', async () => {
    const dry = (order_id) => server.execute('cancel_order', { order_id }, { dry_run: true });
    expect(await dry('ORD0002')).toMatchObject({ ok: true, data: null, dry_run: true });
    expect((await dry('ORD0000')).error.code).toBe('VALIDATE_FAILED');
    expect((await dry('2')).error.code).toBe('INVALID_PARAMS');
    expect(wrote('ORD0002')).toBe(false);
  });
});

describe('ctx.call', () => {
  it('makes a child span that inherits the subject', async () => {
    const answer = await server.execute(
      'relay',
      { to: 'read_order', input: { order_id: 'ORD0001' } },
      { subject: 'chat-1' },
    );
    expect(answer.data).toEqual({ open: true });
    expect(await spansOf(answer)).toMatchObject([
      { id: answer.span_id, parent_id: null },
      { skill: 'read_order', parent_id: answer.span_id, subject: 'chat-1' },
    ]);
  });

  it('reaches only the dependencies, and only while they are on', async () => {
    expect((await server.execute('relay', { to: 'greet' })).error.reason).toBe('RULE_DENIED');
    await server.api('PATCH', '/skills/read_order', { enabled: false });
    expect((await server.execute('relay', { to: 'read_order' })).error.reason).toBe('SKILL_DISABLED');
    await server.api('PATCH', '/skills/read_order', { enabled: true });
  });

  it("passes a child's unknown outcome up", async () => {
    expect((await server.execute('relay', { to: 'write_badly', input: { mode: 'exit' } })).error.code).toBe(
      'OUTCOME_UNKNOWN',
    );
  });
});

describe('a handler that misbehaves', () => {
  it.each([
    ['loop', 'EXTERNAL_TIMEOUT'],
    ['exit', 'EXECUTION_FAILED'],
    ['hog', 'RESOURCE_LIMIT'],
  ])('%s is %s for a read and an unknown outcome for a write, and the next call works', async (mode, code) => {
    const read = await server.execute('read_badly', { mode });
    expect(read.error.code).toBe(code);
    expect(await spansOf(read)).toHaveLength(mode === 'loop' ? 4 : 1);
    expect((await server.execute('write_badly', { mode })).error).toMatchObject({
      code: 'OUTCOME_UNKNOWN',
      reason: code,
      retryable: false,
    });
    for (const skill of ['read_badly', 'write_badly'])
      expect((await server.execute(skill)).data).toEqual({ mode: 'fine' });
  });

  it('falls back after a timeout when it is safe to', async () => {
    const answer = await server.execute('slow');
    expect(answer).toMatchObject({ ok: true, fallback: true, data: 'cached' });
    expect((await spansOf(answer)).map((span) => span.kind)).toEqual([
      'call',
      'attempt',
      'attempt',
      'attempt',
      'fallback',
    ]);
    expect((await server.execute('slow', { fail: true })).error.code).toBe('TIMEOUT_FALLBACK_FAILED');
  });

  it("ends the whole call at the caller's timeout", async () => {
    expect((await server.execute('slow', {}, { timeout_ms: 700 })).error.code).toBe('EXTERNAL_TIMEOUT');
  });
});

describe('a skill of instructions', () => {
  it('gives its instructions and the files beside them', async () => {
    const { data } = await server.execute('greet');
    expect(data.instructions.trim()).toBe('Do greet well.');
    expect(data.files.toSorted()).toEqual(['assets/logo.png', 'references/tone.md']);
    expect((await server.execute('greet', { file: './references/tone.md' })).data).toMatchObject({
      encoding: 'utf-8',
      content: 'Be kind. 要友善。',
    });
    expect((await server.execute('greet', { file: 'assets/logo.png' })).data).toMatchObject({
      encoding: 'base64',
      content: 'if8=',
    });
  });

  it.each(['../relay/handler.ts', 'constructor', 'missing.md'])('has no file %s', async (file) => {
    const { error } = await server.execute('greet', { file });
    expect(error.code).toBe('INVALID_PARAMS');
    expect(error.hint).toContain('references/tone.md');
  });
});

it('shares ctx.shared along one call, and never with the next', async () => {
  for (const _ of [1, 2]) expect((await server.execute('share_notes')).data).toEqual({ count: 2 });
});
