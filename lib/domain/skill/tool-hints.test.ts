import fc from 'fast-check';
import { expect, it } from 'vitest';
import { definitionSchema } from './definition';
import { toolOf } from './tool';
import { PHRASE_BUDGET, phrasesLine } from './tool-hints';

const describe = (fields, examples = false) =>
  toolOf(
    definitionSchema.parse({ name: 'track_parcel', kind: 'code', description: 'Says where a parcel is.', ...fields }),
    examples,
  ).description;

it('shows the summary, and phrases from both ends of each list in their own order', () => {
  const triggers = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'];
  expect(describe({ summary: 'Carrier scans', triggers, non_triggers: ['my "refund"\nis late'] }).split('\n')).toEqual([
    'Says where a parcel is.',
    'Summary: Carrier scans',
    'Use for requests like: "a", "b", "c", "f", "g", "h"',
    'Not for requests like: "my \\"refund\\" is late"',
    'It may change data.',
  ]);
});

it('leaves out a summary that only repeats the name or description', () => {
  expect(describe({ summary: 'Track a parcel' })).not.toContain('Summary');
  expect(describe({ description: '查询包裹的位置。', summary: '查询包裹' })).not.toContain('Summary');
  expect(describe({ description: '查询包裹的位置。', summary: '物流轨迹' })).toContain('Summary: 物流轨迹');
});

it('leaves out example values, unless they are asked for', () => {
  const triggers = [
    'where is ORD123?',
    '订单A20260101到哪了',
    'call 138 0013 8000 or a@b.cn',
    'top 10 2FA [masked]',
    '12345',
  ];
  expect(describe({ triggers })).toContain('like: "where is …?", "订单…到哪了", "call … or …", "top 10 2FA …"\n');
  expect(describe({ triggers }, true)).toContain('"where is ORD123?"');
});

it('always shows the first and the newest phrase, within the budget', () => {
  const phrase = fc.stringMatching(/^[a-z]{1,300}$/, { size: 'max' });
  const property = fc.property(fc.array(phrase, { minLength: 1, maxLength: 20 }), (phrases) => {
    const shown = JSON.parse(`[${phrasesLine('', phrases, false).slice(1)}]`);
    expect(shown.length).toBeLessThanOrEqual(PHRASE_BUDGET.phrases);
    expect(shown.join('').length).toBeLessThanOrEqual(PHRASE_BUDGET.chars);
    for (const end of [phrases[0], phrases.at(-1)]) expect(shown.join()).toContain(end.slice(0, 100));
  });
  fc.assert(property, { seed: 16 });
});
