import { foldOf, rankCrossValidated } from '@/lib/control/evals';
import type { Estimate } from '@/lib/domain/routing/estimate';
import type { RoutingMethod } from '@/lib/domain/routing/schema';
import type { Ranking, Router, SkillMap } from '@/lib/gateway/routing';
import { groupBy } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { joinMessages } from '@/lib/util/message';
import type { Label } from './labels';

export type Decisions = (string | null)[];

/** It refuses while the embeddings are down, because figures that were made with and without them cannot be compared. */
function decisionsIn({ rankings, degraded }: { rankings: Ranking[] } & RoutingMethod): Decisions {
  if (degraded) throw new Refusal('model_failed', joinMessages([degraded], ''));
  return rankings.map(({ decision }) => decision);
}

/** What the router decides for each label's query, without having learnt that query. */
export async function decisionsOf(router: Router, skills: SkillMap, labels: Label[]): Promise<Decisions> {
  return decisionsIn(
    await rankCrossValidated(
      router,
      skills,
      labels.map(({ query }) => query),
      1,
    ),
  );
}

/** What the router decides for each label's query, in a catalogue that `teach` makes from the labels of the other folds. */
export async function decisionsAfterTeaching(
  router: Router,
  labels: Label[],
  teach: (taught: Label[]) => Promise<SkillMap>,
): Promise<Decisions> {
  const folds = [...groupBy(labels, ({ query }) => foldOf(query)).values()];
  const decided = new Map<Label, string | null>();
  for (const fold of folds) {
    const skills = await teach(folds.filter((other) => other !== fold).flat());
    const {
      rankings: [rankings = []],
      ...method
    } = await router.rankAll(
      [skills],
      fold.map(({ query }) => ({ query, top_k: 1 })),
    );
    for (const [at, decision] of decisionsIn({ rankings, ...method }).entries())
      decided.set(fold[at] as Label, decision);
  }
  return labels.map((label) => decided.get(label) ?? null);
}

export const countRight = (labels: Label[], decisions: Decisions): number =>
  labels.filter(({ expected }, index) => decisions[index] === expected).length;

export function estimateOf(labels: Label[], before: Decisions, after: Decisions): Estimate {
  const rateOf = (decisions: Decisions) => (labels.length ? countRight(labels, decisions) / labels.length : null);
  return { cases: labels.length, before: rateOf(before), after: rateOf(after) };
}
