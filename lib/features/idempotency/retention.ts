import { HOUR_MS, shifted } from '@/lib/core/time';
import { deleteInChunks } from '@/lib/features/traces';
import { type Database, Prisma } from '@/lib/platform/db';
import type { Settings } from '@/lib/platform/settings';

/** Keys and runs that wait for an operator never expire. */
export async function removeExpiredCalls(
  db: Database,
  { retentionDays, idempotencyHours }: Settings,
  now: Date,
): Promise<void> {
  await deleteInChunks(
    db,
    'keyed_calls',
    Prisma.sql`status = 'done' AND expires_at < ${now} AND span_id NOT IN (SELECT id FROM flow_runs WHERE status = 'attention')`,
  );
  const cutoff = shifted(now, -Math.max(24 * retentionDays, idempotencyHours) * HOUR_MS);
  await deleteInChunks(db, 'flow_runs', Prisma.sql`status IN ('succeeded', 'failed') AND started_at < ${cutoff}`);
}
