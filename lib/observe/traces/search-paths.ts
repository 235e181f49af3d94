// The ways to reach the calls of a filter without reading all calls. Each may give more calls than match, but never fewer.

import { isGivenUp, NONE } from '@/lib/domain/metrics/counting';
import { DAY, floorTo, QUARTER_HOUR } from '@/lib/domain/metrics/time-ranges';
import { Prisma } from '@/lib/platform/db';
import { NOT_SUCCEEDED, outcomeCondition, type ResolvedFilter, sourceCondition } from './filters';
import { OTHER_SKILL } from './rollup-names';
import { termOf } from './search-terms';

const { sql, raw } = Prisma;

/** An index that gives spans in the order of time. */
export interface OrderedIndex {
  condition: Prisma.Sql;
  order: Prisma.Sql;
}

/** `= ANY` keeps the column in the order, so that Postgres cannot take the primary key and read every call instead. */
const byColumn = (column: string, value: string): OrderedIndex => ({
  condition: sql`${raw(column)} = ANY (ARRAY[${value}::text])`,
  order: raw(`${column} DESC, started_at DESC`),
});

export function orderedIndexOf({ skill, error_code, outcome, failed_in, basis }: ResolvedFilter): OrderedIndex {
  const order = sql`started_at DESC`;
  if (error_code && error_code !== NONE) return byColumn('error_code', error_code);
  if (failed_in || basis === 'hints' || (outcome && outcome !== 'ok' && outcome !== 'succeeded'))
    return { condition: NOT_SUCCEEDED, order };
  if (skill && skill !== OTHER_SKILL && basis !== 'selection') return byColumn('skill', skill);
  return { condition: sql`true`, order };
}

/** A period, with the partitions that hold it. */
export interface Period {
  from: number;
  to: number;
  tables: string[];
}

/** Gives `started_at` and `id` of spans in no order. It gives a row for all that it reads, so a LIMIT bounds its work. */
export interface SpanLookup {
  rowsIn(period: Period): Prisma.Sql;
  /** A period shorter than this many seconds is no cheaper to read. */
  finest: number;
}

/** The partitions are named, because with a condition on the time Postgres could choose to read by time. */
const inTables = (tables: string[], condition: Prisma.Sql): Prisma.Sql =>
  Prisma.join(
    tables.map((table) => sql`SELECT started_at, id FROM ${raw(table)} WHERE ${condition}`),
    ' UNION ALL ',
  );

const byIndex = (condition: Prisma.Sql): SpanLookup => ({
  finest: DAY,
  rowsIn: ({ tables }) => inTables(tables, condition),
});

function byFeedback(outcomes: string[], meantFor?: string[]): SpanLookup {
  const expected = meantFor ? sql`AND expect_skill = ANY (${meantFor}::text[])` : Prisma.empty;
  return {
    finest: DAY,
    rowsIn: ({ tables }) => sql`SELECT started_at, id FROM feedback
      LEFT JOIN LATERAL (${inTables(tables, sql`trace_id = feedback.trace_id`)} OFFSET 0) AS judged ON true
      WHERE outcome = ANY (${outcomes}::text[]) ${expected}`,
  };
}

/** No index has a skill's failures alone, so this serves a skill that has few calls. */
const byFailedParent = (skill: string): SpanLookup => ({
  finest: DAY,
  rowsIn: ({ tables }) => sql`SELECT step.started_at, step.id FROM spans AS parent
    LEFT JOIN LATERAL (${inTables(tables, sql`NOT parent.ok AND trace_id = parent.trace_id`)} OFFSET 0) AS step ON true
    WHERE parent.skill = ${skill}`,
});

const either = (first: SpanLookup, second: SpanLookup): SpanLookup => ({
  finest: Math.max(first.finest, second.finest),
  rowsIn: (period) => sql`(${first.rowsIn(period)}) UNION ALL (${second.rowsIn(period)})`,
});

