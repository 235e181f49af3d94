import type { SkillContent } from '@/lib/domain/skill/definition';
import { LONGEST_WAIT_MS } from '@/lib/gateway/byte-budget';
import type { RunRequest, RunResult } from '@/lib/gateway/runtimes/handler-protocol';
import { failedResult } from '@/lib/gateway/runtimes/run-results';
import { isDatabaseError, isUnavailable, messageForCaller } from '@/lib/platform/db';
import { noteFailure, noteSuccess } from '@/lib/platform/failures';
import { type GrantedSecrets, storedSecrets } from '@/lib/platform/stored-secrets';
import { withTimeout } from '@/lib/util/async';
import { messageOf } from '@/lib/util/errors';
import { HOUR_MS } from '@/lib/util/time';
import { cleanDataFolder, markInUse } from './clean-up';
import { type LaunchSpec, prepareLaunch } from './launch';
import { enforceMemory } from './memory';
import type { PoolOptions } from './options';
import { callerOf, Runner } from './runner';
import { deadlinePassed, displaceWaiter, RunnerGroup } from './runner-group';
import { RunnerShares } from './runner-shares';

const RUNNERS_PER_VERSION = 4;
export const WAITING_PER_VERSION = 1024;
const WAITING_IN_ALL = 8192;
const TICK_MS = 40;
const SWEEP_MS = 1000;
/** A version that no longer serves may still get the next step of a flow that began on it. */
const SUPERSEDED_IDLE_MS = 2000;
/** A runner counts as a caller's for this long after its last call. */
const WARM_MS = 60_000;
const CLOSE_MS = 2000;

const overloaded = (message: string) => failedResult({ kind: 'overloaded', message, retryable: true }, false);
const loadFailed = (error: unknown) =>
  isDatabaseError(error) && isUnavailable(error)
    ? overloaded(`The skill's code could not be loaded. ${messageForCaller(error)}`)
    : failedResult({ kind: 'load_failed', message: messageForCaller(error) }, false);
const queueFull = () => overloaded('Too many calls are waiting for a runner.');
const STOPPING = 'The server is stopping.';

/** Runs handlers in a bounded set of child processes, each serving one version. */
export class RunnerPool {
  /** By a version's hash and its secrets' id. After a change of secret or team, the next call gets a new runner. */
  private readonly groups = new Map<string, RunnerGroup>();
  /** The groups with calls waiting, in the order in which they get a runner. */
  private readonly queue = new Set<RunnerGroup>();
  /** Processes and preparations that `close` must see end. */
  private readonly unfinished = new Set<Promise<unknown>>();
  private readonly closing = new AbortController();
  private readonly ticker = setInterval(() => this.tick(), TICK_MS).unref();
  /** Another process may clean the same data folder, and knows only from these marks what this one needs. */
  private readonly marker = setInterval(() => markInUse(this.options.dataDir, this.neededVersions()), HOUR_MS).unref();
  /** The hashes of the versions that take calls; null until they are first set. */
  private serving: Set<string> | null = null;
  /** The versions that `prepare` failed for, by hash, with the subject of the noted failure. */
  private readonly unprepared = new Map<string, string>();
  private readonly preparing = new Set<Promise<unknown>>();
  private sweptAt = 0;
  private measuring = false;
  private schedulePending = false;

  constructor(readonly options: PoolOptions) {}

  /** Never rejects. */
  run(skill: SkillContent, request: RunRequest): Promise<RunResult> {
    return new Promise((resolve) => {
      if (this.closing.signal.aborted) return resolve(overloaded(STOPPING));
      if (request.deadline <= performance.now()) return resolve(deadlinePassed());
      const secrets = this.secretsOf(skill);
      if (secrets.error) return resolve(loadFailed(secrets.error));
      const key = skill.hash + secrets.id;
      const share = Math.min(RUNNERS_PER_VERSION, Math.ceil(this.options.maxRunners / 2));
      const group = this.groups.get(key) ?? new RunnerGroup(skill, secrets, share);
      this.groups.set(key, group);
      const job = { request, resolve };
      if (group.waiting === 0 && group.offer(job)) return;
      if (!request.nested && !this.findPlaceInQueue(group, callerOf(job))) return resolve(queueFull());
      group.enqueue(job);
      this.queue.add(group);
      this.scheduleSoon();
    });
  }

