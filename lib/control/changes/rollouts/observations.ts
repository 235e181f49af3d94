import { bucketOf } from '@/lib/domain/rollout/bucket';
import type { ArmAssignment, Observation } from '@/lib/domain/rollout/guard';
import {
  type GuardedCall,
  type GuardedFeedback,
  type GuardedSpan,
  readLateCalls,
  readRolloutCalls,
  readRolloutFeedback,
} from '@/lib/observe/traces';
import type { Database, Row } from '@/lib/platform/db';
import { groupBy } from '@/lib/util/collections';
import { isPseudonym } from '@/lib/util/ids';
import { feedbackReadUntil } from './guard-cursor';
import type { RolloutWithVersion } from './stable';

/** A running rollout, and the time up to which the log holds all of its calls. */
export type WatchedRollout = RolloutWithVersion & { horizon: Date };

/** What the log holds for one rollout that its guard has not read. */
export interface UnreadLog {
  rollout: WatchedRollout;
  late: GuardedCall[];
  /** In order of their start. One without an observation only moves the cursor. */
  calls: { id: string; at: Date; observation?: Observation }[];
  feedback: Observation[];
  /** Not all calls were read, and so no feedback was. */
  more: boolean;
}

/** The audit log is the record of each rollout's earlier percentages. */
function readMoves(db: Database, rollouts: Row.Rollout[], spans: GuardedSpan[]): Promise<Row.AuditEvent[]> | [] {
  const earliest = spans.reduce((time, { at }) => Math.min(time, at.getTime()), Number.POSITIVE_INFINITY);
  const moved = rollouts.filter(({ stepAt, startedAt }) => stepAt > startedAt && stepAt.getTime() > earliest);
  if (!moved.length) return [];
  const target = { in: moved.map(({ skillName }) => skillName) };
  return db.auditEvent.findMany({
    where: { action: 'rollout.moved', target, at: { gt: new Date(earliest) } },
    orderBy: { id: 'asc' },
  });
}

/** The arm that the subject of any span had in this rollout at the span's time, if it had one and that can be known. */
function assignmentOf(rollout: Row.Rollout, span: GuardedSpan, moves: Row.AuditEvent[]): ArmAssignment | undefined {
  const { subject, at } = span;
  if (span.countedBy === rollout.id) return { subject, arm: span.arm, percent: span.percent };
  if (at < rollout.startedAt || isPseudonym(subject)) return undefined;
  const nextMove = moves.find((move) => move.at > at && Object(move.after).rollout_id === rollout.id);
  const percent: number = Object(nextMove?.before).percent ?? rollout.percent;
  const arm = bucketOf(rollout.skillName, rollout.salt, subject) < percent ? 'candidate' : 'stable';
  return { subject, arm, percent };
}

function observationOfCall(rollout: Row.Rollout, call: GuardedCall, moves: Row.AuditEvent[]): Observation | undefined {
  if (call.countedBy) return { ...call, kind: 'call', notSelected: call.nested || call.stableOnly };
  const assignment = call.stableOnly ? undefined : assignmentOf(rollout, call, moves);
  return assignment && { ...assignment, kind: 'selected' };
}

function observationsOfFeedback(rollout: Row.Rollout, said: GuardedFeedback, moves: Row.AuditEvent[]): Observation[] {
  const { outcome, chosen, expected, failed } = said;
  const isMiss = outcome === 'wrong_skill' && !said.stableOnly && [chosen, expected].includes(rollout.skillName);
  const isAboutCall = said.countedBy === rollout.id && (outcome !== 'wrong_skill' || chosen === rollout.skillName);
  const assignment = (isMiss || isAboutCall) && assignmentOf(rollout, said, moves);
  if (!assignment) return [];
  return [
    ...(isAboutCall ? [{ ...assignment, kind: outcome, failed }] : []),
    ...(isMiss ? [{ ...assignment, kind: 'miss' as const }] : []),
  ];
}

/** Reads the log for all running rollouts, with a number of queries that does not depend on how many there are. */
export async function readUnreadLogs(db: Database, rollouts: WatchedRollout[], now: Date): Promise<UnreadLog[]> {
  const byRollout = (calls: GuardedCall[]) => groupBy(calls, ({ rolloutId }) => rolloutId);
  const ids = rollouts.map(({ id }) => id);
  const lateOf = byRollout(await readLateCalls(db, ids));
  const { calls, limit } = await readRolloutCalls(db, rollouts);
  const callsOf = byRollout(calls);
  const hasMore = ({ id }: Row.Rollout): boolean => callsOf.get(id)?.length === limit;

  const due = rollouts.filter((one) => !hasMore(one) && one.horizon.getTime() > feedbackReadUntil(one));
  const [from, to] = [Math.min(...due.map(feedbackReadUntil)), Math.max(...due.map(({ horizon }) => +horizon))];
  const feedback = due.length ? await readRolloutFeedback(db, new Date(from), new Date(to), now) : [];
  const moves = await readMoves(db, rollouts, [...calls.filter(({ countedBy }) => !countedBy), ...feedback]);

  return rollouts.map((rollout) => {
    const more = hasMore(rollout);
    const since = feedbackReadUntil(rollout);
    const unread = more ? [] : feedback.filter(({ readAt }) => readAt.getTime() >= since && readAt < rollout.horizon);
    return {
      rollout,
      late: lateOf.get(rollout.id) ?? [],
      calls: (callsOf.get(rollout.id) ?? []).map((call) => ({
        id: call.id,
        at: call.at,
        observation: observationOfCall(rollout, call, moves),
      })),
      feedback: unread.flatMap((said) => observationsOfFeedback(rollout, said, moves)),
      more,
    };
  });
}
