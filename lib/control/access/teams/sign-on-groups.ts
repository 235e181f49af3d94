import type { Change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Row } from '@/lib/platform/db';
import { requireTeam } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { addMs, DAY_MS } from '@/lib/util/time';
import { adminChange } from '../admin-change';
import { highestRole, saveMembership } from './members';
import { findMemberships } from './memberships';
import type { SignOnGroup } from './schema';

/** The provider is only asked at a sign-on. Someone who has left a group keeps its role for at most this long. */
const CONFIRMED_FOR_MS = DAY_MS;

/** Gives a person the highest role that these groups have in the team, or takes their role if there is none. */
async function applyGroups(work: Change, user: Row.User, team: string, names: string[], confirmedUntil: Date | null) {
  const mapped = await work.tx.signOnGroup.findMany({ where: { team, name: { in: names } }, orderBy: { name: 'asc' } });
  const role = highestRole(mapped.map(({ role }) => role));
  await saveMembership(
    work,
    user,
    team,
    role ? { role, groups: mapped.map(({ name }) => name), confirmedUntil } : null,
  );
}

/** Makes a person's roles follow the groups of a sign-on. A role that an admin gave stays as it is. */
export async function followGroups(work: Change, user: Row.User, groups: string[]): Promise<void> {
  const { tx, at, record } = work;
  const current = new Map((await findMemberships(tx, user.id)).map((row) => [row.teamName, row]));
  const mapped = await tx.signOnGroup.findMany({ where: { name: { in: groups } } });
  for (const team of new Set([...current.keys(), ...mapped.map(({ team }) => team)])) {
    const old = current.get(team);
    if (old && !old.groups.length) continue;
    await applyGroups(work, user, team, groups, addMs(at, CONFIRMED_FOR_MS));
    if (old && !old.confirmedUntil && mapped.some((one) => one.team === team))
      record('team.member_resumed', user.email, { after: { team } });
  }
}

/**
 * A missing claim can mean a faulty setup, or that the person has left their last group. So their roles from groups stop
 * holding, but nothing is removed or revoked, and the next sign-on with the claim puts it right.
 */
export async function pauseGroupRoles({ tx, record }: Change, user: Row.User, reason: string): Promise<void> {
  const where = { userId: user.id, confirmedUntil: { not: null } };
  for (const { teamName: team, role } of await tx.membership.findMany({ where }))
    record('team.member_paused', user.email, { after: { team, role, reason } });
  await tx.membership.updateMany({ where, data: { confirmedUntil: null } });
}

/** The people who were in the group at their last sign-on need not wait for the next one. */
async function reapplyGroup(work: Change, team: string, group: string): Promise<void> {
  const where = { teamName: team, groups: { has: group } };
  for (const { user, groups, confirmedUntil } of await work.tx.membership.findMany({ where, include: { user: true } }))
    await applyGroups(work, user, team, groups, confirmedUntil);
}

export function setSignOnGroup(context: ActorContext, { team, group, role }: SignOnGroup & { team: string }) {
  return adminChange(context, async (work) => {
    await requireTeam(work.tx, team);
    const where = { team_name: { team, name: group } };
    const old = await work.tx.signOnGroup.findUnique({ where });
    if (old?.role === role) return;
    await work.tx.signOnGroup.upsert({ where, create: { ...where.team_name, role }, update: { role } });
    work.record('team.group_set', team, { ...(old && { before: { role: old.role } }), after: { group, role } });
    await reapplyGroup(work, team, group);
  });
}

export function removeSignOnGroup(context: ActorContext, { team, group }: { team: string; group: string }) {
  return adminChange(context, async (work) => {
    const { count } = await work.tx.signOnGroup.deleteMany({ where: { team, name: group } });
    if (!count) throw new Refusal('not_found', msg('team.no_such_group', { team, group }));
    work.record('team.group_removed', team, { before: { group } });
    await reapplyGroup(work, team, group);
  });
}
