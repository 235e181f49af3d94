import { LRUCache } from 'lru-cache';
import { cancelled, unavailable } from '@/lib/domain/call/outcome';
import { getOrCreate } from '@/lib/util/collections';
import { WholeWhenAlone } from '@/lib/util/fair-share';
import { LONGEST_WAIT_MS } from '../byte-budget';
import { callerIdOf, cancellationOf, type Stage } from '../context';

const DEFAULT_CONCURRENCY = 128;
const MAX_WAITING = 1000;

/**
 * Runs at most `max_concurrency` calls of a version at once, shared fairly among callers. The others wait their turn, but
 * not past their deadline.
 */
export function concurrencyLimit(): Stage {
  const limits = new LRUCache<string, WholeWhenAlone>({ max: 20_000 });
  return async (call, next) => {
    const { hash, definition } = call.skill;
    const { name, max_concurrency } = definition;
    const limit = getOrCreate(
      limits,
      hash,
      () => new WholeWhenAlone(max_concurrency ?? DEFAULT_CONCURRENCY, MAX_WAITING),
    );
    const caller = callerIdOf(call);
    const mustWait = !limit.tryTake(caller);
    if (mustWait && !(await limit.take(caller, 1, Math.min(call.deadline - performance.now(), LONGEST_WAIT_MS))))
      return {
        // A timer may fire a little before its time.
        outcome:
          call.deadline - performance.now() < 5
            ? unavailable('EXTERNAL_TIMEOUT', `The time ran out while the call waited for ${name}.`)
            : unavailable('OVERLOADED', `Too many calls of ${name} are waiting.`),
      };
    try {
      return mustWait && cancellationOf(call)?.hasHappened ? { outcome: cancelled(false) } : await next(call);
    } finally {
      limit.release(caller);
    }
  };
}
