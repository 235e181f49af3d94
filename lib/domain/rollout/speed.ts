import { binOf, percentileOf } from '@/lib/domain/metrics/latency';
import type { Arm, SpeedTally } from './tally';

/** A call is slow if it takes over twice stable's p95 and 50 ms more. */
const LIMIT = { factor: 2, marginMs: 50, minCalls: 20, updateEvery: 10 };
/** After this many stalls with no quick call between them, the candidate is slow and not stalled. */
const MAX_STALLS = 3;

/** Adds a successful call of stable to what the limit is made from. */
export function updateLimit(speed: SpeedTally, latencyMs: number): void {
  const bin = binOf(latencyMs);
  speed.latency[bin] = (speed.latency[bin] ?? 0) + 1;
  if (++speed.calls >= LIMIT.minCalls && speed.calls % LIMIT.updateEvery === 0)
    speed.limit_ms = LIMIT.factor * (percentileOf(speed.latency, 0.95) ?? 0) + LIMIT.marginMs;
}

/**
 * Notes a slow call, and says whether it is evidence of its own. One stall delays all the calls that overlap it, so
 * they are one event, whichever arms they are in.
 */
export function noteSlowCall(speed: SpeedTally, arm: Arm, latencyMs: number, at?: Date): boolean {
  if (!at) return true;
  if (at.getTime() < speed.stalled_until) return speed.stalls >= MAX_STALLS;
  speed.stalled_until = at.getTime() + latencyMs;
  if (arm === 'candidate') speed.stalls++;
  return true;
}
