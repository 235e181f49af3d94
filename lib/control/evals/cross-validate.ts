import type { RoutingMethod } from '@/lib/domain/routing/schema';
import type { Definition } from '@/lib/domain/skill/definition';
import { sha256 } from '@/lib/domain/skill/digest';
import { LEARNT_FIELDS, type Learnt, learntQueries, withLearnt } from '@/lib/domain/skill/learnt';
import { queryKey, type Ranking, type Router, type SkillMap, withDefinitions } from '@/lib/gateway/routing';
import { mapInSlices } from '@/lib/platform/pacing';
import { groupBy } from '@/lib/util/collections';

const FOLDS = 5;

/** Copies of one query are in the same fold. */
export const foldOf = (query: string): number => Number.parseInt(sha256(queryKey(query)).slice(0, 8), 16) % FOLDS;

/** For each skill that has learnt something, its definition without each fold. It can take long, so it runs in slices. */
async function heldOutDefinitions(skills: SkillMap): Promise<Map<Definition, Definition[]>> {
  const learnt = [...skills.values()].flatMap(({ stable }) =>
    stable && learntQueries(stable.definition).length ? stable.definition : [],
  );
  const pairs = await mapInSlices(learnt, (definition) => {
    const folds = new Map(learntQueries(definition).map((query) => [query, foldOf(query)]));
    const without = (fold: number): Learnt =>
      Object.fromEntries(
        LEARNT_FIELDS.map((field) => [field, definition[field]?.filter((query) => folds.get(query) !== fold)]),
      );
    return [definition, Array.from({ length: FOLDS }, (_, fold) => withLearnt(definition, without(fold)))] as const;
  });
  return new Map(pairs);
}

export type FoldRankings = { rankings: Ranking[] } & RoutingMethod;

/** Ranks the queries of each fold in that fold's own catalogue. The rankings have the order of the queries. */
export async function rankByFold(
  router: Router,
  queries: string[],
  top_k: number,
  catalogueOf: (fold: number) => SkillMap | Promise<SkillMap>,
  foldOfQuery = foldOf,
): Promise<FoldRankings> {
  const rankings: Ranking[] = [];
  let method: RoutingMethod | undefined;
  const folds = groupBy(queries.entries(), ([, query]) => foldOfQuery(query));
  for (const [fold, entries] of folds.size ? folds : [[0, []] as const]) {
    const { rankings: found, ...used } = await router.rankAll(
      [await catalogueOf(fold)],
      entries.map(([, query]) => ({ query, top_k })),
    );
    for (const [at, [index]] of entries.entries()) rankings[index] = found[0]?.[at] as Ranking;
    if (!method?.degraded) method = used;
  }
  return { rankings, ...(method as RoutingMethod) };
}

/** Ranks each query in a catalogue that has not learnt it: the fifth of the examples that is its fold is left out. */
export async function rankCrossValidated(router: Router, skills: SkillMap, queries: string[], top_k: number) {
  const heldOut = await heldOutDefinitions(skills);
  const catalogueOf = (fold: number) => withDefinitions(skills, (one) => heldOut.get(one)?.[fold] ?? one);
  return rankByFold(router, queries, top_k, catalogueOf, heldOut.size ? foldOf : () => 0);
}
