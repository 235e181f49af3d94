import { describe, expect, it } from 'vitest';
import { byArm, EQUAL_ARMS, simulateMany } from '@/lib/testing/guard-simulation';
import { evidenceOfBet } from './bet';
import { bucketOf, sharedSaltOf } from './bucket';
import { evidenceOf, isOutage, isProvenBetter, proofFieldsOf, worstSignalOf } from './evidence';
import { Guard } from './guard';
import { emptyTally } from './tally';

const newGuard = () => new Guard(emptyTally(), new Map(), null);
const call = (guard, arm, subject, failed) =>
  guard.observe({ kind: 'call', arm, percent: 20, subject, failed, invalid: false, latencyMs: 1 });

it.each([
  ['CCCCC', [1.463, 5.568, 21.582, 88.37, 375.543]],
  ['SCSCC', [0.259, 1.047, 0.569, 1.43, 4.017]],
])('failures in the order %s give the published evidence', (order, expected) => {
  const guard = newGuard();
  for (let index = 0; index < 40; index++) call(guard, 'stable', 'fine', false);
  const evidence = [...order].map((letter, index) => {
    call(guard, letter === 'C' ? 'candidate' : 'stable', `s${index}`, true);
    return Number(evidenceOfBet(guard.tally).toFixed(3));
  });
  expect(evidence).toEqual(expected);
  expect(guard.shouldWithdraw).toBe(order === 'CCCCC');
});

it('one subject is one piece of evidence, until the backstop sees that stable is fine', () => {
  const guard = newGuard();
  for (let index = 0; index < 30; index++) call(guard, 'candidate', 'only', true);
  expect([guard.shouldWithdraw, guard.tally.bets, guard.tally.candidate.subjects]).toEqual([false, 1, 1]);
  for (let index = 0; index < 20; index++) call(guard, 'stable', 'other', false);
  expect(guard.shouldWithdraw).toBe(true);
});

it('counts a report of the wrong skill as a failure, unless its call had failed already', () => {
  const guard = newGuard();
  for (const failed of [true, false]) {
    call(guard, 'candidate', `${failed}`, failed);
    guard.observe({ kind: 'wrong_skill', arm: 'candidate', percent: 20, subject: `${failed}`, failed });
  }
  expect(guard.tally.candidate).toMatchObject({ calls: 2, failures: 2, wrong_skill: 2 });
});

it('holds when both arms fail', () => {
  const guard = newGuard();
  for (let index = 0; index < 500; index++) call(guard, index % 5 ? 'stable' : 'candidate', `s${index}`, true);
  expect([guard.shouldWithdraw, isOutage(guard.tally)]).toEqual([false, true]);
});

it.each([{}, { greed: 3 }, { subjects: 200 }])('withdraws at most 1 healthy rollout in 100: %j', (traffic) => {
  const ends = simulateMany({ percent: 20, calls: 2000, failureRate: () => 0.01, ...traffic }, 1000);
  expect(ends.filter(({ withdrawnAfter }) => withdrawnAfter !== null).length).toBeLessThanOrEqual(10);
});

it('withdraws a candidate that fails 30% within a median of 25 of its calls', () => {
  const ends = simulateMany(
    { percent: 20, calls: 5000, failureRate: (arm) => (arm === 'stable' ? 0.01 : 0.3) },
    501,
  ).map(({ withdrawnAfter }) => withdrawnAfter);
  expect(ends).not.toContain(null);
  expect(ends.toSorted((a, b) => a - b)[250]).toBeLessThanOrEqual(25);
});

it('buckets are even, and unrelated from one rollout to the next', () => {
  const subjects = Array.from({ length: 20_000 }, (_, index) => `user-${index}`);
  const chosen = subjects.filter((subject) => bucketOf('skill', 'one', subject) < 20);
  expect(chosen.length / subjects.length).toBeCloseTo(0.2, 1.7);
  expect(chosen.filter((subject) => bucketOf('skill', 'two', subject) < 20).length / chosen.length).toBeCloseTo(
    0.2,
    1.4,
  );
});

it('a shared salt gives any skill the subjects of the skill that it was made from', () => {
  const shared = sharedSaltOf('orders:list', 'rol_1');
  for (const subject of ['ada', 'lin', 'a:b'])
    expect([bucketOf('other', shared, subject), bucketOf('third', sharedSaltOf('third', shared), subject)]).toEqual(
      Array(2).fill(bucketOf('orders:list', 'rol_1', subject)),
    );
});

const repeat = (count, act) => Array.from({ length: count }, (_, index) => act(index));
const miss = (guard, arm, subject, percent = 50) => guard.observe({ kind: 'miss', arm, percent, subject });

