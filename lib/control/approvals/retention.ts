import { type Database, Prisma } from '@/lib/platform/db';
import { deleteInChunks } from '@/lib/platform/db/delete-in-chunks';

/** A request stays for as long as it is open, or a call could repeat it. */
export const removeOldApprovals = (db: Database, before: Date): Promise<void> =>
  deleteInChunks(db, 'approvals', Prisma.sql`NOT answers_repeats AND updated_at < ${before}`);
