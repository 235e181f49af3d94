// The times that a call which ran elsewhere may have.

import { DAY_MS, MINUTE_MS } from '@/lib/util/time';

/** Each day needs a partition. An older time is most likely from a wrong clock or unit. */
export const MAX_AGE_DAYS = 730;
/** A sender's clock may run this far ahead. */
export const MAX_CLOCK_SKEW_MS = 5 * MINUTE_MS;
export const MAX_LATENCY_MS = DAY_MS;

export const isPlausibleStart = (start: number, now: number): boolean =>
  start >= now - MAX_AGE_DAYS * DAY_MS && start <= now + MAX_CLOCK_SKEW_MS;
