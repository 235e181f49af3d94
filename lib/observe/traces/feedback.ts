import { isOrReplaces } from '@/lib/domain/access/actor';
import { authorize } from '@/lib/domain/access/authorize';
import { INSTALL } from '@/lib/domain/access/team';
import { SESSION_PREFIX } from '@/lib/domain/call/session-id';
import type { Feedback } from '@/lib/domain/traces/schema';
import type { ActorContext } from '@/lib/platform/context';
import { type Database, Prisma, type Transaction } from '@/lib/platform/db';

const mayJudge = (row: string): Prisma.Sql =>
  Prisma.raw(`(${row}.any_call OR spans.key_id = ${row}.caller_id OR spans.key_id = ANY (${row}.caller_replaces))`);

/**
 * Whether a `feedback` row counts for a row of `spans`: its sender may judge that call, and it does not repeat earlier
 * feedback that counts. This is checked on reading, because feedback can arrive before the spans do.
 */
export const FEEDBACK_APPLIES = Prisma.sql`${mayJudge('feedback')} AND NOT EXISTS (
  SELECT FROM feedback AS earlier
  WHERE (earlier.trace_id, earlier.outcome, earlier.skill, earlier.expect_skill, earlier.span_id)
      = (feedback.trace_id, feedback.outcome, feedback.skill, feedback.expect_skill, feedback.span_id)
    AND (earlier.at, earlier.caller_id) < (feedback.at, feedback.caller_id) AND ${mayJudge('earlier')})`;

export const IS_NAMED_SPAN = Prisma.sql`feedback.span_id IN ('', spans.id::text)`;

/** `wrong_skill` feedback is about the latest span of its trace that meets this condition. */
const IS_WRONG_CALL = Prisma.sql`spans.parent_id IS NULL AND spans.skill <> feedback.expect_skill
  AND feedback.skill IN ('', spans.skill) AND ${IS_NAMED_SPAN}`;

/** Where routings can be blamed too, `wrong_skill` is about the first span that meets this, in the order `LATEST_FIRST`. */
export const IS_WRONG_SPAN = Prisma.sql`(spans.kind = 'call' AND ${IS_WRONG_CALL} OR spans.kind = 'route' AND ${IS_NAMED_SPAN}
  AND (${IS_WRONG_CALL} OR (spans.skill, feedback.skill) = ('', '')))`;

export const LATEST_FIRST = Prisma.sql`started_at <= feedback.at DESC, started_at DESC, kind`;

/**
 * The one call that a `feedback` row is about, as a subquery. An MCP session holds many requests, so there `wrong_skill`
 * after a routing that no call followed is about no call.
 */
export const CALL_OF_FEEDBACK = Prisma.sql`(SELECT * FROM (SELECT id, spans.skill, kind, source, dry_run, started_at FROM spans
  WHERE spans.trace_id = feedback.trace_id AND parent_id IS NULL AND ${FEEDBACK_APPLIES} AND ${IS_NAMED_SPAN}
    AND CASE feedback.outcome WHEN 'wrong_skill' THEN ${IS_WRONG_SPAN} AND (kind = 'call' OR starts_with(spans.trace_id, ${SESSION_PREFIX})) ELSE kind = 'call' END
  ORDER BY ${LATEST_FIRST} LIMIT 1) AS judged WHERE kind = 'call')`;

/** Whether a row of `spans` got one of these outcomes as feedback, and was meant for one of these skills. */
export function hasFeedback(outcomes: Feedback['outcome'][], meantFor?: string[]): Prisma.Sql {
  const expected = meantFor ? Prisma.sql`AND expect_skill = ANY (${meantFor}::text[])` : Prisma.empty;
  // OFFSET keeps Postgres from working out the call of all feedback, to compare it with a few spans.
  return Prisma.sql`EXISTS (SELECT FROM feedback WHERE feedback.trace_id = spans.trace_id
    AND outcome = ANY (${outcomes}::text[]) ${expected} AND spans.id = (SELECT id FROM ${CALL_OF_FEEDBACK} AS judged) OFFSET 0)`;
}

/** Repeated feedback is stored once. */
export const insertFeedback = (db: Database, data: Prisma.FeedbackCreateManyInput[]) =>
  db.feedback.createMany({ data, skipDuplicates: true });

export async function saveFeedback(
  { db, actor, now }: ActorContext,
  { trace_id, span_id, outcome, skill, expect_skill }: Feedback,
): Promise<{ warnings?: string[] }> {
  const anyCall = authorize(actor, 'operate', INSTALL);
  const said = {
    traceId: trace_id,
    spanId: span_id ?? '',
    outcome,
    skill: skill ?? '',
    expectSkill: expect_skill ?? '',
  };
  await insertFeedback(db, [{ ...said, callerId: actor.id, callerReplaces: actor.replaces, anyCall, at: now() }]);
  const keys = anyCall ? [] : await db.span.groupBy({ by: ['keyId'], where: { traceId: trace_id } });
  if (!keys.length || keys.some(({ keyId }) => isOrReplaces(actor, keyId))) return {};
  return { warnings: ['Feedback counts only for calls that the same key made, and this trace has none so far.'] };
}

/** Stores `wrong_skill` feedback on exactly these spans. Reports and guards leave it alone until `countsAt`. */
export async function addHeldFeedback(
  tx: Transaction,
  spans: { traceId: string; spanId: string; skill: string; expectSkill: string }[],
  callerId: string,
  countsAt: Date,
): Promise<number> {
  const data = spans.map((span) => ({
    ...span,
    outcome: 'wrong_skill',
    callerId,
    anyCall: true,
    confirmed: true,
    at: countsAt,
  }));
  return (await tx.feedback.createMany({ data, skipDuplicates: true })).count;
}

export async function removeHeldFeedback(tx: Transaction, callerId: string, countsAt: Date): Promise<void> {
  await tx.feedback.deleteMany({ where: { callerId, at: countsAt, confirmed: true } });
}
