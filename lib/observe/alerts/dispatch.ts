import { SAMPLE } from '@/lib/domain/access/actor';
import type { AuditAction } from '@/lib/domain/audit';
import { routes } from '@/lib/domain/console-routes';
import { eventOf, latestEventId } from '@/lib/observe/audit';
import { incidentWindowStart } from '@/lib/observe/health';
import { getReport, type ReportContext } from '@/lib/observe/reports';
import { localeSchema, reportTitle } from '@/lib/observe/reports/schema';
import { isUnavailable, type Prisma, type Row } from '@/lib/platform/db';
import { noteFailure } from '@/lib/platform/failures';
import { causeOf } from '@/lib/platform/log';
import { groupBy } from '@/lib/util/collections';
import { uuidOf } from '@/lib/util/ids';
import { translatorFor } from '@/lib/util/translator';
import { eventsFor } from './audience';
import type { Alert, AlertTopic } from './schema';

type AlertContext = ReportContext & { settings: { name: string | null }; baseUrl: string };

const TOPICS: Partial<Record<AuditAction, AlertTopic>> = {
  'rollout.withdrawn': 'rollback',
  'rollout.proven': 'proof',
  'skill.failing': 'failing',
  'skill.recovered': 'failing',
  'key.expiring': 'key',
  'review.opened': 'review',
  'review.affects': 'review',
  'report.made': 'report',
};

type AlertContent = { text: string; path: string; data?: object };

/** Words the alert for `events`. Only a review of several skills has more than one event. */
async function describeEvents(
  context: AlertContext,
  webhook: Row.Webhook,
  events: Row.AuditEvent[],
): Promise<AlertContent> {
  const { action, at, actor, target, before, after } = eventOf(events[0] as Row.AuditEvent);
  const locale = localeSchema.parse(webhook.locale);
  const t = translatorFor(locale);
  const data = { skill: target, ...after };
  if (action === 'report.made') {
    const ofTeam = webhook.team ? { team: webhook.team } : undefined;
    const report = await getReport(context, { week: target, by: 'group', locale, ...ofTeam });
    const { week, summary, has_sample, rows } = report;
    const lines = [reportTitle(t, report), has_sample && t('sample.included'), summary];
    const worse = rows.filter(({ verdict }) => verdict === 'worse');
    return {
      text: lines.filter(Boolean).join('\n'),
      path: routes.report(week, ofTeam),
      data: { week, worse, ...ofTeam },
    };
  }
  if (action === 'key.expiring') {
    const text = t('keys.alert', { ...Object(after), name: target });
    return { text, path: routes.keys, data: { key: target, ...after } };
  }
  const names = { skill: target, version: String(after?.version) };
  if (action === 'review.opened') {
    const text = t('alerts.texts.review', { ...names, who: actor.name, more: events.length - 1 });
    return { text, path: routes.review(String(after?.review_id)), data };
  }
  if (action === 'review.affects') {
    const lines = events.map(({ target: skill, after }) => {
      const { skills, queries } = Object(after);
      return t('alerts.texts.affects', { skill, queries, skills: new Intl.ListFormat(locale).format(skills) });
    });
    return { text: lines.join('\n'), path: routes.review(String(after?.review_id)), data };
  }
  if (action === 'rollout.proven') {
    const text = t('alerts.texts.proof', { ...names, counts: t('rollout.cause', Object(after).cause) });
    return { text, path: routes.rollout(String(after?.rollout_id)), data };
  }
  if (action === 'rollout.withdrawn') {
    const { candidate, stable, cause } = Object(after);
    const counts =
      stable && cause
        ? t('rollout.cause', cause)
        : t(stable ? 'rollout.counts' : 'alerts.texts.counts', {
            ...candidate,
            stableFailures: stable?.failures,
            stableCalls: stable?.calls,
          });
    const text = t('alerts.texts.rollback', { ...names, version: String(before?.version), counts });
    return { text, path: routes.rollout(String(after?.rollout_id)), data };
  }
  // An event that an older release wrote has no range of its own.
  const { from = incidentWindowStart(new Date(at)), to = at } = Object(after);
  const isFailing = action === 'skill.failing';
  return {
    text: t(isFailing ? 'alerts.texts.failing' : 'alerts.texts.recovered', { ...Object(after), ...names }),
    path: routes.callsInRange(
      { from, to },
      { skill: target, outcome: 'failed', finished_by: isFailing ? to : undefined },
    ),
    data,
  };
}

/** The events of one review make one alert. That it affects a team is another alert than that it has opened. */
const incidentOf = ({ id, action, after }: Row.AuditEvent): string =>
  `${action === 'review.affects' ? 'affects ' : ''}${Object(after).review_id ?? id}`;

async function dispatchTo(context: AlertContext, webhook: Row.Webhook): Promise<void> {
  const { db, now } = context;
  const actions = Object.entries(TOPICS).flatMap(([action, topic]) => (webhook.topics.includes(topic) ? action : []));
  const cursor = await latestEventId(db);
  if (cursor <= webhook.cursor) return;
  const rows = await db.auditEvent.findMany({
    where: { id: { gt: webhook.cursor, lte: cursor }, action: { in: actions }, actorId: { not: SAMPLE.id } },
    orderBy: { id: 'asc' },
  });
  for (const [incident, events] of groupBy(await eventsFor(db, webhook.team, rows), incidentOf)) {
    const [{ id: eventId, action, target, at }] = events as [Row.AuditEvent];
    const { text, path, data } = await describeEvents(context, webhook, events).catch((error): AlertContent => {
      if (isUnavailable(error)) throw error;
      // An event that cannot be described still gets an alert, so it is not lost and does not hold up later ones.
      noteFailure('prepare_alerts', `The event ${eventId} (${action}) cannot be read: ${causeOf(error)}`);
      const t = translatorFor(localeSchema.catch('en').parse(webhook.locale));
      return { text: t('alerts.texts.unreadable', { action, target }), path: '/settings/audit' };
    });
    const alert: Alert = {
      topic: TOPICS[action as AuditAction] as AlertTopic,
      at: at.toISOString(),
      install: context.settings.name,
      text,
      url: context.baseUrl + path,
      data: { event: action, ...data },
    };
    const id = uuidOf(`${webhook.id} ${incident}`);
    await db.delivery.createMany({
      data: { id, webhookId: webhook.id, alert: alert as Prisma.InputJsonObject, createdAt: now(), nextTryAt: now() },
      skipDuplicates: true,
    });
  }
  await db.webhook.updateMany({ where: { id: webhook.id, cursor: { lt: cursor } }, data: { cursor } });
}

/**
 * Turns new audit events into deliveries. Any server can repeat this without a duplicate alert, because a delivery's id
 * is derived from its incident and the cursor moves last. If one webhook fails, the others are still served.
 */
export async function dispatchAlerts(context: AlertContext): Promise<void> {
  const errors: unknown[] = [];
  for (const webhook of await context.db.webhook.findMany())
    await dispatchTo(context, webhook).catch((error) => errors.push(error));
  if (errors.length) throw errors[0];
}
