import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import pg from 'pg';
import PgBoss from 'pg-boss';
import { succeeds, withTimeout } from '@/lib/util/async';
import type { DatabasePool } from './db';
import { isNoted, noteFailure, noteSuccess } from './failures';

/** Adds a job about the row with this UUID. With `once`, a second one is ignored until an hour after the first has ended. */
export type Enqueue = (id: string, options?: { once?: boolean; afterSeconds?: number }) => Promise<void>;

interface Retries {
  limit: number;
  /** It doubles each time, with jitter. */
  firstDelaySeconds: number;
}

const DEADLOCK = '40P01';
/** The classes of error that are about the server or the connection, and not about one statement. */
const OUTAGE = /^(08|28|3D|53|57)/;
/** Matches the statements with which pg-boss completes or fails a job. */
const STORES_OUTCOME = /SELECT COUNT\(\*\) FROM results\s*$/;
const JOBS_AT_ONCE = 20;
const STOP_MS = { jobs: 3000, all: 5000 };

/**
 * Runs pg-boss's statements on our pool, so it needs no connection of its own and no LISTEN, neither of which embedded
 * Postgres can give. Failures are noted here, because pg-boss ignores those of its polls.
 */
class JobDatabase {
  isRunning = false;
  /** Failing statements. Jobs count as working once none is left. They expire, since another replica may run them next. */
  private readonly refused = new LRUCache<string, true>({ max: 20, ttl: 120_000 });

  constructor(private readonly pool: DatabasePool) {}

  async executeSql(text: string, values: unknown[]): Promise<{ rows: unknown[] }> {
    for (;;) {
      try {
        const result = await this.pool.query(this.pool.adaptSql(text), values);
        this.refused.delete(text);
        this.refused.purgeStale();
        if (!this.refused.size) noteSuccess('run_jobs');
        return result;
      } catch (error) {
        const code = error instanceof pg.DatabaseError ? error.code : undefined;
        // Replicas that create the same queue at once deadlock, and Postgres undoes the statement of one.
        if (code === DEADLOCK) continue;
        if (code && !OUTAGE.test(code)) this.refused.set(text, true);
        if (this.isRunning) noteFailure('run_jobs', error);
        if (!STORES_OUTCOME.test(text)) throw error;
      }
      // pg-boss does not await this statement, so a rejection would end the process. After a stop, the job expires.
      if (!this.isRunning) return { rows: [{ count: 0 }] };
      await sleep(1000, null, { ref: false });
    }
  }
}

/** Does a job's work. An error that the work has not noted itself is noted here, and so is work that hangs. */
async function runJob({ name, expireInSeconds }: PgBoss.Job<unknown>, work: () => Promise<void>): Promise<void> {
  const overdue = setTimeout(
    () => noteFailure('run_jobs', `The job has not ended after ${Number(expireInSeconds)} s.`, name),
    expireInSeconds * 1000,
  ).unref();
  try {
    await work();
    noteSuccess('run_jobs', name);
  } catch (error) {
    if (isNoted(error)) noteSuccess('run_jobs', name);
    else noteFailure('run_jobs', error, name);
    throw error;
  } finally {
    clearTimeout(overdue);
  }
}

/** Schedules and queues, each job on one replica. */
export class Jobs {
  private constructor(
    private readonly boss: PgBoss,
    private readonly db: JobDatabase,
  ) {}

  static async start(pool: DatabasePool): Promise<Jobs> {
    const db = new JobDatabase(pool);
    const boss = new PgBoss({
      db,
      maintenanceIntervalSeconds: 20,
      // A finished job is moved to the archive after an hour, and deleted a day later.
      archiveCompletedAfterSeconds: 3600,
      deleteAfterDays: 1,
    });
    boss.on('error', (error) => {
      if (db.isRunning && !isNoted(error)) noteFailure('run_jobs', error.message);
    });
    await boss.start();
    db.isRunning = true;
    return new Jobs(boss, db);
  }

  /** `cron` is in UTC. With `alsoNow`, it makes up for the time that no server was running. */
  async schedule(name: string, cron: string, run: () => Promise<void>, { alsoNow = false } = {}): Promise<void> {
    await this.boss.createQueue(name);
    await this.boss.schedule(name, cron);
    if (alsoNow) await this.boss.send(name, {});
    await this.boss.work(name, { pollingIntervalSeconds: 10 }, ([job]) => runJob(job as PgBoss.Job<unknown>, run));
  }

  /** Retries each job that throws. A job whose server died is run again within about a minute. */
  async queue(
    name: string,
    { limit, firstDelaySeconds }: Retries,
    work: (id: string, isLastTry: boolean) => Promise<void>,
  ): Promise<Enqueue> {
    const { boss } = this;
    await boss.createQueue(name);
    const worker = await boss.work<{ id: string }>(
      name,
      { pollingIntervalSeconds: 1, batchSize: JOBS_AT_ONCE, includeMetadata: true },
      async (jobs) => {
        await Promise.all(
          jobs.map((job) =>
            runJob(job, () => work(job.data.id, job.retryCount >= limit)).catch(() => boss.fail(name, job.id)),
          ),
        );
        if (jobs.length === JOBS_AT_ONCE) setImmediate(() => boss.notifyWorker(worker));
      },
    );
    const policy = { retryLimit: limit, retryDelay: firstDelaySeconds, retryBackoff: true, expireInSeconds: 60 };
    return async (id, { once, afterSeconds } = {}) => {
      await boss.send(name, { id }, { ...policy, id: once ? id : undefined, startAfter: afterSeconds });
      boss.notifyWorker(worker);
    };
  }

  /** Gives running jobs a moment to end. It waits no longer for a database that hangs, and never rejects. */
  async stop(): Promise<void> {
    this.db.isRunning = false;
    await withTimeout(STOP_MS.all, succeeds(this.boss.stop({ timeout: STOP_MS.jobs })));
  }
}