describe('selection', () => {
  it('counts a conversation once, and as wrong whether its miss comes before or after its calls', () => {
    const guard = newGuard();
    miss(guard, 'stable', 'before');
    for (const subject of ['before', 'after', 'fine']) repeat(3, () => call(guard, 'stable', subject, false));
    repeat(3, () => miss(guard, 'stable', 'after'));
    miss(guard, 'candidate', 'never called');
    expect(guard.tally).toMatchObject({
      selection: { stable: { right: 1, wrong: 2 }, candidate: { right: 0, wrong: 1 } },
      candidate: { subjects: 0 },
      comparison: { better: { bets: 3 } },
    });
  });

  it('is proven by nine misses on stable at 50%, and stays so until the guard withdraws it', () => {
    const guard = newGuard();
    const proven = repeat(9, (index) => miss(guard, 'stable', `s${index}`) ?? isProvenBetter(guard.tally));
    expect(proven.indexOf(true)).toBe(8);
    repeat(3, (index) => miss(guard, 'candidate', `c${index}`));
    expect(proofFieldsOf(guard.tally).proven_better).toBe(true);
    expect(proofFieldsOf(guard.tally, { status: 'withdrawn' }).proven_better).toBe(false);
  });

  it.each([
    ['at 0%', null, 0, (index) => `s${index}`],
    ['for a new skill', 0.2, 50, (index) => `s${index}`],
    ['by one subject', null, 50, () => 'only'],
    ['by masked subjects', null, 50, (index) => `masked_${String(index).padStart(20, '0')}`],
  ])('is never proven %s', (_, ceiling, percent, subjectOf) => {
    const guard = new Guard(emptyTally(), new Map(), ceiling);
    repeat(100, (index) => miss(guard, 'stable', subjectOf(index), percent));
    expect([isProvenBetter(guard.tally), guard.shouldWithdraw]).toEqual([false, false]);
  });
});

describe('speed', () => {
  const timed = (guard, arm, subject, latencyMs, more?) =>
    guard.observe({ kind: 'call', arm, percent: 20, subject, failed: false, invalid: false, latencyMs, ...more });
  function afterStable(calls, more?) {
    const guard = newGuard();
    repeat(calls, (index) => timed(guard, 'stable', `s${index}`, 10, more));
    return guard;
  }

  it('names slow calls as the cause, in counts', () => {
    const guard = afterStable(100);
    repeat(8, (index) => timed(guard, 'candidate', `c${index}`, 200, { at: new Date(1000 * index) }));
    expect([guard.shouldWithdraw, worstSignalOf(guard.tally)]).toEqual([
      true,
      { signal: 'slow', count: 8, total: 8, stable_count: 0, stable_total: 80 },
    ]);
  });

  it('takes overlapping slow calls for one stall, until the third in a row', () => {
    const guard = afterStable(400);
    const withdrawn = repeat(3, (burst) => {
      repeat(30, (index) =>
        timed(guard, 'candidate', `${burst} ${index}`, 200, { at: new Date(1000 * burst + index) }),
      );
      return guard.shouldWithdraw;
    });
    expect(withdrawn).toEqual([false, false, true]);
  });

  it.each([
    ['cold starts', () => afterStable(400), { startupMs: 190 }],
    ['too few stable calls', () => afterStable(19), {}],
    ['a stable version that only fails, and quickly', () => afterStable(400, { failed: true }), {}],
    ['one subject', () => afterStable(400), { subject: 'only' }],
  ])('does not withdraw for %s', (_, start, more) => {
    const guard = start();
    repeat(30, (index) => timed(guard, 'candidate', `c${index}`, 200, more));
    expect(evidenceOf(guard.tally)).toBeLessThan(1);
  });
});

it('carries on from a tally that an older server stored', () => {
  const before = newGuard();
  repeat(40, () => call(before, 'stable', 'fine', false));
  repeat(3, (index) => call(before, 'candidate', `c${index}`, true));
  const { selection: _, comparison: __, ...stored } = JSON.parse(JSON.stringify(before.tally));
  expect(evidenceOf(stored)).toBeCloseTo(21.582, 2);
  const guard = new Guard(stored, new Map([['c0', 6]]), null);
  for (const subject of ['c0', 'c3', 'c4']) call(guard, 'candidate', subject, true);
  expect([guard.shouldWithdraw, guard.tally.bets, guard.tally.candidate.calls]).toEqual([true, 5, 6]);
});

describe('with every signal at once', () => {
  const run = (scenario, runs) => simulateMany({ percent: 20, calls: 600, ...EQUAL_ARMS, ...scenario }, runs);
  const countOf = (ends, field) => ends.filter((end) => end[field] !== null).length;

  it.each([{ percent: [5, 20, 50, 90] }, { subjects: 300 }])(
    'at most 1 in 100 equal candidates is withdrawn, or called better: %j',
    (scenario) => {
      const ends = run(scenario, 500);
      expect(countOf(ends, 'withdrawnAfter')).toBeLessThanOrEqual(5);
      expect(countOf(ends, 'provenAfter')).toBeLessThanOrEqual(5);
    },
  );

  it('a better description that draws ten times its share is proven, and not withdrawn', () => {
    const ends = run({ greed: 10, calls: 300, missRate: byArm(0.3, 0.05) }, 300);
    expect(countOf(ends, 'withdrawnAfter')).toBeLessThanOrEqual(3);
    expect(countOf(ends, 'provenAfter')).toBeGreaterThanOrEqual(297);
  });

  it.each([
    ['errors', { failureRate: byArm(0.01, 0.3) }, 25],
    ['slow calls', { latencyMs: byArm(80, 800) }, 50],
    ['failed tasks', { failedRate: byArm(0.05, 0.4) }, 40],
    ['misses', { missRate: byArm(0.05, 0.3) }, 50],
  ])('a candidate with far more %s is soon withdrawn', (_, scenario, median) => {
    const calls = run({ ...scenario, calls: 5000 }, 101).map(({ withdrawnAfter }) => withdrawnAfter);
    expect(calls).not.toContain(null);
    expect(calls.toSorted((a, b) => a - b)[50]).toBeLessThanOrEqual(median);
  });
});
