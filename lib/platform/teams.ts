import {
  authorize,
  authorizeByName,
  requirePermission,
  type SkillPredicate,
  teamsWhere,
} from '@/lib/domain/access/authorize';
import type { Permission } from '@/lib/domain/access/roles';
import { INSTALL } from '@/lib/domain/access/team';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { Change } from './change';
import type { Prisma, Transaction } from './db';

/** Call this inside the change that gives something to a team, so that the team cannot be removed meanwhile. */
export async function requireTeam(tx: Transaction, name: string | null | undefined): Promise<void> {
  if (name && !(await tx.team.count({ where: { name } })))
    throw new Refusal('invalid_request', msg('team.not_found', { name }));
}

/** Refuses unless the actor may do the action with every one of these skills. It reads their teams under the change's lock. */
export async function requireForSkills(
  { tx, actor }: Change,
  action: Permission,
  where: Prisma.SkillWhereInput,
): Promise<void> {
  if (authorize(actor, action, INSTALL)) return;
  const owners = await tx.skill.groupBy({ by: ['team'], where });
  for (const owner of owners) requirePermission(actor, action, owner);
}

/** As `authorizeByName`, with the teams that skills have inside this change. */
export async function authorizeStored({ tx, actor }: Change, action: Permission): Promise<SkillPredicate> {
  const teams = teamsWhere(actor, action) ?? [];
  const rows = teams.length
    ? await tx.skill.findMany({ where: { team: { in: teams } }, select: { name: true, team: true } })
    : [];
  return authorizeByName(actor, action, new Map(rows.map((row) => [row.name, row])));
}
