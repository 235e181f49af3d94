import { NuqsAdapter } from 'nuqs/adapters/next/app';
import { type ReactNode, useEffect } from 'react';

/**
 * Next writes an address a second time, with its own state, once it has drawn it. On a slow device a newer filter may
 * stand there by then, and would be lost. So within one page, that write keeps the address as it is.
 */
function keepNewestQuery(): () => void {
  const { replaceState } = history;
  history.replaceState = (state, unused, url) => {
    const isRepeat = state && new URL(url ?? '', location.href).pathname === location.pathname;
    replaceState.call(history, state, unused, isRepeat ? location.href : url);
  };
  return () => {
    history.replaceState = replaceState;
  };
}

/** Lets the pages keep their filters, tabs and panels in the address. */
export function UrlState({ children }: { children: ReactNode }) {
  useEffect(keepNewestQuery, []);
  return <NuqsAdapter>{children}</NuqsAdapter>;
}
