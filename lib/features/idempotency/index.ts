import { Refusal } from '@/lib/core/errors';
import { HOUR_MS, shifted } from '@/lib/core/time';
import { change } from '@/lib/features/audit';
import type { Settlement } from '@/lib/features/flows/schema';
import { deleteInChunks } from '@/lib/features/traces';
import type { Context } from '@/lib/platform/context';
import { type Database, Prisma } from '@/lib/platform/db';
import type { Settings } from '@/lib/platform/settings';
import { storedAnswer } from './ledger';
import type { UnknownCall } from './schema';

export { Ledger } from './ledger';

export async function listUnknownCalls(db: Database): Promise<UnknownCall[]> {
  const rows = await db.keyedCall.findMany({
    where: { AND: [{ status: { not: 'done' } }, { status: 'unknown' }] },
    orderBy: { createdAt: 'desc' },
    take: 500,
  });
  return rows.map(({ id, skill, traceId, createdAt }) => ({
    id,
    skill,
    trace_id: traceId,
    started_at: createdAt.toISOString(),
  }));
}

/** If it happened, its key answers with `data` from now on. If not, the key is free to run. */
export function settleCall(
  context: Context & { settings: Settings },
  { id, happened, data = null, reason }: Settlement,
): Promise<void> {
  return change(context, async ({ tx, at, record }) => {
    const row = await tx.keyedCall.findFirst({ where: { id, status: 'unknown' } });
    if (!row) throw new Refusal('conflict', "That call's outcome is known, or someone has just settled it.");
    const answer = storedAnswer({ outcome: { ok: true, data }, version: null, fallback: false });
    if (happened)
      await tx.keyedCall.update({
        where: { id },
        data: { status: 'done', answer, expiresAt: shifted(at, context.settings.idempotencyHours * HOUR_MS) },
      });
    else await tx.keyedCall.delete({ where: { id } });
    record('skill.settled', row.skill, { after: { trace_id: row.traceId, happened, reason } });
  });
}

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
