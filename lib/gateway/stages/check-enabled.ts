import { failed } from '@/lib/domain/call/outcome';
import { withOwnNames } from '@/lib/domain/skill/parameter-aliases';
import type { Stage } from '../context';

/** Stops the calls of a skill that is switched off or damaged. It comes after `fallback`, which may still answer them. */
export const checkEnabled: Stage = (call, next) => {
  const { name, skill, switchedOff: error } = call;
  if (!error && !skill.unreadable) return next(call);
  // The call is never validated, and its fallback and its span need the skill's own names too.
  const input = withOwnNames(skill.definition.parameters, call.input);
  if (error) return { outcome: { ok: false, error, failureKind: 'unavailable' }, refusal: error.code, input };
  const message = `Version ${skill.version} of ${name} cannot be read, so nothing was run.`;
  return { outcome: { ...failed('EXECUTION_FAILED', message), failureKind: 'unavailable' }, input };
};
