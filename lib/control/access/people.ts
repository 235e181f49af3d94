import { personRoleSchema, type Role } from '@/lib/domain/access/roles';
import { INSTALL } from '@/lib/domain/access/team';
import type { Change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Database, Row, Transaction } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import { adminChange } from './admin-change';
import { revokeGrants } from './grants/grants';
import { revokeKeysAbove, rolesAbove } from './keys/keys';
import { issueLink, type LinkContext, revokeLinks } from './links';
import type { IssuedLink, ListedPerson, Person } from './schema';
import { membershipOf } from './teams/memberships';

export function personOf({ id, name, email, role, createdAt }: Row.User): Person {
  return { id, name, email, role: personRoleSchema.parse(role), created_at: createdAt.toISOString() };
}

export async function findPerson(db: Transaction, where: { id: string } | { email: string }): Promise<Row.User> {
  const user = await db.user.findUnique({ where });
  if (!user) throw new Refusal('not_found', msg('access.no_such_person'));
  return user;
}

export async function listPeople({ db }: ActorContext): Promise<Page<ListedPerson>> {
  const users = await db.user.findMany({
    include: { memberships: { orderBy: { teamName: 'asc' } } },
    orderBy: { createdAt: 'asc' },
  });
  return singlePage(
    users.map((user) => ({
      ...personOf(user),
      teams: user.memberships.map(membershipOf),
      unconfirmed_email: user.unconfirmedEmail,
    })),
  );
}

export async function hasAdmin(db: Database): Promise<boolean> {
  return (await db.user.count({ where: { role: 'admin' } })) > 0;
}

/** Revokes every key and link that could give a person more than `role` again. It refuses for the last admin. */
async function revokeAccessAbove(work: Change, user: Row.User, role: Role): Promise<void> {
  if (user.role === 'admin' && (await work.tx.user.count({ where: { role: 'admin' } })) === 1) {
    throw new Refusal('last_admin', msg('access.last_admin', { name: user.name }));
  }
  const higher = rolesAbove(role);
  if (!higher.some((lost) => lost === user.role)) return;
  // The person could hold any link that has no address, and could use it with another address.
  await revokeLinks(work, {
    OR: [
      { createdBy: user.id },
      { purpose: 'invitation', email: user.email },
      { email: null, role: { in: higher } },
      { email: null, teamRole: { in: higher } },
    ],
  });
  await revokeKeysAbove(work, user.id, role);
}

export function setRole(context: ActorContext, { id, role }: Pick<Person, 'id' | 'role'>): Promise<Person> {
  return adminChange(context, async (work) => {
    const user = await findPerson(work.tx, { id });
    if (user.role === role) return personOf(user);
    await revokeAccessAbove(work, user, role);
    work.record('person.role_changed', user.email, { before: { role: user.role }, after: { role } });
    return personOf(await work.tx.user.update({ where: { id }, data: { role } }));
  });
}

export function removePerson(context: ActorContext, { id }: { id: string }): Promise<void> {
  async function remove(work: Change) {
    const user = await findPerson(work.tx, { id });
    await revokeAccessAbove(work, user, 'agent');
    await revokeGrants(work, { userId: id }, 'person_removed');
    await work.tx.user.delete({ where: { id } });
    work.record('person.removed', user.email, { before: { name: user.name, role: user.role } });
  }
  return adminChange(context, remove, INSTALL, { isStop: true });
}

export async function issueResetLink(
  context: LinkContext,
  who: { id: string } | { email: string },
): Promise<IssuedLink> {
  const { id, role, email } = await findPerson(context.db, who);
  return issueLink(context, { purpose: 'reset', role, email, userId: id });
}
