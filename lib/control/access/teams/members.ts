import { authorize } from '@/lib/domain/access/authorize';
import { type Role, roleSchema } from '@/lib/domain/access/roles';
import { INSTALL, type Membership } from '@/lib/domain/access/team';
import type { Change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Row } from '@/lib/platform/db';
import { requireTeam } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { adminChange } from '../admin-change';
import { revokeKeysAbove, rolesAbove } from '../keys/keys';
import { revokeLinks } from '../links';
import { findPerson } from '../people';

type MembershipFields = Pick<Row.Membership, 'role'> & Partial<Pick<Row.Membership, 'groups' | 'confirmedUntil'>>;

export const highestRole = (roles: string[]): Role | undefined =>
  roleSchema.options.findLast((role) => roles.includes(role));

const whereMember = (teamName: string, userId: string) => ({ teamName_userId: { teamName, userId } });

/** Revokes the team's keys and links that could give a person their former role again. */
async function revokeTeamAccess(work: Change, user: Row.User, team: string, former: string, role?: string) {
  const kept = highestRole([user.role, role ?? '']) ?? 'member';
  const higher = rolesAbove(kept);
  if (!higher.some((lost) => lost === former)) return;
  // The person could hold any link that has no address.
  await revokeLinks(work, { team, OR: [{ createdBy: user.id }, { email: null, teamRole: { in: higher } }] });
  await revokeKeysAbove(work, user.id, kept, team);
}

/** Gives, changes or, with null, takes a person's role in a team. */
export async function saveMembership(
  work: Change,
  user: Row.User,
  team: string,
  next: MembershipFields | null,
): Promise<void> {
  const { tx, record } = work;
  const where = whereMember(team, user.id);
  const old = await tx.membership.findUnique({ where });
  const describe = ({ role, groups }: MembershipFields) => ({ role, ...(groups?.length ? { groups } : {}) });
  if (next) {
    const fields = { groups: [], confirmedUntil: null, ...next };
    await tx.membership.upsert({ where, create: { ...where.teamName_userId, ...fields }, update: fields });
    if (!old || JSON.stringify(describe(old)) !== JSON.stringify(describe(next)))
      record('team.member_set', user.email, {
        ...(old && { before: describe(old) }),
        after: { team, ...describe(next) },
      });
  } else if (old) {
    await tx.membership.delete({ where });
    record('team.member_removed', user.email, { before: { team, ...describe(old) } });
  }
  if (old) await revokeTeamAccess(work, user, team, old.role, next?.role);
}

async function giveRole(work: Change, user: Row.User, { team, role }: Membership): Promise<void> {
  const { tx, actor } = work;
  await requireTeam(tx, team);
  // Otherwise a team's admin could keep the role after leaving the group.
  if (actor.personId === user.id && !authorize(actor, 'administer', INSTALL)) {
    const own = await tx.membership.findUnique({ where: whereMember(team, user.id) });
    if (own?.groups.length) throw new Refusal('conflict', msg('team.own_role_from_group'));
  }
  await saveMembership(work, user, team, { role });
}

export function setMember(context: ActorContext, { id, ...given }: Membership & { id: string }): Promise<void> {
  return adminChange(context, async (work) => giveRole(work, await findPerson(work.tx, { id }), given), given);
}

export function addMember(context: ActorContext, { email, ...given }: Membership & { email: string }): Promise<void> {
  const { team } = given;
  async function add(work: Change) {
    const user = await work.tx.user.findUnique({ where: { email }, include: { memberships: true } });
    if (!user) throw new Refusal('invalid_request', msg('team.no_account', { email }));
    if (user.memberships.some(({ teamName, groups }) => teamName === team && !groups.length))
      throw new Refusal('conflict', msg('team.already_member', { email, team }));
    await giveRole(work, user, given);
  }
  return adminChange(context, add, { team });
}

export function removeMember(context: ActorContext, { team, id }: { team: string; id: string }): Promise<void> {
  async function remove(work: Change) {
    const member = await work.tx.membership.findUnique({ where: whereMember(team, id), include: { user: true } });
    if (!member) throw new Refusal('not_found', msg('team.no_such_member', { team }));
    await saveMembership(work, member.user, team, null);
  }
  return adminChange(context, remove, { team }, { isStop: true });
}
