// Who decides on a review, when skills and MCP servers belong to teams.

import { reviewsOpenedBy } from '@/lib/control/changes/proposals';
import { dependenciesIn, findVersions, type RegistryContext } from '@/lib/control/registry';
import { authorize, requirePermission } from '@/lib/domain/access/authorize';
import type { Permission } from '@/lib/domain/access/roles';
import { INSTALL, mayDependOn, type Owned } from '@/lib/domain/access/team';
import type { Definition } from '@/lib/domain/skill/definition';
import type { Catalogue } from '@/lib/gateway';
import type { Change } from '@/lib/platform/change';
import type { Transaction } from '@/lib/platform/db';
import type { Review, ReviewSummary } from './schema';

export const ownersOf = ({ changes }: ReviewSummary): Owned[] =>
  [...new Set(changes.map(({ team }) => team))].map((team) => ({ team }));

export function requireForReview({ actor }: RegistryContext, action: Permission, review: ReviewSummary): void {
  for (const owner of ownersOf(review)) requirePermission(actor, action, owner);
}

/** Outside its own teams, a person or key counts as the author only of a review that it opened itself. */
export async function isAuthor({ tx, actor }: Change, review: Review): Promise<boolean> {
  if (!review.own) return false;
  if (ownersOf(review).every((owner) => authorize(actor, 'test', owner))) return true;
  return (await reviewsOpenedBy(tx, actor, [review.skill])).includes(review.id);
}

export async function pendingDefinitions(db: Transaction, reviewId: string): Promise<Definition[]> {
  const versions = await findVersions(db, { proposals: { some: { reviewId, state: 'pending' } } });
  return versions.map(({ definition }) => definition);
}

export const unsharedIn = ({ skills }: Catalogue, definitions: Definition[]): Review['unshared'] =>
  definitions.flatMap(dependenciesIn).flatMap(({ skill, dependency }) => {
    const callee = skills.get(dependency);
    return !callee || mayDependOn(skills.get(skill) ?? INSTALL, callee)
      ? []
      : { skill, dependency, owner: callee.team ?? null };
  });
