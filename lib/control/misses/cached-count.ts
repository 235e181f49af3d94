import type { EvalContext } from '@/lib/control/evals';
import { SYSTEM } from '@/lib/domain/access/actor';
import { authorizeByName } from '@/lib/domain/access/authorize';
import { withTimeout } from '@/lib/util/async';
import { getOrCreate } from '@/lib/util/collections';
import { MINUTE_MS } from '@/lib/util/time';
import { listedMisses } from './inbox';
import { ownersOfMiss } from './read';

/** A reading is kept for this many times as long as it took, so a small log is counted often and a large one rarely. */
const KEEP_FACTOR = 30;
const MAX_KEEP_MS = 5 * MINUTE_MS;

/** One reading serves every person and team. It holds no query, only whom each open miss concerns. */
interface Reading {
  owners: ReturnType<typeof ownersOfMiss>[];
  /** Deciding on a miss raises the revision. */
  revision: number;
  keepUntil: number;
  running?: Promise<void>;
}

const readings = new WeakMap<object, Reading>();

async function read(context: EvalContext, reading: Reading): Promise<void> {
  const revision = context.revisions.seen;
  await context.callLog.settle();
  const startedAt = performance.now();
  const listed = await listedMisses({ ...context, actor: SYSTEM });
  // Sample traffic must not ask for attention.
  const owners = listed.flatMap(({ miss, traits }) =>
    traits.state === 'open' && !miss.sample ? [ownersOfMiss(miss)] : [],
  );
  const endedAt = performance.now();
  const keepUntil = endedAt + Math.min(MAX_KEEP_MS, KEEP_FACTOR * (endedAt - startedAt));
  Object.assign(reading, { owners, revision, keepUntil });
}

/**
 * The open misses of these teams, or of all, that the actor may read. If a new reading takes longer than `waitMs`, this
 * counts from the last one. `isCurrent` is false if there is none, or if something has been changed since.
 */
export async function cachedMissCount(
  context: EvalContext,
  teams: string[] | null,
  waitMs: number,
): Promise<{ open: number; isCurrent: boolean }> {
  const { actor, catalogue, revisions } = context;
  const reading = getOrCreate(readings, catalogue, (): Reading => ({ owners: [], revision: -1, keepUntil: 0 }));
  const revision = revisions.seen;
  if (reading.revision !== revision || performance.now() > reading.keepUntil) {
    reading.running ??= read(context, reading).finally(() => {
      reading.running = undefined;
    });
    await withTimeout(waitMs, reading.running);
  }
  const ofTeams = teams && { role: 'member' as const, teams: teams.map((team) => ({ team, role: 'viewer' as const })) };
  const checks = [actor, ofTeams ?? actor].map((rights) => authorizeByName(rights, 'read_payloads', catalogue.skills));
  return {
    open: reading.owners.filter((owners) => checks.every((mayRead) => mayRead(...owners))).length,
    isCurrent: reading.revision >= revision,
  };
}
