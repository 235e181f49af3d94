import { moveSkills, type RegistryContext, stopSharingWith } from '@/lib/control/registry';
import { requirePermission } from '@/lib/domain/access/authorize';
import { teamRoleSchema } from '@/lib/domain/access/roles';
import type { Change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Row, Transaction } from '@/lib/platform/db';
import { groupBy } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { joinMessages, type Message, msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import { adminChange } from '../admin-change';
import { revokeExpiredKeys } from '../keys/keys';
import { revokeLinks } from '../links';
import type { Team } from '../schema';
import { saveMembership } from './members';
import { type ListedTeam, spellingKey, type TeamDetail } from './schema';

const MAX_NAMES_SHOWN = 10;

const teamOf = ({ name, createdAt }: Row.Team): Team => ({ name, created_at: createdAt.toISOString() });

async function findTeam(db: Transaction, name: string) {
  const team = await db.team.findUnique({
    where: { name },
    include: { members: { include: { user: true }, orderBy: { user: { name: 'asc' } } } },
  });
  if (!team) throw new Refusal('not_found', msg('team.not_found', { name }));
  return team;
}

export async function listTeams({ db, catalogue }: RegistryContext): Promise<Page<ListedTeam>> {
  const rows = await db.team.findMany({ include: { _count: true }, orderBy: { name: 'asc' } });
  const skills = groupBy([...catalogue.skills.values()], ({ team }) => team);
  return singlePage(
    rows.map((row) => ({
      ...teamOf(row),
      skill_count: skills.get(row.name)?.length ?? 0,
      member_count: row._count.members,
    })),
  );
}

export async function getTeam({ db, actor }: ActorContext, { team }: { team: string }): Promise<TeamDetail> {
  requirePermission(actor, 'administer', { team });
  const row = await findTeam(db, team);
  const groups = await db.signOnGroup.findMany({ where: { team }, orderBy: { name: 'asc' } });
  return {
    ...teamOf(row),
    members: row.members.map(({ user: { id, name, email, unconfirmedEmail }, role, groups, confirmedUntil }) => ({
      id,
      name,
      email,
      unconfirmed_email: unconfirmedEmail,
      role: teamRoleSchema.parse(role),
      groups,
      paused: groups.length > 0 && !confirmedUntil,
    })),
    groups: groups.map(({ name, role }) => ({ group: name, role: teamRoleSchema.parse(role) })),
  };
}

/** The names of the teams, by their `spellingKey`. */
export async function teamsBySpelling(db: Transaction): Promise<Map<string, string>> {
  return new Map((await db.team.findMany()).map(({ name }) => [spellingKey(name), name]));
}

export async function insertTeam({ tx, at, record }: Change, name: string): Promise<Team> {
  record('team.created', name);
  return teamOf(await tx.team.create({ data: { name, createdAt: at } }));
}

export function createTeam(context: ActorContext, { name }: { name: string }): Promise<Team> {
  return adminChange(context, async (work) => {
    const existing = (await teamsBySpelling(work.tx)).get(spellingKey(name));
    if (existing) throw new Refusal('conflict', msg('team.exists', { name: existing }));
    return insertTeam(work, name);
  });
}

/** What must be moved or removed before the team can go. Anything else that a team can own needs a line here. */
async function thingsOwnedBy(tx: Transaction, team: string): Promise<Message[]> {
  const query = { where: { team }, select: { name: true }, orderBy: { name: 'asc' } } as const;
  const owned = [
    ['team.owns_skills', await tx.skill.findMany(query)],
    ['team.owns_servers', await tx.upstream.findMany(query)],
    ['team.owns_secrets', await tx.secret.findMany(query)],
    ['team.owns_keys', await tx.apiKey.findMany({ ...query, where: { team, revokedAt: null } })],
    ['team.owns_webhooks', await tx.webhook.findMany(query)],
  ] as const;
  return owned.flatMap(([code, rows]) => {
    const names = rows.map(({ name }, index) => (index < MAX_NAMES_SHOWN ? name : '…')).slice(0, MAX_NAMES_SHOWN + 1);
    return rows.length ? msg(code, { count: rows.length, names }) : [];
  });
}

/** Nothing that names the team is left, so a later team with the same name inherits nothing. */
export function removeTeam(context: RegistryContext, { team }: { team: string }): Promise<void> {
  return adminChange(context, async (work) => {
    const { tx, record } = work;
    const { members } = await findTeam(tx, team);
    // A new skill whose only review was rejected is on no page, so nobody could move it.
    const unreleased = await tx.skill.findMany({ where: { team, stableId: null }, select: { name: true } });
    const hidden = unreleased.filter(({ name }) => !context.catalogue.skills.has(name));
    await moveSkills(
      context,
      work,
      hidden.map(({ name }) => ({ name, team: null })),
    );
    await revokeExpiredKeys(work, team);
    const owned = await thingsOwnedBy(tx, team);
    if (owned.length) throw new Refusal('conflict', msg('team.still_owns', { team, owned: joinMessages(owned, '; ') }));

    await stopSharingWith(work, team);
    await revokeLinks(work, { team });
    for (const { user } of members) await saveMembership(work, user, team, null);
    await tx.signOnGroup.deleteMany({ where: { team } });
    await tx.team.delete({ where: { name: team } });
    record('team.removed', team);
  });
}
