import { CommandError } from '@/lib/util/errors';
import type { ApiClient } from './connect';
import { visible } from './plain-text';

/** The teams whose skills the folder should hold. Null stands for every skill. */
export async function teamsOf({ call }: ApiClient, asked: string | undefined): Promise<string[] | null> {
  if (asked === undefined) {
    const { role, teams } = await call('getMe', {});
    return role === 'member' ? teams.map(({ team }) => team) : null;
  }
  const team = asked.trim().normalize('NFC');
  const names = (await call('listTeams', {})).items.map(({ name }) => name);
  if (names.includes(team)) return [team];
  throw new CommandError(`No team is named ${visible(team)}. The teams are: ${visible(names.join(', ')) || 'none'}.`);
}
