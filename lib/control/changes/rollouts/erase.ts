import type { Database } from '@/lib/platform/db';

/** The guards of running rollouts keep their counts, and take this subject for a new one if it calls again. */
export async function forgetSubject(db: Database, subject: string): Promise<void> {
  await db.rolloutSubject.deleteMany({ where: { subject } });
}
