import { moveSkills, type RegistryContext } from '@/lib/control/registry';
import { groupBy } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import { adminChange } from '../admin-change';
import { type SkillOwner, spellingKey, type TeamPlan, type TeamPlanResult } from './schema';
import { insertTeam, teamsBySpelling } from './teams';

/** The `owner` values of the skills that have no team, with the spellings of one owner together. */
export async function listOwners({ db, catalogue }: RegistryContext): Promise<Page<SkillOwner>> {
  const existing = await teamsBySpelling(db);
  const owned = [...catalogue.skills.values()].flatMap(({ name, team, shown }) => {
    const owner = shown.definition.owner?.trim().replace(/\s+/g, ' ');
    return owner && !team ? { name, owner } : [];
  });
  const owners = [...groupBy(owned, ({ owner }) => spellingKey(owner))].map(([key, skills]) => {
    const spellings = [...groupBy(skills, ({ owner }) => owner)]
      .sort(([, a], [, b]) => b.length - a.length)
      .map(([spelling]) => spelling);
    return { spellings, team: existing.get(key) ?? String(spellings[0]), skills: skills.map(({ name }) => name) };
  });
  return singlePage(owners.sort((a, b) => a.team.localeCompare(b.team)));
}

/** The plan names skills and not owners, so that exactly the skills of the preview are moved. */
export function createTeamsFromOwners(context: RegistryContext, plan: TeamPlan): Promise<TeamPlanResult> {
  return adminChange(context, async (work) => {
    const teams = await teamsBySpelling(work.tx);
    const skills = await work.tx.skill.findMany({ select: { name: true, team: true } });
    const teamToday = new Map(skills.map(({ name, team }) => [name, team]));
    const created: string[] = [];
    const planned = new Map<string, string>();
    for (const { name: typed, skills } of plan.teams) {
      const key = spellingKey(typed);
      if (!teams.has(key)) created.push((await insertTeam(work, typed)).name);
      const team = teams.get(key) ?? typed;
      teams.set(key, team);
      for (const name of skills) {
        if (!teamToday.has(name)) throw new Refusal('not_found', msg('skill.not_found', { name }));
        if ((planned.get(name) ?? team) !== team)
          throw new Refusal('invalid_request', msg('team.skill_twice', { name }));
        planned.set(name, team);
      }
    }
    const moves = [...planned].flatMap(([name, team]) => (teamToday.get(name) ? [] : { name, team }));
    await moveSkills(context, work, moves);
    const skipped = [...planned.keys()].filter((name) => teamToday.get(name));
    return { created, moved: moves.map(({ name }) => name), skipped };
  });
}
