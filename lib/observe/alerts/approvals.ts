import { routes } from '@/lib/domain/console-routes';
import { localeSchema } from '@/lib/observe/reports/schema';
import type { Prisma } from '@/lib/platform/db';
import { uuidOf } from '@/lib/util/ids';
import { translatorFor } from '@/lib/util/translator';
import type { DeliveryContext } from './receivers';
import type { Alert } from './schema';

/** All that an alert says of a held call. It has no payload, since a chat has more readers than the inbox. */
interface WaitingCall {
  id: string;
  skill: string;
  version: string;
  team: string | null;
  caller: string;
  createdAt: Date;
  expiresAt: Date;
}

/** A team's webhook hears only of that team's skills. */
const hearsOf = ({ team }: { team: string | null }, call: WaitingCall): boolean => !team || team === call.team;

/** Any server can repeat this without a duplicate alert, because a delivery's id is derived from its request. */
export async function alertOfApprovals(
  { db, now, settings, baseUrl }: DeliveryContext & { settings: { name: string | null }; baseUrl: string },
  calls: WaitingCall[],
): Promise<void> {
  for (const webhook of await db.webhook.findMany({ where: { topics: { has: 'approval' } } })) {
    const t = translatorFor(localeSchema.catch('en').parse(webhook.locale));
    const data = calls
      .filter((call) => hearsOf(webhook, call))
      .map(({ id, skill, version, caller, createdAt, expiresAt }) => {
        const alert: Alert = {
          topic: 'approval',
          at: createdAt.toISOString(),
          install: settings.name,
          text: t('alerts.texts.approval', { skill, who: caller }),
          url: baseUrl + routes.approval(id),
          data: { event: 'approval.requested', approval_id: id, skill, version, expires_at: expiresAt.toISOString() },
        };
        const delivery = {
          id: uuidOf(`${webhook.id} ${id}`),
          webhookId: webhook.id,
          createdAt: now(),
          nextTryAt: now(),
        };
        return { ...delivery, alert: alert as Prisma.InputJsonObject };
      });
    await db.delivery.createMany({ data, skipDuplicates: true });
  }
}
