import type { Volume } from '@/lib/features/traces/schema';

const DAY_SECONDS = 86_400;

/** Settles what the chart draws: two stacked counts per step, their totals, and how much of a time a label needs. */
export function volumeSeries({ buckets, step_seconds: step }: Volume) {
  const bars = buckets.map(({ start, calls, errors }) => {
    const from = Date.parse(start);
    return { from, to: from + step * 1000, ok: calls - errors, error: errors };
  });
  const sum = (series: 'ok' | 'error') => bars.reduce((total, bar) => total + bar[series], 0);
  const date = buckets.length * step > 2 * DAY_SECONDS ? ({ month: 'short', day: 'numeric' } as const) : {};
  const time = step < DAY_SECONDS ? ({ hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const) : {};
  return { bars, calls: sum('ok') + sum('error'), errors: sum('error'), tickFormat: { ...date, ...time } };
}
