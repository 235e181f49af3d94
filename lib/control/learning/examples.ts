import { type Learnt, type LearntField, MAX_LEARNT, withLearnt } from '@/lib/domain/skill/learnt';
import { offeredDefinitions } from '@/lib/domain/skill/resolve';
import { exampleOf, type Router, type SkillMap, withDefinitions } from '@/lib/gateway/routing';
import { groupBy } from '@/lib/util/collections';
import { decisionsOf } from './estimate';
import type { Label } from './labels';
import { mostUseful } from './most-useful';

/** A query that went to the wrong skill is this many times as worth covering as one that was routed well. */
const MISS_WEIGHT = 3;

/** If the router accepts a query that no skill fits, this many of its candidates learn from that. */
const WRONG_CANDIDATES = 3;

/** A query, and the skill that should learn it. */
type Lesson = { skill: string | null; query: string; weight: number };

async function teach(learnt: Map<string, Learnt>, field: LearntField, lessons: Lesson[]): Promise<void> {
  for (const [skill, own] of groupBy(lessons, (lesson) => lesson.skill)) {
    const fields = learnt.get(skill ?? '');
    if (!fields) continue;
    const limit = MAX_LEARNT[field];
    const kept = own.length > limit ? await mostUseful(own, limit) : own.map(({ query }) => query);
    // Sorted, so that the review shows only the lines that change.
    fields[field] = [...new Set(kept.map(exampleOf))].sort();
  }
}

/** What each offered skill should learn from these labels. What it has learnt before plays no part. */
export async function chooseExamples(router: Router, skills: SkillMap, labels: Label[]): Promise<Map<string, Learnt>> {
  const learnt = new Map(offeredDefinitions(skills.values()).map(({ name }): [string, Learnt] => [name, {}]));
  // The weights matter only where there are too many examples to keep.
  const isCrowded = [...groupBy(labels, ({ expected }) => expected)].some(
    ([name, own]) => name && own.length > MAX_LEARNT.routing_examples,
  );
  const decisions = isCrowded ? await decisionsOf(router, withExamples(skills, learnt), labels) : [];
  const examples = labels.map(({ query, expected, wrongChoice }, index) => ({
    skill: expected,
    query,
    weight: wrongChoice || decisions[index] !== expected ? MISS_WEIGHT : 1,
  }));
  await teach(learnt, 'routing_examples', examples);

  // Where a skill fits, its example already counts against the router's wrong choice. Where none does, nothing would.
  const offTopic = labels.flatMap(({ query, expected }) =>
    expected === null ? { query, top_k: WRONG_CANDIDATES } : [],
  );
  const [rankings = []] = offTopic.length
    ? (await router.rankAll([withExamples(skills, learnt)], offTopic)).rankings
    : [];
  const accepted = offTopic.flatMap(({ query }, index) => {
    const { decision, candidates = [] } = rankings[index] ?? {};
    return decision ? candidates.map(({ skill }) => ({ skill: skill.definition.name, query, weight: 1 })) : [];
  });
  const chosen = labels.map(({ query, wrongChoice }) => ({ skill: wrongChoice, query, weight: MISS_WEIGHT }));
  await teach(learnt, 'routing_counterexamples', [...chosen, ...accepted]);
  return learnt;
}

export const withExamples = (skills: SkillMap, learnt: Map<string, Learnt>): SkillMap =>
  withDefinitions(skills, (definition) => withLearnt(definition, learnt.get(definition.name) ?? definition));
