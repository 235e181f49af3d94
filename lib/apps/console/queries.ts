import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  skipToken,
  type UseQueryOptions,
  useInfiniteQuery,
  useMutation,
  useQuery,
  useQueryClient,
} from '@tanstack/react-query';
import type { OperationId, OutputOf, RequestOf } from '@/lib/api/contract';
import type { SkillSummary } from '@/lib/control/registry/schema';
import { routes } from '@/lib/domain/console-routes';
import { ApiError, api, hasErrorCode } from './api';
import { isSigningOut } from './auth';
import { createDeduplicator } from './deduplicate';

function signInAgainIfNeeded(error: Error): void {
  if (hasErrorCode(error, 'unauthenticated') && !isSigningOut)
    location.assign(routes.signIn(location.pathname + location.search));
}

export function createQueryClient(): QueryClient {
  const isFinal = (error: Error) => error instanceof ApiError && error.status >= 400 && error.status < 500;
  return new QueryClient({
    queryCache: new QueryCache({ onError: signInAgainIfNeeded }),
    mutationCache: new MutationCache({ onError: signInAgainIfNeeded }),
    // The server is often on the same machine, so requests are sent even when the browser is offline.
    defaultOptions: {
      queries: { networkMode: 'always', retry: (failures, error) => failures < 1 && !isFinal(error) },
      mutations: { networkMode: 'always' },
    },
  });
}

type ReadOptions<Data> = Omit<UseQueryOptions<Data>, 'queryKey' | 'queryFn'>;

/** Reads one operation. Nothing is sent while the input is null. */
export function useApi<Id extends OperationId>(
  id: Id,
  input: RequestOf<Id> | null,
  options?: ReadOptions<OutputOf<Id>>,
) {
  return useQuery<OutputOf<Id>>({
    queryKey: [id, input],
    queryFn: input === null ? skipToken : ({ signal }) => api(id, input, signal),
    ...options,
  });
}

type PagedId =
  'listAudit' | 'listReviews' | 'listRollouts' | 'getHistory' | 'listCases' | 'listFlowRuns' | 'listApprovals';

/** Reads a list that the server pages. The old rows stay while those of a new filter load. */
export function useApiPages<Id extends PagedId>(id: Id, input: RequestOf<Id>, refetchInterval?: number) {
  return useInfiniteQuery({
    queryKey: [id, input, 'pages'],
    queryFn: ({ pageParam, signal }): Promise<OutputOf<PagedId>> => api(id, { ...input, cursor: pageParam }, signal),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => pages.flatMap<unknown>((page) => page.items) as OutputOf<Id>['items'],
    placeholderData: keepPreviousData,
    refetchInterval,
  });
}

const deduplicate = createDeduplicator();

/**
 * Calls an operation that changes something, and stays pending until what is on screen has been read again.
 * Until then its button is still shown, so pressing it again does nothing more.
 */
export function useApiMutation<Id extends OperationId>(id: Id) {
  const client = useQueryClient();
  return useMutation({
    mutationFn: (input: RequestOf<Id>) =>
      deduplicate([id, input], () => api(id, input).finally(() => client.invalidateQueries())),
  });
}

/** The whole catalogue, which the browser searches and sorts itself. */
export function useSkills(enabled = true) {
  return useQuery({
    enabled,
    queryKey: ['listSkills'],
    staleTime: 10_000,
    queryFn: async ({ signal }) => {
      const skills: SkillSummary[] = [];
      let cursor: string | undefined;
      do {
        const page = await api('listSkills', { cursor }, signal);
        skills.push(...page.items);
        cursor = page.next_cursor ?? undefined;
      } while (cursor);
      return skills;
    },
  });
}