  /** Unpacks a version and installs its packages ahead of its first call. Starts no runner and never rejects. */
  async prepare(skill: SkillContent): Promise<void> {
    const preparation = this.prepareLaunch(skill).catch((error) => {
      if (this.closing.signal.aborted) return;
      const subject = `${skill.definition.name} ${skill.definition.version}`;
      this.unprepared.set(skill.hash, subject);
      // Only an error's last line is noted, and an installer's last line seldom holds the cause.
      noteFailure('install_packages', messageOf(error).replace(/\s*\n\s*(npm error\s*)?/g, ' '), subject);
    });
    this.preparing.add(preparation);
    await preparation;
    this.preparing.delete(preparation);
  }

  /** Sets the versions that take calls. Other versions lose their idle runners soon, and their files after a day. */
  setServing(versions: SkillContent[]): void {
    this.serving = new Set(versions.map(({ hash }) => hash));
    for (const hash of this.unprepared.keys()) if (!this.serving.has(hash)) this.clearFailure(hash);
  }

  /** Removes the unpacked versions and installed packages that nothing has needed for a day. Never rejects. */
  async cleanUp(): Promise<void> {
    // Preparing a version is what marks its packages as in use.
    await Promise.all(this.preparing);
    const hasGroup = (hash: string): boolean => [...this.groups.values()].some(({ skill }) => skill.hash === hash);
    await cleanDataFolder(this.options.dataDir, (hash) => this.isServing(hash) || hasGroup(hash));
  }

  /** Ends every call and process at once. */
  async close(): Promise<void> {
    this.closing.abort();
    clearInterval(this.ticker);
    clearInterval(this.marker);
    for (const group of this.queue) group.refuseAll(overloaded(STOPPING));
    for (const runner of this.runners()) runner.stop({ kind: 'crashed', message: STOPPING });
    // A preparation may be waiting for a database that has gone silent.
    await withTimeout(CLOSE_MS, Promise.allSettled(this.unfinished));
  }

  private isServing(hash: string): boolean {
    return this.serving?.has(hash) ?? true;
  }

  private neededVersions(): string[] {
    return [...(this.serving ?? []), ...[...this.groups.values()].map(({ skill }) => skill.hash)];
  }

  private secretsOf({ definition }: SkillContent): GrantedSecrets {
    return storedSecrets.grantedTo(definition, this.options.skillEnv);
  }

  private isSuperseded({ skill, secrets }: RunnerGroup): boolean {
    return !this.isServing(skill.hash) || secrets.id !== this.secretsOf(skill).id;
  }

  private clearFailure(hash: string): void {
    const subject = this.unprepared.get(hash);
    if (subject) noteSuccess('install_packages', subject);
    this.unprepared.delete(hash);
  }

  private runners(): Runner[] {
    return [...this.groups.values()].flatMap((group) => [...group.runners]);
  }

  /** Least recently used first. */
  private idleRunners(): Runner[] {
    return this.runners()
      .filter((runner) => runner.state === 'ready' && runner.load === 0)
      .sort((a, b) => a.lastUsed - b.lastUsed);
  }

  private shares(): RunnerShares {
    return new RunnerShares(this.runners(), this.options.maxRunners);
  }

  private findPlaceInQueue(group: RunnerGroup, caller: string): boolean {
    if (group.waiting >= WAITING_PER_VERSION) return displaceWaiter([group], caller, queueFull());
    let inAll = 0;
    for (const { waiting } of this.queue) inAll += waiting;
    return inAll < WAITING_IN_ALL || displaceWaiter(this.queue, caller, queueFull());
  }

  private track<T>(work: Promise<T>): Promise<T> {
    this.unfinished.add(work);
    return work.finally(() => this.unfinished.delete(work));
  }

  private async prepareLaunch(skill: SkillContent, team: string | null = null): Promise<LaunchSpec> {
    const launch = await this.track(prepareLaunch(skill, this.options, this.closing.signal, team));
    this.clearFailure(skill.hash);
    return launch;
  }

