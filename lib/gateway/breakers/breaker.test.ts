import fc from 'fast-check';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Breaker } from './breaker';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function after(failures) {
  const breaker = new Breaker();
  for (const caller of failures) breaker.count(caller, 'failed');
  return breaker;
}
const refused = (breaker) => [...'abc'].filter((caller) => breaker.refuses(caller)).join('');

it.each([
  ['aaaaaaaaa', ''],
  ['aaaaaaaaaaaaaaabbbb', 'a'],
  ['ababababab', 'abc'],
  ['defghijklm', 'abc'],
])('after the failures %s it refuses "%s"', (failures, expected) => {
  expect(refused(after(failures))).toBe(expected);
});

it('lists and pauses a dead version within 15 failures, whoever calls it', () => {
  const calls = fc.array(fc.constantFrom(...'aaaabbc'), { maxLength: 60, size: 'max' });
  const property = fc.property(calls, (callers) => {
    const breaker = new Breaker();
    let failures = 0;
    for (const caller of callers) {
      if (breaker.refuses(caller)) {
        expect(breaker.openSince).not.toBeNull();
        continue;
      }
      breaker.count(caller, 'failed');
      failures++;
    }
    expect(failures).toBeLessThanOrEqual(15);
  });
  fc.assert(property, { seed: 1 });
});

it("keeps one caller's pause through another's success, but no longer lists it", () => {
  const breaker = after('aaaaaaaaaa');
  expect(breaker.openSince).toBe(Date.now());
  breaker.count('b', 'passed');
  expect([refused(breaker), breaker.openSince]).toEqual(['a', null]);
});

it('doubles the pause after a failed probe, and not after one that found no room', () => {
  const breaker = after('ababababab');
  vi.advanceTimersByTime(5000);
  const end = breaker.startProbe('c');
  expect(refused(breaker)).toBe('abc');
  end('unknown');
  expect(refused(breaker)).toBe('');
  breaker.startProbe('c')('failed');
  vi.advanceTimersByTime(9999);
  expect(refused(breaker)).toBe('abc');
  vi.advanceTimersByTime(1);
  breaker.startProbe('c')('passed');
  expect([refused(breaker), breaker.openSince, breaker.startProbe('a')]).toEqual(['', null, undefined]);
});
