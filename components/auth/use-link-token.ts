import { useSyncExternalStore } from 'react';

/** A second link pasted into the same tab changes only the fragment, which loads no page. */
function onFragmentChange(notify: () => void): () => void {
  window.addEventListener('hashchange', notify);
  return () => window.removeEventListener('hashchange', notify);
}

/** The token of a one-time link, which is the fragment of its address. */
export const useLinkToken = (): string => useSyncExternalStore(onFragmentChange, () => location.hash.slice(1));
