import { type FoldRankings, foldOf, rankByFold, rankCrossValidated } from '@/lib/control/evals';
import type { Estimate } from '@/lib/domain/routing/estimate';
import type { Router, SkillMap } from '@/lib/gateway/routing';
import { groupBy } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { joinMessages } from '@/lib/util/message';
import type { Label } from './labels';

export type Decisions = (string | null)[];

/** It refuses while the embeddings are down, because figures that were made with and without them cannot be compared. */
function decisionsIn({ rankings, degraded }: FoldRankings): Decisions {
  if (degraded) throw new Refusal('model_failed', joinMessages([degraded], ''));
  return rankings.map(({ decision }) => decision);
}

/** What the router decides for each label's query, without having learnt that query. */
export async function decisionsOf(router: Router, skills: SkillMap, labels: Label[]): Promise<Decisions> {
  const queries = labels.map(({ query }) => query);
  return decisionsIn(await rankCrossValidated(router, skills, queries, 1));
}

/** What the router decides for each label's query, in a catalogue that `teach` makes from the labels of the other folds. */
export async function decisionsAfterTeaching(
  router: Router,
  labels: Label[],
  teach: (taught: Label[]) => Promise<SkillMap>,
): Promise<Decisions> {
  if (!labels.length) return [];
  const folds = [...groupBy(labels, ({ query }) => foldOf(query))];
  const without = (fold: number) => teach(folds.flatMap(([other, some]) => (other === fold ? [] : some)));
  const queries = labels.map(({ query }) => query);
  return decisionsIn(await rankByFold(router, queries, 1, without));
}

export const countRight = (labels: Label[], decisions: Decisions): number =>
  labels.filter(({ expected }, index) => decisions[index] === expected).length;

export function estimateOf(labels: Label[], before: Decisions, after: Decisions): Estimate {
  const rateOf = (decisions: Decisions) => (labels.length ? countRight(labels, decisions) / labels.length : null);
  return { cases: labels.length, before: rateOf(before), after: rateOf(after) };
}
