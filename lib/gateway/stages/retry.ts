import { setTimeout as sleep } from 'node:timers/promises';
import { deadlineOf } from '@/lib/domain/call/call-timer';
import type { FinishedSpan } from '@/lib/domain/call/span';
import { isRepeatable } from '@/lib/domain/skill/definition';
import { KINDS } from '@/lib/domain/skill/kinds';
import { retryDelay } from '@/lib/domain/skill/retries';
import { type CallResult, cancellationOf, type SkillCall, type Stage } from '../context';
import { measurePart, type SpanCollector } from '../span-collector';

/** Only a read-only or idempotent skill is safe to run twice. A flow's steps are retried one by one. */
export const mayRetry = ({ skill: { definition } }: SkillCall): boolean =>
  KINDS[definition.kind].hasHandler && isRepeatable(definition);

/** Tries again after a timeout, a network error or a transient failure. */
export const retry =
  (spans: SpanCollector): Stage =>
  async (call, next) => {
    const attempts: (FinishedSpan & CallResult)[] = [];
    async function attempt(): Promise<CallResult> {
      const [result, span] = await measurePart('attempt', call, () => next(call));
      attempts.push(span);
      return result;
    }

    let last = await attempt();
    while (!last.outcome.ok && !last.isLastAttempt) {
      const delay = retryDelay(
        call.skill.definition,
        last.outcome,
        attempts.length,
        deadlineOf(call) - performance.now(),
      );
      if (delay === null) break;
      await sleep(delay);
      if (cancellationOf(call)?.hasHappened) break;
      const retried = await attempt();
      // A client often gives up during a retry. The earlier failure is then the result, so that it still counts.
      if (!retried.outcome.ok && retried.outcome.error.code === 'CANCELLED') break;
      last = retried;
    }
    // A single attempt needs no span of its own.
    if (attempts.length === 1) return last;
    for (const span of attempts) spans.add(call.request, span);
    const uncertain = attempts.some(({ outcome }) => !outcome.ok && outcome.uncertain);
    const outcome = last.outcome.ok ? last.outcome : { ...last.outcome, uncertain };
    return { ...last, outcome, ran: attempts.some(({ ran }) => ran) };
  };
