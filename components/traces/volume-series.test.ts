import { expect, test } from 'vitest';
import { volumeSeries } from './volume-series';

const volume = (step_seconds: number, count: number) => ({
  step_seconds,
  buckets: Array.from({ length: count }, (_, index) => ({
    start: new Date(index * step_seconds * 1000).toISOString(),
    calls: 5,
    errors: 2,
  })),
});

test('errors are part of a bar, not added to it', () => {
  const { bars, calls, errors } = volumeSeries(volume(60, 2));
  expect(bars[1]).toEqual({ from: 60_000, to: 120_000, ok: 3, error: 2 });
  expect([calls, errors]).toEqual([10, 4]);
});

test('a label holds just enough to tell bars apart', () => {
  expect(Object.keys(volumeSeries(volume(900, 96)).tickFormat)).toEqual(['hour', 'minute', 'hourCycle']);
  expect(Object.keys(volumeSeries(volume(86_400, 30)).tickFormat)).toEqual(['month', 'day']);
});
