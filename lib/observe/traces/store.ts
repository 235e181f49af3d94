import { type Database, sqlStateOf, type Transaction } from '@/lib/platform/db';
import { COUNTED_AS } from './rollup-names';
import { ADD_TO_ROLLUPS, ROLLUP_WIDTHS } from './rollups';

const DAY_OF_LINE = /^\{"started_at":"(\d{4}-\d\d-\d\d)/;
/** SQLSTATE classes for bad data, a broken constraint and a limit: trying again would not help. */
const PERMANENT_ERROR = /^(22|23|54)/;

export const isPermanentError = (error: unknown): boolean => PERMANENT_ERROR.test(sqlStateOf(error));

/** Ends a statement that begins `WITH fresh AS (…),` by adding those spans to the rollups, or with -1 by subtracting them. */
const rollUp = (sign: 1 | -1): string => `binned AS (
    SELECT date_bin('1 minute', started_at, 'epoch') AS minute, skill, coalesce(version, '') AS version, source, dry_run,
      coalesce(arm, '') AS arm, coalesce(error_code, '') AS error_code, fallback, latency_bin(latency_ms) AS bin,
      ${sign} * count(*) AS calls, ${sign} * sum(latency_ms) AS latency
    FROM fresh WHERE kind = 'call' GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9
  ), widened AS (
    SELECT width, date_bin(make_interval(secs => width), minute, 'epoch') AS bucket, whose.skill, whose.version, source,
      dry_run, whose.arm, counted.error_code, fallback, bin, sum(calls) AS calls, sum(latency) AS latency
    FROM binned AS given, ${COUNTED_AS}, unnest(ARRAY[${ROLLUP_WIDTHS}]) AS width,
      LATERAL (VALUES (counted.skill, counted.version, arm), ('', '', '')) AS whose (skill, version, arm)
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
  ) ${ADD_TO_ROLLUPS}`;

export const ROLL_UP = rollUp(1);
export const UNDO_ROLL_UP = rollUp(-1);

// One statement, so spans and rollups commit together. Only new spans are counted, so draining a segment twice changes
// nothing. A rollout's guard reads in time order, so calls behind its cursor also go to `late_calls`.
const INSERT = `
  WITH fresh AS (
    INSERT INTO spans SELECT * FROM json_populate_recordset(NULL::spans, $1::text::json)
    ON CONFLICT DO NOTHING
    RETURNING id, rollout_id, started_at, kind, skill, version, source, dry_run, arm, error_code, fallback, latency_ms
  ), late AS (
    INSERT INTO late_calls SELECT rollout_id, fresh.started_at, fresh.id FROM fresh JOIN rollouts ON rollouts.id = rollout_id
    WHERE status = 'running' AND (fresh.started_at, fresh.id) <= ((cursor ->> 'at')::timestamptz, (cursor ->> 'id')::uuid)
  ), ${ROLL_UP}`;

const REPLACES = '"replaces":true}';
const REPLACE = `
  UPDATE spans SET subject = again.subject, end_user = again.end_user,
    query = again.query, input = again.input, output = again.output, terms = again.terms
  FROM json_populate_record(NULL::spans, $1::text::json) AS again
  WHERE (spans.started_at, spans.id) = (again.started_at, again.id)`;

/** Creating a partition locks the whole table, so this must run outside the transaction that inserts. */
export async function ensureDays(db: Database, days: string[]): Promise<void> {
  for (const day of new Set(days)) await db.$executeRaw`SELECT ensure_span_day(${day}::text::date)`;
}

export const ensurePartitions = (db: Database, lines: string[]): Promise<void> =>
  ensureDays(
    db,
    lines.flatMap((line) => DAY_OF_LINE.exec(line)?.[1] ?? []),
  );

export async function insertSpans(db: Transaction, lines: string[]): Promise<void> {
  await db.$executeRawUnsafe(INSERT, `[${lines.join(',')}]`);
  for (const line of lines) if (line.endsWith(REPLACES)) await db.$executeRawUnsafe(REPLACE, line);
}

/** Stores spool lines. Returns those that Postgres rejects permanently, so that they cannot block the rest. */
export async function storeSpans(db: Database, lines: string[]): Promise<string[]> {
  try {
    await ensurePartitions(db, lines);
    await insertSpans(db, lines);
    return [];
  } catch (error) {
    if (!isPermanentError(error)) throw error;
    if (lines.length === 1) return lines;
    const half = Math.ceil(lines.length / 2);
    return [...(await storeSpans(db, lines.slice(0, half))), ...(await storeSpans(db, lines.slice(half)))];
  }
}
