import { MINUTE_MS } from '@/lib/util/time';

/** Admits at most `limit` requests in any 60 seconds. */
export class RateWindow {
  /** When the last `limit` requests were admitted, as a ring. */
  private readonly times: number[] = [];
  private oldest = 0;

  constructor(readonly limit: number) {}

  /** Counts a request and gives 0, or else gives the milliseconds until one will be admitted. */
  admit(now: number): number {
    const wait = (this.times[this.oldest] ?? Number.NEGATIVE_INFINITY) + MINUTE_MS - now;
    // A longer wait means that the clock was set back.
    if (wait > 0 && wait <= MINUTE_MS) return wait;
    this.times[this.oldest] = now;
    this.oldest = (this.oldest + 1) % this.limit;
    return 0;
  }
}
