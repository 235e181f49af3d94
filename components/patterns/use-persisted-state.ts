import { type Dispatch, type SetStateAction, useCallback, useMemo, useSyncExternalStore } from 'react';
import { useMe } from '@/components/shell/session';

const OWNER_KEY = 'kept for';
const values = new Map<string, unknown>();
const listeners = new Set<() => void>();
/** The id of the person who owns the values. Null after a sign-out. */
let currentOwner: string | null | undefined;

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** The browser's storage may be full or blocked. A value then lasts until the page is reloaded. */
function inStorage<Result>(work: (storage: Storage) => Result): Result | undefined {
  try {
    return work(sessionStorage);
  } catch {
    return undefined;
  }
}

/** Call this on sign-out, so that the next person sees none of the values. */
export function clearPersistedState(): void {
  currentOwner = null;
  values.clear();
  inStorage((storage) => storage.clear());
}

/** Drops any other person's values, since a session can also end without a sign-out. */
export function setPersistedStateOwner(owner: string): void {
  if (currentOwner === owner || currentOwner === null) return;
  currentOwner = owner;
  values.clear();
  inStorage((storage) => {
    if (storage.getItem(OWNER_KEY) !== owner) storage.clear();
    storage.setItem(OWNER_KEY, owner);
  });
}

function read(key: string): unknown {
  if (!values.has(key))
    values.set(
      key,
      inStorage((storage) => JSON.parse(storage.getItem(key) ?? '[]')[0]),
    );
  return values.get(key);
}

function write(owner: string | undefined, key: string, value: unknown): void {
  // An answer can arrive after the person who asked for it has gone.
  if (owner === undefined || owner !== currentOwner) return;
  values.set(key, value);
  inStorage((storage) => {
    storage.removeItem(key);
    if (value !== undefined) storage.setItem(key, JSON.stringify([value]));
  });
  for (const listener of listeners) listener();
}

/**
 * Like `useState`, but the value survives a reload and a visit to another page. It is kept as JSON in this browser
 * tab until the person signs out. The third item forgets the value. Never keep a password in it.
 */
export function usePersistedState<Value>(
  key: string,
  initial: Value,
): [Value, Dispatch<SetStateAction<Value>>, () => void] {
  const owner = useMe().data?.id;
  // biome-ignore lint/correctness/useExhaustiveDependencies: each key starts from the value that it was first given
  const first = useMemo(() => initial, [key]);
  const current = useCallback(() => {
    const kept = owner && owner === currentOwner ? read(key) : undefined;
    return kept === undefined ? first : (kept as Value);
  }, [owner, key, first]);
  const set = useCallback(
    (next: SetStateAction<Value>) => write(owner, key, next instanceof Function ? next(current()) : next),
    [owner, key, current],
  );
  const forget = useCallback(() => write(owner, key, undefined), [owner, key]);
  return [useSyncExternalStore(subscribe, current), set, forget];
}
