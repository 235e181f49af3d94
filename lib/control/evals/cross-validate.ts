import type { RoutingMethod } from '@/lib/domain/routing/schema';
import { sha256 } from '@/lib/domain/skill/digest';
import { type Learnt, learntQueries, withLearnt } from '@/lib/domain/skill/learnt';
import { queryKey, type Ranking, type Router, type SkillMap, withDefinitions } from '@/lib/gateway/routing';
import { groupBy } from '@/lib/util/collections';

const FOLDS = 5;

/** Copies of one query are in the same fold. */
const foldOf = (query: string): number => Number.parseInt(sha256(queryKey(query)).slice(0, 8), 16) % FOLDS;

/** The keys of the queries that the stable versions have learnt. */
const learntKeys = (skills: SkillMap): Set<string> =>
  new Set([...skills.values()].flatMap(({ stable }) => learntQueries(stable?.definition ?? {})).map(queryKey));

function withoutFold({ routing_examples, routing_counterexamples }: Learnt, fold: number): Learnt {
  const isKept = (query: string): boolean => foldOf(query) !== fold;
  return {
    routing_examples: routing_examples?.filter(isKept),
    routing_counterexamples: routing_counterexamples?.filter(isKept),
  };
}

/** Ranks each query in a catalogue that has not learnt it: a learnt query's fold, a fifth of all examples, is left out. */
export async function rankCrossValidated(
  router: Router,
  skills: SkillMap,
  queries: string[],
  top_k: number,
): Promise<{ rankings: Ranking[] } & RoutingMethod> {
  const learnt = learntKeys(skills);
  const rankings: Ranking[] = [];
  let method: RoutingMethod | undefined;
  const folds = groupBy(queries.entries(), ([, query]) => (learnt.has(queryKey(query)) ? foldOf(query) : null));
  for (const [fold, entries] of folds.size ? folds : [[null, []] as const]) {
    const catalogue =
      fold === null
        ? skills
        : withDefinitions(skills, (one) => (learntQueries(one).length ? withLearnt(one, withoutFold(one, fold)) : one));
    const { rankings: found, ...used } = await router.rankAll(
      [catalogue],
      entries.map(([, query]) => ({ query, top_k })),
    );
    entries.forEach(([index], at) => {
      rankings[index] = found[0]?.[at] as Ranking;
    });
    if (!method?.degraded) method = used;
  }
  return { rankings, ...(method as RoutingMethod) };
}
