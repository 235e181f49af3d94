import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { SYSTEM } from '@/lib/domain/access/actor';
import { sessionIdOf } from '@/lib/domain/call/session-id';
import { definitionSchema } from '@/lib/domain/skill/definition';
import { SensitiveValueCache } from './sensitive-value-cache';
import { SpanSerializer } from './serializer';

const skill = (more) => definitionSchema.parse({ name: 'skill', kind: 'code', description: '', ...more });
const parameters = { type: 'object', properties: { phone: { sensitive: true } } };
const [knows, doesNotKnow, flow] = [skill({ parameters }), skill({}), skill({ parameters, kind: 'flow' })];

const call = (traceId, definition, input, { id = randomUUID(), ...more } = {}) => ({
  traceId,
  subject: null,
  user: null,
  caller: { actor: SYSTEM, source: 'api' },
  spans: [
    {
      id,
      skill: 'skill',
      definition,
      startedAt: new Date(),
      input,
      inputValid: true,
      outcome: { ok: true, data: input },
      printed: JSON.stringify(input),
      warnings: [],
    },
  ],
  ...more,
});
const phoneOf = (trace) => `phone-${trace}-end`;

it("masks a trace's later calls after 40,000 other sensitive traces, and only the value", () => {
  const rows = new SpanSerializer([]);
  for (let trace = 0; trace <= 40_000; trace++) rows.linesOf(call(`t${trace}`, knows, { phone: phoneOf(trace) }));
  expect(JSON.parse(rows.linesOf(call('t0', doesNotKnow, { to: phoneOf(0), n: 1 }))).input).toEqual({
    to: '[masked]',
    n: 1,
  });
});

it('never logs a value that a trace has shown, however little memory there is', () => {
  const steps = fc.array(fc.tuple(fc.nat(30), fc.boolean()), { minLength: 100, maxLength: 200 });
  const property = fc.property(fc.integer({ min: 1, max: 3000 }), steps, (bytes, all) => {
    const [rows, shown] = [new SpanSerializer([], undefined, new SensitiveValueCache(bytes)), new Set()];
    for (const [trace, isShown] of all) {
      if (isShown) shown.add(trace);
      const lines = rows.linesOf(call(`t${trace}`, isShown ? knows : doesNotKnow, { phone: phoneOf(trace) }));
      expect(lines.includes(phoneOf(trace))).toBe(!shown.has(trace));
    }
  });
  fc.assert(property, { seed: 17, numRuns: 20 });
});

it('masks everything, and says why, in a trace that had more sensitive values than it may keep', () => {
  const rows = new SpanSerializer([]);
  rows.linesOf(call('big', knows, { phone: Array.from({ length: 5000 }, (_, index) => phoneOf(index)) }));
  expect(JSON.parse(rows.linesOf(call('big', doesNotKnow, { to: phoneOf(7) })))).toMatchObject({
    input: { to: '[masked]' },
    printed: '[masked]',
    terms: [],
    warnings: [expect.stringContaining('Every value is masked')],
  });
});

it('masks the steps of a flow that another server began, and only the value in those of its own', () => {
  const [own, other, id] = [new SpanSerializer([]), new SpanSerializer([]), randomUUID()];
  own.linesOf(call('flow', flow, { phone: phoneOf(1) }, { id }));
  const step = call('flow', doesNotKnow, { to: phoneOf(1), n: 2 }, { continues: { spanId: id, definitions: [flow] } });
  expect(JSON.parse(own.linesOf(step)).input).toEqual({ to: '[masked]', n: 2 });
  expect(JSON.parse(other.linesOf(step)).input).toEqual({ to: '[masked]', n: '[masked]' });
});

it('goes on masking only the values in a session that has thousands, and rewrites a routing only to hide more', () => {
  const [rows, session] = [new SpanSerializer([]), sessionIdOf('long')];
  const query = `${phoneOf(0)} or ${phoneOf(2999)}`;
  const routing = { startedAt: new Date(), definitions: [], input: { query }, output: { candidates: [] } };
  rows.lineOfRouting(call(session, knows, {}, routing));
  const written = Array.from({ length: 150 }, (_, index) => {
    const phone = Array.from({ length: 20 }, (_, place) => phoneOf(20 * index + place));
    return rows
      .linesOf(call(session, knows, { phone }, { subject: session }))
      .trimEnd()
      .split('\n');
  });
  const replaced = written.flat().filter((line) => line.includes('"replaces"'));
  expect(replaced.map((line) => JSON.parse(line).query)).toEqual([
    `[masked] or ${phoneOf(2999)}`,
    '[masked] or [masked]',
  ]);
  const later = call(session, doesNotKnow, { to: phoneOf(2700), n: 1 }, { subject: session });
  expect(JSON.parse(rows.linesOf(later))).toMatchObject({ input: { to: '[masked]', n: 1 }, subject: session });
});
