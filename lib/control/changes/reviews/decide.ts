import { markDismissed, type ReviewStep, saveStep } from '@/lib/control/changes/proposals';
import { stopAutoAdvance } from '@/lib/control/changes/rollouts';
import type { EvalContext } from '@/lib/control/evals';
import { requireServerConsent } from '@/lib/control/registry';
import type { ScenarioContext } from '@/lib/control/scenarios';
import { teamsWhere } from '@/lib/domain/access/authorize';
import { type Change, change } from '@/lib/platform/change';
import { Refusal } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { impactOfReview } from './impact';
import { isAuthor, pendingDefinitions, requireForReview } from './owners';
import { getReview, type ReviewContext } from './queries';
import { countBroken, scenariosOfReview } from './scenarios';
import type { Review } from './schema';

type ReviewInput = { id: string; comment?: string };

/** Changes a review in one transaction. Returns it as it is afterwards, or the review whose id `action` returns. */
export async function changeReview(
  context: ReviewContext,
  id: string,
  action: (work: Change, review: Review) => Promise<string> | Promise<void>,
): Promise<Review> {
  const next = await change(context, async (work) => action(work, await getReview({ ...context, db: work.tx }, id)));
  return getReview(context, next ?? id);
}

/** Saves a verdict or a comment, with an audit event for each skill that it concerns. */
async function recordStep(
  work: Change,
  review: Review,
  kind: ReviewStep,
  comment?: string,
  audit?: JsonObject,
): Promise<void> {
  await saveStep(work, review.id, kind, comment);
  for (const { skill, version, state } of review.changes) {
    const after = { version, review_id: review.id, reason: comment, ...audit };
    if (kind === 'comment') work.record('review.commented', skill, { after });
    else if (state !== 'superseded') work.record(`review.${kind}`, skill, { after });
  }
}

export function requireStatus({ status, comments }: Review, allowed: Review['status'][]): void {
  if (allowed.includes(status)) return;
  const by = comments.findLast(({ kind }) => kind === status)?.author;
  throw new Refusal('conflict', by ? msg('review.decided_by', { status, by }) : msg('review.decided', { status }));
}

function requireApprovable(context: ReviewContext, review: Review): void {
  requireForReview(context, 'operate', review);
  requireStatus(review, ['open']);
  if (review.needs_another) throw new Refusal('own_change', msg('review.own_change'));
  for (const { skill, state, stale, current_version, unmet } of review.changes) {
    const version = current_version ?? msg('release.no_version');
    if (stale) throw new Refusal('stable_moved', msg('review.stable_moved', { skill, version }));
    if (state !== 'superseded' && unmet.length)
      throw new Refusal('conflict', msg('review.unmet_requirements', { skill, requirements: unmet }));
  }
}

export async function approveReview(
  context: EvalContext & ScenarioContext,
  { id, comment }: ReviewInput,
): Promise<Review> {
  // Checked first too, so that an approval which is refused anyway runs no scenario.
  if (!comment) requireApprovable(context, await getReview(context, id));
  const impact = comment ? null : await impactOfReview(context, id);
  const broken = impact ? impact.broken.length + impact.removed.filter(({ during_review }) => during_review).length : 0;
  const scenarios = comment ? 0 : countBroken(await scenariosOfReview(context, id, 'approve'));
  return changeReview(context, id, async (work, review) => {
    requireApprovable(context, review);
    if (teamsWhere(context.actor, 'operate'))
      for (const definition of await pendingDefinitions(work.tx, id)) requireServerConsent(context, definition);
    if (broken) throw new Refusal('needs_comment', msg('review.needs_comment', { count: broken }));
    if (scenarios) throw new Refusal('needs_comment', msg('scenario.needs_comment', { count: scenarios }));
    await recordStep(work, review, 'approved', comment, review.own ? { self_approved: true } : {});
  });
}

export function rejectReview(context: ReviewContext, { id, comment }: ReviewInput): Promise<Review> {
  return changeReview(context, id, async (work, review) => {
    requireForReview(context, 'operate', review);
    requireStatus(review, ['open']);
    await stopAutoAdvance(work.tx, id);
    await recordStep(work, review, 'rejected', comment);
  });
}

export function withdrawReview(context: ReviewContext, { id, comment }: ReviewInput): Promise<Review> {
  return changeReview(context, id, async (work, review) => {
    if (!review.may_decide && !(await isAuthor(work, review)))
      throw new Refusal('forbidden', msg('review.withdraw_forbidden'));
    if (review.status === 'open' && review.changes.some(({ state }) => state === 'released'))
      throw new Refusal('conflict', msg('review.emergency_needs_verdict'));
    requireStatus(review, ['open', 'approved']);
    return recordStep(work, review, 'withdrawn', comment);
  });
}

export function addComment(context: ReviewContext, { id, comment }: ReviewInput): Promise<Review> {
  return changeReview(context, id, (work, review) => recordStep(work, review, 'comment', comment));
}

/** Says that a review's failed changes need no more action. With `skill`, this applies to that skill's change only. */
export function dismissReview(
  context: ReviewContext,
  { id, skill, comment }: ReviewInput & { skill?: string },
): Promise<Review> {
  return changeReview(context, id, async (work, review) => {
    requireForReview(context, 'operate', review);
    const failed = review.changes.filter((one) => one.story.needs_person && (skill ?? one.skill) === one.skill);
    if (!failed.length) throw new Refusal('conflict', msg('review.already_dismissed'));
    const skills = failed.map((one) => one.skill);
    await markDismissed(work, id, skills);
    if (comment) await saveStep(work, id, 'comment', comment);
    for (const { skill, version } of failed)
      work.record('review.dismissed', skill, { after: { version, review_id: id, reason: comment } });
  });
}
