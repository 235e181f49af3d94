import { CALL_IS } from '@/lib/domain/metrics/counting';
import { asTimestamps, chartStepSeconds, HOUR, MINUTE, stepStarts } from '@/lib/domain/metrics/time-ranges';
import type { Activity, CallFilter, Volume } from '@/lib/domain/traces/schema';
import { type Database, Prisma } from '@/lib/platform/db';
import { groupBy, sumOf } from '@/lib/util/collections';
import { type Page, singlePage } from '@/lib/util/pagination';
import { DAY_MS, HOUR_MS } from '@/lib/util/time';
import { countedCalls, resolveTimeRange, type StatsContext, tracesKeptFrom } from './counted-calls';
import { fitsRollups, IS_ERROR } from './filters';
import { type CallSearchContext, resolveFilter } from './queries';
import { OTHER_SKILL } from './rollup-names';
import { queryWithoutJit } from './without-jit';

const { trial, refused, production, failed } = CALL_IS;

type StepCounts<Field extends string> = { step: Date } & Record<Field, number>;

const callsThat = (condition: string) => Prisma.raw(`coalesce(sum(calls) FILTER (WHERE ${condition}), 0)::float8`);

export async function getVolume(context: CallSearchContext, filter: CallFilter): Promise<Volume> {
  const { db, settings, now } = context;
  const range = await resolveTimeRange(context, filter);
  const step = chartStepSeconds(range, now());
  const steps = stepStarts(range, step, settings.timezone);
  const counted = await countedCalls(context, { range, steps, filter: resolveFilter(context, filter) });
  const rows = await queryWithoutJit<StepCounts<'calls' | 'errors' | 'failures' | 'production' | 'productionFailures'>>(
    db,
    Prisma.sql`
    SELECT step, sum(calls)::float8 AS calls, ${callsThat(IS_ERROR)} AS errors, ${callsThat(failed)} AS failures,
      ${callsThat(production)} AS production, ${callsThat(`${production} AND ${failed}`)} AS "productionFailures"
    FROM ${counted} GROUP BY 1`,
  );

  const byStep = new Map(rows.map((row) => [+row.step, row]));
  const keptFrom = tracesKeptFrom(context);
  // Without rollups, nothing tells whether there were older calls.
  const hasOlder = !fitsRollups(filter) || rows.some((row) => row.step < keptFrom);
  return {
    ...asTimestamps(range),
    step_seconds: step,
    buckets: steps.map((start) => {
      const { calls = 0, errors = 0, failures = 0 } = byStep.get(+start) ?? {};
      return { start: start.toISOString(), calls, errors, failures };
    }),
    production: {
      calls: sumOf(rows.map((row) => row.production)),
      failures: sumOf(rows.map((row) => row.productionFailures)),
    },
    traces_kept_from: range.from < keptFrom && hasOlder ? keptFrom.toISOString() : null,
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
