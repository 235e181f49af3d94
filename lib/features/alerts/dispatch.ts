import { routes } from '@/lib/client/routes';
import { SAMPLE } from '@/lib/core/actor';
import { groupBy } from '@/lib/core/collections';
import { uuidOf } from '@/lib/core/ids';
import { wordsIn } from '@/lib/core/wording';
import { eventOf } from '@/lib/features/audit';
import type { AuditAction, AuditEvent } from '@/lib/features/audit/schema';
import { getReport, type Reporting } from '@/lib/features/reports';
import { localeSchema } from '@/lib/features/reports/schema';
import type { Database, Prisma, Row } from '@/lib/platform/db';
import type { Enqueue, Jobs } from '@/lib/platform/jobs';
import { post } from './post';
import { type Alert, alertSchema, type Topic } from './schema';

type Alerting = Reporting & { settings: { name: string | null }; baseUrl: string };

const TOPICS: Partial<Record<AuditAction, Topic>> = {
  'rollout.withdrawn': 'rollback',
  'skill.failing': 'failing',
  'skill.recovered': 'failing',
  'review.opened': 'review',
  'report.made': 'report',
};
/** Nine tries over about half an hour. */
const RETRIES = { limit: 8, firstDelaySeconds: 4 };

/** `events` are one incident: only a review of several skills has more than one. */
async function alertOf(context: Alerting, webhook: Row.Webhook, events: AuditEvent[]): Promise<Alert> {
  const [{ action, at, actor, target, before, after }] = events as [AuditEvent];
  const locale = localeSchema.parse(webhook.locale);
  const t = wordsIn(locale);
  const alert = (text: string, path: string, data: object = { skill: target, ...after }): Alert => ({
    topic: TOPICS[action] as Topic,
    at,
    install: context.settings.name,
    text,
    url: context.baseUrl + path,
    data: { event: action, ...data },
  });
  if (action === 'report.made') {
    const { week, so_far, summary, has_sample, rows } = await getReport(context, { week: target, by: 'group', locale });
    const lines = [
      t(so_far ? 'report.titleSoFar' : 'report.title', { week }),
      has_sample && t('sample.included'),
      summary,
    ];
    return alert(lines.filter(Boolean).join('\n'), routes.report(week), {
      week,
      worse: rows.filter(({ verdict }) => verdict === 'worse'),
    });
  }
  const names = { skill: target, version: String(after?.version) };
  if (action === 'review.opened')
    return alert(
      t('alerts.texts.review', { ...names, who: actor.name, more: events.length - 1 }),
      routes.review(String(after?.review_id)),
    );
  if (action === 'rollout.withdrawn') {
    const { candidate, stable } = Object(after);
    const counts = t(stable ? 'rollout.counts' : 'alerts.texts.counts', {
      ...candidate,
      stableFailures: stable?.failures,
      stableCalls: stable?.calls,
    });
    return alert(
      t('alerts.texts.rollback', { ...names, version: String(before?.version), counts }),
      routes.rollout(String(after?.rollout_id)),
    );
  }
  return alert(
    t(action === 'skill.failing' ? 'alerts.texts.failing' : 'alerts.texts.recovered', { ...Object(after), ...names }),
    routes.traces({ skill: target, outcome: 'error', range: '1h' }),
  );
}

/**
 * Turns new audit events into deliveries. Each step can be repeated, by this server or another, without a second alert:
 * a delivery and its job are named after the incident, and the cursor moves last.
 */
export async function dispatchAlerts(context: Alerting, enqueue: Enqueue): Promise<void> {
  const { db, now } = context;
  for (const webhook of await db.webhook.findMany()) {
    const actions = Object.entries(TOPICS).flatMap(([action, topic]) => (webhook.topics.includes(topic) ? action : []));
    const cursor = (await db.auditEvent.aggregate({ _max: { id: true } }))._max.id ?? 0;
    if (cursor <= webhook.cursor) continue;
    const rows = await db.auditEvent.findMany({
      where: { id: { gt: webhook.cursor, lte: cursor }, action: { in: actions }, actorId: { not: SAMPLE.id } },
      orderBy: { id: 'asc' },
    });
    for (const [incident, events] of groupBy(rows.map(eventOf), ({ id, after }) => after?.review_id ?? id)) {
      const id = uuidOf(`${webhook.id} ${incident}`);
      const alert = (await alertOf(context, webhook, events)) as Prisma.InputJsonObject;
      await db.delivery.createMany({
        data: { id, webhookId: webhook.id, alert, createdAt: now() },
        skipDuplicates: true,
      });
      await enqueue(id, { once: true });
    }
    await db.webhook.updateMany({ where: { id: webhook.id, cursor: { lt: cursor } }, data: { cursor } });
  }
}

export function deliveryQueue(jobs: Jobs, db: Database): Promise<Enqueue> {
  return jobs.queue('deliver-alert', RETRIES, async (id, isLastTry) => {
    const delivery = await db.delivery.findFirst({ where: { id, status: 'pending' }, include: { webhook: true } });
    if (!delivery) return;
    const error = await post(delivery.webhook, id, alertSchema.parse(delivery.alert));
    const status = error ? (isLastTry ? 'failed' : 'pending') : 'delivered';
    await db.delivery.updateMany({ where: { id }, data: { status, error, attempts: { increment: 1 } } });
    if (error) throw new Error(error);
  });
}
