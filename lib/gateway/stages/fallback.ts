import { deadlineOf } from '@/lib/domain/call/call-timer';
import { DO_NOT_REPEAT_HINT, type Failure, failed, GIVE_UP_HINT } from '@/lib/domain/call/outcome';
import { writes } from '@/lib/domain/skill/definition';
import { fieldsFor } from '@/lib/domain/skill/parameters';
import { hasApprovalRule } from '../approvals/need';
import {
  type CallResult,
  cancellationOf,
  childContext,
  resolveCall,
  type SkillCall,
  type Stage,
  withWarnings,
} from '../context';
import type { Runtimes } from '../runtimes/runtime';
import { measurePart, type SpanCollector } from '../span-collector';
import { withoutSecrets } from './check-result';

/** The caller can fix these, or must hear the skill's own reason, so `fallback_message` does not replace their hint. */
const KEEP_THEIR_HINT = /^(INVALID_PARAMS|RULE_DENIED|VALIDATE_FAILED|OUTCOME_UNKNOWN|SKILL_NOT_FOUND)$/;

/** The failure to report when no fallback has answered. */
function finalFailure({ name, skill }: SkillCall, failure: Failure, ofFallback?: Failure): Failure {
  const { failureKind, error } = failure;
  const both =
    ofFallback &&
    failureKind === 'timeout' &&
    failed('TIMEOUT_FALLBACK_FAILED', `${name} timed out, and its fallback failed: ${ofFallback.error.message}`);
  const outcome = both ? { ...failure, error: both.error, stack: ofFallback.stack } : failure;
  const hint = skill.definition.fallback_message;
  const hasOwnHint =
    KEEP_THEIR_HINT.test(error.code) ||
    error.hint === DO_NOT_REPEAT_HINT ||
    (!failureKind && error.reason !== undefined && error.hint !== GIVE_UP_HINT);
  return hint && !hasOwnHint ? { ...outcome, error: { ...outcome.error, hint } } : outcome;
}

/**
 * A person approves one skill, so no other may answer in its place. A skill that is switched off stops before its input
 * is checked, and so before it is known whether the call needs approval.
 */
const needsPerson = (call: SkillCall, { inputValid }: CallResult): boolean =>
  (call.depth === 0 && Boolean(call.request.caller.approval)) || (!inputValid && hasApprovalRule(call));

/** When a skill cannot answer, tries its handler's own fallback, and then the skill that it names as `fallback`. */
export function fallback(runtimes: Runtimes, spans: SpanCollector, skillEnv: string[]): Stage {
  async function runOwn(call: SkillCall): Promise<CallResult | null> {
    const runtime = runtimes[call.skill.definition.kind];
    const [result, span] = await measurePart('fallback', call, async () => (await runtime.fallback?.(call)) ?? null);
    if (!result) return null;
    const masked = withoutSecrets({ outcome: result.outcome }, call, skillEnv);
    spans.add(call.request, { ...span, outcome: masked.outcome });
    return masked;
  }

  async function runFallback(call: SkillCall, failure: Failure, hasRun?: boolean): Promise<CallResult | null> {
    const { name, handler, fallback, read_only } = call.skill.definition;
    const mayFallBack = failure.error.code !== 'OUTCOME_UNKNOWN' && (read_only || !call.awaited);
    // A class's `fallback_execute` was written to run after any timeout.
    const alwaysFallsBack = handler?.falls_back && failure.failureKind === 'timeout';
    const own = handler && hasRun && (mayFallBack || alwaysFallsBack) ? await runOwn(call) : null;
    const skipFallbacks = [...(call.skipFallbacks ?? []), name];
    if (own?.outcome.ok || !mayFallBack || fallback === null || skipFallbacks.includes(fallback)) return own;

    const child = childContext(call, fallback);
    const other = resolveCall(child).skill?.definition;
    // An idempotent write that was cut off may have been made, and another skill's write would repeat it.
    if (failure.uncertain && !read_only && other && writes(other)) return own;
    const input = other ? fieldsFor(other, call.input) : {};
    const idempotencyKey = call.idempotencyKey && `${call.idempotencyKey}:fallback`;
    const { outcome, ran } = await call.gateway.call({ ...child, input, idempotencyKey, skipFallbacks });
    return { outcome, ran };
  }

  return async (call, next) => {
    const result = await next(call);
    const { outcome: failure, input = call.input } = result;
    if (failure.ok || result.kind) return result;
    const { failureKind = 'fault' } = failure;
    const applies =
      failureKind !== 'fault' &&
      !needsPerson(call, result) &&
      !call.request.dryRun &&
      !cancellationOf(call)?.hasHappened &&
      performance.now() < deadlineOf(call);
    const other = applies ? await runFallback({ ...call, input }, failure, result.ran) : null;
    const [answer, ran] = [other?.outcome, result.ran || other?.ran];
    const refusal = failure.error.code === 'OVERLOADED' ? failure.error.code : result.refusal;
    // A fallback that may have made a change must say so, whatever the skill's own failure was.
    if (answer && (answer.ok || answer.error.code === 'OUTCOME_UNKNOWN' || answer.error.hint === DO_NOT_REPEAT_HINT))
      return withWarnings({ ...result, ran, refusal, outcome: answer, fallback: answer.ok }, other?.warnings);
    return { ...result, ran, outcome: finalFailure(call, failure, answer as Failure | undefined) };
  };
}
