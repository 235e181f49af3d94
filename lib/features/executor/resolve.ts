import type { Definition } from '@/lib/core/definition';
import type { CallError } from './schema';
import type { Caller, SkillState, SkillVersion } from './types';

export type Resolution = { skill: SkillVersion; error?: undefined } | { skill: SkillVersion | null; error: CallError };

export function isOffered({ enabled, stage, stable }: SkillState): boolean {
  return enabled && stage === 'live' && stable !== null;
}

/** The definitions that an agent may be pointed to. */
export function offered(skills: Iterable<SkillState>): Definition[] {
  return [...skills].filter(isOffered).flatMap(({ stable }) => stable?.definition ?? []);
}

function letterPairs(name: string): Set<string> {
  const letters = name.toLowerCase().replace(/[\s._-]/g, '');
  return new Set(Array.from(letters.slice(1), (_, index) => letters.slice(index, index + 2)));
}

function similarNames(name: string, skills: Iterable<SkillState>): string[] {
  const wanted = letterPairs(name);
  return offered(skills)
    .map((skill) => {
      const pairs = [...letterPairs(skill.name)];
      return {
        name: skill.name,
        score: (2 * pairs.filter((pair) => wanted.has(pair)).length) / (pairs.length + wanted.size),
      };
    })
    .filter(({ score }) => score >= 0.5)
    .sort((a, b) => b.score - a.score)
    .slice(0, 3)
    .map((match) => match.name);
}

/** Picks the version that serves a call, for every entry point and for `ctx.call`. */
export function resolveSkill(skills: ReadonlyMap<string, SkillState>, name: string, caller: Caller): Resolution {
  const state = skills.get(name);
  if (state && !state.enabled) {
    const message = state.stable ? `${name} is switched off.` : `${name} has not been released yet.`;
    const hint =
      'Do not call it again or make up its result. Use another skill, or tell the user that this is unavailable now.';
    return { skill: state.stable, error: { code: 'SKILL_DISABLED', message, retryable: false, hint } };
  }
  if (state?.stable && (state.stage !== 'shadow' || caller.source === 'playground')) return { skill: state.stable };

  const similar = similarNames(name, skills.values());
  const hint = similar.length ? `Did you mean ${similar.join(' or ')}?` : 'Call only the skills that you were offered.';
  return {
    skill: null,
    error: { code: 'SKILL_NOT_FOUND', message: `There is no skill named ${name}.`, retryable: false, hint },
  };
}
