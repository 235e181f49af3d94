import { SAMPLE } from '@/lib/domain/access/actor';
import type { AuditAction } from '@/lib/domain/audit';
import type { Row, Transaction } from '@/lib/platform/db';
import { groupBy } from '@/lib/util/collections';
import type { Removal } from './schema';

/** One moment at which the versions that serve a skill changed. */
export interface ServingEvent {
  /** The numbers of the stable version and of the one rolling out, from then on. */
  serving: string[];
  /** Describes the removal of any edits that stopped serving at this event. */
  removal: Omit<Removal, 'edits'>;
}

const REMOVAL_KINDS = {
  'skill.registered': 'replaced',
  'skill.released': 'replaced',
  'skill.rolled_back': 'rolled_back',
  'rollout.started': 'replaced',
  'rollout.rolled_back': 'rolled_back',
  'rollout.withdrawn': 'withdrawn_by_guard',
} satisfies Partial<Record<AuditAction, Removal['how']>>;

type ServingAuditFields = {
  version?: string | null;
  reason?: string;
  review_id?: string;
  rollout_id?: string;
  candidate?: Removal['counts'];
  cause?: Removal['cause'];
} | null;

function servingEventOf({ action, at, actorName, ...event }: Row.AuditEvent): ServingEvent {
  const [before, after] = [event.before as ServingAuditFields, event.after as ServingAuditFields];
  const how = REMOVAL_KINDS[action as keyof typeof REMOVAL_KINDS];
  const serving = action === 'rollout.started' ? [before?.version, after?.version] : [after?.version];
  return {
    serving: serving.flatMap((version) => version ?? []),
    removal: {
      how,
      by: actorName,
      at: at.toISOString(),
      reason: after?.reason ?? null,
      counts: after?.candidate ?? null,
      cause: after?.cause ?? null,
      version: (how === 'replaced' ? after : before)?.version ?? '',
      review_id: after?.review_id ?? null,
      rollout_id: after?.rollout_id ?? null,
    },
  };
}

/** Each skill's events, oldest first. They come from the audit log, which commits with every release and is kept forever. */
export async function timelinesOf(db: Transaction, skills: string[]): Promise<Map<string, ServingEvent[]>> {
  const events = await db.auditEvent.findMany({
    where: { target: { in: skills }, action: { in: Object.keys(REMOVAL_KINDS) }, actorId: { not: SAMPLE.id } },
    orderBy: { id: 'asc' },
  });
  return new Map(
    [...groupBy(events, ({ target }) => target)].map(([skill, rows]) => [skill, rows.map(servingEventOf)]),
  );
}
