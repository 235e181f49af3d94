import { setTimeout as sleep } from 'node:timers/promises';
import type { Row } from '@/lib/platform/db';
import { noteFailure, noteSuccess, withFailureNoted } from '@/lib/platform/failures';
import { succeeds } from '@/lib/util/async';
import { groupBy } from '@/lib/util/collections';
import { addMs, DAY_MS, MINUTE_MS } from '@/lib/util/time';
import { decryptCredentials } from './credentials';
import { type PostResult, postAlert } from './post';
import { type DeliveryContext, receiverOf, takeTurn } from './receivers';

/** The delay doubles each time, so all tries take about half an hour. */
const MAX_TRIES = 9;
const FIRST_DELAY_MS = 7000;
/** A rate-limited post does not count as a try until the alert is this old. */
const RATE_LIMIT_GRACE_MS = DAY_MS;

const dueAt = (now: Date) => ({ status: 'pending', nextTryAt: { lte: now } });

function deliveryUpdate(delivery: Row.Delivery, { error, isRateLimited: isTooFast }: PostResult, now: Date) {
  if (isTooFast && now < addMs(delivery.createdAt, RATE_LIMIT_GRACE_MS)) return { error };
  const attempts = delivery.attempts + 1;
  return {
    error,
    attempts,
    status: error ? (attempts < MAX_TRIES ? 'pending' : 'failed') : 'delivered',
    nextTryAt: addMs(now, FIRST_DELAY_MS * 2 ** delivery.attempts),
  };
}

/** Posts the pending deliveries: to each receiver one at a time, oldest first, and to all receivers at once. */
export class AlertSender {
  /** By receiver. */
  private readonly sending = new Map<string, Promise<void>>();
  /** The names of the webhooks whose failure this server has noted. */
  private readonly failing = new Set<string>();
  private isStopped = false;

  constructor(private readonly context: DeliveryContext) {}

  /** Starts a post to each receiver that has an alert waiting. It does not wait for their answers. */
  async sendDue(): Promise<void> {
    const { db, now, encryption } = this.context;
    // Another server may have delivered since, or removed the webhook.
    for (const name of this.failing) {
      if (await db.webhook.count({ where: { name, failing: true } })) continue;
      this.failing.delete(name);
      noteSuccess('deliver_alerts', name);
    }
    const waiting = await db.webhook.findMany({ where: { deliveries: { some: dueAt(now()) } } });
    // Without the key, alerts keep their tries for a server that has it.
    const sendable = waiting.filter((webhook) => encryption.hasKey || decryptCredentials(encryption, webhook));
    for (const [receiver, webhooks] of groupBy(sendable, (webhook) => receiverOf(this.context, webhook))) {
      if (this.isStopped || this.sending.has(receiver)) continue;
      const sent = this.sendOldest(receiver, webhooks)
        .catch((error) => noteFailure('prepare_alerts', error))
        .finally(() => this.sending.delete(receiver));
      this.sending.set(receiver, sent);
    }
  }

  /** Resolves when the posts that have been started are over. */
  async settle(): Promise<void> {
    await Promise.all(this.sending.values());
  }

  stop(): Promise<void> {
    this.isStopped = true;
    return this.settle();
  }

  private async sendOldest(receiver: string, webhooks: Row.Webhook[]): Promise<void> {
    const { db, now, encryption } = this.context;
    const endTurn = await takeTurn(this.context, receiver);
    if (!endTurn) return;
    const delivery = await db.delivery.findFirst({
      where: { ...dueAt(now()), webhookId: { in: webhooks.map(({ id }) => id) } },
      include: { webhook: true },
      orderBy: { createdAt: 'asc' },
    });
    if (!delivery) return void (await endTurn(now()));

    const { id, alert, webhook } = delivery;
    const outcome = await postAlert(encryption, webhook, id, alert, now().getTime());
    const { error, waitMs } = outcome;
    const endedAt = now();
    if (error) noteFailure('deliver_alerts', error, webhook.name);
    const save = () =>
      db.$transaction([
        // In the order in which a webhook's removal locks them.
        db.webhook.updateMany({ where: { id: webhook.id }, data: { failing: Boolean(error) } }),
        db.delivery.updateMany({ where: { id, status: 'pending' }, data: deliveryUpdate(delivery, outcome, endedAt) }),
        endTurn(addMs(endedAt, waitMs)),
      ]);
    // An alert whose outcome is lost would be posted twice.
    while (!(await succeeds(withFailureNoted('prepare_alerts', save))) && !this.isStopped) await sleep(1000);
    if (error) this.failing.add(webhook.name);
    // Send the next alert as soon as the pause is over. After a long pause, the regular poll is soon enough.
    if (waitMs < MINUTE_MS) setTimeout(() => this.isStopped || succeeds(this.sendDue()), waitMs + 5).unref();
  }
}
