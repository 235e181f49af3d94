import type { Catalogue } from '@/lib/gateway';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';

/** The skills that a team has today, or undefined without a team. A misspelt team must not look like a quiet one. */
export function skillsOfTeam(catalogue: Catalogue, team: string | undefined): string[] | undefined {
  if (team === undefined) return undefined;
  if (!catalogue.teams.includes(team)) throw new Refusal('invalid_request', msg('team.not_found', { name: team }));
  return catalogue.namesInTeam(team);
}
