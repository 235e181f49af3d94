import { ERASED } from '@/lib/domain/call/mask';
import type { CallLog } from '@/lib/observe/traces';
import { type Database, Prisma } from '@/lib/platform/db';
import { chunksOf } from '@/lib/util/collections';
import { NOT_BEGUN, NOTHING_KEPT } from './rows';

/** The ids of an end user's requests. As with spans, a request that names no user is theirs if it is in their trace. */
export async function findUserApprovals(db: Database, { eraser }: CallLog, user: string): Promise<string[]> {
  const rows = await db.approval.findMany({
    where: { OR: [{ endUser: { in: [user, eraser.pseudonymOf(user)] } }, { endUser: null }] },
    select: { id: true, endUser: true, traceId: true },
  });
  const traces = await eraser.tracesOf(
    user,
    rows.map(({ traceId }) => traceId),
  );
  return rows.filter(({ endUser, traceId }) => endUser || traces.has(traceId)).map(({ id }) => id);
}

/** Erases for whom these calls were made, what was asked, and what was answered. A call that has not begun expires. */
export async function eraseApprovals(db: Database, ids: string[]): Promise<void> {
  const payloads = { input: Prisma.DbNull, query: null, result: Prisma.DbNull, comment: null, ...NOTHING_KEPT };
  for (const some of chunksOf(ids, 1000)) {
    const id = { in: some };
    await db.approval.updateMany({ where: { id, state: { in: NOT_BEGUN } }, data: { state: 'expired' } });
    await db.approval.updateMany({
      where: { id },
      data: { erased: true, endUser: ERASED, userHash: null, ...payloads },
    });
  }
}
