import { SECRET_IN_RESULT } from '@/lib/domain/call/mask';
import { maskerFor } from '@/lib/platform/secrets';
import { combine } from '@/lib/util/collections';
import type { JsonObject } from '@/lib/util/json';
import { type CallResult, type SkillCall, type Stage, withWarnings } from '../context';
import { validateResult } from '../validation/rules';

export function withoutSecrets(result: CallResult, { skill }: SkillCall, skillEnv: string[]): CallResult {
  const { outcome } = result;
  const masker = maskerFor([skill.definition], skillEnv, 'result');
  const data = masker.hide(outcome.data);
  if (!outcome.ok) return { ...result, outcome: { ...outcome, data, error: masker.hide(outcome.error) } };
  return data === outcome.data ? result : withWarnings({ ...result, outcome: { ok: true, data } }, [SECRET_IN_RESULT]);
}

/** Checks a result against `returns` and the success criteria. Then masks it, before any caller, skill or table gets it. */
export const checkRunResult =
  (skillEnv: string[]): Stage =>
  async (call, next) => {
    const result = await next(call);
    if (!result.outcome.ok) return result;
    const outcome = validateResult(
      call.skill.definition,
      call.input as JsonObject,
      result.outcome.data,
      call.request.user,
    );
    return withoutSecrets(combine(result, { outcome }), call, skillEnv);
  };
