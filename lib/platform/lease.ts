import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { type FailingTask, failingTaskSchema } from '@/lib/domain/tasks';
import { newId } from '@/lib/util/ids';
import { storable } from '@/lib/util/storable';
import { type Database, Prisma, type Transaction } from './db';
import { lastingFailures } from './failures';

export const RENEW_MS = 1000;
/** The ids of the running servers. It uses the database's clock, so that servers' clocks need not agree. */
export const LIVE_SERVERS = Prisma.sql`(SELECT id FROM leases WHERE renewed_at > now() - interval '10 seconds')`;

/** A server that has died may have calls in its spool, so its row stays this long and keeps rollouts from advancing. */
const LONG_DEAD = Prisma.sql`renewed_at < now() - interval '10 minutes'`;

/** How far a server's calls have reached the database. See `Lease` in the Prisma schema. */
export interface LogProgress {
  loggedUntil: Date;
  unlogged: Record<string, number>;
}

/** The progress of every server that has reported it, those that died lately included. */
export const listLogProgress = (db: Database): Promise<(LogProgress & { isLiving: boolean })[]> =>
  db.$queryRaw`
    SELECT logged_until AS "loggedUntil", unlogged, id IN ${LIVE_SERVERS} AS "isLiving"
    FROM leases WHERE logged_until IS NOT NULL AND NOT ${LONG_DEAD}`;

/** `mayLackKey` also counts the servers that went silent lately, since they may only have lost the database for a while. */
export async function countServers(db: Transaction, keyId: string) {
  const rows: { isLiving: boolean; hasKey: boolean | null }[] = await db.$queryRaw`
    SELECT id IN ${LIVE_SERVERS} AS "isLiving", ${keyId} = ANY(secret_key_ids) AS "hasKey" FROM leases WHERE NOT ${LONG_DEAD}`;
  const running = rows.filter(({ isLiving }) => isLiving);
  return {
    running: running.length,
    withKey: running.filter(({ hasKey }) => hasKey).length,
    mayLackKey: rows.filter(({ hasKey }) => !hasKey).length,
  };
}

/**
 * This server's row in `leases`, which is how servers know of each other. While it is renewed, the others leave this
 * server's unfinished work alone. It also tells them this server's open breakers, failing tasks, keys and log progress.
 */
export class Lease {
  readonly id = newId('srv');
  /** The id of its data folder, which stays the same after a restart. */
  private readonly folder: string;
  private failingOnOthers: FailingTask[] = [];

  constructor(
    private readonly db: Database,
    processDir: string,
    private readonly encryption: { keyIds: string[] },
  ) {
    const file = path.join(processDir, 'folder-id');
    writeFileSync(file, '', { flag: 'a' });
    this.folder = readFileSync(file, 'utf8') || newId('dir');
    writeFileSync(file, this.folder);
  }

  /** A restart takes over its folder's row: the old id is dead at once, and the calls in its spool are still awaited. */
  async acquire(): Promise<void> {
    await this.db.$executeRaw`DELETE FROM leases WHERE ${LONG_DEAD}`;
    await this.db
      .$executeRaw`UPDATE leases SET id = ${this.id} WHERE id = (SELECT max(id) FROM leases WHERE folder = ${this.folder})`;
    await this.renew([]);
  }

  async reportLogProgress(progress: LogProgress): Promise<void> {
    await this.db.lease.updateMany({ where: { id: this.id }, data: { ...progress } });
  }

  async renew(breakers: unknown[]): Promise<void> {
    const [open, failing] = [breakers, storable(lastingFailures())].map((list) => JSON.stringify(list));
    const others = await this.db.$queryRaw<{ failures: FailingTask[] }[]>`
      WITH renewed AS (
        INSERT INTO leases (id, folder, renewed_at, breakers, failures, secret_key_ids)
        VALUES (${this.id}, ${this.folder}, now(), ${open}::text::jsonb, ${failing}::text::jsonb, ${this.encryption.keyIds}::text[])
        ON CONFLICT (id) DO UPDATE
        SET renewed_at = now(), breakers = excluded.breakers, failures = excluded.failures, secret_key_ids = excluded.secret_key_ids
      ) SELECT failures FROM leases WHERE id IN ${LIVE_SERVERS} AND id <> ${this.id}`;
    // A newer server may have tasks that this one does not know.
    this.failingOnOthers = others
      .flatMap(({ failures }) => failures)
      .filter((failure) => failingTaskSchema.safeParse(failure).success);
  }

  /** What has been failing for some time on any server. A task that fails on several is listed once. */
  failingTasks(): FailingTask[] {
    const all = [...this.failingOnOthers, ...lastingFailures()];
    return [...new Map(all.map((failure) => [`${failure.task} ${failure.subject}`, failure])).values()];
  }

  async release(): Promise<void> {
    await this.db.lease.deleteMany({ where: { id: this.id } }).catch(() => {});
  }
}
