import { type Database, Prisma } from '@/lib/platform/db';
import type { Feedback } from './schema';

/**
 * Of the `spans` of a `feedback` row's trace, the latest that meets this is the call that `wrong_skill` blames. It is
 * worked out when it is read, because feedback can arrive before the spans do.
 */
export const BLAMED = Prisma.sql`spans.parent_id IS NULL AND spans.skill <> feedback.expect_skill
  AND feedback.skill IN ('', spans.skill)`;

/** Saying the same thing twice counts once. */
export async function saveFeedback(
  db: Database,
  { trace_id, outcome, skill, expect_skill }: Feedback,
  at: Date,
): Promise<void> {
  const data = { traceId: trace_id, outcome, skill: skill ?? '', expectSkill: expect_skill ?? '', at };
  await db.feedback.createMany({ data, skipDuplicates: true });
}
