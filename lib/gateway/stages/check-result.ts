import { SECRET_IN_RESULT } from '@/lib/domain/call/mask';
import { type McpAnswer, withMaskedAnswer } from '@/lib/domain/call/mcp-answer';
import type { Outcome } from '@/lib/domain/call/outcome';
import { maskerFor } from '@/lib/platform/secrets';
import { combine } from '@/lib/util/collections';
import type { JsonObject } from '@/lib/util/json';
import { isLarge } from '@/lib/util/large-json';
import { unmarkAnswer } from '@/lib/util/long-integers';
import { type CallResult, callerIdOf, type SkillCall, type Stage, withWarnings } from '../context';
import { resultSchemaFaults } from '../validation/checks';
import { withPatterns } from '../validation/patterns';
import { validateResult } from '../validation/rules';
import { prepareLarge } from './large-values';

export function withoutSecrets(result: CallResult, { skill }: SkillCall, skillEnv: string[]): CallResult {
  const outcome = withMaskedAnswer(result.outcome, (use) => maskerFor([skill.definition], skillEnv, use));
  const masker = maskerFor([skill.definition], skillEnv, 'result');
  const data = masker.hide(outcome.data);
  if (!outcome.ok) return { ...result, outcome: { ...outcome, data, error: masker.hide(outcome.error) } };
  if (data === outcome.data && outcome === result.outcome) return result;
  return withWarnings({ ...result, outcome: { ...outcome, data } }, [SECRET_IN_RESULT]);
}

const validate = ({ skill, input, request }: SkillCall, data: unknown): Outcome =>
  validateResult(skill.definition, input as JsonObject, data, request.user);

/** A tool's `returns` describes its `structuredContent`, whatever blocks come beside that. */
function validateAnswer(call: SkillCall, data: unknown, { result = {} }: McpAnswer): Outcome {
  const { definition } = call.skill;
  const { structuredContent } = result;
  if (!definition.returns || structuredContent === undefined) return validate(call, data);
  const outcome = validate(call, unmarkAnswer(structuredContent, Number));
  if (!outcome.ok) return outcome;
  const keepsData = data === structuredContent || !resultSchemaFaults(definition, data).length;
  return { ok: true, data: keepsData ? data : unmarkAnswer(structuredContent, String) };
}

/** Only the call from outside keeps an MCP server's own answer. Other skills get the `data`. */
function checkAnswer(call: SkillCall, given: Outcome, mcp: McpAnswer): Outcome {
  const outcome = given.ok ? validateAnswer(call, given.data, mcp) : { ...given, mcp: undefined };
  return call.depth === 0 && outcome.ok === given.ok ? combine(outcome, { mcp }) : outcome;
}

/** Checks a result against `returns` and the success criteria. Then masks it, before any caller, skill or table gets it. */
export const checkRunResult =
  (skillEnv: string[]): Stage =>
  async (call, next) => {
    const result = await next(call);
    const { ok, data, mcp } = result.outcome;
    if (!ok && !mcp) return result;
    if (isLarge(data)) await prepareLarge(callerIdOf(call), data, mcp);
    const checking = withPatterns(call.request.caller, () =>
      mcp ? checkAnswer(call, result.outcome, mcp) : validate(call, data),
    );
    const outcome = checking instanceof Promise ? await checking : checking;
    return withoutSecrets(combine(result, { outcome }), call, skillEnv);
  };
