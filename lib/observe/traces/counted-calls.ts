import {
  ceilTo,
  endAt,
  floorTo,
  MINUTE,
  MINUTES_KEPT_MS,
  QUARTER_HOUR,
  splitAt,
  startOfLast,
  type TimeRange,
} from '@/lib/domain/metrics/time-ranges';
import { type Database, Prisma } from '@/lib/platform/db';
import type { Settings } from '@/lib/platform/settings';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { DAY_MS, MINUTE_MS } from '@/lib/util/time';
import { filterCondition, fitsRollups, type ResolvedFilter } from './filters';
import { spanPartitions } from './retention';
import { hasOwnRollups, OTHER_SKILL } from './rollup-names';
import { ROLLUP_WIDTHS } from './rollups';

const { sql } = Prisma;

export interface StatsContext {
  db: Database;
  settings: Pick<Settings, 'timezone' | 'retentionDays'>;
  now(): Date;
}

export interface CallQuery {
  range: TimeRange;
  /** The filter's own `from` and `to` are ignored. */
  filter?: ResolvedFilter;
  /** The starts of the steps that the calls are sorted into. */
  steps?: Date[];
  /** Gives rows for each skill instead of totals over all skills. */
  eachSkill?: boolean;
}

/** Consecutive rollup buckets of one width. Width 0 marks a period that must be read from spans. */
type BucketRun = { width: number; from: number; to: number };

/** The fewest buckets that make up a range: wide ones in the middle, narrower toward the ends. */
function coverWithBuckets(from: number, to: number, [width, ...finer]: number[], minutesFrom: number): BucketRun[] {
  if (from >= to) return [];
  if (!width || (width === MINUTE && from < minutesFrom)) return [{ width: 0, from, to }];
  const [start, end] = [ceilTo(from, width), floorTo(to, width)];
  if (start >= end) return coverWithBuckets(from, to, finer, minutesFrom);
  return [
    ...coverWithBuckets(from, start, finer, minutesFrom),
    { width, from: start, to: end },
    ...coverWithBuckets(end, to, finer, minutesFrom),
  ];
}

function bucketRunsOf({ range, steps = [range.from] }: CallQuery, minutesFrom: number): BucketRun[] {
  const parts: BucketRun[] = [];
  for (const part of splitAt(range, steps).flatMap(({ from, to }) =>
    coverWithBuckets(+from, +to, ROLLUP_WIDTHS, minutesFrom),
  )) {
    const last = parts.at(-1);
    if (part.width && last?.width === part.width) last.to = part.to;
    else parts.push(part);
  }
  return parts;
}

function fromRollups({ filter = {}, eachSkill }: CallQuery, parts: BucketRun[]): Prisma.Sql {
  const isOfSome = filter.skill || filter.members;
  const skills = isOfSome ? sql`true` : eachSkill || filter.version || filter.arm ? sql`skill <> ''` : sql`skill = ''`;
  const times = (end: 'from' | 'to') => parts.map((part) => new Date(part[end]));
  // OFFSET keeps this one index scan for each part.
  return sql`SELECT bucket AS at, skill, version, source, dry_run, error_code, fallback, calls, latency_sum_ms, latency_bins
    FROM unnest(${parts.map(({ width }) => width)}::int[], ${times('from')}::timestamptz[], ${times('to')}::timestamptz[]) AS part (seconds, start, finish),
      LATERAL (SELECT * FROM rollups WHERE width = seconds AND bucket >= start AND bucket < finish
        AND ${filterCondition(filter, 'rollups')} AND ${skills} OFFSET 0) AS rollups`;
}

const startedIn = (from: number, to: number) => sql`started_at >= ${new Date(from)} AND started_at < ${new Date(to)}`;

function fromSpans({ filter = {}, eachSkill }: CallQuery, from: number, to: number): Prisma.Sql {
  const skill = eachSkill
    ? sql`CASE WHEN ${hasOwnRollups('skill', "source = 'sample'")} THEN skill ELSE ${OTHER_SKILL} END`
    : sql`skill`;
  return sql`SELECT started_at AS at, ${skill} AS skill, coalesce(version, '') AS version, source, dry_run,
      coalesce(error_code, '') AS error_code, fallback, 1 AS calls, latency_ms AS latency_sum_ms,
      jsonb_build_object(latency_bin(latency_ms), 1) AS latency_bins
    FROM spans WHERE ${startedIn(from, to)} AND ${filterCondition(filter, 'spans')}`;
}

