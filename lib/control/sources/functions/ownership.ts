// Which skills come from functions in an agent's code.

import type { RegistryContext } from '@/lib/control/registry';
import { PENDING_PROPOSALS } from '@/lib/gateway';
import type { Transaction } from '@/lib/platform/db';
import { groupBy } from '@/lib/util/collections';
import { type Page, type PageQuery, pageOf } from '@/lib/util/pagination';
import type { FunctionSkill } from './schema';

/**
 * For each of these names that is in use: whether a function, or a tool that spans named, began its skill.
 * The first released version decides, or else
 * the first that waits. So later edits leave a skill to its function, and a rejected function has no hold on its name.
 */
export async function beganAsFunction(db: Transaction, names: string[]): Promise<Map<string, boolean>> {
  const versions = await db.version.findMany({
    where: {
      skillName: { in: names },
      OR: [{ stableAt: { not: null } }, { rollouts: { some: {} } }, { proposals: { some: PENDING_PROPOSALS } }],
    },
    select: {
      skillName: true,
      stableAt: true,
      rollouts: { select: { id: true } },
      proposals: { where: { source: { path: ['origin'], equals: 'function' } }, select: { reviewId: true } },
    },
    orderBy: { createdAt: 'asc' },
  });
  return new Map(
    [...groupBy(versions, ({ skillName }) => skillName)].map(([name, all]) => {
      const first = all.find(({ stableAt, rollouts }) => stableAt ?? rollouts.length) ?? all[0];
      return [name, Boolean(first?.proposals.length)];
    }),
  );
}

/** The skills that come from functions, with the latest change first. */
export async function listFunctions(
  { db, catalogue }: RegistryContext,
  { skill, cursor, limit }: PageQuery & { skill?: string },
): Promise<Page<FunctionSkill>> {
  const latest = await db.functionChange.findMany({
    where: { skill },
    orderBy: [{ at: 'desc' }, { skill: 'asc' }],
    distinct: 'skill',
  });
  const isFunction = await beganAsFunction(
    db,
    latest.map(({ skill }) => skill),
  );
  const items = latest.flatMap(({ skill: name, caller, at }) => {
    const entry = catalogue.skills.get(name);
    if (!isFunction.get(name) || !catalogue.has(name) || entry?.shown.definition.kind !== 'external') return [];
    return { name, changed_by: caller, changed_at: at.toISOString(), review_id: entry.pending?.review_id ?? null };
  });
  const start = items.findIndex(({ name }) => name === cursor) + 1;
  return pageOf(items.slice(start, start + limit + 1), limit, ({ name }) => name);
}
