import type { Actor } from '@/lib/domain/access/actor';
import { personRoleSchema } from '@/lib/domain/access/roles';
import type { Database } from '@/lib/platform/db';
import type { Keyring } from './keys/keyring';
import { membershipsOf } from './teams/memberships';

/**
 * A key or person with the rights that they have now, for work that they asked for earlier. A key that has been replaced
 * gives way to the key that took over. Undefined if they are gone.
 */
export async function currentActor(
  { db, keyring, now }: { db: Database; keyring: Keyring; now(): Date },
  { type, id, grant }: Pick<Actor, 'type' | 'id' | 'grant'>,
): Promise<Actor | undefined> {
  if (grant) return keyring.grants.actorOf(grant.id);
  if (type !== 'person') {
    const successors = await db.apiKey.findMany({ where: { replaces: { has: id } }, select: { id: true } });
    return [{ id }, ...successors].map((key) => keyring.actorOf(key.id)).find(Boolean);
  }
  const user = await db.user.findUnique({ where: { id } });
  if (!user) return undefined;
  const { name, email, role } = user;
  return {
    type,
    id,
    name,
    email,
    role: personRoleSchema.parse(role),
    teams: await membershipsOf(db, id, now()),
    personId: id,
  };
}
