import { setTimeout as sleep } from 'node:timers/promises';
import { withTimeout } from '@/lib/util/async';
import { databaseUnavailable } from '@/lib/util/reasons';
import { BackgroundTask } from './background-task';
import type { Database } from './db';
import { noteFailure } from './failures';

const POLL_MS = 400;
const CATCH_UP_TRIES = 3;
const BRIEF_WAIT_MS = 2000;
const BUSY_WAIT_MS = 1500;
/** How long a stop waits for what is not needed to make it hold, such as the routing index. */
const STOP_WAIT_MS = 400;
/** Longer than embedded Postgres is kept busy by the largest change. */
const UNRESPONSIVE_MS = 15_000;

/** Waits for every loader even if one fails. Otherwise a slow one could overwrite the newer rows of the next try. */
async function runAll(loaders: (() => Promise<void>)[]): Promise<void> {
  const loads = loaders.map((load) => load());
  await Promise.allSettled(loads);
  await Promise.all(loads);
}

/** Keeps what this process holds in memory up to date with the changes that any replica commits. */
export class Revisions {
  /** The revision that is in memory. */
  seen = -1;
  /** Asks the gateway processes of this server to catch up too, and says whether all of them did. */
  others?: (method: 'catchUp' | 'catchUpBriefly', options?: { isStop: boolean }) => Promise<boolean>;
  /** The last revision that `others` were asked to load. */
  private told = -1;
  /** The revision whose stops are in memory. It is ahead of `seen` while a large change is loaded. */
  private begun = -1;
  private askedAt: number | undefined;
  private readonly loaders: (() => Promise<void>)[] = [];
  private readonly finishers: (() => Promise<void>)[] = [];
  private readonly listeners: (() => unknown)[] = [];
  private readonly onUnresponsive = new Set<() => void>();
  private watchdog: NodeJS.Timeout | undefined;
  private listenersDone: Promise<unknown> = Promise.resolve();
  private readonly task = new BackgroundTask('read_changes', () => this.check());
  private readonly finishing = new BackgroundTask('load_changes', () => this.finish());

  constructor(private readonly db: Database) {}

  /**
   * Loads now, and again after every change. `reload` must be quick, and must apply every stop, such as a switch-off.
   * Slow loading belongs in `finish`. `reload` may be called again while `finish` runs.
   */
  async keepLoaded(reload: () => Promise<void>, finish?: () => Promise<void>): Promise<void> {
    await reload();
    await finish?.();
    this.loaders.push(reload);
    if (finish) this.finishers.push(finish);
  }

  /** Calls `listener` after each change has been loaded. The next change does not wait for a slow listener. */
  afterChange(listener: () => unknown): void {
    this.listeners.push(listener);
  }

  get isCurrent(): boolean {
    return this.task.healthy && this.finishing.healthy && !this.isUnresponsive;
  }

  /** The database has not answered for a long time, so any other query would hang or fail too. */
  get isUnresponsive(): boolean {
    return this.silentMs > UNRESPONSIVE_MS;
  }

  private get silentMs(): number {
    return this.askedAt === undefined ? 0 : performance.now() - this.askedAt;
  }

  start(): void {
    this.task.every(POLL_MS);
    this.watchdog = setInterval(() => {
      if (!this.isUnresponsive) return;
      noteFailure('read_changes', `The database has not answered for ${UNRESPONSIVE_MS / 1000} s.`);
      for (const listener of this.onUnresponsive) listener();
    }, POLL_MS).unref();
  }

  /** Waits for work on the database, but rejects if it stops answering. The work may still succeed later. */
  whileResponsive<Result>(work: Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const giveUp = (): void => reject(databaseUnavailable());
      this.onUnresponsive.add(giveUp);
      work.then(resolve, reject).finally(() => this.onUnresponsive.delete(giveUp));
    });
  }

  /**
   * Embedded Postgres seems unresponsive during a very long change. This gives it a moment to answer again. It also waits
   * just before that point, because another process of this server may already have reported the outage.
   */
  async waitIfBusy(): Promise<void> {
    if (this.silentMs > UNRESPONSIVE_MS - BUSY_WAIT_MS) await withTimeout(BUSY_WAIT_MS, this.task.run());
  }

  /**
   * Reads every change that has been committed so far, and says whether they are now in memory. With `isStop`, only
   * the stops among them are sure to be.
   */
  async catchUp({ isStop = false } = {}): Promise<boolean> {
    const all = await Promise.all([this.catchUpHere(isStop), this.others?.('catchUp', { isStop }) ?? true]);
    return !all.includes(false);
  }

  private async catchUpHere(isStop: boolean): Promise<boolean> {
    for (let tries = 0; tries < CATCH_UP_TRIES; tries++) {
      if (tries) await sleep(POLL_MS);
      await this.task.run();
      if (!this.task.healthy) continue;
      const finished = this.finishing.run().then(() => this.listenersDone);
      await (isStop ? withTimeout(STOP_WAIT_MS, finished) : finished);
      if (isStop || this.finishing.healthy) return true;
    }
    return false;
  }

  /** As `catchUp`, but it waits for no listener, and not long for the database. */
  async catchUpBriefly(): Promise<void> {
    if (!this.isCurrent) return;
    const loaded = this.task.run().then(() => this.finishing.run());
    await withTimeout(BRIEF_WAIT_MS, loaded);
    const { seen, others } = this;
    if (!others || seen === this.told) return;
    if (await withTimeout(BRIEF_WAIT_MS, others('catchUpBriefly'))) this.told = seen;
  }

  stop(): Promise<void> {
    clearInterval(this.watchdog);
    return withTimeout(
      1000,
      this.task.stop().then(() => this.finishing.stop()),
    );
  }

  private async check(): Promise<void> {
    this.askedAt ??= performance.now();
    const { revision } = await this.db.install.findFirstOrThrow({ select: { revision: true } });
    this.askedAt = undefined;
    if (revision !== this.begun) await runAll(this.loaders);
    this.begun = revision;
    if (revision !== this.seen) void this.finishing.run();
  }

  private async finish(): Promise<void> {
    const revision = this.begun;
    if (revision === this.seen) return;
    await runAll(this.finishers);
    this.seen = revision;
    this.listenersDone = Promise.all(this.listeners.map((listener) => listener()));
  }
}
