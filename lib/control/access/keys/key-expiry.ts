import { SYSTEM } from '@/lib/domain/access/actor';
import { change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Row } from '@/lib/platform/db';
import { addMs, DAY_MS } from '@/lib/util/time';

const WARNING_MS = 7 * DAY_MS;

/** How long a key was made to last. Null if it never expires. */
export const lifetimeOf = ({ createdAt, expiresAt }: Row.ApiKey): number | null =>
  expiresAt && expiresAt.getTime() - createdAt.getTime();

/** From a week before a key expires until a week after. A key that lasted less than a week is forgotten sooner. */
export function needsReplacing(key: Row.ApiKey, now: Date): boolean {
  if (!key.expiresAt || key.revokedAt || key.replacedBy) return false;
  const left = key.expiresAt.getTime() - now.getTime();
  return left <= WARNING_MS && -left < Math.min(WARNING_MS, lifetimeOf(key) ?? 0);
}

/** Records `key.expiring` once for each key, which becomes an alert. A key for less than a day is meant to expire. */
export async function alertExpiringKeys(context: Omit<ActorContext, 'actor'>): Promise<void> {
  const now = context.now();
  const expiresAt = { gt: now, lte: addMs(now, WARNING_MS) };
  const due = { revokedAt: null, replacedBy: null, alertedAt: null, expiresAt };
  const keys = await context.db.apiKey.findMany({ where: due });
  const ids = keys.filter((key) => (lifetimeOf(key) ?? 0) >= DAY_MS).map(({ id }) => id);
  if (!ids.length) return;
  await change({ ...context, actor: SYSTEM }, async ({ tx, at, record }) => {
    const alerted = await tx.apiKey.updateManyAndReturn({
      where: { ...due, id: { in: ids } },
      data: { alertedAt: at },
    });
    for (const { name, prefix, team, expiresAt } of alerted)
      record('key.expiring', name, { after: { prefix, expires_at: expiresAt?.toISOString(), ...(team && { team }) } });
  });
}
