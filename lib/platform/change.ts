import pLimit from 'p-limit';
import type { Actor } from '@/lib/domain/access/actor';
import type { AuditAction } from '@/lib/domain/audit';
import { succeeds, untilAborted } from '@/lib/util/async';
import { chunksOf } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { databaseUnavailable } from '@/lib/util/reasons';
import { storableText } from '@/lib/util/storable';
import type { ActorContext } from './context';
import type { Transaction } from './db';
import { incrementRevision } from './install';

const EVENTS_PER_INSERT = 1000;

export interface Change {
  tx: Transaction;
  at: Date;
  actor: Actor;
  record(action: AuditAction, target: string, values?: { before?: JsonObject; after?: JsonObject }): void;
}

export interface ChangeOptions {
  /** It takes something out of service, as a switch-off, a rollback or a revocation does. Other changes give way to it. */
  isStop?: boolean;
  timeoutMs?: number;
}

type ChangeWork<Result> = (change: Change) => Promise<Result>;

/** Changes wait here and not at the lock, where they would use up the connections that a stop needs. */
const queues = { stops: pLimit(1), others: pLimit(1) };

async function runAudited<Result>({ actor, now }: ActorContext, tx: Transaction, work: ChangeWork<Result>) {
  const at = now();
  const events: object[] = [];
  const result = await work({
    tx,
    at,
    actor,
    record: (action, target, values) => events.push({ action, target: storableText(target), ...values }),
  });
  // For thousands of rows, `createMany` would hold the event loop while it builds its statement.
  for (const some of chunksOf(events, EVENTS_PER_INSERT))
    await tx.$executeRaw`
      INSERT INTO audit_events (at, actor_type, actor_id, actor_name, person_id, action, target, before, after)
      SELECT ${at.toISOString()}::text::timestamptz, ${actor.type}::text, ${actor.id}::text, ${actor.name}::text, ${actor.personId ?? null}::text, *
      FROM json_to_recordset(${JSON.stringify(some)}::text::json) AS given (action text, target text, before jsonb, after jsonb)`;
  return result;
}

async function underLock<Result>(
  { db, revisions }: ActorContext,
  timeout: number | undefined,
  work: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  // The change before this one may have kept the database busy, or have found that it is down.
  await revisions.waitIfBusy();
  if (revisions.isUnresponsive) throw databaseUnavailable();
  return db.$transaction((tx) => incrementRevision(tx).then(() => work(tx)), { timeout });
}

function commitGivingWay<Result>(context: ActorContext, work: ChangeWork<Result>, timeoutMs?: number): Promise<Result> {
  let running: Promise<Result> | undefined;
  return context.db.stops.giveWay(async (watch) => {
    // A run that was rolled back goes on until its next statement fails.
    if (running) await succeeds(running);
    return underLock(context, timeoutMs, (tx) => {
      running = runAudited(context, tx, work);
      return untilAborted(watch(), running);
    });
  }, context.now);
}

/** Long changes give way while `work` runs. A stop wraps its earlier reads in this, since embedded Postgres makes those wait too. */
export function aheadOfChanges<Result>(
  { db, revisions }: Pick<ActorContext, 'db' | 'revisions'>,
  work: () => Promise<Result>,
): Promise<Result> {
  return db.stops.announce(() => revisions.waitIfBusy().then(work));
}

/**
 * The one way to change anything. The work and its audit events commit together. Changes on all servers run one at a
 * time, so a check made inside `work` still holds at commit. When it resolves, this server has loaded the change.
 *
 * A change that keeps a stop waiting is rolled back, and runs again after it. So `work` must be safe to repeat: it
 * writes through `tx`, and keeps each statement short.
 */
export async function change<Result>(
  context: ActorContext,
  work: ChangeWork<Result>,
  { isStop = false, timeoutMs }: ChangeOptions = {},
): Promise<Result> {
  const { revisions } = context;
  async function commitAndLoad(): Promise<Result> {
    if (revisions.isUnresponsive) throw databaseUnavailable();
    const result = await (isStop
      ? queues.stops(() => underLock(context, timeoutMs, (tx) => runAudited(context, tx, work)))
      : queues.others(() => commitGivingWay(context, work, timeoutMs)));
    if (await revisions.catchUp({ isStop })) return result;
    throw new Refusal('not_applied', msg('request.not_applied'));
  }
  return isStop ? aheadOfChanges(context, commitAndLoad) : commitAndLoad();
}
