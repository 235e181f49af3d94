import { LRUCache } from 'lru-cache';
import { sumOf } from '@/lib/util/collections';

const FAILURES_IN_A_ROW = 10;
const FIRST_PAUSE_MS = 5000;
const LONGEST_PAUSE_MS = 60_000;
const MAX_CALLERS = 10_000;

/** `unknown` says nothing about the skill's health. */
export type Verdict = 'passed' | 'failed' | 'unknown';

interface Pause {
  since: number;
  ms: number;
  /** `Infinity` while a probe runs. */
  until: number;
}

const newPause = (): Pause => ({ since: Date.now(), ms: FIRST_PAUSE_MS, until: Date.now() + FIRST_PAUSE_MS });

/**
 * The circuit breaker of one version. No rule can tell whether a crash or a timeout came from a caller's input, so a
 * caller's failures pause only its own calls. The version is paused for all when it fails for several callers.
 */
export class Breaker {
  private forAll?: Pause;
  /** The callers whose last call failed. Most versions never have one. */
  private failing?: LRUCache<string, { failures: number; pause?: Pause }>;
  /** Each caller's failures since anybody's last success. One caller counts for at most half of `FAILURES_IN_A_ROW`. */
  private readonly streak = new Map<string, number>();

  /** When the oldest pause began. One caller's pause is left out once the version has worked for another. */
  get openSince(): number | null {
    const pauses = [this.forAll, ...[...this.streak.keys()].map((caller) => this.failing?.peek(caller)?.pause)];
    const times = pauses.flatMap((pause) => pause?.since ?? []);
    return times.length ? Math.min(...times) : null;
  }

  refuses(caller: string): boolean {
    const until = Math.max(this.forAll?.until ?? 0, this.failing?.get(caller)?.pause?.until ?? 0);
    return until > 0 && Date.now() < until;
  }

  /** The first call after a pause is a probe. For that call, this gives the function that takes its verdict. */
  startProbe(caller: string): ((verdict: Verdict) => void) | undefined {
    // A caller that fails by its own input must not keep the version paused for the others.
    const pause = this.failing?.get(caller)?.pause ?? this.forAll;
    if (!pause) return undefined;
    pause.until = Number.POSITIVE_INFINITY;
    let hasEnded = false;
    return (verdict) => {
      if (hasEnded) return;
      hasEnded = true;
      if (verdict === 'failed') pause.ms = Math.min(2 * pause.ms, LONGEST_PAUSE_MS);
      pause.until = verdict === 'failed' ? Date.now() + pause.ms : 0;
      if (verdict === 'passed') {
        this.forAll = undefined;
        this.failing?.delete(caller);
      }
      this.count(caller, verdict);
    };
  }

  count(caller: string, verdict: Verdict): void {
    if (verdict === 'failed') this.countFailure(caller);
    if (verdict !== 'passed' || !this.failing) return;
    // Only a probe ends a pause, and not a slow call that began before it.
    if (this.failing.peek(caller)?.pause) return;
    this.failing.delete(caller);
    this.streak.clear();
  }

  private countFailure(caller: string): void {
    this.failing ??= new LRUCache({ maxSize: MAX_CALLERS, sizeCalculation: () => 1 });
    const own = this.failing.get(caller) ?? { failures: 0 };
    this.failing.set(caller, own);
    if (++own.failures >= FAILURES_IN_A_ROW) own.pause ??= newPause();
    if (this.forAll) return;
    this.streak.set(caller, Math.min((this.streak.get(caller) ?? 0) + 1, FAILURES_IN_A_ROW / 2));
    if (sumOf([...this.streak.values()]) >= FAILURES_IN_A_ROW) this.forAll = newPause();
  }
}
