import { CALL_IS, isGivenUp, NONE } from '@/lib/domain/metrics/counting';
import type { CallFilter } from '@/lib/domain/traces/schema';
import { Prisma } from '@/lib/platform/db';
import { hasFeedback } from './feedback';
import { hasOwnRollups, OTHER_SKILL } from './rollup-names';
import { termOf } from './search-terms';

const { sql, raw } = Prisma;

/** A filter, with the names in it looked up. */
export interface ResolvedFilter extends CallFilter {
  /** The log holds this instead of the subject if the subject is sensitive. */
  pseudonym?: string;
  userPseudonym?: string;
  /** The skills of the group or owner. */
  members?: string[];
  /** The skills whose payloads may be searched, if that is not all of them. */
  readable?: string[];
  /** The skills that are flows. */
  flows?: string[];
}

type CallTable = 'spans' | 'rollups';

export const NOT_TRIAL = raw(`NOT ${CALL_IS.trial}`);
/** The caller got an error. A call that a fallback answered because its skill is off has that code, but is no error. */
export const IS_ERROR =
  "(error_code <> '' AND NOT (fallback AND error_code = 'SKILL_DISABLED' AND source <> 'external'))";
/** Matches the partial index on failed spans, so that Postgres can use it. */
export const NOT_SUCCEEDED = sql`(NOT ok OR fallback)`;
const SPAN_ONLY_FILTERS = [
  'trace_id',
  'subject',
  'user',
  'value',
  'rollout',
  'feedback',
  'meant_for',
  'failed_in',
  'finished_by',
] as const;

/** Whether rollups hold every column that this filter asks about. */
export function fitsRollups(filter: CallFilter): boolean {
  return !SPAN_ONLY_FILTERS.some((name) => filter[name]) && (filter.basis ?? 'refusals') === 'refusals';
}

function skillCondition({ skill, members, basis }: ResolvedFilter, table: CallTable): Prisma.Sql | undefined {
  const isOther = table === 'spans' && skill === OTHER_SKILL;
  const conditions = [
    skill && (isOther ? sql`NOT ${hasOwnRollups('skill', "source = 'sample'")}` : sql`skill = ${skill}`),
    members && sql`skill = ANY (${members}::text[])`,
  ].filter(Boolean);
  if (!conditions.length) return undefined;
  const own = Prisma.join(conditions, ' AND ');
  // A skill's selection accuracy also counts the calls that went to another skill by mistake.
  return basis === 'selection' ? sql`(${own} OR ${hasFeedback(['wrong_skill'], skill ? [skill] : members)})` : own;
}

export function outcomeCondition({ outcome, rollout }: CallFilter, table: CallTable): Prisma.Sql | undefined {
  const isSpans = table === 'spans';
  const ok = raw(isSpans ? 'ok' : `NOT ${IS_ERROR}`);
  const failed = isSpans ? sql`${NOT_SUCCEEDED} AND ${raw(CALL_IS.failed)}` : raw(CALL_IS.failed);
  return (
    outcome &&
    {
      ok,
      error: sql`NOT (${ok})`,
      fallback: sql`fallback`,
      succeeded: raw(CALL_IS.succeeded),
      // A rollout's guard also counts a call as failed when a skill that it depends on is disabled.
      failed: rollout ? NOT_SUCCEEDED : failed,
      refused: raw(CALL_IS.refused),
    }[outcome]
  );
}

export function sourceCondition({ source, outcome, error_code, basis, feedback, meant_for, failed_in }: CallFilter) {
  if (source === 'trial') return raw(CALL_IS.trial);
  if (source !== 'production') return source && sql`source = ${source}`;
  // Refused calls are left out, unless another filter asks for calls that may be among them.
  const asksForRefused =
    outcome === 'refused' || outcome === 'error' || error_code || basis || feedback || meant_for || failed_in;
  return asksForRefused ? NOT_TRIAL : raw(CALL_IS.production);
}

function basisCondition({ basis, flows = [] }: ResolvedFilter): Prisma.Sql | undefined {
  const isFlow = sql`skill = ANY (${flows}::text[])`;
  return (
    basis &&
    {
      refusals: undefined,
      selection: sql`(${raw(CALL_IS.production)} OR ${hasFeedback(['wrong_skill'])})`,
      completion: sql`CASE WHEN ${isFlow} THEN ${raw(CALL_IS.production)} AND error_code IS DISTINCT FROM 'INVALID_PARAMS'
        ELSE ${hasFeedback(['completed', 'failed'])} END`,
      hints: sql`NOT ok AND parent_id IS NULL AND error ->> 'hint' IS NOT NULL AND ${hasOwnRollups('skill', "source = 'sample'")}`,
    }[basis]
  );
}

/** The SQL condition for a filter, without its time range. */
export function filterCondition(filter: ResolvedFilter, table: CallTable): Prisma.Sql {
  const { version, error_code, arm, trace_id, subject, value, rollout, feedback, meant_for, failed_in } = filter;
  const conditions = [
    // No figure counts a call that its caller gave up, so only its error code lists it.
    table === 'spans' ? (isGivenUp(error_code) ? sql`kind = 'cancelled'` : sql`kind = 'call'`) : sql`true`,
    skillCondition(filter, table),
    filter.readable && sql`skill = ANY (${filter.readable}::text[])`,
    version && (version === NONE ? sql`coalesce(version, '') = ''` : sql`version = ${version}`),
    outcomeCondition(filter, table),
    error_code && (error_code === NONE ? sql`coalesce(error_code, '') = ''` : sql`error_code = ${error_code}`),
    sourceCondition(filter),
    arm && sql`arm = ${arm}`,
    trace_id && sql`trace_id = ${trace_id}`,
    subject && sql`subject IN (${subject}, ${filter.pseudonym ?? subject})`,
    filter.user && sql`end_user IN (${filter.user}, ${filter.userPseudonym ?? filter.user})`,
    value && sql`(terms @> ARRAY[${termOf(value)}::text] OR trace_id = ${value.trim()})`,
    rollout && sql`rollout_id = ${rollout}`,
    feedback && hasFeedback([feedback]),
    meant_for && hasFeedback(['wrong_skill'], [meant_for]),
    failed_in &&
      sql`NOT ok AND parent_id IS NOT NULL AND EXISTS (SELECT FROM spans AS parent WHERE parent.trace_id = spans.trace_id
        AND parent.id = spans.parent_id AND parent.skill = ${failed_in} AND NOT parent.ok OFFSET 0)`,
    // An external call has ended when its log arrives, whatever the sender's clock says.
    filter.finished_by &&
      sql`(source = 'external' OR started_at + latency_ms * interval '1 millisecond' <= ${new Date(filter.finished_by)})`,
    basisCondition(filter),
  ];
  return Prisma.join(conditions.filter(Boolean), ' AND ');
}
