import { expect, it } from 'vitest';
import { failed } from '@/lib/domain/call/outcome';
import { definitionSchema } from './definition';
import { retryDelay } from './retries';

const skill = (fields) =>
  definitionSchema.parse({ name: 'a', kind: 'code', read_only: true, description: 'A.', ...fields });
const failure = (failureKind) => ({ ...failed('EXECUTION_FAILED', 'No.', { retryable: true }), failureKind });

it('gaps grow and vary, until the retries are used up', () => {
  const gapsOf = () =>
    [1, 2, 3, 4, 5].map((attempts) =>
      retryDelay(skill({ retries: 4, retry_delay_ms: 10 }), failure('network'), attempts, Infinity),
    );
  const runs = Array.from({ length: 50 }, gapsOf);
  for (const gaps of runs) {
    expect(gaps.pop()).toBeNull();
    for (const [index, gap] of gaps.entries()) expect(gap / 2 ** index).toSatisfy((base) => base >= 10 && base <= 15);
  }
  expect(new Set(runs.map(([first]) => first)).size).toBeGreaterThan(1);
});

it.each([
  ['a gap that passes the deadline', { retry_delay_ms: 1000 }, 'network', 1, 900],
  ['a third attempt that the deadline would cut short', { timeout_ms: 1000 }, 'timeout', 2, 1000],
  ['a write that sets no retries, at a network error', { read_only: false, idempotent: true }, 'network', 1, Infinity],
  ['a bug', {}, 'fault', 1, Infinity],
  ['a skill with no retries', { retries: 0 }, 'timeout', 1, Infinity],
])('there is no retry for %s', (_, fields, kind, attempts, remaining) => {
  expect(retryDelay(skill(fields), failure(kind), attempts, remaining)).toBeNull();
});
