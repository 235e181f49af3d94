import type { Actor } from '@/lib/domain/access/actor';
import type { AuditAction } from '@/lib/domain/audit';
import { Refusal } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { databaseUnavailable } from '@/lib/util/reasons';
import type { ActorContext } from './context';
import type { Prisma, Transaction } from './db';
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
    const by = { at, actorType: actor.type, actorId: actor.id, actorName: actor.name, personId: actor.personId };
    const events: Prisma.AuditEventCreateManyInput[] = [];
    const result = await work({
      tx,
      at,
      actor,
      record: (action, target, values) =>
        events.push({ ...by, action, target, ...(values as Record<string, Prisma.InputJsonObject>) }),
    });
    if (events.length) await tx.auditEvent.createMany({ data: events });
    return result;
  };
  const result = await db.$transaction(transact, { timeout: timeoutMs });
  if (await revisions.catchUp()) return result;
  throw new Refusal('not_applied', msg('request.not_applied'));
}
