import type { Actor } from '@/lib/domain/access/actor';
import { authorize } from '@/lib/domain/access/authorize';
import { INSTALL } from '@/lib/domain/access/team';
import { type Change, change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Database, Prisma } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import { newId } from '@/lib/util/ids';
import { msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import { addMs, DAY_MS } from '@/lib/util/time';
import type { Keyring } from '../keys/keyring';
import type { Grant } from './schema';

const MAX_GRANTS_PER_PERSON = 100;
const WITH_NAMES = { client: { select: { name: true } }, user: true } as const;

type RevokeCause = 'by_hand' | 'by_client' | 'token_reused' | 'password_changed' | 'person_removed' | 'too_many';

const reachableBy = (actor: Actor): Prisma.OauthConsentWhereInput =>
  authorize(actor, 'administer', INSTALL) ? {} : { userId: actor.id };

export async function listGrants({ db, actor, keyring }: ActorContext & { keyring: Keyring }): Promise<Page<Grant>> {
  await keyring.saveUse();
  const rows = await db.oauthConsent.findMany({
    where: reachableBy(actor),
    include: WITH_NAMES,
    orderBy: { createdAt: 'desc' },
  });
  return singlePage(
    rows.map(({ id, client, redirectUri, user, createdAt, lastUsedAt }) => ({
      id,
      client: client.name,
      redirect_uri: redirectUri,
      person: { id: user.id, name: user.name, email: user.email },
      created_at: createdAt.toISOString(),
      last_used_at: lastUsedAt?.toISOString() ?? null,
    })),
  );
}

/** Gives how many it revoked. */
export async function revokeGrants(
  { tx, record }: Change,
  where: Prisma.OauthConsentWhereInput,
  cause: RevokeCause,
): Promise<number> {
  const rows = await tx.oauthConsent.findMany({ where, include: WITH_NAMES });
  if (rows.length) await tx.oauthConsent.deleteMany({ where });
  for (const { user, client, redirectUri } of rows)
    record('grant.revoked', user.email, {
      before: { client: client.name, redirect_uri: redirectUri },
      after: { cause },
    });
  return rows.length;
}

export function revokeGrant(context: ActorContext, { id }: { id: string }): Promise<void> {
  async function revoke(work: Change) {
    if (!(await revokeGrants(work, { id, ...reachableBy(context.actor) }, 'by_hand')))
      throw new Refusal('not_found', msg('grant.not_found'));
  }
  return change(context, revoke, { isStop: true });
}

/** Lets a client act for the change's actor. A person has one grant for a client, however often they allow it. */
export async function saveGrant(work: Change, clientId: string, redirectUri: string): Promise<void> {
  const { tx, at, actor, record } = work;
  const [id, userId] = [newId('grt'), actor.id];
  const { user, client } = await tx.oauthConsent.upsert({
    where: { clientId_userId: { clientId, userId } },
    create: { id, referenceId: id, clientId, userId, redirectUri, createdAt: at, updatedAt: at },
    update: { redirectUri, updatedAt: at },
    include: WITH_NAMES,
  });
  record('grant.created', user.email, { after: { client: client.name, redirect_uri: redirectUri } });
  const surplus = await tx.oauthConsent.findMany({
    where: { userId, clientId: { not: clientId } },
    orderBy: [{ lastUsedAt: { sort: 'desc', nulls: 'last' } }, { createdAt: 'desc' }],
    skip: MAX_GRANTS_PER_PERSON - 1,
  });
  if (surplus.length) await revokeGrants(work, { id: { in: surplus.map((grant) => grant.id) } }, 'too_many');
}

/** A grant whose tokens have all expired gives no access, so removing it is no change. */
export async function removeUnusedGrants(db: Database, now: Date): Promise<void> {
  await db.oauthRefreshToken.deleteMany({ where: { expiresAt: { lt: now } } });
  await db.oauthRefreshToken.updateMany({
    where: { rotationReplayExpiresAt: { lt: now } },
    data: { rotationReplayResponse: null, rotationReplayExpiresAt: null },
  });
  await db.oauthConsent.deleteMany({ where: { refreshTokens: { none: {} }, updatedAt: { lt: addMs(now, -DAY_MS) } } });
}
