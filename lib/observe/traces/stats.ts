import { CALL_IS } from '@/lib/domain/metrics/counting';
import {
  asTimestamps,
  chartStepSeconds,
  HOUR,
  MINUTE,
  splitAt,
  stepStarts,
  type TimeRange,
} from '@/lib/domain/metrics/time-ranges';
import type { Activity, CallFilter, Volume } from '@/lib/domain/traces/schema';
import { type Database, Prisma } from '@/lib/platform/db';
import { groupBy, sumOf } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import { DAY_MS, HOUR_MS } from '@/lib/util/time';
import { countedCalls, hasRollups, resolveTimeRange, type StatsContext, tracesKeptFrom } from './counted-calls';
import { fitsRollups, IS_ERROR } from './filters';
import { Pieces } from './pieces';
import { type CallSearchContext, resolveFilter } from './queries';
import { OTHER_SKILL } from './rollup-names';
import { type Found, searchCalls } from './search';
import { queryWithoutJit } from './without-jit';

const { trial, refused, production, failed } = CALL_IS;

type StepCounts<Field extends string> = { step: Date } & Record<Field, number>;

const callsThat = (condition: string) => Prisma.raw(`coalesce(sum(calls) FILTER (WHERE ${condition}), 0)::float8`);

type VolumeRow = StepCounts<'calls' | 'errors' | 'failures' | 'production' | 'productionFailures'>;
type VolumeQuery = CallFilter & { max_calls?: number; timeout_ms: number };

const volumeOf = (counted: Prisma.Sql) => Prisma.sql`
  SELECT step, sum(calls)::float8 AS calls, ${callsThat(IS_ERROR)} AS errors, ${callsThat(failed)} AS failures,
    ${callsThat(production)} AS production, ${callsThat(`${production} AND ${failed}`)} AS "productionFailures"
  FROM ${counted} GROUP BY 1`;

/** A step may have several rows. */
async function countSteps(
  context: CallSearchContext,
  query: VolumeQuery,
  range: TimeRange,
  steps: Date[],
): Promise<Found<VolumeRow>> {
  const filter = resolveFilter(context, query);
  if (await hasRollups(context.db, filter)) {
    // These filters read the rollups of many skills.
    const isWide = !filter.skill && (filter.members || filter.version || filter.arm);
    const pieces = new Pieces(context, isWide ? 4 : steps.length, { min: 1, max: steps.length });
    const rows: VolumeRow[] = [];
    for (const some of pieces.split(splitAt(range, steps))) {
      const part = { from: some[0]?.from ?? range.from, to: some.at(-1)?.to ?? range.to };
      const own = steps.filter((start, index) => start < part.to && (steps[index + 1] ?? range.to) > part.from);
      rows.push(
        ...(await pieces.query<VolumeRow>(volumeOf(await countedCalls(context, { range: part, steps: own, filter })))),
      );
    }
    return { rows, stoppedAt: null };
  }
  return searchCalls<VolumeRow>(context, {
    filter,
    from: +range.from,
    to: +range.to,
    select: (calls) =>
      volumeOf(Prisma.sql`(SELECT (${steps}::timestamptz[])[width_bucket(started_at, ${steps}::timestamptz[])] AS step,
        source, dry_run, coalesce(error_code, '') AS error_code, fallback, 1 AS calls FROM ${calls}) AS counted`),
    callsIn: ({ calls }) => calls,
    wanted: query.max_calls ?? Number.POSITIVE_INFINITY,
    timeoutMs: query.timeout_ms,
  });
}

export async function getVolume(context: CallSearchContext, filter: VolumeQuery): Promise<Volume> {
  const { settings, now } = context;
  const range = await resolveTimeRange(context, filter);
  const step = chartStepSeconds(range, now());
  const steps = stepStarts(range, step, settings.timezone);
  const { rows, stoppedAt } = await countSteps(context, filter, range, steps);
  const time = stoppedAt?.toISOString();
  // A caller that did not ask for a limit would take a part for the whole.
  if (time && !filter.max_calls) throw new Refusal('search_too_slow', msg('call.count_too_slow', { time }));

  const byStep = groupBy(rows, (row) => +row.step);
  const keptFrom = tracesKeptFrom(context);
  // Without rollups, nothing tells whether there were older calls.
  const hasOlder = !fitsRollups(filter) || rows.some((row) => row.step < keptFrom);
  return {
    ...asTimestamps(range),
    step_seconds: step,
    buckets: steps.map((start) => {
      const total = (field: 'calls' | 'errors' | 'failures') =>
        sumOf(byStep.get(+start)?.map((row) => row[field]) ?? []);
      return {
        start: start.toISOString(),
        calls: total('calls'),
        errors: total('errors'),
        failures: total('failures'),
      };
    }),
    production: {
      calls: sumOf(rows.map((row) => row.production)),
      failures: sumOf(rows.map((row) => row.productionFailures)),
    },
    traces_kept_from: range.from < keptFrom && hasOlder ? keptFrom.toISOString() : null,
    cut_off: time ? { searched_to: time, advice: msg('call.count_cut_off', { time }) } : undefined,
  };
}

export async function listActivity(context: StatsContext): Promise<Page<Activity>> {
  const range = await resolveTimeRange(context, {});
  // The first bar also holds the minutes before its hour.
  const steps = [range.from, ...stepStarts(range, HOUR, 'UTC').slice(-23)];
  const rows = await queryWithoutJit<{ skill: string } & StepCounts<'calls' | 'failures' | 'refused' | 'trials'>>(
    context.db,
    Prisma.sql`
    SELECT skill, step, ${callsThat(production)} AS calls, ${callsThat(`${production} AND ${failed}`)} AS failures,
      ${callsThat(`${refused} AND NOT ${trial}`)} AS refused, ${callsThat(trial)} AS trials
    FROM ${await countedCalls(context, { range, steps, eachSkill: true })} GROUP BY 1, 2`,
  );

  const bySkill = [...groupBy(rows, ({ skill }) => skill)].map(([skill, hours]) => {
    const total = (field: 'calls' | 'failures' | 'refused' | 'trials') => sumOf(hours.map((hour) => hour[field]));
    return {
      skill,
      ...asTimestamps(range),
      calls: total('calls'),
      failures: total('failures'),
      hourly: steps.map((start) => hours.find(({ step }) => +step === +start)?.calls ?? 0),
      refused: total('refused'),
      trials: total('trials'),
    };
  });
  return singlePage(bySkill.filter(({ skill, calls }) => skill !== OTHER_SKILL || calls));
}

/** Each skill's rate of real calls over the last day, or since the first of them if that is later. */
export async function callsPerHour(db: Database, skills: string[], now: Date): Promise<Map<string, number>> {
  const bucket = { gte: new Date(now.getTime() - DAY_MS) };
  const rows = await db.rollup.groupBy({
    by: ['skill'],
    where: { skill: { in: skills }, width: MINUTE, source: 'api', dryRun: false, bucket },
    _sum: { calls: true },
    _min: { bucket: true },
  });
  return new Map(
    rows.map(({ skill, _sum, _min }) => {
      const elapsedMs = Math.max(now.getTime() - (_min.bucket?.getTime() ?? 0), MINUTE * 1000);
      return [skill, ((_sum.calls ?? 0) * HOUR_MS) / elapsedMs];
    }),
  );
}
