import { LEARNT_FIELDS, type Learnt, MAX_LEARNT, withLearnt, withoutLearnt } from '@/lib/domain/skill/learnt';
import { offeredDefinitions } from '@/lib/domain/skill/resolve';
import { type Router, type SkillMap, withDefinitions, withoutIdentifiers } from '@/lib/gateway/routing';
import { groupBy } from '@/lib/util/collections';
import { decisionsOf } from './estimate';
import type { Label } from './labels';
import { mostUseful } from './most-useful';

/** A query that went to the wrong skill is this many times as worth covering as one that was routed well. */
const MISS_WEIGHT = 3;

/** What each offered skill should learn from these labels. What it has learnt before plays no part. */
export async function chooseExamples(router: Router, skills: SkillMap, labels: Label[]): Promise<Map<string, Learnt>> {
  const decisions = await decisionsOf(router, withDefinitions(skills, withoutLearnt), labels);
  const judged = labels.map(({ query, expected, wrongChoice }, index) => {
    const decision = decisions[index] ?? null;
    return {
      query: withoutIdentifiers(query),
      weight: wrongChoice || decision !== expected ? MISS_WEIGHT : 1,
      routing_examples: expected,
      // Where another skill fits, its example already counts against the router's wrong choice.
      routing_counterexamples: wrongChoice ?? (expected === null ? decision : null),
    };
  });
  const learnt = new Map(offeredDefinitions(skills.values()).map(({ name }): [string, Learnt] => [name, {}]));
  for (const field of LEARNT_FIELDS)
    for (const [name, own] of groupBy(judged, (one) => one[field])) {
      const fields = learnt.get(name ?? '');
      if (!fields) continue;
      const kept = own.length > MAX_LEARNT[field] ? await mostUseful(own, MAX_LEARNT[field]) : own.map(({ query }) => query);
      // Sorted, so that the review shows only the lines that change.
      fields[field] = kept.sort();
    }
  return learnt;
}

export const withExamples = (skills: SkillMap, learnt: Map<string, Learnt>): SkillMap =>
  withDefinitions(skills, (definition) => withLearnt(definition, learnt.get(definition.name) ?? definition));
