// Who decides on a review, when skills and MCP servers belong to teams.

import { dependenciesIn, type RegistryContext } from '@/lib/control/registry';
import { authorize, requirePermission } from '@/lib/domain/access/authorize';
import type { Permission } from '@/lib/domain/access/roles';
import { INSTALL, mayDependOn, type Owned } from '@/lib/domain/access/team';
import type { Definition } from '@/lib/domain/skill/definition';
import { type Catalogue, versionOf } from '@/lib/gateway';
import type { Transaction } from '@/lib/platform/db';
import type { Review, ReviewSummary } from './schema';

export const ownersOf = ({ changes }: ReviewSummary): Owned[] =>
  [...new Set(changes.map(({ team }) => team))].map((team) => ({ team }));

export function requireForReview({ actor }: RegistryContext, action: Permission, review: ReviewSummary): void {
  for (const owner of ownersOf(review)) requirePermission(actor, action, owner);
}

/** One admin often makes the keys of every team, so outside its team a key owns only what it proposed itself. */
export const isAuthor = ({ actor }: RegistryContext, review: Review): boolean =>
  review.own &&
  (review.proposed_by === actor.name || ownersOf(review).every((owner) => authorize(actor, 'test', owner)));

export async function pendingDefinitions(db: Transaction, reviewId: string): Promise<Definition[]> {
  const rows = await db.version.findMany({ where: { proposals: { some: { reviewId, state: 'pending' } } } });
  return rows.map((row) => versionOf(row).definition);
}

export const unsharedIn = ({ skills }: Catalogue, definitions: Definition[]): Review['unshared'] =>
  definitions.flatMap(dependenciesIn).flatMap(({ skill, dependency }) => {
    const callee = skills.get(dependency);
    return !callee || mayDependOn(skills.get(skill) ?? INSTALL, callee)
      ? []
      : { skill, dependency, owner: callee.team ?? null };
  });
