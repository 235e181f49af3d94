import { hashPassword, verifyPassword } from 'better-auth/crypto';
import type { Actor } from '@/lib/domain/access/actor';
import { personRoleSchema } from '@/lib/domain/access/roles';
import { type Change, change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Database, Row } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import { newId } from '@/lib/util/ids';
import { msg } from '@/lib/util/message';
import { removeUnusedGrants, revokeGrants } from './grants/grants';
import { findLink, invitationsTo, refuseTakenEmail, revokeLinks } from './links';
import { personOf } from './people';
import type { AcceptLinkInput, Person } from './schema';
import { saveMembership } from './teams/members';

/** better-auth's name for an account with a password. */
const providerId = 'credential';

async function addPassword({ tx, at }: Change, userId: string, password: string): Promise<void> {
  await tx.account.create({
    data: { id: newId('acc'), userId, accountId: userId, providerId, password, createdAt: at },
  });
}

async function setPassword(work: Change, user: Row.User, password: string, keptSession?: string): Promise<void> {
  const { tx, record } = work;
  await tx.account.deleteMany({ where: { userId: user.id, providerId } });
  await addPassword(work, user.id, password);
  await tx.session.deleteMany({ where: { userId: user.id, id: { not: keptSession } } });
  await tx.link.deleteMany({ where: { userId: user.id } });
  await revokeGrants(work, { userId: user.id }, 'password_changed');
  record('person.password_changed', user.email);
}

/**
 * A team's admin can use their own invitation to make an account with someone else's address. So when the provider first
 * vouches for the address, the password, sessions and grants that came before stop working.
 */
export async function confirmEmail(work: Change, { id: userId, email }: Row.User): Promise<void> {
  const { tx, record } = work;
  await tx.account.deleteMany({ where: { userId, providerId } });
  await tx.session.deleteMany({ where: { userId } });
  await tx.user.update({ where: { id: userId }, data: { unconfirmedEmail: false } });
  await revokeGrants(work, { userId }, 'password_changed');
  record('person.password_removed', email);
}

/**
 * The person gets the team roles of `invitations`. Joining deletes every invitation to the address, so that the person
 * cannot rejoin after a removal.
 */
export async function createPerson(
  work: Change,
  person: Pick<Row.User, 'id' | 'name' | 'email' | 'role'> & { unconfirmedEmail?: boolean },
  invitations: Row.Link[],
  details?: { sso: true },
): Promise<Row.User> {
  const { tx, at, record } = work;
  const { name, email, role } = person;
  await tx.link.deleteMany({ where: { purpose: 'invitation', email } });
  record('person.joined', email, { after: { name, role, ...details } });
  const user = await tx.user.create({ data: { ...person, createdAt: at } });
  for (const { team, teamRole } of invitations)
    if (team && teamRole) await saveMembership(work, user, team, { role: teamRole });
  return user;
}

/**
 * The invitations that the holder of a link gets. Only a link that an admin of the install made for one address shows
 * that the holder is the person whom other teams have invited. Otherwise those invitations are revoked.
 */
async function claimInvitations(work: Change, link: Row.Link, email: string): Promise<Row.Link[]> {
  const others = await invitationsTo(work.tx, email, work.at);
  if (link.email && !link.byTeamAdmin) return [...others, link];
  if (link.byTeamAdmin && others.some(({ team }) => !team))
    throw new Refusal('conflict', msg('team.invited_to_install', { email }));
  await revokeLinks(work, { email, team: { not: null } });
  return [link];
}

/** Who a link is for: the person whose password it sets, or the one that it creates. */
async function holderOf(db: Database, link: Row.Link, input: AcceptLinkInput) {
  if (link.userId) return db.user.findUniqueOrThrow({ where: { id: link.userId } });
  const email = input.email ?? link.email;
  if (!input.name || !email) throw new Refusal('invalid_request', msg('access.name_and_email_needed'));
  if (link.email && email !== link.email)
    throw new Refusal('invalid_request', msg('access.invitation_for_other', { email: link.email }));
  return { id: newId('usr'), name: input.name, email };
}

export async function acceptLink(context: ActorContext, input: AcceptLinkInput): Promise<Person> {
  const link = await findLink(context.db, input.token, context.now());
  const { id, name, email } = await holderOf(context.db, link, input);
  const password = await hashPassword(input.password);
  const role = personRoleSchema.parse(link.role);
  const actor: Actor = { type: 'person', id, name, role, personId: id };

  return change({ ...context, actor }, async (work) => {
    const { tx, at } = work;
    // Someone else may have used the link while the password was being hashed.
    await tx.link.delete({ where: { id: (await findLink(tx, input.token, at)).id } });
    if (link.userId) {
      // An admin of the install gave this link to the person whom they know by the address.
      const user = await tx.user.update({ where: { id }, data: { unconfirmedEmail: false } });
      await setPassword(work, user, password);
      return personOf(user);
    }
    await refuseTakenEmail(tx, email);
    const person = { id, name, email, role, unconfirmedEmail: link.byTeamAdmin };
    const user = await createPerson(work, person, await claimInvitations(work, link, email));
    await addPassword(work, id, password);
    return personOf(user);
  });
}

export async function changePassword(
  context: ActorContext & { session: { id: string } | null },
  input: { current: string; password: string },
): Promise<void> {
  const { actor, db } = context;
  if (actor.type !== 'person') throw new Refusal('forbidden', msg('access.password_needs_person'));
  const account = await db.account.findFirst({ where: { userId: actor.id, providerId }, include: { user: true } });
  if (!account?.password) throw new Refusal('conflict', msg('access.no_password'));
  const { password: hash, user } = account;
  const wrongPassword = new Refusal('wrong_password', msg('access.wrong_password'));
  if (!(await verifyPassword({ hash, password: input.current }))) throw wrongPassword;
  const password = await hashPassword(input.password);
  await change(context, async (work) => {
    // The password may have been reset, or the person removed, while the new one was being hashed.
    if (!(await work.tx.account.count({ where: { id: account.id } }))) throw wrongPassword;
    await setPassword(work, user, password, context.session?.id);
  });
}

export async function removeExpiredSessionsAndLinks(db: Database, now: Date): Promise<void> {
  const where = { expiresAt: { lt: now } };
  await db.session.deleteMany({ where });
  await db.link.deleteMany({ where });
  await db.verification.deleteMany({ where });
  await removeUnusedGrants(db, now);
}
