import { expect, test } from 'vitest';
import { changedPart } from './changed-part';
import { formatDuration, formatSuccess } from './format';
import { search } from './search';

test('a change is narrowed to its lines, then to its words', () => {
  expect(changedPart('one\nthe red box\nthree', 'one\nthe green box\nthree')).toEqual([
    { lead: 'the ', changed: 'red', tail: ' box\n' },
    { lead: 'the ', changed: 'green', tail: ' box\n' },
  ]);
});

test('a repeated line counts as added', () => {
  expect(changedPart('a\n', 'a\na\n').map(({ changed }) => changed)).toEqual(['', 'a\n']);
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
