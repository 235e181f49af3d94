import { useMe } from '@/components/shell/session';
import { useApi } from '@/lib/apps/console/queries';
import { sumOf } from '@/lib/util/collections';

/** The changes to review or release in the person's own teams. `teams` is empty if the whole install is counted. */
export function useWaitingChanges(): { count: number; teams: string[] } {
  const { data } = useApi('getAttention', useMe().data ? { only: 'open_reviews,approved_reviews' } : null);
  return { count: sumOf(data?.groups.map(({ count }) => count) ?? []), teams: data?.teams ?? [] };
}
