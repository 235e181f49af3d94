import type { Outcome } from '@/lib/domain/call/outcome';
import type { Verdict } from '../breakers/breaker';
import { type Breakers, circuitOpen } from '../breakers/breakers';
import { type CallResult, callerIdOf, type SkillCall, type Stage } from '../context';

/** A probe passes whenever the skill itself gave the answer, even if that is an error. */
function verdictOn(outcome: Outcome, isProbe: boolean): Verdict {
  if (outcome.ok) return 'passed';
  const { failureKind, error } = outcome;
  if (error.code === 'OVERLOADED') return 'unknown';
  if (!isProbe) return failureKind === undefined || failureKind === 'unavailable' ? 'unknown' : 'failed';
  return failureKind || error.code === 'EXTERNAL_TIMEOUT' || error.code === 'OUTCOME_UNKNOWN' ? 'failed' : 'passed';
}

/**
 * Other calls are refused until the probe has ended. So it is not cancelled, which would leave the skill's health unknown,
 * and it has passed as soon as the skill asks a question.
 */
async function probe(
  call: SkillCall,
  next: (call: SkillCall) => Promise<CallResult>,
  end: (verdict: Verdict) => void,
): Promise<CallResult> {
  const result = await next({ ...call, cancellation: undefined, onQuestion: () => end('passed') });
  end(verdictOn(result.outcome, true));
  return result;
}

/** Pauses a version that keeps failing. A call from the playground neither trips a breaker nor is stopped by one. */
export const circuitBreaker =
  (breakers: Breakers): Stage =>
  async (call, next) => {
    if (call.request.caller.source === 'playground') return next(call);
    const [breaker, caller] = [breakers.of(call.skill), callerIdOf(call)];
    if (breaker.refuses(caller)) return { outcome: circuitOpen(call.skill.definition.name) };
    const endProbe = breaker.startProbe(caller);
    if (endProbe) return probe(call, next, endProbe);
    const result = await next(call);
    breaker.count(caller, verdictOn(result.outcome, false));
    return result;
  };
