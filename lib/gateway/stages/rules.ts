import { type Failure, failed } from '@/lib/domain/call/outcome';
import type { Definition } from '@/lib/domain/skill/definition';
import { hasExpression, variablePaths } from '@/lib/domain/skill/expressions';
import { fieldsFor } from '@/lib/domain/skill/parameters';
import type { JsonObject } from '@/lib/util/json';
import { childContext, resolveCall, type SkillCall, type Stage } from '../context';
import { withPatternsOrRefusal } from '../validation/patterns';
import { ruleScope, violationOf } from '../validation/rules';

const BUSINESS_RULE_HINT = 'This is a business rule. Tell the user why, and do not look for a way round it.';

/** What a rule can read without a lookup. A dependency named `user` hides the end user. */
export const scopeOfRules = (definition: Definition, input: JsonObject, user: string | null): JsonObject =>
  ruleScope(definition, input, definition.dependencies.includes('user') ? {} : { user });

/** Calls the dependencies that a rule reads, and adds their results to `scope`. Gives a failure if one cannot be read. */
export async function lookUpFor(
  call: SkillCall,
  { dependencies }: Definition,
  rule: string,
  scope: JsonObject,
): Promise<Failure | null> {
  for (const [name] of variablePaths(rule)) {
    if (Object.hasOwn(scope, name)) continue;
    const child = childContext(call, name);
    const { skill, error } = resolveCall(child);
    if (!skill && dependencies.includes(name))
      return failed('RULE_DENIED', `A rule could not be checked: ${error.message}`);
    const read = skill?.definition;
    if (!read?.read_only || !dependencies.includes(name))
      return failed('RULE_DENIED', `A rule reads ${name}, which is not a read-only dependency.`);
    // A rule must not pass on a fallback's answer, so the dependency's fallback skill is not tried.
    const input = fieldsFor(read, call.input);
    const { outcome, fallback } = await call.gateway.call({ ...child, input, skipFallbacks: [read.fallback ?? ''] });
    if (!outcome.ok) {
      const { message } = outcome.error;
      return { ok: false, error: { ...outcome.error, message: `A rule could not be checked: ${message}` } };
    }
    if (fallback)
      return failed('RULE_DENIED', `A rule could not be checked, because ${name} gave only its fallback.`, {
        retryable: true,
      });
    scope[name] = outcome.data;
  }
  return null;
}

async function firstDenial(call: SkillCall): Promise<Failure | null> {
  const { definition } = call.skill;
  const scope = scopeOfRules(definition, call.input as JsonObject, call.request.user);
  for (const rule of definition.preconditions.filter(hasExpression)) {
    const unread = await lookUpFor(call, definition, rule, scope);
    if (unread) return unread;
    const done = await withPatternsOrRefusal(call.request.caller, () => violationOf(rule, scope));
    if (done.refusal) return done.refusal;
    if (done.result) return failed('RULE_DENIED', done.result, { hint: BUSINESS_RULE_HINT });
  }
  return null;
}

export const hasRules = ({ skill }: SkillCall): boolean => skill.definition.preconditions.length > 0;

/** Checks the preconditions in order. A dependency is called when a rule first reads it, with the fields that it declares. */
export const checkRules: Stage = async (call, next) => {
  const denial = await firstDenial(call);
  return denial ? { outcome: denial } : next(call);
};