/**
 * Most ranges end now. If no call started later in that minute, the minute's rollup is exact and cheaper than spans.
 */
function fromLastMinute(query: CallQuery, { from, to }: BucketRun): Prisma.Sql {
  const minute = { width: MINUTE, from, to: from + MINUTE_MS };
  const hasLater = sql`EXISTS (SELECT FROM spans WHERE ${startedIn(to, minute.to)})`;
  return sql`${fromRollups(query, [minute])} WHERE NOT ${hasLater} UNION ALL ${fromSpans(query, from, to)} AND ${hasLater}`;
}

/** Whether rollups can count the calls of a filter. A name that is counted under OTHER_SKILL has none of its own. */
export async function hasRollups(db: Database, filter: ResolvedFilter): Promise<boolean> {
  if (!fitsRollups(filter)) return false;
  if (!filter.skill) return true;
  // The order makes Postgres use the index, however common it believes the name to be.
  const rows = await db.$queryRaw<object[]>`
    SELECT 1 FROM rollups WHERE skill = ANY (ARRAY[${filter.skill}::text]) ORDER BY skill LIMIT 1`;
  return rows.length > 0;
}

/**
 * Exactly the calls of a range, as a table named `counted` with the columns of `rollups` and the start of each row's
 * `step`. Rollups give the whole buckets, and spans only the ends that no bucket fits. Every figure is read from it.
 */
export async function countedCalls({ db, now }: Omit<StatsContext, 'settings'>, query: CallQuery): Promise<Prisma.Sql> {
  const { range, filter = {}, steps = [range.from] } = query;
  const minutesFrom = +now() - MINUTES_KEPT_MS + MINUTE_MS;
  const parts = bucketRunsOf(query, minutesFrom);
  const ends = parts
    .filter(({ width }) => !width)
    .map((part) =>
      part.from % MINUTE_MS === 0 && part.from >= minutesFrom && part.to - part.from < MINUTE_MS
        ? fromLastMinute(query, part)
        : fromSpans(query, part.from, part.to),
    );
  const whole = parts.filter(({ width }) => width);
  const sources = (await hasRollups(db, filter))
    ? [fromRollups(query, whole), ...ends]
    : [fromSpans(query, +range.from, +range.to)];
  return sql`(SELECT *, (${steps}::timestamptz[])[width_bucket(at, ${steps}::timestamptz[])] AS step
    FROM (${Prisma.join(sources, ' UNION ALL ')}) AS calls) AS counted`;
}

/** Calls that started before this may have lost their spans. */
export const tracesKeptFrom = ({ settings, now }: StatsContext): Date =>
  new Date(floorTo(+now() - settings.retentionDays * DAY_MS, DAY_MS / 1000));

/**
 * The range that a request asks for: by default, the last 24 hours. If the spans at one end have expired, that end is
 * rounded outward to a quarter hour, the finest rollup that is left.
 */
export async function resolveTimeRange(
  context: StatsContext,
  asked: { from?: string; to?: string },
): Promise<TimeRange> {
  const now = context.now();
  const to = +(asked.to ? new Date(asked.to) : endAt(now));
  const from = asked.from ? Date.parse(asked.from) : asked.to ? to - DAY_MS : +startOfLast(DAY_MS, now);
  if (from >= to) throw new Refusal('invalid_request', msg('request.bad_time_range'));
  const keptFrom = +tracesKeptFrom(context);
  const days = from < keptFrom ? await spanPartitions(context.db) : [];
  const isGone = (time: number): boolean =>
    time < keptFrom && !days.some(({ end }) => time < +end && time >= +end - DAY_MS);
  return {
    from: new Date(isGone(from) ? floorTo(from, QUARTER_HOUR) : from),
    to: new Date(isGone(to) ? ceilTo(to, QUARTER_HOUR) : to),
  };
}
