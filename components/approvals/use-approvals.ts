import { useMe } from '@/components/shell/session';
import { useApi } from '@/lib/apps/console/queries';

/** An install where no skill requires approval is not polled. */
export function useApprovalCount(team?: string) {
  return useApi('countApprovals', useMe().data ? { team } : null, {
    refetchInterval: ({ state: { data } }) => (data?.in_use ? 10_000 : false),
  }).data;
}

/** Follows one request until it has its result. */
export function useApproval(id: string) {
  return useApi(
    'getApproval',
    { id },
    {
      refetchInterval: ({ state: { data } }) =>
        !data || data.result ? false : data.status === 'pending' ? 3000 : 1000,
    },
  );
}
