import type { VersionChange } from '@/lib/control/evals';
import { readVersions } from '@/lib/control/registry';
import type { Database } from '@/lib/platform/db';
import { findReview } from './queries';

export interface ReviewedChange {
  swaps: VersionChange[];
  /** Revising a change, or withdrawing and proposing it again, does not reset this time. */
  proposedAt: Date | undefined;
  isApproved: boolean;
  /** It may yet be approved or released. */
  isWaiting: boolean;
}

/** Each skill of a review, without and with the change. */
export async function reviewedChangeOf(db: Database, id: string): Promise<ReviewedChange> {
  const proposals = await db.proposal.findMany({
    where: { reviewId: id },
    select: { versionId: true, baseId: true, state: true, review: { select: { thread: true, verdict: true } } },
  });
  if (!proposals.length) await findReview(db, id);
  const { thread, verdict } = proposals[0]?.review ?? {};
  const { _min } = await db.review.aggregate({
    where: {
      OR: [{ thread }, { proposals: { some: { versionId: { in: proposals.map(({ versionId }) => versionId) } } } }],
    },
    _min: { createdAt: true },
  });
  const current = proposals.filter(({ state }) => state !== 'superseded');
  const shown = current.length ? current : proposals;
  const contentOf = await readVersions(
    db,
    shown.flatMap(({ baseId, versionId }) => [baseId, versionId]),
  );
  return {
    swaps: shown.map(({ baseId, versionId }) => ({
      before: baseId ? contentOf(baseId) : null,
      after: contentOf(versionId),
    })),
    proposedAt: _min.createdAt ?? undefined,
    isApproved: verdict === 'approved',
    isWaiting: current.some(({ state }) => verdict === 'open' || (verdict === 'approved' && state === 'pending')),
  };
}
