import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { FairShare, WholeWhenAlone } from './fair-share';

function takeAll(share, caller) {
  let taken = 0;
  while (share.tryTake(caller)) taken++;
  return taken;
}

it.each([
  [1, 1],
  [8, 8],
  [24, 22],
  [128, 114],
])('of %i slots a lone caller gets %i, and a newcomer the rest', (capacity, alone) => {
  const share = new FairShare(capacity);
  expect([takeAll(share, 'a'), share.tryTake('b')]).toEqual([alone, alone < capacity]);
});

it('gives a promised capacity whole, except for a minute after another caller asked', () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const share = new WholeWhenAlone(128);
  expect([takeAll(share, 'a'), share.tryTake('b')]).toEqual([128, false]);
  share.release('a', 128);
  expect(takeAll(share, 'a')).toBe(114);
  vi.advanceTimersByTime(60_000);
  expect(takeAll(share, 'a')).toBe(14);
});

it('serves callers in turn, and a full queue drops a wait of the one that has most', async () => {
  const share = new FairShare(1, 4);
  const order = [];
  share.tryTake('a');
  const calls = ['a1', 'a2', 'a3', 'a4', 'b1', 'a5'].map(async (name) => {
    const isGranted = await share.take(name[0]);
    order.push(isGranted ? name : `no ${name}`);
    if (isGranted) share.release(name[0]);
  });
  share.release('a');
  await Promise.all(calls);
  expect(order).toEqual(['no a4', 'no a5', 'a1', 'b1', 'a2', 'a3']);
});

it('ends a wait that takes too long, and lets in what stood behind it', async () => {
  const share = new FairShare(10);
  share.tryTake('a', 6);
  expect(await Promise.all([share.take('b', 6, 5), share.take('c', 1)])).toEqual([false, true]);
});

it('never gives more than its capacity, ends every wait, and loses nothing', async () => {
  const call = fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.integer({ min: 1, max: 20 }), fc.nat(5));
  await fc.assert(
    fc.asyncProperty(fc.array(call, { maxLength: 40, size: 'max' }), async (calls) => {
      const share = new FairShare(20, 10);
      let used = 0;
      const use = async ([caller, amount, turns]) => {
        if (!(await share.take(caller, amount))) return;
        used += amount;
        expect(used).toBeLessThanOrEqual(20);
        for (let turn = 0; turn < turns; turn++) await null;
        used -= amount;
        share.release(caller, amount);
      };
      await Promise.all(calls.map(use));
      expect(takeAll(share, 'a')).toBe(18);
    }),
    { seed: 1, numRuns: 100 },
  );
});
