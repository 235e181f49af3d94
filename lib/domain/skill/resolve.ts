import { mayDependOn } from '@/lib/domain/access/team';
import { failed } from '@/lib/domain/call/outcome';
import type { CallError } from '@/lib/domain/call/schema';
import type { FinishedSpan } from '@/lib/domain/call/span';
import { bucketOf } from '@/lib/domain/rollout/bucket';
import type { Definition } from './definition';
import type { SkillState, SkillVersion } from './version';

interface VersionRequest {
  /** The request's subject, or else its trace id. */
  subject: string;
  version?: string | null;
  playground: boolean;
  nested: boolean;
}

export type Resolution =
  | { skill: SkillVersion; arm: FinishedSpan['arm']; error?: undefined }
  | { skill: SkillVersion; arm?: undefined; error: CallError }
  | { skill: null; arm?: undefined; error: CallError };

/** The version that a subject is shown and served. */
export function versionFor({ name, stable, rollout }: SkillState, subject?: string): SkillVersion | null {
  const isChosen = rollout && subject !== undefined && bucketOf(name, rollout.salt, subject) < rollout.percent;
  return isChosen ? rollout.candidate : stable;
}

export function isOffered(state: SkillState, subject?: string): boolean {
  if (!state.enabled || state.stage !== 'live') return false;
  const version = versionFor(state, subject);
  return version !== null && !version.unreadable && !version.definition.internal;
}

/** The stable definitions that agents are offered. */
export function offeredDefinitions(skills: Iterable<SkillState>): Definition[] {
  return [...skills].filter((state) => isOffered(state)).flatMap(({ stable }) => stable?.definition ?? []);
}

function letterPairs(name: string): Set<string> {
  const letters = name.toLowerCase().replace(/[\s._-]/g, '');
  return new Set(Array.from(letters.slice(1), (_, index) => letters.slice(index, index + 2)));
}

function similarNames(unknown: string, skills: Iterable<SkillState>): string[] {
  const wanted = letterPairs(unknown);
  return offeredDefinitions(skills)
    .map(({ name }) => {
      const pairs = [...letterPairs(name)];
      return { name, score: (2 * pairs.filter((pair) => wanted.has(pair)).length) / (pairs.length + wanted.size) };
    })
    .filter(({ score }) => score >= 0.5)
    .sort((a, b) => b.score - a.score)
    .slice(0, 3)
    .map((match) => match.name);
}

/** Picks the version that serves a call, for every entry point and for `ctx.call`. */
export function resolveSkill(
  skills: ReadonlyMap<string, SkillState>,
  name: string,
  request: VersionRequest,
): Resolution {
  const state = skills.get(name);
  if (state && !state.enabled && state.stage !== 'archived') {
    const message = state.stable || state.rollout ? `${name} is switched off.` : `${name} has not been released yet.`;
    const hint =
      'Do not call it again or make up its result. Use another skill, or tell the user that this is unavailable now.';
    const error: CallError = { code: 'SKILL_DISABLED', message, retryable: false, hint };
    return state.stable ? { skill: state.stable, error } : { skill: null, error };
  }
  if (state && state.stage !== 'archived' && (state.stage !== 'shadow' || request.playground)) {
    const { stable, rollout } = state;
    const assigned = versionFor(state, request.subject);
    const named = [stable, rollout?.candidate].find((version) => version && version.version === request.version);
    // A new skill is hidden from the agents of other subjects, but a skill that depends on it can still call it.
    const skill = named ?? assigned ?? (request.nested || request.playground ? rollout?.candidate : null);
    const arm = skill !== assigned ? 'pinned' : skill === stable ? 'stable' : 'candidate';
    if (skill) return { skill, arm: rollout && arm };
  }
  return { skill: null, error: skillNotFound(name, skills) };
}

export function skillNotFound(name: string, visible: ReadonlyMap<string, SkillState>): CallError {
  const similar = similarNames(name, visible.values());
  const hint = similar.length ? `Did you mean ${similar.join(' or ')}?` : 'Call only the skills that you were offered.';
  return { code: 'SKILL_NOT_FOUND', message: `There is no skill named ${name}.`, retryable: false, hint };
}

/** Why one skill may not call another of a different team, or null. */
export function notShared(skills: ReadonlyMap<string, SkillState>, caller: string, name: string): CallError | null {
  const [from, to] = [skills.get(caller), skills.get(name)];
  if (!from || !to || mayDependOn(from, to)) return null;
  return failed('SKILL_NOT_FOUND', `${name} is not shared with the team ${from.team}, so ${caller} may not call it.`)
    .error;
}
