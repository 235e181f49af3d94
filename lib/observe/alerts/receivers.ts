import { sha256 } from '@/lib/domain/skill/digest';
import type { ActorContext } from '@/lib/platform/context';
import type { Prisma, Row } from '@/lib/platform/db';
import type { Encryption } from '@/lib/platform/encryption';
import { addMs } from '@/lib/util/time';
import { decryptCredentials } from './credentials';
import { POST_TIMEOUT_MS } from './post';

export type DeliveryContext = Pick<ActorContext, 'db' | 'now'> & { encryption: Encryption };
/** Ends a turn, and lets the next one begin at `freeAt`. */
type EndTurn = (freeAt: Date) => Prisma.PrismaPromise<unknown>;

/** If a server dies during its turn, the next one begins after this. */
const TURN_MS = 3 * POST_TIMEOUT_MS;

/** Rate limits apply to each bot, so webhooks with the same address are one receiver. */
export function receiverOf({ encryption }: DeliveryContext, webhook: Row.Webhook): string {
  const { url } = decryptCredentials(encryption, webhook) ?? webhook;
  const { origin, pathname, searchParams } = new URL(url);
  searchParams.sort();
  return sha256(`${origin}${pathname}?${searchParams}`);
}

/** Servers take turns to post to a receiver. Null if another server has the turn, or the last pause is not over. */
export async function takeTurn({ db, now }: DeliveryContext, id: string): Promise<EndTurn | null> {
  const until = addMs(now(), TURN_MS);
  const isTaken = await db.$executeRaw`
    INSERT INTO receivers (id, free_at) VALUES (${id}, ${until})
    ON CONFLICT (id) DO UPDATE SET free_at = ${until} WHERE receivers.free_at <= ${now()}`;
  return isTaken ? (freeAt) => db.receiver.updateMany({ where: { id, freeAt: until }, data: { freeAt } }) : null;
}
