import type { Catalogue } from '@/lib/gateway';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';

/** The skills that a team has today, or undefined without a team. A misspelt team must not look like a quiet one. */
export function skillsOfTeam({ teams, skills }: Catalogue, team: string | undefined): string[] | undefined {
  if (team === undefined) return undefined;
  if (!teams.includes(team)) throw new Refusal('invalid_request', msg('team.not_found', { name: team }));
  return [...skills.values()].filter((skill) => skill.team === team).map(({ name }) => name);
}
