import type { Database, Prisma } from '@/lib/platform/db';

/** A kind of plan that Postgres should avoid. */
export type PlannerSetting = 'enable_seqscan' | 'enable_sort';

/**
 * Runs a statement that reads the call log without Postgres's JIT. A condition is planned once for each day of spans, and compiling
 * all of those can take many seconds for a query that runs in milliseconds. A local setting is safe behind a pooler.
 */
export async function queryWithoutJit<Row>(
  db: Database,
  query: Prisma.Sql,
  alsoOff: PlannerSetting[] = [],
): Promise<Row[]> {
  const [, rows] = await db.$transaction([
    db.$executeRaw`SELECT set_config(name, 'off', true) FROM unnest(${['jit', ...alsoOff]}::text[]) AS name`,
    db.$queryRaw<Row[]>(query),
  ]);
  return rows;
}
