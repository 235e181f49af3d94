import { DateTime } from 'luxon';
import { ERASED } from '@/lib/domain/call/mask';
import { DAY, stepStarts, type TimeRange } from '@/lib/domain/metrics/time-ranges';
import { Prisma } from '@/lib/platform/db';
import { addMs, DAY_MS, HOUR_MS, MINUTE_MS } from '@/lib/util/time';
import { countedCalls, type StatsContext } from './counted-calls';
import { CALL_OF_FEEDBACK } from './feedback';
import { NOT_TRIAL } from './filters';
import { spanPartitions } from './retention';
import { hasOwnRollups, OTHER_SKILL } from './rollup-names';
import { queryWithoutJit } from './without-jit';

/** The measures that feedback adds to. */
export const FEEDBACK_MEASURES = ['completed', 'failed', 'wrong_skill', 'lost'];

/** The most rows that are read for one day, or in one batch of feedback. A busier day is sampled. */
const MAX_ROWS = { failures: 2000, calls: 20_000, routings: 20_000, sequences: 50, feedback: 2000 };
/** A sampled day is costly to count, and is not counted again this soon. */
const FRESH_MS = 5 * MINUTE_MS;
const FROM_SAMPLE = "source = 'sample'";

/** Adds feedback to the day of the call that it is about. Feedback whose trace never arrives is dropped after a day. */
export async function countFeedback({ db, settings, now }: StatsContext): Promise<void> {
  const midnight = DateTime.fromJSDate(now(), { zone: settings.timezone }).startOf('day').toJSDate();
  for (let count = MAX_ROWS.feedback; count === MAX_ROWS.feedback; ) {
    const [taken] = await queryWithoutJit<{ count: number }>(
      db,
      Prisma.sql`
      WITH matched AS (
        SELECT feedback.ctid AS row, call.skill AS blamed, source, dry_run, started_at
        FROM feedback LEFT JOIN LATERAL ${CALL_OF_FEEDBACK} AS call ON true
        WHERE NOT counted AND (NOT confirmed OR at <= ${now()})
          AND (call.id IS NOT NULL OR at < ${addMs(now(), -DAY_MS)}) LIMIT ${MAX_ROWS.feedback}
      ), taken AS (
        UPDATE feedback SET counted = true FROM matched WHERE feedback.ctid = row AND NOT counted RETURNING outcome, expect_skill, matched.*
      ), added AS (
        INSERT INTO day_counts AS old
        SELECT date_bin('1 day', started_at, ${midnight}) + interval '12 hours', measure, skill, other, source = 'sample', count(*)
        FROM taken, LATERAL (VALUES (outcome, blamed, CASE WHEN outcome <> 'wrong_skill' OR expect_skill = '' THEN ''
            WHEN ${hasOwnRollups('expect_skill', FROM_SAMPLE)} THEN expect_skill ELSE ${OTHER_SKILL} END),
          (CASE outcome WHEN 'wrong_skill' THEN 'lost' END, expect_skill, blamed)) AS said (measure, skill, other)
        WHERE ${NOT_TRIAL} AND measure IS NOT NULL AND ${hasOwnRollups('said.skill', FROM_SAMPLE)} AND skill <> '' GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5
        ON CONFLICT ON CONSTRAINT day_counts_pkey DO UPDATE SET count = old.count + excluded.count
      ) SELECT count(*)::int FROM taken`,
    );
    count = taken?.count ?? 0;
  }
}

