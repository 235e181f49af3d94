import {
  incomingFromProposal,
  openReview,
  planVersions,
  supersede,
  WHOLE_PROPOSAL,
} from '@/lib/control/changes/proposals';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { changeReview, requireStatus } from './decide';
import { isAuthor, requireForReview } from './owners';
import type { ReviewContext } from './queries';
import type { Review } from './schema';

/** The skills whose changes a rebase proposes again: the pending ones, or else those whose edits were removed. */
function skillsToRebase(review: Review, only: string | undefined): string[] {
  const { status, changes, revised_by } = review;
  const isClosed = status === 'rejected' || status === 'withdrawn';
  const pending = changes.filter(({ state }) => state === 'pending');
  if (only === undefined && isClosed && revised_by) throw new Refusal('conflict', msg('review.already_revised'));
  if (only === undefined && pending.some(({ stale }) => stale || isClosed)) return pending.map(({ skill }) => skill);

  const removed = changes.filter(({ skill, story }) => story.removals.length && (only ?? skill) === skill);
  const waiting = removed.filter(({ story }) => !story.revised_by);
  if (waiting.length) return waiting.map(({ skill }) => skill);
  if (removed.length) throw new Refusal('conflict', msg('review.already_revised'));
  requireStatus(review, ['open', 'approved', 'rejected', 'withdrawn']);
  throw new Refusal('conflict', msg('review.up_to_date'));
}

/** Proposes the same change again, on top of the current version. It keeps its authors, and needs a new approval. */
export function rebaseReview(context: ReviewContext, { id, skill }: { id: string; skill?: string }): Promise<Review> {
  return changeReview(context, id, async (work, review) => {
    if (!(await isAuthor(work, review))) requireForReview(context, 'test', review);
    const where = { reviewId: id, skillName: { in: skillsToRebase(review, skill) } };
    const proposals = await work.tx.proposal.findMany({ where, include: WHOLE_PROPOSAL });
    const plans = await planVersions(work.tx, proposals.map(incomingFromProposal));
    await supersede(work, where);
    const { origin, note, estimate, proposed_by } = review;
    return plans.length ? await openReview(work, { origin, note, estimate, rebasedFor: proposed_by }, plans) : id;
  });
}
