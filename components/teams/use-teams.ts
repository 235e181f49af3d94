import { useCan, useMe } from '@/components/shell/session';
import { useApi } from '@/lib/apps/console/queries';
import type { Permission } from '@/lib/domain/access/roles';

/** The names of the teams in which the person has a permission. Every team may be read. */
export function useTeams(permission: Permission = 'read'): string[] {
  const can = useCan();
  const teams = useApi('listTeams', useMe().data?.has_teams ? {} : null).data?.items ?? [];
  return teams.map(({ name }) => name).filter((team) => can(permission, { team }));
}
