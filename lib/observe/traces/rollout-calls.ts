// What the release guards read from the log. Each query serves all running rollouts at once.

import { CALL_IS } from '@/lib/domain/metrics/counting';
import type { Arm } from '@/lib/domain/rollout/tally';
import { blindAccessSchema, type Feedback } from '@/lib/domain/traces/schema';
import { type Database, Prisma, type Row, type Transaction } from '@/lib/platform/db';
import { addMs, DAY_MS } from '@/lib/util/time';
import { FEEDBACK_APPLIES, IS_NAMED_SPAN, IS_WRONG_SPAN, LATEST_FIRST } from './feedback';
import { NOT_TRIAL } from './filters';
import { queryWithoutJit } from './without-jit';

/** How far a guard has read: calls by start and id, and feedback by time. */
export type GuardCursor = { at: string; id: string; feedbackAt: string };

const CALLS_PER_READ = 5000;
const MIN_CALLS_PER_ROLLOUT = 200;

/** A call or a routing. `arm` and `percent` are set together with `countedBy`, the rollout whose arms count it. */
export interface GuardedSpan {
  id: string;
  at: Date;
  subject: string;
  failed: boolean;
  /** Its caller is not shown its own arm's description, so its choice says nothing of the candidate. */
  stableOnly: boolean;
  countedBy: string | null;
  arm: Arm;
  percent: number;
}
const SPAN_COLUMNS = Prisma.sql`spans.id, spans.started_at AS at, coalesce(subject, spans.trace_id) AS subject,
  NOT ok OR fallback AS failed, spans.rollout_id AS "countedBy", arm, percent,
  coalesce(mcp_access = ANY (${blindAccessSchema.options}::text[]), false) AS "stableOnly"`;

export interface GuardedCall extends GuardedSpan {
  rolloutId: string;
  invalid: boolean;
  nested: boolean;
  latencyMs: number;
  startupMs: number | null;
}
const CALL_COLUMNS = Prisma.sql`${SPAN_COLUMNS}, error_code IS NOT DISTINCT FROM 'INVALID_PARAMS' AS invalid,
  parent_id IS NOT NULL AS nested, latency_ms AS "latencyMs", startup_ms AS "startupMs"`;

/** Feedback, with the span that it is about. */
export interface GuardedFeedback extends GuardedSpan {
  outcome: Feedback['outcome'];
  readAt: Date;
  /** For `wrong_skill`: the skill that was wrongly called or routed to, and the right one. Either can be ''. */
  chosen: string;
  expected: string;
}

/** The calls that were stored after their guard's cursor had passed them, for example by a disconnected server. */
export function readLateCalls(db: Database, rolloutIds: string[]): Promise<GuardedCall[]> {
  return db.$queryRaw`
    SELECT late.rollout_id AS "rolloutId", ${CALL_COLUMNS}
    FROM (SELECT * FROM late_calls WHERE rollout_id = ANY (${rolloutIds}::text[]) ORDER BY started_at, span_id LIMIT ${CALLS_PER_READ}) AS late,
      LATERAL (SELECT * FROM spans WHERE (spans.started_at, spans.id) = (late.started_at, late.span_id) LIMIT 1) AS spans
    ORDER BY at, id`;
}

/** Removes those that the guard has counted, or without `counted` all of a rollout's. */
export async function removeLateCalls(tx: Transaction, rolloutIds: string[], counted?: GuardedCall[]): Promise<void> {
  await tx.lateCall.deleteMany({
    where: { rolloutId: { in: rolloutIds }, spanId: counted && { in: counted.map(({ id }) => id) } },
  });
}

/**
 * Each rollout's calls from its cursor up to its `horizon`. They include agents' calls of the skill that the arms do not
 * count, because those are selections too. A rollout that gets `limit` calls may have more.
 */
