import { failed, invalidResultHint, type Outcome } from '@/lib/domain/call/outcome';
import type { Definition } from '@/lib/domain/skill/definition';
import { hasExpression, isSatisfied, ruleMessage } from '@/lib/domain/skill/expressions';
import { RESULT_NAMES } from '@/lib/domain/skill/logic-checks';
import { propertiesOf } from '@/lib/domain/skill/parameters';
import { messageOf } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { resultSchemaFaults } from './checks';
import { invalidResult } from './failures';

/** What a rule can read. A parameter named `user` hides the end user. */
export const ruleScope = (
  { parameters }: Definition,
  input: JsonObject,
  context: { user?: string | null },
): JsonObject => ({
  ...context,
  ...Object.fromEntries(Object.keys(propertiesOf(parameters)).map((name) => [name, input[name] ?? null])),
  input,
});

/** Why a rule is not met, or null. A rule that cannot be evaluated is not met. */
export function violationOf(rule: string, scope: JsonObject): string | null {
  try {
    return isSatisfied(rule, scope) ? null : ruleMessage(rule);
  } catch (error) {
    return `${ruleMessage(rule)} (${messageOf(error)})`;
  }
}

/** A result is accepted if it matches `returns` and meets the success criteria. */
export function validateResult(
  definition: Definition,
  input: JsonObject,
  given: unknown,
  user: string | null,
): Outcome {
  const data = given ?? null;
  const faults = resultSchemaFaults(definition, data);
  if (faults.length) return { ...invalidResult(definition, faults), data };
  for (const rule of definition.success_criteria.filter(hasExpression)) {
    const message = violationOf(rule, {
      ...ruleScope(definition, input, { user }),
      ...Object.fromEntries(RESULT_NAMES.map((name) => [name, data])),
    });
    if (message) return { ...failed('INVALID_RESULT', message, { hint: invalidResultHint(definition) }), data };
  }
  return { ok: true, data };
}
