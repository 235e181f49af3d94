import type { Failure, FailureKind } from '@/lib/domain/call/outcome';
import type { Definition } from './definition';

export const DEFAULT_RETRIES = 2;
export const DEFAULT_RETRY_DELAY_MS = 100;
const MAX_DELAY_MS = 30_000;
/** With less time left than this, an attempt is unlikely to finish. */
const MIN_ATTEMPT_MS = 250;
/** The failures that are retried, and how often for an idempotent write that sets no `retries`. */
const WRITE_RETRIES: Partial<Record<FailureKind, number>> = { timeout: 1, network: 0, transient: DEFAULT_RETRIES };

/** How long a skill that is safe to repeat waits after `attempts` failed attempts, or null if it gives up. */
export function retryDelay(
  { read_only, retries, retry_delay_ms = DEFAULT_RETRY_DELAY_MS, timeout_ms }: Definition,
  { error, failureKind }: Failure,
  attempts: number,
  remainingMs: number,
): number | null {
  const ofWrite = WRITE_RETRIES[failureKind ?? 'fault'];
  if (ofWrite === undefined || !error.retryable) return null;
  if (attempts > (retries ?? (read_only ? DEFAULT_RETRIES : ofWrite))) return null;
  // The random part keeps callers that failed together from coming back together.
  const delay = Math.min(retry_delay_ms * 2 ** (attempts - 1), MAX_DELAY_MS) * (1 + Math.random() / 2);
  // After two timeouts a third is likely, and if the deadline cut it short, no time would be left for a fallback.
  const needed = failureKind === 'timeout' && attempts > 1 ? timeout_ms + MIN_ATTEMPT_MS : MIN_ATTEMPT_MS;
  return delay + needed < remainingMs ? delay : null;
}
