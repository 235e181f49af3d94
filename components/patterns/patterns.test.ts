import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatDuration, formatSuccess } from './format';
import { search } from './search';
import { textDiff } from './text-diff';

const marked = (before: string, after: string) =>
  textDiff(before, after).map((block) =>
    block.kind === 'skipped'
      ? block.lines
      : `${block.kind} ${block.pieces.map(({ text, changed }) => (changed ? `[${text}]` : text)).join('')}`,
  );

test('a change is narrowed to its lines, then to its words', () => {
  expect(marked('1\n2\n3\n4\nthe small red box is here\nend', '1\n2\n3\n4\nthe big green box was here\nend')).toEqual([
    2,
    'same 3\n4',
    'del the [small red] box [is] here',
    'ins the [big green] box [was] here',
    'same end',
  ]);
});

test('Chinese is compared by words', () => {
  expect(marked('查询订单的状态', '查询退款的状态')).toEqual(['del 查询[订单]的状态', 'ins 查询[退款]的状态']);
});

test('a diff of two lines holds both in full', () => {
  const line = fc.string({ unit: fc.constantFrom('a', 'b', ' ', '订单', '，', '\u200b'), minLength: 1 });
  fc.assert(
    fc.property(line, line, (before, after) => {
      fc.pre(before !== after);
      expect(marked(before, after).map((text) => `${text}`.replace(/[[\]]/g, ''))).toEqual([
        `del ${before}`,
        `ins ${after}`,
      ]);
    }),
    { seed: 1 },
  );
});

test('one failure is never rounded away', () => {
  expect([formatSuccess(100_000, 1), formatSuccess(3, 0), formatSuccess(3, 3)]).toEqual(['99.9%', '100%', '0%']);
});

test('a duration takes the unit that it rounds to', () => {
  expect([0.04, 9.96, 999.6, 12_345].map(formatDuration)).toEqual(['0 ms', '10 ms', '1 s', '12.35 s']);
});

test('an exact name comes before a longer one, and a name before a note', () => {
  const items = [{ label: 'a', note: 'order' }, { label: 'order_id' }, { label: 'order' }, { label: 'other' }];
  expect(search(items, 'order').map(({ label }) => label)).toEqual(['order', 'order_id', 'a']);
});
