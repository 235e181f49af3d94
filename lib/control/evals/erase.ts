import { ERASED } from '@/lib/domain/call/mask';
import type { Database, Row, Transaction } from '@/lib/platform/db';

/** Removes cases without the audit event of a removal, which would keep their queries for good. */
export async function eraseCases(tx: Transaction, cases: Row.EvalCase[]): Promise<void> {
  await tx.evalCase.deleteMany({ where: { id: { in: cases.map(({ id }) => id) } } });
}

/** Replaces these queries in the stored results of eval runs. The rates stay as they were measured. */
export async function eraseQueriesInRuns(db: Database, queries: string[]): Promise<void> {
  const fieldOf = (query: string): string => `"query":${JSON.stringify(query)}`;
  for (const field of queries.map(fieldOf))
    await db.$executeRaw`
      UPDATE eval_runs SET result = replace(result::text, ${field}, ${fieldOf(ERASED)})::json WHERE strpos(result::text, ${field}) > 0`;
}
