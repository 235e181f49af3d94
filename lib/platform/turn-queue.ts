import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import { getOrCreate } from '@/lib/util/collections';
import { othersAreCalling } from './pacing';

export const REFUSED = Symbol('refused');

interface TurnOptions {
  /** A job is refused if its own caller's earlier jobs cost more than this while it waited. Others' jobs never count. */
  allowance: number;
  /** What a job costs, given how many milliseconds it took. */
  costOf?: (ms: number) => number;
  /** While others are calling, a job that had to wait for its own caller first rests this long, to leave them the cores. */
  restMs?: number;
}

/** Runs one job at a time. Each caller has only one job in line, so one that sends many delays mostly itself. */
export class TurnQueue {
  private readonly turn = pLimit(1);
  private readonly callers = new Map<string, { line: LimitFunction; jobs: number; spent: number }>();

  run<Result>(
    caller: string,
    job: () => Promise<Result>,
    { allowance, costOf = (ms) => ms, restMs = 0 }: TurnOptions,
  ): Promise<Result | typeof REFUSED> {
    const own = getOrCreate(this.callers, caller, () => ({ line: pLimit(1), jobs: 0, spent: 0 }));
    const limit = own.spent + allowance;
    const hasWaited = own.jobs++ > 0;
    const timed = (): Promise<Result> => {
      const began = performance.now();
      return job().finally(() => {
        own.spent += costOf(performance.now() - began);
      });
    };
    return own.line(async () => {
      try {
        // A refusal rests too, or a caller that ignores `Retry-After` would send again at once.
        if (hasWaited && restMs >= 1 && othersAreCalling(caller)) await sleep(restMs);
        return own.spent > limit ? REFUSED : await this.turn(timed);
      } finally {
        if (--own.jobs === 0) this.callers.delete(caller);
      }
    });
  }
}
