import type { RegistryContext } from '@/lib/control/registry';
import { type Membership, membershipSchema } from '@/lib/domain/access/team';
import type { Transaction } from '@/lib/platform/db';
import { requireTeam } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import { adminChange } from './admin-change';
import type { Team } from './schema';

export async function listTeams({ db }: RegistryContext): Promise<Page<Team>> {
  const rows = await db.team.findMany({ orderBy: { name: 'asc' } });
  return singlePage(rows.map(({ name, createdAt }) => ({ name, created_at: createdAt.toISOString() })));
}

export function createTeam(context: RegistryContext, { name }: { name: string }): Promise<Team> {
  return adminChange(context, async ({ tx, at, record }) => {
    if (await tx.team.count({ where: { name } })) throw new Refusal('conflict', msg('team.exists', { name }));
    await tx.team.create({ data: { name, createdAt: at } });
    record('team.created', name);
    return { name, created_at: at.toISOString() };
  });
}

export async function membershipsOf(db: Transaction, userId: string): Promise<Membership[]> {
  const rows = await db.membership.findMany({ where: { userId }, orderBy: { teamName: 'asc' } });
  return rows.map(({ teamName, role }) => membershipSchema.parse({ team: teamName, role }));
}

export function setMember(context: RegistryContext, { team, id, role }: Membership & { id: string }): Promise<void> {
  return adminChange(context, async ({ tx, record }) => {
    await requireTeam(tx, team);
    const user = await tx.user.findUnique({ where: { id } });
    if (!user) throw new Refusal('not_found', msg('access.no_such_person'));
    const member = { teamName: team, userId: id };
    await tx.membership.upsert({ where: { teamName_userId: member }, create: { ...member, role }, update: { role } });
    record('team.member_set', user.email, { after: { team, role } });
  });
}
