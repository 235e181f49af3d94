import { rankCrossValidated } from '@/lib/control/evals';
import type { Estimate } from '@/lib/domain/routing/estimate';
import type { Router, SkillMap } from '@/lib/gateway/routing';
import type { Label } from './labels';

export type Decisions = (string | null)[];

/** What the router decides for each label's query, without having learnt that query. */
export async function decisionsOf(router: Router, skills: SkillMap, labels: Label[]): Promise<Decisions> {
  const queries = labels.map(({ query }) => query);
  return (await rankCrossValidated(router, skills, queries, 1)).rankings.map(({ decision }) => decision);
}

export const countRight = (labels: Label[], decisions: Decisions): number =>
  labels.filter(({ expected }, index) => decisions[index] === expected).length;

export function estimateOf(labels: Label[], before: Decisions, after: Decisions): Estimate {
  const rateOf = (decisions: Decisions) => (labels.length ? countRight(labels, decisions) / labels.length : null);
  return { cases: labels.length, before: rateOf(before), after: rateOf(after) };
}
