import { authorize, requirePermission } from '@/lib/domain/access/authorize';
import { personRoleSchema } from '@/lib/domain/access/roles';
import { INSTALL, type Owned } from '@/lib/domain/access/team';
import { type Change, type ChangeOptions, change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { membershipsOf } from './teams/memberships';

async function isStillAdmin({ tx, at, actor: { type, id } }: Change, target: Owned): Promise<boolean> {
  // A key's role and team never change.
  const isValid = { revokedAt: null, OR: [{ expiresAt: null }, { expiresAt: { gt: at } }] };
  if (type === 'key') return (await tx.apiKey.count({ where: { id, ...isValid } })) > 0;
  if (type !== 'person') return true;
  const user = await tx.user.findUnique({ where: { id } });
  if (!user) return false;
  const rights = { role: personRoleSchema.parse(user.role), teams: await membershipsOf(tx, id, at) };
  return authorize(rights, 'administer', target);
}

/**
 * A change to who has access, to the install or to the team of `target`. Credentials are checked when a request begins,
 * and its body can arrive minutes later, so they are checked again under the lock. Otherwise an admin who was removed
 * meanwhile could let themselves back in.
 */
export function adminChange<Result>(
  context: ActorContext,
  work: (change: Change) => Promise<Result>,
  target: Owned = INSTALL,
  options?: ChangeOptions,
): Promise<Result> {
  requirePermission(context.actor, 'administer', target);
  async function asAdmin(current: Change): Promise<Result> {
    if (!(await isStillAdmin(current, target))) throw new Refusal('forbidden', msg('access.admin_role_lost'));
    return work(current);
  }
  return change(context, asAdmin, options);
}