  private scheduleSoon(): void {
    if (this.schedulePending || this.queue.size === 0) return;
    this.schedulePending = true;
    queueMicrotask(() => {
      this.schedulePending = false;
      // First fill every runner, so that none with work waiting looks idle.
      for (const group of this.queue) group.dispatch();
      for (const group of this.queue) if (group.waiting === 0) this.queue.delete(group);
      const blocked = new Set<string>();
      for (const [group, caller] of this.shares().inOrder(this.queue)) this.grow(group, caller, blocked);
    });
  }

  /** Takes the next step towards one more runner for a group whose calls wait. `blocked` has the callers that get none now. */
  private grow(group: RunnerGroup, caller: string, blocked: Set<string>): void {
    if (group.launch === 'preparing' || group.has('starting')) return;
    // A nested call must not wait for a runner to come free, because its own callers may hold them all.
    const mustStart = group.hasNestedWaiting && !group.has('ready');
    if ((group.runners.size >= group.maxRunners || blocked.has(caller)) && !mustStart) return;
    if (group.launch === null) void this.prepareGroup(group);
    else if (this.makeRoom(caller, mustStart) || mustStart) this.start(group, group.launch, caller);
    else blocked.add(caller);
  }

  private async prepareGroup(group: RunnerGroup): Promise<void> {
    group.launch = 'preparing';
    try {
      const launch = await this.prepareLaunch(group.skill, group.secrets.team);
      group.launch = { ...launch, env: { ...launch.env, ...group.secrets.values } };
      group.preparedAt = performance.now();
    } catch (error) {
      group.launch = null;
      group.refuseAll(loadFailed(error));
    }
    this.scheduleSoon();
  }

  private makeRoom(caller: string, isUrgent: boolean): boolean {
    const shares = this.shares();
    const evicted = isUrgent || !shares.isStartingMany(caller) ? shares.toEvictFor(caller) : null;
    for (const runner of evicted ?? []) runner.stop();
    return evicted !== null;
  }

  private start(group: RunnerGroup, launch: LaunchSpec, caller: string): void {
    // Each start is prepared afresh, which restores any file that an earlier runner changed.
    group.launch = null;
    this.queue.delete(group);
    this.queue.add(group);
    try {
      const runner: Runner = new Runner(group.skill.definition, launch, {
        changed: () => {
          if (runner.state === 'stopped') group.runners.delete(runner);
          this.scheduleSoon();
        },
        failedToStart: (result) => group.refuseAll(result),
      });
      runner.callers.set(caller, performance.now());
      group.runners.add(runner);
      void this.track(runner.exited);
    } catch (error) {
      group.refuseAll(loadFailed(error));
    }
  }

  private async tick(): Promise<void> {
    if (this.groups.size === 0 || this.measuring) return;
    const now = performance.now();
    const sweeping = now - this.sweptAt >= SWEEP_MS;
    if (sweeping) this.sweep(now);
    // A start that was held back may be due.
    this.scheduleSoon();
    this.measuring = true;
    await enforceMemory(this.runners().filter((runner) => sweeping || now - runner.busySince >= TICK_MS / 2));
    this.measuring = false;
  }

  private sweep(now: number): void {
    this.sweptAt = now;
    const superseded = new Set(
      [...this.groups.values()].flatMap((group) => (this.isSuperseded(group) ? [...group.runners] : [])),
    );
    for (const runner of this.idleRunners()) {
      const overBound = this.runners().length > this.options.maxRunners;
      const idleMs = Math.min(this.options.idleMs, superseded.has(runner) ? SUPERSEDED_IDLE_MS : Infinity);
      if (overBound || now - runner.lastUsed >= idleMs) runner.stop();
    }
    for (const runner of this.runners()) runner.forgetCallersBefore(superseded.has(runner) ? now : now - WARM_MS);
    for (const [group, caller] of this.shares().inOrder(this.queue)) {
      group.refuseWaitingSince(
        now - LONGEST_WAIT_MS,
        overloaded(`No runner came free in ${LONGEST_WAIT_MS / 1000} s.`),
      );
      if (group.runners.size === 0 && now - group.waitingSince >= SWEEP_MS) this.shares().toRetireFor(caller)?.retire();
    }
    for (const [key, group] of this.groups)
      if (group.runners.size === 0 && group.waiting === 0 && group.launch !== 'preparing') this.groups.delete(key);
  }
}
