import { Refusal } from '@/lib/core/errors';
import { type Page, pageOf } from '@/lib/core/page';
import type { Database } from '@/lib/platform/db';
import { type AuditAction, type AuditEvent, auditActionSchema, auditEventSchema } from './schema';

const SKILL_ACTIONS = auditActionSchema.options.filter((action) => /^(skill|review|rollout)\./.test(action));

interface AuditQuery {
  action?: AuditAction;
  search?: string;
  /** Only this skill's history. */
  skill?: string;
  cursor?: string;
  limit: number;
}

export async function listAudit(
  db: Database,
  { action, search, skill, cursor, limit }: AuditQuery,
): Promise<Page<AuditEvent>> {
  if (cursor && !/^\d{1,18}$/.test(cursor))
    throw new Refusal('invalid_request', 'cursor must be a next_cursor of this list.');
  // Prisma hands `contains` to LIKE as it is.
  const matches = search && ({ contains: search.replace(/[\\%_]/g, '\\$&'), mode: 'insensitive' } as const);
  const rows = await db.auditEvent.findMany({
    where: {
      action: skill ? { in: SKILL_ACTIONS } : action,
      target: skill,
      id: cursor ? { lt: BigInt(cursor) } : undefined,
      OR: matches ? [{ target: matches }, { actorName: matches }] : undefined,
    },
    orderBy: { id: 'desc' },
    take: limit + 1,
  });
  const events = rows.map((row) =>
    auditEventSchema.parse({
      ...row,
      id: String(row.id),
      at: row.at.toISOString(),
      actor: { type: row.actorType, name: row.actorName },
    }),
  );
  return pageOf(events, limit, (event) => event.id);
}
