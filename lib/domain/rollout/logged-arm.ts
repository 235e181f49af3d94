import type { FinishedSpan } from '@/lib/domain/call/span';
import { versionFor } from '@/lib/domain/skill/resolve';
import type { SkillState } from '@/lib/domain/skill/version';
import type { Execution } from '@/lib/domain/traces/schema';

/** The arm of a call that ran elsewhere. The guard counts it only if its model was shown the version of its own subject. */
export function loggedArm(skill: SkillState | null, row: Execution): Pick<FinishedSpan, 'arm' | 'countedRollout'> {
  if (!skill?.rollout || skill.rollout.id !== row.rollout_id || row.error_code === 'SKILL_DISABLED') return {};
  const assigned = versionFor(skill, row.subject ?? row.trace_id);
  if (!assigned || assigned.version !== row.version) return { arm: 'pinned' };
  return { arm: assigned === skill.stable ? 'stable' : 'candidate', countedRollout: skill.rollout };
}
