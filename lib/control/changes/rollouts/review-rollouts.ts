// The rollouts of a review's skills, acted on together.

import type { RegistryContext } from '@/lib/control/registry';
import { type Change, change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import { requireForSkills } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { releaseAll } from './release';
import { withdrawCandidates } from './rollback';
import type { ReleaseOptions } from './schema';
import { type RolloutWithVersion, runningInReview, skillsInReview, WITH_VERSION } from './stable';

async function findRunning(work: Change, reviewId: string): Promise<RolloutWithVersion[]> {
  const { tx } = work;
  await requireForSkills(work, 'operate', skillsInReview(reviewId));
  if (!(await tx.review.count({ where: { id: reviewId } }))) throw new Refusal('not_found', msg('review.not_found'));
  const running = await tx.rollout.findMany({ where: runningInReview(reviewId), include: WITH_VERSION });
  if (!running.length) throw new Refusal('conflict', msg('review.nothing_rolling_out'));
  return running;
}

export function moveReview(
  context: RegistryContext,
  { id, ...options }: ReleaseOptions & { id: string },
): Promise<void> {
  return change(context, async (work) => {
    const running = await findRunning(work, id);
    const versions = running.map(({ skillName, version }) => ({ name: skillName, version: version.version }));
    await releaseAll(context, work, versions, options);
  });
}

export function rollBackReview(context: ActorContext, { id, reason }: { id: string; reason?: string }): Promise<void> {
  async function undo(work: Change): Promise<void> {
    const rollouts = (await findRunning(work, id)).map((rollout) => ({ rollout, audit: { reason } }));
    await withdrawCandidates(work, rollouts, 'rolled_back');
  }
  return change(context, undo, { isStop: true });
}
