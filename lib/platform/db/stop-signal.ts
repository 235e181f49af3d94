import { readFile, writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { succeeds } from '@/lib/util/async';

/** How often the signal is raised and read. Work that ends sooner does neither. */
const PULSE_MS = 100;
/** Long enough for every server to load the stop, and for the next of several stops to arrive. */
const QUIET_MS = 1000;
/** Work gives way for this long after the first time. Then it runs to its end, or endless stops would starve it. */
export const GIVE_WAY_MS = 120_000;

/** A value that every process of the install can change and read while a transaction holds the lock. */
interface SignalChannel {
  raise(): Promise<unknown>;
  read(): Promise<string>;
}

export const sequenceChannel = (pool: pg.Pool): SignalChannel => ({
  raise: () => pool.query("SELECT nextval('stop_signal')"),
  read: async () => (await pool.query('SELECT last_value FROM stop_signal')).rows[0].last_value,
});

/** Embedded Postgres runs no statement beside a transaction, but all its clients share a folder. */
export const fileChannel = (file: string): SignalChannel => ({
  raise: () => writeFile(file, String(process.hrtime.bigint())),
  read: () => readFile(file, 'utf8'),
});

/** Calls `step` after each pause, until the function that it returns is called. */
function repeat(step: () => Promise<unknown>): () => void {
  let isOver = false;
  const timer = setTimeout(async () => {
    await succeeds(step());
    if (!isOver) timer.refresh();
  }, PULSE_MS).unref();
  return () => {
    isOver = true;
    clearTimeout(timer);
  };
}

/** How a stop, such as a switch-off, makes a long transaction in any process get out of its way. */
export class StopSignal {
  constructor(private readonly channel: SignalChannel) {}

  /** Signals for as long as `work` takes. */
  async announce<Result>(work: () => Promise<Result>): Promise<Result> {
    const end = repeat(() => this.channel.raise());
    try {
      return await work();
    } finally {
      end();
    }
  }

  /**
   * Runs `attempt`, which calls `watch` once it holds others up. That gives a signal which aborts when a stop waits. If
   * the attempt then undoes its work and throws the signal's reason, it runs again after the stops have passed.
   */
  async giveWay<Result>(
    attempt: (watch: () => AbortSignal) => Promise<Result>,
    now = (): Date => new Date(),
  ): Promise<Result> {
    let deadline = Number.POSITIVE_INFINITY;
    const isPatient = (): boolean => now().getTime() < deadline;
    for (;;) {
      const stopWaits = new AbortController();
      let end = (): void => {};
      try {
        return await attempt(() => {
          if (isPatient()) end = this.onSignal(() => stopWaits.abort());
          return stopWaits.signal;
        });
      } catch (error) {
        if (!stopWaits.signal.aborted || error !== stopWaits.signal.reason) throw error;
      } finally {
        end();
      }
      deadline = Math.min(deadline, now().getTime() + GIVE_WAY_MS);
      while (isPatient() && !(await this.staysQuiet()));
    }
  }

  private onSignal(listener: () => void): () => void {
    let first: string | undefined;
    return repeat(async () => {
      const value = await this.read();
      first ??= value;
      if (value !== first) listener();
    });
  }

  private async staysQuiet(): Promise<boolean> {
    const before = await this.read();
    await sleep(QUIET_MS);
    return before === (await this.read());
  }

  /** The file is missing until the first signal. A database that is down fails the work itself. */
  private read(): Promise<string> {
    return this.channel.read().catch(() => '');
  }
}