export async function readRolloutCalls(
  db: Database,
  rollouts: (Row.Rollout & { horizon: Date })[],
): Promise<{ calls: GuardedCall[]; limit: number }> {
  const limit = Math.max(MIN_CALLS_PER_ROLLOUT, Math.floor(CALLS_PER_READ / rollouts.length));
  const wanted = rollouts.map(({ id, skillName, cursor, startedAt, horizon }) => {
    const { at, id: last } = cursor as GuardCursor;
    return { rollout: id, name: skillName, since: at, last, began: startedAt, horizon };
  });
  const earliest = new Date(Math.min(...wanted.map(({ since }) => Date.parse(since))));
  const calls = await queryWithoutJit<GuardedCall>(
    db,
    Prisma.sql`
    SELECT rollout AS "rolloutId", calls.* FROM json_to_recordset(${JSON.stringify(wanted)}::text::json)
      AS wanted (rollout text, name text, since timestamptz, last uuid, began timestamptz, horizon timestamptz),
    LATERAL (SELECT ${CALL_COLUMNS} FROM spans
      WHERE skill = name AND started_at >= ${earliest} AND started_at >= since AND started_at < horizon AND (started_at, id) > (since, last)
        AND (rollout_id = rollout OR rollout_id IS NULL AND kind = 'call' AND parent_id IS NULL AND started_at >= began AND ${Prisma.raw(CALL_IS.production)})
      ORDER BY started_at, id LIMIT ${limit}) AS calls
    ORDER BY at, id`,
  );
  return { calls, limit };
}

/** The feedback that became due in a range. Feedback whose trace is not in the log yet is postponed, for up to a day. */
export async function readRolloutFeedback(db: Database, from: Date, to: Date, now: Date): Promise<GuardedFeedback[]> {
  const isDue = Prisma.sql`(postponed_to IS NULL AND feedback.at >= ${from} AND feedback.at < ${to} OR postponed_to >= ${from} AND postponed_to < ${to})`;
  const ofTrace = Prisma.sql`spans.trace_id = feedback.trace_id AND ${FEEDBACK_APPLIES}`;
  // Each wait is a quarter of the feedback's age, so that a trace which never comes costs little.
  await queryWithoutJit(
    db,
    Prisma.sql`
    UPDATE feedback SET postponed_to = ${now}::timestamptz + (${now}::timestamptz - at) / 4 WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM feedback WHERE ${isDue} AND at > ${addMs(now, -DAY_MS)}
        AND (SELECT true FROM spans WHERE spans.trace_id = feedback.trace_id AND (kind = 'call' OR outcome = 'wrong_skill') LIMIT 1) IS NULL
      FOR UPDATE SKIP LOCKED))`,
  );
  // `wrong_skill` is about the latest wrong call or routing, as in the inbox of misses. With neither, it is still a miss of the expected skill.
  // Other feedback is about the last call that each rollout has in the trace.
  return queryWithoutJit(
    db,
    Prisma.sql`
    SELECT outcome, coalesce(postponed_to, feedback.at) AS "readAt", expect_skill AS expected, span.* FROM feedback, LATERAL (
      (SELECT ${SPAN_COLUMNS}, CASE WHEN ${IS_WRONG_SPAN} THEN spans.skill ELSE '' END AS chosen FROM spans
        WHERE outcome = 'wrong_skill' AND ${ofTrace} AND ${IS_NAMED_SPAN} AND kind IN ('call', 'route') AND parent_id IS NULL AND ${NOT_TRIAL}
        ORDER BY ${IS_WRONG_SPAN} DESC, ${LATEST_FIRST} LIMIT 1)
      UNION ALL
      (SELECT DISTINCT ON (rollout_id) ${SPAN_COLUMNS}, '' FROM spans
        WHERE outcome <> 'wrong_skill' AND ${ofTrace} AND (parent_id IS NOT NULL OR ${IS_NAMED_SPAN}) AND rollout_id IS NOT NULL
        ORDER BY rollout_id, ${LATEST_FIRST})
    ) AS span WHERE ${isDue} ORDER BY "readAt"`,
  );
}
