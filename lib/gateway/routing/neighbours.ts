import type { Neighbour } from '@/lib/domain/routing/schema';
import { lookAlikeParameters } from '@/lib/domain/skill/parameters';
import { offeredDefinitions } from '@/lib/domain/skill/resolve';
import { groupBy, sumOf } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type RouterContext, rounded, TOP_K } from './route';
import { indexedSkillOf } from './snapshot';

/**
 * The skills that score highest on this skill's description and triggers, and those with nearly the same parameters.
 * `takes` lists the triggers that a neighbour wins.
 */
export async function neighboursOf({ router, catalogue }: RouterContext, name: string): Promise<Neighbour[]> {
  const definition = catalogue.skills.get(name)?.shown.definition;
  if (!definition) throw new Refusal('not_found', msg('skill.not_found', { name }));
  const { description, triggers } = indexedSkillOf(definition).profile;
  const texts = [description || name, ...triggers.slice(0, 50)];
  const { rankings } = await router.rankAll(
    [catalogue.skills],
    texts.map((query) => ({ query, top_k: 2 * TOP_K })),
  );
  const matches = (rankings[0] ?? []).flatMap(({ candidates, decision }, index) =>
    candidates.map(({ skill: { definition }, score }) => ({
      name: definition.name,
      score,
      takes: (index > 0 && decision === definition.name && texts[index]) || [],
    })),
  );
  const lookAlikes = new Map(
    offeredDefinitions(catalogue.skills.values())
      .map((other) => [other.name, lookAlikeParameters(definition, other)] as const)
      .filter(([, shared]) => shared.length > 0),
  );
  for (const other of lookAlikes.keys()) matches.push({ name: other, score: 0, takes: [] });
  const ranked = [...groupBy(matches, (one) => one.name)]
    .filter(([other]) => other !== name)
    .map(([other, all]) => ({
      name: other,
      score: rounded(sumOf(all.map(({ score }) => score)) / texts.length),
      takes: all.flatMap(({ takes }) => takes),
      same_parameters: lookAlikes.get(other) ?? [],
    }))
    .sort((a, b) => b.score - a.score);
  const byParameters = ranked.slice(TOP_K).filter(({ same_parameters }) => same_parameters.length > 0);
  return [...ranked.slice(0, TOP_K), ...byParameters.slice(0, TOP_K)];
}
