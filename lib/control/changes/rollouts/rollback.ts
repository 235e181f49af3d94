import { revertStableVersion, setEnabled } from '@/lib/control/registry';
import { type Change, change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { updateMergeBases } from './merge-bases';
import { type AuditedRollout, endRollouts, findServing } from './stable';

/** Takes candidates out of service. A new skill is left as it was before: unreleased, and off. */
export async function withdrawCandidates(
  work: Change,
  rollouts: AuditedRollout[],
  status: 'rolled_back' | 'withdrawn',
): Promise<void> {
  const endings = rollouts.map(({ rollout, audit }) => ({ rollout, audit: { version: rollout.control, ...audit } }));
  await endRollouts(work, endings, status);
  const unreleased = rollouts.flatMap(({ rollout }) => (rollout.control === null ? rollout.skillName : []));
  await setEnabled(work.tx, unreleased, false);
}

/** Ends a rollout, or else returns to the version that was stable before. `from` guards against doing it twice. */
export function rollBack(
  context: ActorContext,
  { name, from, reason }: { name: string; from?: string; reason?: string },
): Promise<void> {
  async function undo(work: Change): Promise<void> {
    const { tx, record } = work;
    const { skill, running, current } = (await findServing(tx, [name]))(name);
    const withdrawn = current?.version;
    if (from !== undefined && from !== withdrawn)
      throw new Refusal(
        'conflict',
        withdrawn
          ? msg('release.rollback_withdraws_other', { version: from, name, withdrawn })
          : msg('release.rollback_withdraws_nothing', { version: from, name }),
      );
    if (running) return withdrawCandidates(work, [{ rollout: running, audit: { reason } }], 'rolled_back');

    const version = await revertStableVersion(tx, skill);
    if (skill.stableId) await updateMergeBases(tx, [skill.stableId], 'rolled_back');
    record('skill.rolled_back', name, { before: { version: withdrawn }, after: { version, reason } });
  }
  return change(context, undo, { isStop: true });
}
