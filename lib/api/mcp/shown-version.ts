// A call over MCP should reach the version that its client was shown.

import type { Definition } from '@/lib/domain/skill/definition';
import { versionFor } from '@/lib/domain/skill/resolve';
import { isInterchangeable, schemaChanges } from '@/lib/domain/skill/schema-changes';
import type { RunningRollout, SkillState, SkillVersion } from '@/lib/domain/skill/version';
import { getOrCreate } from '@/lib/util/collections';

/** What is known of the list or search that led to a call. Nothing is stored, so some of it is a guess. */
export interface Listing {
  /** The subject or trace that decides the call's arm. */
  subject: string | undefined;
  /** The subject that the connection lists for, unless the list's own `_meta` named another. */
  listedFor: string | undefined;
  /** The client cannot have been shown the arm of `subject`. */
  isBlind: boolean;
  mayBeStale: boolean;
}

/** The catalogue makes new rollout objects at every change, so an entry here never goes stale. */
const interchangeable = new WeakMap<RunningRollout, boolean>();

/**
 * The version that must serve a call in place of its subject's own, if any. The guard does not count such a call.
 * `fits` says whether the call's arguments are valid for a version.
 */
export function versionToPin(
  state: SkillState,
  { subject, listedFor, isBlind, mayBeStale }: Listing,
  fits: (definition: Definition) => boolean,
): SkillVersion | null {
  const { stable, rollout } = state;
  if (!rollout) return null;
  const [assigned, listed] = [versionFor(state, subject), versionFor(state, listedFor)];
  if (!stable) return assigned ? null : listed;
  if (getOrCreate(interchangeable, rollout, () => isInterchangeable(stable.definition, rollout.candidate.definition)))
    return null;
  if (isBlind) return stable;

  // An old list can only lead to stable: once the percentage falls, those who left the candidate must not reach it.
  const other = listed !== assigned ? listed : mayBeStale ? stable : null;
  if (!other || !assigned || other === assigned || !fits(other.definition)) return null;
  if (!fits(assigned.definition)) return other;
  // The arguments fit both. A client throws away a result that does not match the output schema in its list.
  const changes = schemaChanges('returns', other.definition.returns, assigned.definition.returns);
  return other === listed && changes.some(({ breaking }) => breaking) ? other : null;
}
