import type { Failure, FailureKind } from '@/lib/domain/call/outcome';
import type { Definition } from './definition';

export const DEFAULT_RETRIES = 2;
export const DEFAULT_RETRY_DELAY_MS = 100;
const MAX_DELAY_MS = 30_000;
/** With less time left than this, an attempt is unlikely to finish. */
const MIN_ATTEMPT_MS = 250;
const RETRIED: (FailureKind | undefined)[] = ['timeout', 'network', 'transient'];

/** How long a skill that is safe to repeat waits after `attempts` failed attempts, or null if it gives up. */
export function retryDelay(
  { retries = DEFAULT_RETRIES, retry_delay_ms = DEFAULT_RETRY_DELAY_MS, timeout_ms }: Definition,
  { error, failureKind }: Failure,
  attempts: number,
  remainingMs: number,
): number | null {
  if (attempts > retries || !error.retryable || !RETRIED.includes(failureKind)) return null;
  // The random part keeps callers that failed together from coming back together.
  const delay = Math.min(retry_delay_ms * 2 ** (attempts - 1), MAX_DELAY_MS) * (1 + Math.random() / 2);
  // After two timeouts a third is likely, and if the deadline cut it short, no time would be left for a fallback.
  const needed = failureKind === 'timeout' && attempts > 1 ? timeout_ms + MIN_ATTEMPT_MS : MIN_ATTEMPT_MS;
  return delay + needed < remainingMs ? delay : null;
}
