import { getOrCreate } from './collections';
import { FairShare } from './fair-share';

export const REFUSED = Symbol('refused');

/** Runs one job at a time. Callers take turns, so one that sends many jobs delays mostly itself. */
export class TurnQueue {
  private readonly turn = new FairShare(1);
  private readonly callers = new Map<string, { jobs: number; spent: number }>();

  /**
   * A job is refused if its own caller's earlier jobs cost more than `allowance` while it waited. Others' jobs never count.
   * `costOf` is given the job's milliseconds.
   */
  async run<Result>(
    caller: string,
    job: () => Promise<Result>,
    { allowance, costOf = (ms) => ms }: { allowance: number; costOf?: (ms: number) => number },
  ): Promise<Result | typeof REFUSED> {
    const own = getOrCreate(this.callers, caller, () => ({ jobs: 0, spent: 0 }));
    const limit = own.spent + allowance;
    own.jobs++;
    await this.turn.take(caller);
    const began = performance.now();
    const isRefused = own.spent > limit;
    try {
      return isRefused ? REFUSED : await job();
    } finally {
      if (!isRefused) own.spent += costOf(performance.now() - began);
      if (--own.jobs === 0) this.callers.delete(caller);
      this.turn.release(caller);
    }
  }
}
