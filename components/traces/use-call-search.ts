import { keepPreviousData, useInfiniteQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { api } from '@/lib/apps/console/api';
import { useApi } from '@/lib/apps/console/queries';
import { type CallFilter, CHART_CALLS } from '@/lib/domain/traces/schema';

/** A search that was cut off is not repeated by itself, since it would keep the database busy. */
export function useCallPages(filter: CallFilter, interval?: number) {
  return useInfiniteQuery({
    queryKey: ['listCalls', filter, 'pages'],
    queryFn: ({ pageParam, signal }) => api('listCalls', { ...filter, cursor: pageParam }, signal),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => ({ calls: pages.flatMap(({ items }) => items), cutOff: pages.at(-1)?.cut_off }),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => !state.data?.pages.some(({ cut_off }) => cut_off) && (interval ?? false),
  });
}

const QUICK = { max_calls: CHART_CALLS, timeout_ms: 3000 };
const WHOLE = { max_calls: Number.MAX_SAFE_INTEGER, timeout_ms: 30_000 };

/** Counts the latest calls first, and all of them once `countAll` is called for this filter. */
export function useVolume(filter: CallFilter, interval?: number) {
  const [wholeFor, setWholeFor] = useState<string>();
  const isWhole = wholeFor === JSON.stringify(filter);
  const query = useApi(
    'getVolume',
    { ...filter, ...(isWhole ? WHOLE : QUICK) },
    {
      placeholderData: keepPreviousData,
      refetchOnWindowFocus: !isWhole,
      refetchInterval: ({ state }) => !isWhole && !state.data?.cut_off && (interval ?? false),
    },
  );
  return { query, isWhole, countAll: () => setWholeFor(JSON.stringify(filter)) };
}
