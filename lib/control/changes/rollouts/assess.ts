import { isSharedSalt } from '@/lib/domain/rollout/bucket';
import { evidenceOf, isOutage, isProvenBetter, WARN_AT } from '@/lib/domain/rollout/evidence';
import type { Tally } from '@/lib/domain/rollout/tally';
import type { Row } from '@/lib/platform/db';
import { type Assessment, CALLS_PER_STEP, minutesToCollectCalls } from './schema';

/** Only a subject's first failure counts as evidence, so with fewer subjects the guard can detect very little. */
const MIN_SUBJECTS = 20;
const MIN_FEEDBACK = 20;
const TOO_LONG_MINUTES = 24 * 60;

type AssessedRollout = Pick<
  Row.Rollout,
  'percent' | 'guard' | 'control' | 'reroutes' | 'stepAt' | 'stepMinutes' | 'plan'
> & {
  cannotSee?: boolean;
};

/** The calls that the percentages alone would have given the candidate. */
export function expectedCalls({ steps }: Tally): number {
  return Object.entries(steps).reduce(
    (sum, [percent, { stable, candidate }]) => sum + ((stable + candidate) * Number(percent)) / 100,
    0,
  );
}

/** Whether the candidate gets over 20% more calls than expected, and more than chance could explain. */
function drawsMore(tally: Tally): boolean {
  const expected = expectedCalls(tally);
  return tally.candidate.calls - expected > Math.max(expected / 5, 3 * Math.sqrt(expected));
}

/** A running rollout's verdict. To be `healthy` it needs enough calls, subjects and time, as well as no alarm. */
export function assess(rollout: AssessedRollout, tally: Tally, callsPerHour: number, now: Date): Assessment {
  const { percent, control, reroutes } = rollout;
  // A description that is proven better is meant to draw more calls, and needs no other feedback.
  const mayMisroute = reroutes && control !== null && !isProvenBetter(tally);
  const needs = {
    calls_needed: Math.max(0, CALLS_PER_STEP - (tally.steps[percent]?.candidate ?? 0)),
    subjects_needed: Math.max(0, MIN_SUBJECTS - tally.candidate.subjects),
    // Calls that a too broad description takes from other skills still succeed, so only feedback can reveal them.
    feedback_needed: mayMisroute ? Math.max(0, MIN_FEEDBACK - tally.candidate.completed) : 0,
  };
  const waiting = Math.max(0, rollout.stepMinutes - (now.getTime() - rollout.stepAt.getTime()) / 60_000);
  const minutesToCollect = minutesToCollectCalls(needs.calls_needed, callsPerHour, percent);
  const minutes_left = minutesToCollect === null ? null : Math.max(minutesToCollect, waiting);

  const verdicts: [Assessment['verdict'], boolean][] = [
    ['unguarded', !rollout.guard],
    ['cannot_see', Boolean(rollout.cannotSee)],
    ['outage', isOutage(tally)],
    ['warning', evidenceOf(tally) >= WARN_AT],
    ['draws_more', mayMisroute && drawsMore(tally)],
    ['not_enough_traffic', minutesToCollect === null || minutesToCollect > TOO_LONG_MINUTES],
    ['collecting', minutes_left !== 0],
    ['not_enough_traffic', needs.subjects_needed > 0],
    ['needs_feedback', needs.feedback_needed > 0],
  ];
  const verdict = verdicts.find(([, holds]) => holds)?.[0] ?? 'healthy';
  return { verdict, calls_per_hour: callsPerHour, minutes_left, ...needs };
}

/** The percentage that its plan lets it advance to now. A new skill is promoted by a person. */
export function nextPlannedPercent(rollout: AssessedRollout, tally: Tally, now: Date): number | undefined {
  const next = rollout.plan.find((percent) => percent > rollout.percent);
  if (next === 100 && rollout.control === null) return undefined;
  return assess(rollout, tally, 0, now).verdict === 'healthy' ? next : undefined;
}

type PlannedRollout = Pick<Row.Rollout, 'id' | 'salt' | 'reroutes' | 'percent'> & { next: number | undefined };

/**
 * The next percentage of each rollout that advances now, by id. Routing changes that share their subjects wait for each
 * other, because a subject must see all of such a fix or none of it.
 */
export function advancingTogether(rollouts: PlannedRollout[]): Map<string, number> {
  const isLinked = ({ salt, reroutes }: PlannedRollout): boolean => reroutes && isSharedSalt(salt);
  const waiting = rollouts.filter((one) => isLinked(one) && one.next === undefined);
  const mustWait = (one: PlannedRollout): boolean =>
    isLinked(one) && waiting.some(({ salt, percent }) => salt === one.salt && percent <= one.percent);
  return new Map(rollouts.flatMap((one) => (one.next === undefined || mustWait(one) ? [] : [[one.id, one.next]])));
}
