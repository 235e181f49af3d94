import fc from 'fast-check';
import { expect, it } from 'vitest';
import { RateWindow } from './rate-window';

it('admits a request exactly when the last minute has room, and says how long to wait otherwise', () => {
  const gaps = fc.array(fc.oneof(fc.nat(30_000), fc.constantFrom(0, 60_000)), { minLength: 1, maxLength: 60 });
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 6 }), gaps, (limit, steps) => {
      const window = new RateWindow(limit);
      const admitted = [];
      let now = 0;
      for (const step of steps) {
        now += step;
        const recent = admitted.filter((time) => time > now - 60_000);
        expect(window.admit(now)).toBe(recent.length < limit ? 0 : recent[0] + 60_000 - now);
        if (recent.length < limit) admitted.push(now);
      }
    }),
    { seed: 1 },
  );
});

it('does not lock a key out when the clock is set back', () => {
  const window = new RateWindow(1);
  expect([window.admit(10_000_000), window.admit(0), window.admit(1)]).toEqual([0, 0, 59_999]);
});
