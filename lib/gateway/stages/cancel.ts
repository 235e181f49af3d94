import { cancelled } from '@/lib/domain/call/outcome';
import { isGivenUp } from '@/lib/domain/metrics/counting';
import { KINDS } from '@/lib/domain/skill/kinds';
import { cancellationOf, type Stage } from '../context';

/**
 * Marks a call as cancelled if its caller stopped it or left its question unanswered. No figure counts such a call.
 * A handler that ignored the signal until its time ran out has failed by itself.
 */
export const markCancelled: Stage = async (call, next) => {
  const result = await next(call);
  const { outcome, kind } = result;
  if (outcome.ok || kind) return result;
  // A read that got no answer changed nothing, so its idempotency key may be used again.
  const ran = result.ran && !call.skill.definition.read_only;
  if (isGivenUp(outcome.error.code)) return { ...result, kind: 'cancelled', ran };
  // A flow or a rule reports a cancelled lookup in its own words. Bad input would have been refused in any case.
  const isFromHandler = result.ran && KINDS[call.skill.definition.kind].hasHandler;
  const isFromLookup = result.inputValid && !isFromHandler && !outcome.failureKind && !outcome.uncertain;
  return isFromLookup && cancellationOf(call)?.hasHappened
    ? { ...result, kind: 'cancelled', outcome: cancelled(false) }
    : result;
};
