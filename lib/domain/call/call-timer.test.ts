import fc from 'fast-check';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { CallTimer } from './call-timer';

beforeEach(() => vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }));
afterEach(() => vi.useRealTimers());

const TIMEOUT_MS = 100;
const events = fc.array(fc.tuple(fc.constantFrom('progress', 'question'), fc.integer({ min: 2, max: 130 })), {
  minLength: 30,
  maxLength: 60,
});

it('ends a run after a silence, at the cap or at the deadline, and never counts a wait for a person', () => {
  const property = fc.property(events, fc.constantFrom(350, Number.POSITIVE_INFINITY), (steps, allowedMs) => {
    const began = performance.now();
    const timer = new CallTimer(began + allowedMs);
    let endedAt: number | undefined;
    timer.start(TIMEOUT_MS, () => {
      endedAt ??= performance.now() - began;
    });
    let [now, waited, due] = [0, 0, TIMEOUT_MS];
    for (const [event, ms] of steps) {
      if (endedAt !== undefined) break;
      const resume = event === 'question' ? timer.pause() : undefined;
      vi.advanceTimersByTime(ms);
      now += ms;
      resume?.();
      if (endedAt !== undefined) break;
      if (resume) [waited, due] = [waited + ms, due + ms];
      else {
        timer.extend();
        due = Math.min(now + TIMEOUT_MS, 10 * TIMEOUT_MS + waited);
      }
    }
    vi.advanceTimersByTime(20 * TIMEOUT_MS);
    timer.stop();
    expect(Math.abs(endedAt - Math.min(due, allowedMs))).toBeLessThanOrEqual(1);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