/** Each gives `measure, skill, other, sample, count` for the spans of one day. */
function dayCountQueries(from: Date, to: Date): Prisma.Sql[] {
  const ofDay = Prisma.sql`started_at >= ${from} AND started_at < ${to} AND ${NOT_TRIAL}`;
  const nearby = Prisma.sql`other.trace_id = failed.trace_id AND other.started_at >= ${addMs(from, -HOUR_MS)} AND other.started_at < ${addMs(to, HOUR_MS)}`;
  return [
    Prisma.sql`
      SELECT measure, said.skill, said.other, source = 'sample', count(*) FROM (
        SELECT id, trace_id, parent_id, skill, source, started_at, error_code, error ->> 'hint' IS NOT NULL AND parent_id IS NULL AS hinted
        FROM spans WHERE NOT ok AND kind = 'call' AND ${ofDay} ORDER BY id LIMIT ${MAX_ROWS.failures}) AS failed,
      LATERAL (
        SELECT 'hinted', skill, '' WHERE hinted
        UNION ALL (SELECT 'recovered', failed.skill, '' FROM spans AS other WHERE hinted AND ${nearby} AND ok AND kind = 'call'
          AND parent_id IS NULL AND other.started_at >= failed.started_at AND (other.skill = failed.skill OR failed.error_code <> 'INVALID_PARAMS') LIMIT 1)
        UNION ALL SELECT 'dragged', other.skill, failed.skill FROM spans AS other
          WHERE failed.parent_id IS NOT NULL AND ${nearby} AND other.id = failed.parent_id AND NOT ok AND other.skill <> failed.skill
      ) AS said (measure, skill, other) GROUP BY 1, 2, 3, 4`,
    Prisma.sql`
      SELECT 'offered', candidate ->> 'name', '', source = 'sample', count(*)
      FROM (SELECT output, source FROM spans WHERE (query IS NOT NULL OR end_user = ${ERASED}) AND kind = 'route' AND ${ofDay} LIMIT ${MAX_ROWS.routings}) AS routings,
        json_array_elements(output -> 'candidates') AS candidate GROUP BY 1, 2, 3, 4`,
    Prisma.sql`
      SELECT 'sequence', skill, rest, source = 'sample', count(DISTINCT trace_id) FROM (
        SELECT trace_id, source, skill, lead(skill) OVER later AS second, lead(skill, 2) OVER later AS third
        FROM (SELECT trace_id, source, skill, started_at FROM spans
          WHERE ok AND kind = 'call' AND parent_id IS NULL AND ${ofDay} ORDER BY started_at LIMIT ${MAX_ROWS.calls}) AS calls
        WINDOW later AS (PARTITION BY trace_id ORDER BY started_at)) AS runs,
      LATERAL (VALUES (second), (second || chr(10) || nullif(nullif(third, second), skill))) AS tails (rest)
      WHERE rest IS NOT NULL AND second <> skill GROUP BY 1, 2, 3, 4 ORDER BY 5 DESC, 2, 3 LIMIT ${MAX_ROWS.sequences}`,
  ];
}

/** Updates the counts that need whole traces, for each local day of the range whose log has grown. */
export async function updateDayCounts({ db, settings, now }: StatsContext, range: TimeRange): Promise<void> {
  const starts = stepStarts(range, DAY, settings.timezone);
  const [from, lastDay] = [starts[0], starts.at(-1)];
  if (!from || !lastDay) return;
  const to = DateTime.fromJSDate(lastDay, { zone: settings.timezone }).plus({ days: 1 }).startOf('day').toJSDate();
  const days = await db.$queryRaw<{ start: Date; finish: Date; calls: number; fingerprint: string }[]>`
    WITH totals AS (SELECT step AS start, sum(calls) AS calls
      FROM ${await countedCalls({ db, now }, { range: { from, to }, steps: starts })} WHERE ${NOT_TRIAL} GROUP BY 1)
    SELECT start, finish, coalesce(calls, 0)::float8 AS calls, concat(calls, (SELECT max(started_at) FROM spans WHERE query IS NOT NULL AND started_at >= start AND started_at < finish)) AS fingerprint
    FROM unnest(${starts}::timestamptz[], ${[...starts.slice(1), to]}::timestamptz[]) AS days (start, finish) LEFT JOIN totals USING (start)`;
  const digests = await db.digest.findMany({ where: { day: { gte: from, lt: to } } });

  for (const { start, finish, calls, fingerprint } of days) {
    const day = addMs(start, 12 * HOUR_MS);
    const last = digests.find((digest) => digest.day >= start && digest.day < finish);
    const hasExpired = start < addMs(now(), -settings.retentionDays * DAY_MS);
    if (last ? last.fingerprint === fingerprint || last.freshUntil > now() || hasExpired : !fingerprint) continue;
    const counts: [string, string, string, boolean, number][] = [];
    for (const query of dayCountQueries(start, finish)) {
      const rows = await queryWithoutJit<{ row: (typeof counts)[number] }>(
        db,
        Prisma.sql`
        SELECT json_build_array(a, b, c, d, e) AS row FROM (${query}) AS counted (a, b, c, d, e) WHERE ${hasOwnRollups('b', 'd')}`,
      );
      counts.push(...rows.map(({ row }) => row));
    }
    const freshUntil = addMs(now(), calls > MAX_ROWS.calls ? FRESH_MS : 0);
    const within = { day: { gte: start, lt: finish } };
    await db.$transaction([
      db.digest.deleteMany({ where: within }),
      db.digest.createMany({ data: { day, fingerprint, freshUntil }, skipDuplicates: true }),
      db.dayCount.deleteMany({ where: { ...within, measure: { notIn: FEEDBACK_MEASURES } } }),
      db.dayCount.createMany({
        data: counts.map(([measure, skill, other, sample, count]) => ({ day, measure, skill, other, sample, count })),
        skipDuplicates: true,
      }),
    ]);
  }
}

/** Counts what reports need from every day that still has raw logs. It must run before any are removed. */
export async function updateAllDayCounts(context: StatsContext): Promise<void> {
  const [oldest] = await spanPartitions(context.db);
  await countFeedback(context);
  if (oldest) await updateDayCounts(context, { from: addMs(oldest.end, -DAY_MS), to: context.now() });
}
