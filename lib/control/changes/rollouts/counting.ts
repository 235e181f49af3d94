import { isOutage, isProvenBetter } from '@/lib/domain/rollout/evidence';
import { Guard } from '@/lib/domain/rollout/guard';
import type { Tally } from '@/lib/domain/rollout/tally';
import { type GuardCursor, removeLateCalls } from '@/lib/observe/traces';
import type { Database, Row, Transaction } from '@/lib/platform/db';
import { groupBy } from '@/lib/util/collections';
import type { UnreadLog } from './observations';

/** A rollout after its guard has read the log, and before that is saved. */
export interface GuardReading extends UnreadLog {
  tally: Tally;
  cursor: GuardCursor;
  marks: Map<string, number>;
  /** The log held nothing for it. */
  isIdle: boolean;
  shouldWithdraw: boolean;
  becameProven: boolean;
  becameOutage: boolean;
}

function feedGuard(log: UnreadLog, marks: Map<string, number>): GuardReading {
  const { rollout, late, calls, feedback, more } = log;
  const tally = rollout.tally as Tally;
  const guard = new Guard(tally, marks, rollout.control === null ? rollout.ceiling : null);
  const [wasOutage, wasProven] = [isOutage(tally), isProvenBetter(tally)];
  const shouldWithdraw = (): boolean => rollout.guard && guard.shouldWithdraw;
  for (const call of late) if (!shouldWithdraw()) guard.observe({ ...call, kind: 'call' });
  const cursor = { ...(rollout.cursor as GuardCursor) };
  for (const { id, at, observation } of calls) {
    // Counting stops between two milliseconds, so that a time range finds exactly the calls that were counted.
    if (shouldWithdraw() && at.toISOString() > cursor.at) break;
    if (observation) guard.observe(observation);
    Object.assign(cursor, { id, at: at.toISOString() });
  }
  for (const event of feedback) if (!shouldWithdraw()) guard.observe(event);
  const horizon = rollout.horizon.toISOString();
  if (!more && horizon > cursor.feedbackAt) cursor.feedbackAt = horizon;
  return {
    ...log,
    tally,
    cursor,
    marks,
    isIdle: late.length + calls.length + feedback.length === 0,
    shouldWithdraw: shouldWithdraw(),
    becameProven: !wasProven && isProvenBetter(tally),
    becameOutage: !wasOutage && isOutage(tally),
  };
}

/** Gives each rollout's guard its part of the log, and what is known of the subjects in it. */
export async function feedGuards(db: Database, logs: UnreadLog[]): Promise<GuardReading[]> {
  const wanted = logs.flatMap(({ rollout: { id }, late, calls, feedback }) => {
    const events = [...late, ...calls.flatMap(({ observation }) => observation ?? []), ...feedback];
    return [...new Set(events.map(({ subject }) => subject))].map((subject) => ({ rollout_id: id, subject }));
  });
  const known = wanted.length
    ? await db.$queryRaw<Row.RolloutSubject[]>`
      SELECT rollout_id AS "rolloutId", subject, marks
      FROM json_to_recordset(${JSON.stringify(wanted)}::text::json) AS wanted (rollout_id text, subject text),
        LATERAL (SELECT marks FROM rollout_subjects AS own WHERE (own.rollout_id, own.subject) = (wanted.rollout_id, wanted.subject) LIMIT 1) AS own`
    : [];
  const knownOf = groupBy(known, ({ rolloutId }) => rolloutId);
  return logs.map((log) =>
    feedGuard(log, new Map(knownOf.get(log.rollout.id)?.map(({ subject, marks }) => [subject, marks]))),
  );
}

/**
 * Saves readings, and gives those that were saved. One is not if another server, or a person, has changed its rollout
 * since it was read or is changing it now. Waiting for such a row could deadlock.
 */
export async function saveReadings(tx: Transaction, readings: GuardReading[]): Promise<GuardReading[]> {
  const rows = readings.map(({ rollout: { id, revision }, isIdle, tally, cursor }) => ({
    id,
    revision,
    tally: isIdle ? null : tally,
    cursor,
  }));
  const updated = await tx.$queryRaw<{ id: string }[]>`
    WITH given AS (SELECT * FROM json_to_recordset(${JSON.stringify(rows)}::text::json) AS given (id text, revision int, tally jsonb, cursor jsonb)),
      free AS (SELECT given.* FROM rollouts JOIN given USING (id, revision) FOR NO KEY UPDATE OF rollouts SKIP LOCKED)
    UPDATE rollouts SET tally = coalesce(free.tally, rollouts.tally), cursor = free.cursor, revision = free.revision + 1
    FROM free WHERE rollouts.id = free.id AND rollouts.revision = free.revision RETURNING rollouts.id`;
  const ids = new Set(updated.map(({ id }) => id));
  const saved = readings.filter(({ rollout }) => ids.has(rollout.id));
  for (const { rollout, late } of saved) if (late.length) await removeLateCalls(tx, [rollout.id], late);
  const subjects = saved.flatMap(({ rollout, marks }) =>
    [...marks].map(([subject, bits]) => ({ rollout_id: rollout.id, subject, marks: bits })),
  );
  if (subjects.length)
    await tx.$executeRaw`
      INSERT INTO rollout_subjects SELECT * FROM json_populate_recordset(NULL::rollout_subjects, ${JSON.stringify(subjects)}::text::json)
      ON CONFLICT (rollout_id, subject) DO UPDATE SET marks = excluded.marks WHERE rollout_subjects.marks <> excluded.marks`;
  return saved;
}
