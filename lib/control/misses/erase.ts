import type { LabelledCase } from '@/lib/control/evals';
import type { Database, Prisma } from '@/lib/platform/db';

/** A decision keeps a copy of its cases for Undo. This removes the copies that hold one of these queries. */
export async function eraseQueriesInDecisions(db: Database, queries: Set<string>): Promise<void> {
  const decisions = await db.missDecision.findMany({
    where: { action: 'confirmed' },
    select: { id: true, cases: true },
  });
  for (const { id, cases } of decisions) {
    const kept = (cases as LabelledCase[]).filter(({ after }) => !queries.has(after.query));
    if (kept.length < (cases as LabelledCase[]).length)
      await db.missDecision.updateMany({ where: { id }, data: { cases: kept as Prisma.InputJsonArray } });
  }
}
