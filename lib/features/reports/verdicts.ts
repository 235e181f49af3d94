import { sumOf } from '@/lib/core/collections';
import { binOf, percentileOf } from '@/lib/core/latency';
import { chanceOfRise, discoveryLimit, type Trials } from '@/lib/core/significance';
import { ENOUGH_CASES } from '@/lib/features/evals/schema';
import { addCounts } from '@/lib/features/traces';
import type { Facts } from './facts';
import { type Dimension, isLatency, type Verdict } from './schema';

/** Below this, even a rise in failures from 5% to 15% is nearly always missed. */
const ENOUGH_CALLS = 100;
const MATERIAL = { points: 0.02, ratio: 1.25, ms: 20 };
/** A move this large that could still be chance is not called steady. */
const UNSETTLED_POINTS = 0.1;
/** The lesser dimensions share a tighter budget, or together they would cry wolf. */
const FALSE_SHARE = { execution_success: 0.05, other: 0.005 };
const RISING_IS_BAD: Dimension[] = ['invalid_params', 'fallback_rate'];

export function trialsOf(dimension: Dimension, { health, counts }: Facts): Trials {
  const { calls, failures, fallbacks, errors } = health;
  const {
    wrong_skill = 0,
    lost = 0,
    cases = 0,
    missed = 0,
    completed = 0,
    failed = 0,
    hinted = 0,
    recovered = 0,
  } = counts;
  const [total, bad] = {
    execution_success: [calls, failures],
    selection_accuracy: [calls + lost, wrong_skill + lost],
    eval_accuracy: [cases, missed],
    business_completion: [completed + failed, failed],
    invalid_params: [calls, errors.INVALID_PARAMS ?? 0],
    hint_recovery: [hinted, hinted - recovered],
    fallback_rate: [calls, fallbacks],
    latency_mean: [calls, 0],
    latency_p95: [calls, 0],
  }[dimension] as [number, number];
  return { total, bad: Math.min(bad, total) };
}

export function figureOf(dimension: Dimension, facts: Facts): number | null {
  const { total, bad } = trialsOf(dimension, facts);
  if (!total) return null;
  if (dimension === 'latency_mean') return facts.health.latencyMs / total;
  if (dimension === 'latency_p95') return percentileOf(facts.health.bins, 0.95);
  return (RISING_IS_BAD.includes(dimension) ? bad : total - bad) / total;
}

/** For latency, a call is bad if it is slower than both weeks' median, or their 90th percentile. */
function comparable(dimension: Dimension, weeks: Facts[]): [Trials, Trials] {
  if (!isLatency(dimension)) return weeks.map((facts) => trialsOf(dimension, facts)) as [Trials, Trials];
  const limit = binOf(
    percentileOf(addCounts(weeks.map(({ health }) => health.bins)), dimension === 'latency_mean' ? 0.5 : 0.9) ?? 0,
  );
  const slower = (from: number) =>
    weeks.map(({ health: { calls, bins } }) => ({
      total: calls,
      bad: sumOf(Object.entries(bins).map(([bin, count]) => (Number(bin) >= from ? count : 0))),
    }));
  const above = slower(limit + 1);
  return (above.some(({ bad }) => bad) ? above : slower(limit)) as [Trials, Trials];
}

/** How much worse it got, in units of the least change that is worth a reader's time. */
function worsening(dimension: Dimension, [before, after]: Facts[]): number {
  const [was, is] = [before, after].map((facts) => (facts && figureOf(dimension, facts)) ?? 0) as [number, number];
  if (isLatency(dimension)) return (is - was) / Math.max(MATERIAL.ms, (MATERIAL.ratio - 1) * Math.min(was, is));
  return (RISING_IS_BAD.includes(dimension) ? is - was : was - is) / MATERIAL.points;
}

/** Fisher's exact test on each subject's two weeks, with Benjamini-Hochberg across the subjects. */
export function judge(
  dimension: Dimension,
  subjects: Facts[][],
  isMain = dimension === 'execution_success',
): Verdict[] {
  const trials = subjects.map((weeks) => comparable(dimension, weeks));
  const [rises, falls] = [1, -1].map((way) => {
    const chances = trials.map(([before, after]) =>
      before.total && after.total ? (way > 0 ? chanceOfRise(before, after) : chanceOfRise(after, before)) : null,
    );
    const limit = discoveryLimit(
      chances.filter((chance) => chance !== null),
      FALSE_SHARE[isMain ? 'execution_success' : 'other'],
    );
    return chances.map((chance) => chance !== null && chance <= limit);
  });
  return subjects.map((weeks, index) => {
    const worse = worsening(dimension, weeks);
    if (rises?.[index] && worse > 1 + 1e-9) return 'worse';
    if (falls?.[index] && worse < -1 - 1e-9) return 'better';
    const isQuiet = trials[index]?.some(
      ({ total }) => total < (dimension === 'eval_accuracy' ? ENOUGH_CASES : ENOUGH_CALLS),
    );
    return isQuiet || (!isLatency(dimension) && Math.abs(worse) * MATERIAL.points > UNSETTLED_POINTS)
      ? 'too_few'
      : 'steady';
  });
}
