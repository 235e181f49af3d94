import type { SkillContent } from '@/lib/domain/skill/definition';
import type { RunResult } from '@/lib/gateway/runtimes/handler-protocol';
import type { GrantedSecrets } from '@/lib/platform/stored-secrets';
import type { LaunchSpec } from './launch';
import { failedResult } from './results';
import type { Runner, RunnerJob } from './runner';

export const CALLS_PER_RUNNER = 64;
/** Calls made through `ctx.call` have room of their own, so a runner that agents have filled still takes them. */
const CALLS_PER_RUNNER_IF_NESTED = 256;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const deadlinePassed = () =>
  failedResult({ kind: 'timeout', message: 'The time ran out before a runner was ready for the call.' }, false);
const cancelledWhileWaiting = () =>
  failedResult({ kind: 'cancelled', message: 'The caller cancelled the call.' }, false);

interface Waiter extends RunnerJob {
  since: number;
  timer?: NodeJS.Timeout;
}

/** Adds to a job's result how long it waited for its runner to start, which says nothing of the version's speed. */
const afterStartup = ({ request, resolve }: RunnerJob, startupMs: number): RunnerJob => ({
  request,
  resolve: (result) => resolve({ ...result, startupMs }),
});

/** The runners of one version with one set of stored secrets, and the calls that wait for them. */
export class RunnerGroup {
  readonly runners = new Set<Runner>();
  /** What the next runner starts from, once it has been prepared. */
  launch: LaunchSpec | 'preparing' | null = null;
  preparedAt = 0;
  private readonly nested = new Set<Waiter>();
  private readonly direct = new Set<Waiter>();

  constructor(
    readonly skill: SkillContent,
    readonly secrets: GrantedSecrets,
  ) {}

  get waiting(): number {
    return this.nested.size + this.direct.size;
  }

  get hasNestedWaiting(): boolean {
    return this.nested.size > 0;
  }

  /** When the oldest call began to wait for a free runner. Time spent installing does not count. */
  get waitingSince(): number {
    const [oldest] = this.direct;
    return oldest && this.launch !== 'preparing' ? Math.max(oldest.since, this.preparedAt) : Infinity;
  }

  has(state: Runner['state']): boolean {
    for (const runner of this.runners) if (runner.state === state) return true;
    return false;
  }

  /** Gives the job to a runner that has room. Filling them in order lets the later ones go idle. */
  offer(job: RunnerJob, waitingSince = Infinity): boolean {
    const room = job.request.nested ? CALLS_PER_RUNNER_IF_NESTED : CALLS_PER_RUNNER;
    for (const runner of this.runners) {
      if (runner.state !== 'ready' || runner.load >= room) continue;
      const startupMs = runner.readyAt - waitingSince;
      if (startupMs > 0 && job.request.live?.isCancelled) job.resolve(cancelledWhileWaiting());
      else if (job.request.deadline > performance.now()) runner.run(startupMs > 0 ? afterStartup(job, startupMs) : job);
      else job.resolve(deadlinePassed());
      return true;
    }
    return false;
  }

  enqueue(job: RunnerJob): void {
    const waiter: Waiter = { ...job, since: performance.now() };
    const left = job.request.deadline - waiter.since;
    if (left <= LONGEST_TIMER_MS) waiter.timer = setTimeout(() => this.refuse(waiter, deadlinePassed()), left);
    (job.request.nested ? this.nested : this.direct).add(waiter);
  }

  dispatch(): void {
    for (const queue of [this.nested, this.direct]) {
      for (const waiter of queue) {
        if (!this.offer(waiter, waiter.since)) break;
        this.remove(waiter);
      }
    }
  }

  refuseAll(result: RunResult): void {
    for (const waiter of [...this.nested, ...this.direct]) this.refuse(waiter, result);
  }

  refuseWaitingSince(time: number, result: RunResult): void {
    for (const waiter of this.direct) if (this.waitingSince < time) this.refuse(waiter, result);
  }

  private refuse(waiter: Waiter, result: RunResult): void {
    this.remove(waiter);
    waiter.resolve(structuredClone(result));
  }

  private remove(waiter: Waiter): void {
    clearTimeout(waiter.timer);
    this.nested.delete(waiter);
    this.direct.delete(waiter);
  }
}
