import { percentileOf } from '@/lib/domain/metrics/latency';
import { asTimestamps, chartStepSeconds, stepStarts } from '@/lib/domain/metrics/time-ranges';
import type { Catalogue } from '@/lib/gateway';
import { trafficEvents } from '@/lib/observe/audit';
import { type Health, healthBy, mergeHealth, resolveTimeRange, type StatsContext } from '@/lib/observe/traces';
import { groupBy } from '@/lib/util/collections';
import type { Dashboard, HealthFigures } from './schema';
import { skillsOfTeam } from './team-skills';

const TOP = 5;

const hasCalls = ({ calls }: { calls: number }): boolean => calls > 0;

function figuresOf({ calls, failures, errors, bins, refused }: Health): HealthFigures {
  return { calls, failures, errors, refused, p50_ms: percentileOf(bins, 0.5), p95_ms: percentileOf(bins, 0.95) };
}

export async function getDashboard(
  context: StatsContext & { catalogue: Catalogue },
  asked: { skill?: string; team?: string; from?: string; to?: string },
): Promise<Dashboard> {
  const { db, settings, now } = context;
  const { skill } = asked;
  const filter = { skill, members: skillsOfTeam(context.catalogue, asked.team) };
  const range = await resolveTimeRange(context, asked);
  const step = chartStepSeconds(range, now());
  const steps = stepStarts(range, step, settings.timezone);
  const [points, skills, events] = await Promise.all([
    healthBy(context, skill ? ['step', 'version'] : ['step'], { range, steps, filter }, { withBins: true }),
    skill ? [] : healthBy(context, ['skill'], { range, filter }),
    skill ? trafficEvents(db, [skill], range) : [],
  ]);
  const ranked = skills
    .filter(hasCalls)
    .map(({ skill, calls, failures, latencyMs }) => ({ skill, calls, failures, mean_ms: latencyMs / calls }));
  const top = (by: 'calls' | 'failures' | 'mean_ms') =>
    ranked
      .filter((one) => one[by] > 0)
      .sort((a, b) => b[by] - a[by])
      .slice(0, TOP);
  const total = mergeHealth(points);
  return {
    ...asTimestamps(range),
    step_seconds: step,
    steps: steps.map((start) => start.toISOString()),
    total: figuresOf(total),
    points: points
      .filter(hasCalls)
      .map((point) => ({ ...figuresOf(point), start: point.step.toISOString(), version: point.version })),
    versions: Array.from(
      groupBy(skill ? points : [], ({ version }) => version),
      ([version, own]) => ({ ...figuresOf(mergeHealth(own)), version }),
    ).filter(hasCalls),
    events,
    busiest: top('calls'),
    slowest: top('mean_ms'),
    most_failing: top('failures'),
    has_sample: total.sample > 0,
  };
}
