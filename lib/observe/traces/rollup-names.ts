import { errorCodeSchema } from '@/lib/domain/call/schema';
import { DAY } from '@/lib/domain/metrics/time-ranges';
import type { Execution } from '@/lib/domain/traces/schema';
import type { ActorContext } from '@/lib/platform/context';
import { type Database, Prisma, type Transaction } from '@/lib/platform/db';
import { chunksOf } from '@/lib/util/collections';
import { addMs, DAY_MS } from '@/lib/util/time';
import { ADD_TO_ROLLUPS } from './rollups';

/** Rollups are kept forever, so the calls of unregistered skill names are counted together under this name. */
export const OTHER_SKILL = '(other)';
/**
 * How many unregistered skills, and how many pairs of version and error code, one key's logs may add to the rollups.
 */
const NAME_QUOTA = { skills: 1000, details: 2000 };
const UNUSED_DAYS = 90;
const RENAMES_PER_MERGE = 200;

const BUILT_IN_CODES = errorCodeSchema.options.map((code) => `'${code}'`).join(', ');
const isKnownSkill = (column: string): string =>
  `(${column} IN (SELECT name FROM skills) OR ${column} IN (SELECT skill FROM logged_names))`;
const IS_LOGGED =
  '(given.skill, given.version, given.error_code) IN (SELECT skill, version, error_code FROM logged_names)';
/** Built-in error codes and registered versions are limited in number, so they need no quota. */
const IS_BUILT_IN = `given.error_code IN ('', ${BUILT_IN_CODES}) AND (given.version = ''
  OR EXISTS (SELECT FROM versions WHERE (versions.skill, versions.version) = (given.skill, given.version)))`;

/** Whether the skill in `column` is counted under its own name. Sample traffic brings its own skills. */
export const hasOwnRollups = (column: string, isSample: string): Prisma.Sql =>
  Prisma.raw(`(${isSample} OR ${isKnownSkill(column)})`);

/** The skill, version and error code that a row named `given` is counted under. The skill '' stands for all together. */
export const COUNTED_AS = `LATERAL (SELECT
    CASE WHEN given.skill = '' OR source = 'sample' OR ${isKnownSkill('given.skill')} THEN given.skill ELSE '${OTHER_SKILL}' END AS skill,
    CASE WHEN is_kept THEN given.version ELSE '' END AS version,
    CASE WHEN is_kept OR given.error_code IN ('', ${BUILT_IN_CODES}) THEN given.error_code ELSE 'EXECUTION_FAILED' END AS error_code
  FROM (SELECT source <> 'external' OR ${IS_LOGGED} OR (${IS_BUILT_IN})
    OR (given.skill = '' AND given.error_code IN (SELECT error_code FROM logged_names)) AS is_kept) AS checked) AS counted`;

const NEEDS_QUOTA = {
  skills: 'given.skill NOT IN (SELECT name FROM skills)',
  details: `${isKnownSkill('given.skill')} AND NOT (${IS_BUILT_IN})`,
};

/** Gives the names in external logs their own rollups while the caller's quota lasts. Returns warnings beyond that. */
export async function registerExternalNames(
  { db, actor, now }: Pick<ActorContext, 'actor' | 'now'> & { db: Transaction },
  rows: Pick<Execution, 'skill' | 'version' | 'ok' | 'error_code'>[],
): Promise<string[]> {
  const warnings: string[] = [];
  const real = rows.filter(({ error_code }) => error_code !== 'SKILL_NOT_FOUND');
  for (const kind of ['skills', 'details'] as const) {
    const names = real.map(({ skill, version, ok, error_code }) =>
      kind === 'skills' ? [skill, '', ''] : [skill, version ?? '', ok ? '' : (error_code ?? 'EXECUTION_FAILED')],
    );
    const [{ left }] = await db.$queryRaw<[{ left: number }]>`
      WITH asked AS (
        SELECT given.*, ${Prisma.raw(IS_LOGGED)} AS is_logged FROM (
          SELECT name ->> 0 AS skill, name ->> 1 AS version, name ->> 2 AS error_code, min(place) AS place
          FROM json_array_elements(${JSON.stringify(names)}::text::json) WITH ORDINALITY AS sent (name, place) GROUP BY 1, 2, 3) AS given
        WHERE ${Prisma.raw(NEEDS_QUOTA[kind])}
      ), admitted AS (
        SELECT * FROM asked WHERE is_logged UNION ALL (SELECT * FROM asked WHERE NOT is_logged ORDER BY place
          LIMIT greatest(0, ${NAME_QUOTA[kind]} - (SELECT count(*) FROM logged_names
            WHERE caller_id = ${actor.id} AND (version || error_code = '') = ${kind === 'skills'})))
      ), stored AS (
        INSERT INTO logged_names AS old SELECT skill, version, error_code, ${actor.id}, ${now()} FROM admitted ORDER BY 1, 2, 3
        ON CONFLICT ON CONSTRAINT logged_names_pkey DO UPDATE SET seen_at = excluded.seen_at
        WHERE old.seen_at < ${addMs(now(), -DAY_MS)}
      ) SELECT ((SELECT count(*) FROM asked) - (SELECT count(*) FROM admitted))::int AS left`;
    const what = kind === 'skills' ? 'skills that are not registered' : 'pairs of a version and an error code';
    if (left)
      warnings.push(
        `This key's logs have already brought ${NAME_QUOTA[kind]} ${what}. The calls of ${left} more are in the traces, but reports count them together.`,
      );
  }
  return warnings;
}

/** Merges the rollups of names that are no longer counted separately. Totals stay the same. */
export async function mergeUnusedRollupNames(db: Database, now: Date): Promise<void> {
  await db.loggedName.deleteMany({ where: { seenAt: { lt: addMs(now, -UNUSED_DAYS * DAY_MS) } } });
  const renames = await db.$queryRawUnsafe<object[]>(`
    SELECT given.*, counted.skill AS new_skill, counted.version AS new_version, counted.error_code AS new_code
    FROM (SELECT DISTINCT skill, version, error_code, source FROM rollups WHERE width = ${DAY}) AS given, ${COUNTED_AS}
    WHERE (counted.skill, counted.version, counted.error_code) <> (given.skill, given.version, given.error_code) ORDER BY 1`);
  for (const some of chunksOf(renames, RENAMES_PER_MERGE))
    await db.$executeRawUnsafe(
      `WITH taken AS (
        DELETE FROM rollups USING json_to_recordset($1::text::json)
          AS renamed (skill text, version text, error_code text, source text, new_skill text, new_version text, new_code text)
        WHERE (rollups.skill, rollups.version, rollups.error_code, rollups.source) = (renamed.skill, renamed.version, renamed.error_code, renamed.source)
        RETURNING rollups.*, new_skill, new_version, new_code
      ), widened AS (
        SELECT width, bucket, new_skill AS skill, new_version AS version, source, dry_run, arm, new_code AS error_code, fallback,
          bins.key AS bin, sum(bins.value::int) AS calls, sum(latency_sum_ms * bins.value::int / calls) AS latency
        FROM taken, jsonb_each_text(latency_bins) AS bins GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
      ) ${ADD_TO_ROLLUPS}`,
      JSON.stringify(some),
    );
  await db.$executeRaw`DELETE FROM day_counts WHERE NOT ${hasOwnRollups('skill', 'sample')}`;
}
