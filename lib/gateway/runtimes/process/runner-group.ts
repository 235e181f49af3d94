import type { SkillContent } from '@/lib/domain/skill/definition';
import type { RunResult } from '@/lib/gateway/runtimes/handler-protocol';
import { cancelledRun, failedResult } from '@/lib/gateway/runtimes/run-results';
import type { GrantedSecrets } from '@/lib/platform/stored-secrets';
import { getOrCreate } from '@/lib/util/collections';
import type { LaunchSpec } from './launch';
import { callerOf, type Runner, type RunnerJob } from './runner';

export const CALLS_PER_RUNNER = 64;
/** Calls made through `ctx.call` have room of their own, so a runner that agents have filled still takes them. */
const CALLS_PER_RUNNER_IF_NESTED = 256;
/** A call waits this long for a runner that is free of others' large values. The pool may have none to give. */
const OWN_RUNNER_WAIT_MS = 2000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const deadlinePassed = () =>
  failedResult({ kind: 'timeout', message: 'The time ran out before a runner was ready for the call.' }, false);

interface QueuedJob extends RunnerJob {
  since: number;
  timer?: NodeJS.Timeout;
}

/** Adds to a job's result how long it waited for its runner to start. That time must not count as the version's latency. */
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
  private readonly nested = new Set<QueuedJob>();
  /** By caller. The one that was served longest ago comes first. */
  private readonly direct = new Map<string, Set<QueuedJob>>();
  waiting = 0;

  constructor(
    readonly skill: SkillContent,
    readonly secrets: GrantedSecrets,
    readonly maxRunners: number,
  ) {}

  /** The callers that have a call waiting. */
  get callers(): string[] {
    return [...[...this.nested].map(callerOf), ...this.direct.keys()];
  }

  get hasNestedWaiting(): boolean {
    return this.nested.size > 0;
  }

  /** When the oldest call began to wait for a free runner. Time spent installing does not count. */
  get waitingSince(): number {
    let oldest = Infinity;
    for (const [first] of this.direct.values()) oldest = Math.min(oldest, first?.since ?? Infinity);
    return this.launch === 'preparing' ? Infinity : Math.max(oldest, this.preparedAt);
  }

  /** Adds to `counts` how many calls from outside each caller has waiting. */
  countWaiting(counts: Map<string, number>): void {
    for (const [caller, { size }] of this.direct) counts.set(caller, (counts.get(caller) ?? 0) + size);
  }

  has(state: Runner['state']): boolean {
    for (const runner of this.runners) if (runner.state === state) return true;
    return false;
  }

  /** Gives the job to a runner that has room. Filling them in order lets the later ones go idle. */
  offer(job: RunnerJob, waitingSince = Infinity): boolean {
    const room = job.request.nested ? CALLS_PER_RUNNER_IF_NESTED : CALLS_PER_RUNNER;
    const runner = this.runnerFor(callerOf(job), room, job.request.nested ? -Infinity : waitingSince);
    if (!runner) return false;
    const startupMs = runner.readyAt - waitingSince;
    if (startupMs > 0 && job.request.live?.isCancelled) job.resolve(cancelledRun(false));
    else if (job.request.deadline > performance.now()) runner.run(startupMs > 0 ? afterStartup(job, startupMs) : job);
    else job.resolve(deadlinePassed());
    return true;
  }

  enqueue(job: RunnerJob): void {
    const waiter: QueuedJob = { ...job, since: performance.now() };
    const left = job.request.deadline - waiter.since;
    if (left <= LONGEST_TIMER_MS) waiter.timer = setTimeout(() => this.refuse(waiter, deadlinePassed()), left);
    (job.request.nested ? this.nested : getOrCreate(this.direct, callerOf(job), () => new Set<QueuedJob>())).add(
      waiter,
    );
    this.waiting++;
  }

  /** Callers take turns, one call each. */
  dispatch(): void {
    for (const waiter of this.nested) {
      if (!this.offer(waiter, waiter.since)) break;
      this.remove(waiter);
    }
    // A caller that was served moves to the end of the map, so this loop reaches it again.
    for (const [caller, queue] of this.direct) {
      const [waiter] = queue;
      if (!waiter || !this.offer(waiter, waiter.since)) continue;
      this.remove(waiter);
      if (this.direct.delete(caller)) this.direct.set(caller, queue);
    }
  }

  refuseAll(result: RunResult): void {
    for (const queue of [this.nested, ...this.direct.values()]) for (const waiter of queue) this.refuse(waiter, result);
  }

  refuseWaitingSince(time: number, result: RunResult): void {
    if (this.waitingSince >= time) return;
    for (const queue of this.direct.values())
      for (const waiter of queue) if (waiter.since < time) this.refuse(waiter, result);
  }

  /** Says whether the caller had a call waiting. */
  refuseNewestOf(caller: string, result: RunResult): boolean {
    const newest = [...(this.direct.get(caller) ?? [])].at(-1);
    if (newest) this.refuse(newest, result);
    return Boolean(newest);
  }

  /** A call waits for a runner of its own rather than behind another caller's large values, if one may be started. */
  private runnerFor(caller: string, room: number, waitingSince: number): Runner | undefined {
    let behindOthers: Runner | undefined;
    for (const runner of this.runners) {
      if (runner.state !== 'ready' || runner.load >= room) continue;
      if ((runner.heavyCaller ?? caller) === caller) return runner;
      behindOthers ??= runner;
    }
    const mayGetOwn = this.runners.size < this.maxRunners || this.has('starting');
    return mayGetOwn && performance.now() - waitingSince < OWN_RUNNER_WAIT_MS ? undefined : behindOthers;
  }

  private refuse(waiter: QueuedJob, result: RunResult): void {
    this.remove(waiter);
    waiter.resolve(structuredClone(result));
  }

  private remove(waiter: QueuedJob): void {
    clearTimeout(waiter.timer);
    const queue = waiter.request.nested ? this.nested : this.direct.get(callerOf(waiter));
    if (queue?.delete(waiter)) this.waiting--;
    if (queue !== this.nested && queue?.size === 0) this.direct.delete(callerOf(waiter));
  }
}

/** Makes room in these groups' queues by refusing a call of whoever has most waiting, unless that is this caller. */
export function displaceWaiter(groups: Iterable<RunnerGroup>, caller: string, result: RunResult): boolean {
  const counts = new Map<string, number>();
  for (const group of groups) group.countWaiting(counts);
  const [[busiest, most] = ['', 0]] = [...counts].sort(([, a], [, b]) => b - a);
  return most > (counts.get(caller) ?? 0) + 1 && [...groups].some((group) => group.refuseNewestOf(busiest, result));
}
