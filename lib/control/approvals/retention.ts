import { type Database, Prisma, type Transaction } from '@/lib/platform/db';
import { deleteInChunks } from '@/lib/platform/db/delete-in-chunks';
import { NOT_BEGUN, NOTHING_KEPT } from './rows';

/** A request stays for as long as it is open, or a call could repeat it. */
export const removeOldApprovals = (db: Database, before: Date): Promise<void> =>
  deleteInChunks(db, 'approvals', Prisma.sql`NOT answers_repeats AND updated_at < ${before}`);

/**
 * Erases what was asked for one end user, and what was answered. `names` are the end user and their pseudonym.
 * A call that has not begun expires, since its input is gone. Gives the number of requests.
 */
export async function eraseUserApprovals(tx: Transaction, names: string[]): Promise<number> {
  const endUser = { in: names };
  await tx.approval.updateMany({ where: { endUser, state: { in: NOT_BEGUN } }, data: { state: 'expired' } });
  const { count } = await tx.approval.updateMany({
    where: { endUser, erased: false },
    data: { erased: true, input: Prisma.DbNull, query: null, result: Prisma.DbNull, comment: null, ...NOTHING_KEPT },
  });
  return count;
}
