import type { Actor } from '@/lib/domain/access/actor';
import type { AuditAction } from '@/lib/domain/audit';
import { Refusal } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { databaseUnavailable } from '@/lib/util/reasons';
import { storableText } from '@/lib/util/storable';
import type { ActorContext } from './context';
import type { Transaction } from './db';
import { incrementRevision } from './install';

export interface Change {
  tx: Transaction;
  at: Date;
  actor: Actor;
  record(action: AuditAction, target: string, values?: { before?: JsonObject; after?: JsonObject }): void;
}

/**
 * The one way to change anything. The work and its audit events commit together. Changes on all servers run one at a
 * time, so a check made inside `work` still holds at commit. When it resolves, this server has loaded the change.
 */
export async function change<Result>(
  { db, revisions, actor, now }: ActorContext,
  work: (change: Change) => Promise<Result>,
  timeoutMs?: number,
): Promise<Result> {
  if (revisions.isUnresponsive) throw databaseUnavailable();
  const transact = async (tx: Transaction): Promise<Result> => {
    await incrementRevision(tx);
    const at = now();
    const events: object[] = [];
    const result = await work({
      tx,
      at,
      actor,
      record: (action, target, values) => events.push({ action, target: storableText(target), ...values }),
    });
    // For thousands of rows, `createMany` would hold the event loop while it builds its statement.
    if (events.length)
      await tx.$executeRaw`
        INSERT INTO audit_events (at, actor_type, actor_id, actor_name, person_id, action, target, before, after)
        SELECT ${at.toISOString()}::text::timestamptz, ${actor.type}::text, ${actor.id}::text, ${actor.name}::text, ${actor.personId ?? null}::text, *
        FROM json_to_recordset(${JSON.stringify(events)}::text::json) AS given (action text, target text, before jsonb, after jsonb)`;
    return result;
  };
  const result = await db.$transaction(transact, { timeout: timeoutMs });
  if (await revisions.catchUp()) return result;
  throw new Refusal('not_applied', msg('request.not_applied'));
}
