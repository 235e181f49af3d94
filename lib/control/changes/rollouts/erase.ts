import { type Database, Prisma, type Transaction } from '@/lib/platform/db';
import { deleteInChunks } from '@/lib/platform/db/delete-in-chunks';

const SUBJECTS_UNDER_LOCK = 5000;

/** For rollouts that end. It leaves most subjects of a large one to `removeEndedSubjects`, so that a rollback stays quick. */
export async function removeSomeSubjects(tx: Transaction, rolloutIds: string[]): Promise<void> {
  await tx.$executeRaw`
    DELETE FROM rollout_subjects WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM rollout_subjects WHERE rollout_id = ANY (${rolloutIds}::text[]) LIMIT ${SUBJECTS_UNDER_LOCK}))`;
}

export const removeEndedSubjects = (db: Database): Promise<void> =>
  deleteInChunks(db, 'rollout_subjects', Prisma.sql`rollout_id IN (SELECT id FROM rollouts WHERE status <> 'running')`);

/** The guards of running rollouts keep their counts, and take this subject for a new one if it calls again. */
export async function forgetSubject(db: Database, subject: string): Promise<void> {
  await db.rolloutSubject.deleteMany({ where: { subject } });
}
