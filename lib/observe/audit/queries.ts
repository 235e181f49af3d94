import { type Actor, SAMPLE } from '@/lib/domain/access/actor';
import { teamsWhere } from '@/lib/domain/access/authorize';
import {
  type AuditAction,
  type AuditEvent,
  auditActionSchema,
  auditEventSchema,
  lacksReason,
} from '@/lib/domain/audit';
import { maskAddress } from '@/lib/domain/skill/credentials';
import type { ActorContext } from '@/lib/platform/context';
import { containing, type Database, type Prisma, type Row, type Transaction } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type Page, type PageQuery, pageOf } from '@/lib/util/pagination';

const EVENT_ID = /^\d{1,18}$/;

const SKILL_ACTIONS = auditActionSchema.options.filter((action) => /^(skill|review|rollout)\./.test(action));

const TRAFFIC_ACTIONS = SKILL_ACTIONS.filter(
  (action) => !/^review|registered|held|proven|failing|recovered|replaced|reset|settled|retried|explained/.test(action),
);

export function eventOf(row: Row.AuditEvent): AuditEvent {
  return auditEventSchema.parse({
    ...row,
    // Data format 1 stored an MCP server's address here unmasked.
    after: row.action === 'upstream.added' ? maskAddress(row.after) : row.after,
    id: String(row.id),
    at: row.at.toISOString(),
    actor: { type: row.actorType, name: row.actorName },
    reason: Object(row.after).reason || null,
  });
}

/** The reasons that were given after their events, by event id. */
async function laterReasons(db: Transaction, where: Prisma.AuditEventWhereInput): Promise<Map<string, string>> {
  const rows = await db.auditEvent.findMany({ where: { ...where, action: 'skill.explained' } });
  return new Map(rows.map(({ after }) => [Object(after).event_id, Object(after).reason]));
}

async function withLaterReasons(db: Transaction, events: AuditEvent[]): Promise<AuditEvent[]> {
  const targets = events.filter(lacksReason).map(({ target }) => target);
  if (!targets.length) return events;
  const reasons = await laterReasons(db, { target: { in: targets } });
  return events.map((event) => ({ ...event, reason: event.reason ?? reasons.get(event.id) ?? null }));
}

async function searchConditions(db: Database, search: string): Promise<Prisma.AuditEventWhereInput[]> {
  const words = containing(search);
  const inReason = { after: { path: ['reason'], string_contains: words.contains, mode: words.mode } };
  const explained = [...(await laterReasons(db, inReason)).keys()];
  return [{ target: words }, { actorName: words }, inReason, { id: { in: explained.map(BigInt) } }];
}

/** An operator of a team reads the events of that team's skills, and no others. */
async function operatedBy(db: Transaction, actor: Actor): Promise<Prisma.AuditEventWhereInput> {
  const teams = teamsWhere(actor, 'operate');
  if (!teams) return {};
  const skills = await db.skill.findMany({ where: { team: { in: teams } }, select: { name: true } });
  return { action: { in: SKILL_ACTIONS }, target: { in: skills.map(({ name }) => name) } };
}

export async function getAuditEvent(
  { db, actor }: { db: Transaction; actor: Actor },
  { id }: { id: string },
): Promise<AuditEvent> {
  const rows = EVENT_ID.test(id)
    ? await db.auditEvent.findMany({ where: { ...(await operatedBy(db, actor)), id: BigInt(id) } })
    : [];
  const [event] = await withLaterReasons(db, rows.map(eventOf));
  if (!event) throw new Refusal('not_found', msg('audit.not_found'));
  return event;
}

export async function latestEventId(db: Transaction, where?: Prisma.AuditEventWhereInput): Promise<bigint> {
  return (await db.auditEvent.aggregate({ where, _max: { id: true } }))._max.id ?? 0n;
}

interface AuditQuery extends PageQuery {
  action?: AuditAction;
  search?: string;
  /** Only this skill's history. */
  skill?: string;
}

export async function listAudit(
  { db, actor }: ActorContext,
  { action, search, skill, cursor, limit }: AuditQuery,
): Promise<Page<AuditEvent>> {
  if (cursor && !EVENT_ID.test(cursor)) throw new Refusal('invalid_request', msg('request.bad_cursor'));

  const rows = await db.auditEvent.findMany({
    where: {
      action: skill ? { in: SKILL_ACTIONS } : action,
      target: skill,
      AND: skill ? undefined : await operatedBy(db, actor),
      id: cursor ? { lt: BigInt(cursor) } : undefined,
      OR: search ? await searchConditions(db, search) : undefined,
    },
    orderBy: { id: 'desc' },
    take: limit + 1,
  });
  return pageOf(await withLaterReasons(db, rows.map(eventOf)), limit, (event) => event.id);
}

/** What changed how these skills are served, oldest first. */
export async function trafficEvents(
  db: Database,
  skills: string[],
  { from, to }: { from: Date; to: Date },
): Promise<AuditEvent[]> {
  const rows = await db.auditEvent.findMany({
    where: { target: { in: skills }, action: { in: TRAFFIC_ACTIONS }, at: { gte: from, lt: to } },
    orderBy: [{ at: 'desc' }, { id: 'desc' }],
    take: 200,
  });
  return withLaterReasons(db, rows.map(eventOf).reverse());
}

/** When each skill last had a change to its routing released to everyone. The sample's releases changed nothing. */
export async function lastRoutingReleases(db: Database, since: Date): Promise<Map<string, Date>> {
  const events = await db.auditEvent.findMany({
    where: {
      action: 'skill.released',
      at: { gte: since },
      actorId: { not: SAMPLE.id },
      after: { path: ['reroutes'], equals: true },
    },
    select: { target: true, at: true },
    orderBy: { id: 'asc' },
  });
  return new Map(events.map(({ target, at }) => [target, at]));
}
