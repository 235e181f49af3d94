import { type BulkheadPolicy, BulkheadRejectedError, bulkhead } from 'cockatiel';
import { LRUCache } from 'lru-cache';
import { cancelled, unavailable } from '@/lib/domain/call/outcome';
import { withTimeout } from '@/lib/util/async';
import { getOrCreate } from '@/lib/util/collections';
import { cancellationOf, type Stage } from '../context';

const DEFAULT_CONCURRENCY = 128;
const MAX_WAITING = 1000;
const LONGEST_WAIT_MS = 30_000;

/** Runs at most `max_concurrency` calls of a version at once. The others wait their turn, but not past their deadline. */
export function concurrencyLimit(): Stage {
  const limits = new LRUCache<string, BulkheadPolicy>({ max: 20_000 });
  return async (call, next) => {
    const { hash, definition } = call.skill;
    const limit = getOrCreate(limits, hash, () =>
      bulkhead(definition.max_concurrency ?? DEFAULT_CONCURRENCY, MAX_WAITING),
    );
    if (limit.executionSlots > 0) return limit.execute(() => next(call));

    const busy = { outcome: unavailable('OVERLOADED', `Too many calls of ${definition.name} are waiting.`) };
    const waitMs = Math.min(call.deadline - performance.now(), LONGEST_WAIT_MS);
    let state: 'waiting' | 'running' | 'expired' = 'waiting';
    const result = limit
      .execute(() => {
        if (state === 'expired') return busy;
        state = 'running';
        return cancellationOf(call)?.hasHappened ? { outcome: cancelled(false) } : next(call);
      })
      .catch((error) => (error instanceof BulkheadRejectedError ? busy : Promise.reject(error)));
    if ((await withTimeout(waitMs, result)) || state !== 'waiting') return result;
    state = 'expired';
    return waitMs < LONGEST_WAIT_MS
      ? { outcome: unavailable('EXTERNAL_TIMEOUT', `The time ran out while the call waited for ${definition.name}.`) }
      : busy;
  };
}