/** What holds for the rollups that count a matching call. Past a key's quota of names, they lack its version and error code. */
function rollupConditions(filter: ResolvedFilter): Prisma.Sql[] {
  const { version, error_code, outcome, arm, rollout, basis, failed_in } = filter;
  const orUnnamed = (column: string, value: string, unnamed: string) =>
    sql`(${raw(column)} = ${value === NONE ? '' : value} OR source = 'external' AND ${raw(column)} = ${unnamed})`;
  const hasFailed = outcome === 'error' || basis === 'hints' || failed_in || (rollout && outcome === 'failed');
  return [
    version && orUnnamed('version', version, ''),
    error_code && orUnnamed('error_code', error_code, error_code === NONE ? '' : 'EXECUTION_FAILED'),
    hasFailed ? sql`(error_code <> '' OR fallback)` : undefined,
    outcome === 'ok' ? sql`(error_code = '' OR fallback)` : !hasFailed && outcomeCondition(filter, 'rollups'),
    sourceCondition(filter),
    arm && sql`arm = ${arm}`,
    rollout && sql`arm <> '' AND skill IN (${OTHER_SKILL}, (SELECT skill FROM rollouts WHERE id = ${rollout}))`,
  ].flatMap((condition) => condition || []);
}

/** The rollups say on which days and in which quarter hours a skill had such calls, and only those are read. */
function byRollups(conditions: Prisma.Sql[], skills: string[] | undefined): SpanLookup {
  const matches = Prisma.join([sql`true`, ...conditions], ' AND ');
  const ofSkills = skills ? sql`skill = ANY (${[...skills, OTHER_SKILL]}::text[])` : sql`skill <> ''`;
  // Calls from before a skill was registered are counted under OTHER_SKILL.
  const ofOthers = sql`name = ${OTHER_SKILL} ${skills ? sql`AND skill = ANY (${skills}::text[])` : Prisma.empty}`;
  return {
    finest: QUARTER_HOUR,
    rowsIn({ from, to }) {
      const bucketsOf = (width: number) =>
        sql`width = ${width} AND bucket >= ${new Date(floorTo(from, width))} AND bucket < ${new Date(to)} AND ${matches}`;
      const inQuarter = sql`started_at >= greatest(quarter, ${new Date(from)}) AND started_at < least(quarter + interval '15 minutes', ${new Date(to)})`;
      return sql`SELECT started_at, id
        FROM (SELECT DISTINCT skill AS name, bucket AS day FROM rollups WHERE ${bucketsOf(DAY)} AND ${ofSkills}) AS days,
          LATERAL (SELECT bucket AS quarter, bool_and(error_code <> '' OR fallback) AS all_failed FROM rollups
            WHERE skill = name AND bucket >= day AND bucket < day + interval '24 hours' AND ${bucketsOf(QUARTER_HOUR)} GROUP BY 1) AS quarters
          LEFT JOIN LATERAL (
            (SELECT started_at, id FROM spans WHERE skill = name AND name <> ${OTHER_SKILL} AND ${inQuarter} OFFSET 0) UNION ALL
            (SELECT started_at, id FROM spans WHERE ${ofOthers} AND all_failed AND ${NOT_SUCCEEDED} AND ${inQuarter} OFFSET 0) UNION ALL
            (SELECT started_at, id FROM spans WHERE ${ofOthers} AND NOT all_failed AND ${inQuarter} OFFSET 0)) AS calls ON true`;
    },
  };
}

/** Any one of these finds every call of the filter. */
export function lookupsOf(filter: ResolvedFilter): SpanLookup[] {
  const { skill, trace_id, subject, user, value, feedback, meant_for, failed_in, basis, flows = [] } = filter;
  const named = skill && skill !== OTHER_SKILL ? [skill] : filter.members;
  const skills = named ?? filter.readable;
  const conditions = rollupConditions(filter);
  const isCounted = !isGivenUp(filter.error_code);
  let counted = isCounted && (skills || conditions.length) ? byRollups(conditions, skills) : undefined;
  if (skill === OTHER_SKILL && isCounted && basis !== 'selection')
    counted = byRollups([...conditions, sql`skill = ${OTHER_SKILL}`], undefined);
  if (counted && named && basis === 'selection') counted = either(counted, byFeedback(['wrong_skill'], named));
  return [
    trace_id && byIndex(sql`trace_id = ${trace_id}`),
    user && byIndex(sql`end_user IN (${user}, ${filter.userPseudonym ?? user})`),
    subject && byIndex(sql`subject IN (${subject}, ${filter.pseudonym ?? subject})`),
    value && byIndex(sql`terms @> ARRAY[${termOf(value)}::text] OR trace_id = ${value.trim()}`),
    meant_for && byFeedback(['wrong_skill'], [meant_for]),
    feedback && byFeedback([feedback]),
    failed_in && byFailedParent(failed_in),
    counted,
    isCounted && basis === 'completion' && either(byRollups(conditions, flows), byFeedback(['completed', 'failed'])),
  ].flatMap((lookup) => lookup || []);
}
