import type { Transaction } from '@/lib/platform/db';

/** Saves which OpenAPI operation each skill is. The skills must have been proposed from that source. */
export async function saveImportedOperations(
  tx: Transaction,
  rows: { skill: string; operation: object }[],
): Promise<void> {
  await tx.$executeRaw`
    UPDATE sources SET operation = given.operation
    FROM jsonb_to_recordset(${JSON.stringify(rows)}::text::jsonb) AS given (skill text, operation jsonb)
    WHERE sources.skill = given.skill AND origin = 'openapi'`;
}
