import { PENDING_PROPOSALS } from '@/lib/gateway';
import type { Change } from '@/lib/platform/change';
import { Prisma, type Transaction } from '@/lib/platform/db';

export type ReviewStep = 'approved' | 'rejected' | 'withdrawn' | 'comment';

/** Adds a comment to a review's thread. Any step other than `comment` also becomes the review's verdict. */
export async function saveStep({ tx, at, actor }: Change, id: string, kind: ReviewStep, text?: string): Promise<void> {
  const verdict = kind === 'comment' ? undefined : kind;
  const { thread } = await tx.review.update({ where: { id }, data: { verdict } });
  await tx.comment.create({ data: { thread, at, author: actor.name, kind, text } });
}

export async function markDismissed({ tx, at, actor }: Change, reviewId: string, skills: string[]): Promise<void> {
  await tx.proposal.updateMany({
    where: { reviewId, skillName: { in: skills } },
    data: { dismissedAt: at, dismissedBy: actor.name },
  });
}

/** Closes the pending proposals of versions that have just been released. The release is their audit event. */
export async function supersedeDuplicates(tx: Transaction, versionIds: string[]): Promise<void> {
  await tx.proposal.updateMany({
    where: { ...PENDING_PROPOSALS, versionId: { in: versionIds } },
    data: { state: 'superseded' },
  });
}

/** False if they have been saved before. */
export async function saveAffectedTeams(db: Transaction, id: string, teams: string[]): Promise<boolean> {
  const where = { id, affectedTeams: { equals: Prisma.DbNull } };
  return (await db.review.updateMany({ where, data: { affectedTeams: teams } })).count > 0;
}
