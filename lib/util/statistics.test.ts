import fc from 'fast-check';
import { expect, it } from 'vitest';
import { falseDiscoveryCutoff, findChangePoint, fisherExactP, solve } from './statistics';
import { weekAfter, weekAt, weekNamed } from './weeks';

const choose = (n, k) => (k < 0 || k > n ? 0n : k === 0 ? 1n : (choose(n - 1, k - 1) * BigInt(n)) / BigInt(k));

it("Fisher's test agrees with exact arithmetic", () => {
  const trials = fc.tuple(fc.nat(40), fc.nat(40)).map(([bad, good]) => ({ bad, total: bad + good }));
  fc.assert(
    fc.property(trials, trials, (before, after) => {
      const bad = before.bad + after.bad;
      let ways = 0n;
      for (let k = after.bad; k <= bad; k++) ways += choose(after.total, k) * choose(before.total, bad - k);
      expect(fisherExactP(before, after)).toBeCloseTo(
        Number(ways) / Number(choose(before.total + after.total, bad)),
        10,
      );
    }),
    { seed: 1, numRuns: 300 },
  );
  expect(fisherExactP({ total: 5e6, bad: 5e4 }, { total: 5e6, bad: 5e4 })).toBeCloseTo(0.5, 2);
});

it('Benjamini-Hochberg takes all up to the last that passes', () => {
  expect([falseDiscoveryCutoff([0.02, 0.024, 0.9, 0.5], 0.05), falseDiscoveryCutoff([0.03, 0.5], 0.05)]).toEqual([
    0.024, -1,
  ]);
});

it('the onset is where failures begin, even if they have ended since', () => {
  expect(findChangePoint([1, 0, 1, 0, 9, 8, 0].map((bad) => ({ total: 20, bad })))).toBe(4);
});

it('weeks are ISO weeks of the zone, across years and clock changes', () => {
  expect(weekAt(new Date('2027-01-03T16:30Z'), 'UTC').name).toBe('2026-W53');
  expect(weekAt(new Date('2027-01-03T16:30Z'), 'Asia/Shanghai').name).toBe('2027-W01');
  const week = weekAfter(weekNamed('2026-W44', 'Europe/Berlin'), -1);
  expect([week.from, week.to]).toEqual([new Date('2026-10-18T22:00Z'), new Date('2026-10-25T23:00Z')]);
  expect(['2025-W53', '2026-51', '2026-W51-2'].map((name) => weekNamed(name, 'UTC'))).toEqual([null, null, null]);
});

it('solve finds the values that a positive definite matrix was multiplied by', () => {
  const number = fc.integer({ min: -9, max: 9 });
  const dot = (a, b) => a.reduce((sum, value, at) => sum + value * b[at], 0);
  fc.assert(
    fc.property(fc.array(fc.tuple(number, fc.array(number, { minLength: 3, maxLength: 3 }))), (rows) => {
      const wanted = rows.map(([value]) => value);
      const matrix = rows.map(([, a], row) => rows.map(([, b], column) => dot(a, b) + Number(row === column)));
      const lower = matrix.map((values, row) => values.slice(0, row + 1));
      const found = solve(
        lower,
        matrix.map((values) => dot(values, wanted)),
      );
      expect(found).toEqual(wanted.map((value) => expect.closeTo(value, 6)));
    }),
    { seed: 1 },
  );
});
