import { DO_NOT_REPEAT_HINT, failed } from '@/lib/domain/call/outcome';
import { deleteStoredOutcomes } from '@/lib/gateway/runtimes/flow';
import type { Database } from '@/lib/platform/db';
import { chunksOf } from '@/lib/util/collections';

const ROWS_PER_UPDATE = 1000;
const MESSAGE = "This call has already run. Its answer was erased with its end user's data.";
const ANSWER_ERASED = JSON.stringify({
  version: null,
  fallback: false,
  outcome: failed('IDEMPOTENCY_CONFLICT', MESSAGE, { reason: 'ERASED', hint: DO_NOT_REPEAT_HINT }),
});

/**
 * Erases the stored answers for these end users, and those for no end user in these traces. Their idempotency keys stay
 * taken, so that no call runs twice.
 */
export async function eraseAnswers(db: Database, pseudonyms: string[], traceIds: string[]): Promise<void> {
  const rows = await db.$queryRaw<{ id: string; spanId: string }[]>`
    SELECT id, span_id AS "spanId" FROM keyed_calls
    WHERE status = 'done' AND answer::text IS DISTINCT FROM ${ANSWER_ERASED}
      AND (split_part(fingerprint, ':', 2) = ANY (${pseudonyms}::text[])
        OR (strpos(fingerprint, ':') = 0 AND trace_id IN (SELECT unnest(${traceIds}::text[]))))`;
  for (const chunk of chunksOf(rows, ROWS_PER_UPDATE)) {
    const [ids, spanIds] = [chunk.map(({ id }) => id), chunk.map(({ spanId }) => spanId)];
    await deleteStoredOutcomes(db, spanIds);
    await db.$executeRaw`
      UPDATE keyed_calls SET answer = ${ANSWER_ERASED}::text::json WHERE id = ANY (${ids}::uuid[]) AND span_id = ANY (${spanIds}::uuid[])`;
  }
}
