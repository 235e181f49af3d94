import { MINUTE, MINUTES_KEPT_MS } from '@/lib/domain/metrics/time-ranges';
import { type Database, Prisma } from '@/lib/platform/db';
import { deleteInChunks } from '@/lib/platform/db/delete-in-chunks';
import { addMs, DAY_MS } from '@/lib/util/time';

export async function spanPartitions(db: Database): Promise<{ table: string; end: Date }[]> {
  return db.$queryRaw`
    SELECT inhrelid::regclass::text AS table, (to_date(relname, '"d"YYYYMMDD') + 1)::timestamptz AS end
    FROM pg_inherits JOIN pg_class ON pg_class.oid = inhrelid WHERE inhparent = 'spans'::regclass ORDER BY relname`;
}

/** Drops each day of spans once all of it is older than `days`. Rollups are kept, except those by minute. */
export async function removeOldLogs(db: Database, days: number, now: Date): Promise<void> {
  const cutoff = addMs(now, -days * DAY_MS);
  for (const { table } of (await spanPartitions(db)).filter(({ end }) => end <= cutoff)) {
    // A DROP that waits for a reader blocks all other queries. So it gives up soon, and is tried again next hour.
    await db.$transaction([
      db.$executeRaw`SET LOCAL lock_timeout = '1s'`,
      db.$executeRawUnsafe(`DROP TABLE IF EXISTS ${table}`),
    ]);
  }
  await deleteInChunks(db, 'rollups', Prisma.sql`width = ${MINUTE} AND bucket < ${addMs(now, -MINUTES_KEPT_MS)}`);
  await deleteInChunks(db, 'imported_ids', Prisma.sql`imported_at < ${cutoff}`);
  await deleteInChunks(db, 'erasures', Prisma.sql`at < ${cutoff}`);
  await deleteInChunks(db, 'feedback', Prisma.sql`at < ${cutoff}`);
}

export async function removeSampleCalls(db: Database, tracePrefix: string): Promise<void> {
  const isSample = Prisma.sql`source = 'sample'`;
  for (const { table } of await spanPartitions(db)) await deleteInChunks(db, table, isSample);
  await deleteInChunks(db, 'rollups', isSample);
  await deleteInChunks(db, 'feedback', Prisma.sql`starts_with(trace_id, ${tracePrefix})`);
  await db.dayCount.deleteMany({ where: { sample: true } });
}
