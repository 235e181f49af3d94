import { useQueryState } from 'nuqs';
import { useTranslations } from 'use-intl';
import { useMe } from '@/components/shell/session';
import { Select, selectOptions } from '@/components/ui/input';
import { useTeams } from './use-teams';

/** The team that the page is narrowed to, from `?team=`. An install without teams ignores it. */
export function useTeamFilter(): string | undefined {
  const [team] = useQueryState('team');
  return (useMe().data?.has_teams && team) || undefined;
}

/** Narrows a page to one team. An install without teams shows nothing. */
export function TeamFilter() {
  const t = useTranslations('team');
  const [, setTeam] = useQueryState('team');
  const team = useTeamFilter();
  const teams = useTeams();
  if (!useMe().data?.has_teams) return null;
  // An old link may name a team that has been removed. It is listed, so that the page shows what it is narrowed to.
  const options = team && !teams.includes(team) ? [...teams, team] : teams;
  return (
    <Select
      aria-label={t('label')}
      className="w-44"
      value={team ?? ''}
      onChange={({ target }) => setTeam(target.value || null)}
    >
      <option value="">{t('all')}</option>
      {selectOptions(options)}
    </Select>
  );
}
