import { setTimeout as sleep } from 'node:timers/promises';
import { withTimeout } from '@/lib/util/async';
import { databaseUnavailable } from '@/lib/util/reasons';
import { BackgroundTask } from './background-task';
import type { Database } from './db';
import { noteFailure } from './failures';

const POLL_MS = 400;
const CATCH_UP_TRIES = 3;
const BRIEF_WAIT_MS = 2000;
/** Longer than embedded Postgres is kept busy by the largest change. */
const UNRESPONSIVE_MS = 15_000;

/** Keeps what this process holds in memory up to date with the changes that any replica commits. */
export class Revisions {
  /** The revision that is in memory. */
  seen = -1;
  /** Has the gateways of this server do the same, and says whether all of them did. */
  others?: (method: 'catchUp' | 'catchUpBriefly') => Promise<boolean>;
  /** The last revision that `others` were asked to load. */
  private told = -1;
  private askedAt: number | undefined;
  private readonly loaders: (() => Promise<void>)[] = [];
  private readonly listeners: (() => unknown)[] = [];
  private readonly onUnresponsive = new Set<() => void>();
  private watchdog: NodeJS.Timeout | undefined;
  private listenersDone: Promise<unknown> = Promise.resolve();
  private readonly task = new BackgroundTask('read_changes', () => this.check());

  constructor(private readonly db: Database) {}

  /** Loads now, and again after every change. */
  async keepLoaded(reload: () => Promise<void>): Promise<void> {
    await reload();
    this.loaders.push(reload);
  }

  /** Calls `listener` after each change has been loaded. The next change does not wait for a slow listener. */
  afterChange(listener: () => unknown): void {
    this.listeners.push(listener);
  }

  get isCurrent(): boolean {
    return this.task.healthy && !this.isUnresponsive;
  }

  /** The database has not answered for a long time, so any other query would hang or fail too. */
  get isUnresponsive(): boolean {
    return this.askedAt !== undefined && performance.now() - this.askedAt > UNRESPONSIVE_MS;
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

  /** Reads every change that has been committed so far, and says whether they are now in memory. */
  async catchUp(): Promise<boolean> {
    const all = await Promise.all([this.catchUpHere(), this.others?.('catchUp') ?? true]);
    return !all.includes(false);
  }

  private async catchUpHere(): Promise<boolean> {
    for (let tries = 0; tries < CATCH_UP_TRIES; tries++) {
      if (tries) await sleep(POLL_MS);
      await this.task.run();
      if (this.task.healthy) return this.listenersDone.then(() => true);
    }
    return false;
  }

  /** As `catchUp`, but it waits for no listener, and not long for the database. */
  async catchUpBriefly(): Promise<void> {
    if (!this.isCurrent) return;
    await withTimeout(BRIEF_WAIT_MS, this.task.run());
    const { seen, others } = this;
    if (!others || seen === this.told) return;
    if (await withTimeout(BRIEF_WAIT_MS, others('catchUpBriefly'))) this.told = seen;
  }

  stop(): Promise<void> {
    clearInterval(this.watchdog);
    return withTimeout(1000, this.task.stop());
  }

  private async check(): Promise<void> {
    this.askedAt ??= performance.now();
    const { revision } = await this.db.install.findFirstOrThrow({ select: { revision: true } });
    this.askedAt = undefined;
    if (revision === this.seen) return;
    // All must have ended before the next try, or a slow one could put older rows over newer ones.
    const reloads = this.loaders.map((reload) => reload());
    await Promise.allSettled(reloads);
    await Promise.all(reloads);
    this.seen = revision;
    this.listenersDone = Promise.all(this.listeners.map((listener) => listener()));
  }
}
