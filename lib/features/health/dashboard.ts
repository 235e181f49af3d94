import { Refusal } from '@/lib/core/errors';
import { percentileOf } from '@/lib/core/latency';
import { DAY_MS } from '@/lib/core/time';
import { trafficEvents } from '@/lib/features/audit';
import { ceilTo, floorTo, type Health, healthBy, isRealSkill, mergeHealth, stepFor } from '@/lib/features/traces';
import type { Context } from '@/lib/platform/context';
import type { Dashboard, Figures } from './schema';

const TOP = 5;

function figuresOf({ calls, failures, errors, bins }: Health): Figures {
  return { calls, failures, errors, p50_ms: percentileOf(bins, 0.5), p95_ms: percentileOf(bins, 0.95) };
}

export async function getDashboard(
  { db, now }: Context,
  asked: { skill?: string; from?: string; to?: string },
): Promise<Dashboard> {
  const { skill } = asked;
  const end = asked.to ? Date.parse(asked.to) : now().getTime() + 1;
  const start = asked.from ? Date.parse(asked.from) : end - DAY_MS;
  if (start >= end) throw new Refusal('invalid_request', 'from must be before to.');
  const step = stepFor(start, end, now().getTime());
  const range = { from: new Date(floorTo(start, step)), to: new Date(ceilTo(end, step)) };
  const [points, skills, events] = await Promise.all([
    healthBy(db, skill ? ['start', 'version'] : ['start'], { ...range, step, skill }, { withBins: true }),
    skill ? [] : healthBy(db, ['skill'], range),
    skill ? trafficEvents(db, [skill], range) : [],
  ]);
  const ranked = skills
    .filter(isRealSkill)
    .map(({ skill, calls, failures, latencyMs }) => ({ skill, calls, failures, mean_ms: latencyMs / calls }));
  const top = (by: 'calls' | 'failures' | 'mean_ms') =>
    ranked
      .filter((one) => one[by] > 0)
      .sort((a, b) => b[by] - a[by])
      .slice(0, TOP);
  const total = mergeHealth(points);
  return {
    from: range.from.toISOString(),
    to: range.to.toISOString(),
    step_seconds: step,
    total: figuresOf(total),
    points: points.map((point) => ({ ...figuresOf(point), start: point.start.toISOString(), version: point.version })),
    events,
    busiest: top('calls'),
    slowest: top('mean_ms'),
    most_failing: top('failures'),
    has_sample: total.sample > 0,
  };
}
