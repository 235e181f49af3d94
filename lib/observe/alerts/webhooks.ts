import { randomBytes, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { authorize, requirePermission, teamsWhere } from '@/lib/domain/access/authorize';
import type { Permission } from '@/lib/domain/access/roles';
import { INSTALL } from '@/lib/domain/access/team';
import { latestEventId } from '@/lib/observe/audit';
import { change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Database, Prisma, Row } from '@/lib/platform/db';
import { requireTeam } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { newId } from '@/lib/util/ids';
import { type Localizable, msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import { restoreFrom, toStored } from '@/lib/util/stored-messages';
import { addMs } from '@/lib/util/time';
import { translatorFor } from '@/lib/util/translator';
import { requireAllowedHost } from './allowed-hosts';
import { encryptCredentials } from './credentials';
import { postAlert } from './post';
import { type DeliveryContext, receiverOf, takeTurn } from './receivers';
import { type Alert, type Delivery, deliverySchema, type NewWebhook, type Webhook, webhookSchema } from './schema';

/** Longer than any service's pause between two posts. */
const TURN_WAIT = { tries: 20, everyMs: 200 };

const webhookOf = (row: Row.Webhook): Webhook => webhookSchema.parse({ ...row, host: new URL(row.url).host });

async function findWebhook({ db, actor }: ActorContext, id: string, permission: Permission): Promise<Row.Webhook> {
  const row = await db.webhook.findUnique({ where: { id } });
  if (!row) throw new Refusal('not_found', msg('alerts.no_such_webhook'));
  requirePermission(actor, permission, row);
  return row;
}

function operatedBy({ actor }: ActorContext): Prisma.WebhookWhereInput {
  const teams = teamsWhere(actor, 'operate');
  return teams ? { team: { in: teams } } : {};
}

export function createWebhook(
  context: ActorContext & DeliveryContext & { settings: { webhookHosts: string[] } },
  fields: NewWebhook,
): Promise<Webhook & { secret: string | null }> {
  requirePermission(context.actor, 'administer', fields);
  if (!authorize(context.actor, 'administer', INSTALL)) requireAllowedHost(fields.url, context.settings.webhookHosts);
  const made = fields.format === 'json' ? `whsec_${randomBytes(24).toString('base64')}` : null;
  return change(context, async ({ tx, record }) => {
    await requireTeam(tx, fields.team);
    const cursor = await latestEventId(tx);
    const credentials = encryptCredentials(context.encryption, fields.url, made ?? fields.secret);
    const webhook = webhookOf(
      await tx.webhook.create({ data: { ...fields, id: newId('hook'), ...credentials, cursor } }),
    );
    record('webhook.created', webhook.name, { after: webhook });
    return { ...webhook, secret: made };
  });
}

export async function removeWebhook(context: ActorContext, { id }: { id: string }): Promise<void> {
  const webhook = webhookOf(await findWebhook(context, id, 'administer'));
  await change(context, async ({ tx, record }) => {
    if ((await tx.webhook.deleteMany({ where: { id } })).count)
      record('webhook.removed', webhook.name, { before: webhook });
    // A receiver that is free needs no row.
    await tx.receiver.deleteMany({ where: { freeAt: { lt: context.now() } } });
  });
}

export async function listWebhooks(context: ActorContext): Promise<Page<Webhook>> {
  const rows = await context.db.webhook.findMany({ where: operatedBy(context), orderBy: { name: 'asc' } });
  return singlePage(rows.map(webhookOf));
}

export async function listDeliveries(context: ActorContext): Promise<Page<Delivery>> {
  const rows = await context.db.delivery.findMany({
    where: { webhook: operatedBy(context) },
    include: { webhook: true },
    orderBy: { createdAt: 'desc' },
    take: 200,
  });
  const deliveries = rows.map((row) => ({
    ...deliverySchema.parse({ ...row, webhook: row.webhook.name }),
    error: row.error && restoreFrom(row.messages)(row.error),
  }));
  return singlePage(deliveries);
}

export const removeOldDeliveries = (db: Database, cutoff: Date) =>
  db.delivery.deleteMany({ where: { createdAt: { lt: cutoff } } });

/** A test counts toward the service's rate limit too, so it waits briefly for its turn. Returns the error, if any. */
async function postInTurn(
  context: DeliveryContext,
  webhook: Row.Webhook,
  id: string,
  alert: Alert,
): Promise<Localizable | null> {
  const { db, now } = context;
  for (let tries = 0; tries < TURN_WAIT.tries; tries++) {
    const endTurn = await takeTurn(context, receiverOf(context, webhook));
    if (endTurn) {
      const { error, waitMs } = await postAlert(context.encryption, webhook, id, alert, now().getTime());
      await endTurn(addMs(now(), waitMs));
      if (!error) await db.webhook.updateMany({ where: { id: webhook.id }, data: { failing: false } });
      return error;
    }
    await sleep(TURN_WAIT.everyMs);
  }
  return msg('alerts.test_not_sent');
}

/** Posts once, while the caller waits. */
export async function testWebhook(
  context: ActorContext & DeliveryContext & { origin: string; settings: { name: string | null } },
  { id: webhookId }: { id: string },
): Promise<Delivery> {
  const { db, now, origin, settings, encryption } = context;
  const webhook = await findWebhook(context, webhookId, 'operate');
  const [id, createdAt] = [randomUUID(), now()];
  const alert: Alert = {
    topic: 'test',
    at: createdAt.toISOString(),
    install: settings.name,
    text: translatorFor(webhookOf(webhook).locale)('alerts.texts.test'),
    url: origin,
    data: {},
  };
  const error = await postInTurn({ db, now, encryption }, webhook, id, alert);
  const outcome = { id, status: error ? 'failed' : 'delivered', attempts: 1, error } as const;
  const stored = { ...outcome, error: error && String(error), messages: toStored([error]) };
  await db.delivery.create({ data: { ...stored, webhookId, createdAt, alert: alert as Prisma.InputJsonObject } });
  return { ...outcome, webhook: webhook.name, alert };
}
