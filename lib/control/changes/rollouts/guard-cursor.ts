import type { GuardCursor } from '@/lib/observe/traces';
import type { Row } from '@/lib/platform/db';
import type { LogProgress } from '@/lib/platform/lease';

const MAX_LAG_MS = 15_000;

export function cursorAt(time: Date): GuardCursor {
  // A margin for servers whose clocks run behind.
  const at = new Date(time.getTime() - 60_000).toISOString();
  return { at, id: '00000000-0000-0000-0000-000000000000', feedbackAt: at };
}

export const feedbackReadUntil = ({ cursor }: Row.Rollout): number => Date.parse((cursor as GuardCursor).feedbackAt);

export function countedRange({ startedAt, cursor }: Row.Rollout): { from: string; to: string } {
  return { from: cursorAt(startedAt).at, to: new Date(Date.parse((cursor as GuardCursor).at) + 1).toISOString() };
}

/**
 * Whether calls may be missing from what the guard has read: it is far behind, or a server stopped reporting during
 * the rollout. Waiting for a call that is still running does not count as being behind.
 */
export function cannotSee(rollout: Row.Rollout, servers: LogProgress[], now: Date): boolean {
  const { id, startedAt } = rollout;
  const ageOf = ({ loggedUntil }: LogProgress): number => now.getTime() - loggedUntil.getTime();
  const isSilent = (server: LogProgress): boolean => server.loggedUntil >= startedAt && ageOf(server) > MAX_LAG_MS;
  const runningSince = servers
    .filter((server) => ageOf(server) < MAX_LAG_MS)
    .flatMap(({ unlogged }) => unlogged[id] ?? []);
  const readUntil = Math.max(feedbackReadUntil(rollout), startedAt.getTime());
  return servers.some(isSilent) || Math.min(now.getTime(), ...runningSince) - readUntil > MAX_LAG_MS;
}
