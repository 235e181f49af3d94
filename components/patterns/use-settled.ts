import { useIsFetching } from '@tanstack/react-query';
import { useEffect, useState } from 'react';

/** One answer often leads to another request. */
const QUIET_MS = 40;
const LONGEST_MS = 700;

/** Turns true once a page's first answers are in, or when they are slow enough to deserve skeletons. */
export function useSettled(): boolean {
  const isLoading = useIsFetching({ predicate: ({ state }) => state.data === undefined }) > 0;
  const [isSettled, setSettled] = useState(false);
  const [shownBy] = useState(() => performance.now() + LONGEST_MS);
  useEffect(() => {
    const timer = setTimeout(
      () => setSettled(true),
      Math.min(shownBy - performance.now(), isLoading ? LONGEST_MS : QUIET_MS),
    );
    return () => clearTimeout(timer);
  }, [isLoading, shownBy]);
  return isSettled;
}
