import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { SkillChoice, SkillChooser } from '@/lib/control/test-agent';
import { countsAgainst, ratesOf } from '@/lib/domain/evals/rates';
import { type CaseOutcome, ENOUGH_CASES, type EvalCase, type EvalResult } from '@/lib/domain/evals/schema';
import { isOffered } from '@/lib/domain/skill/resolve';
import { queryKey, type Ranking, type Router, type SkillMap, TOP_K } from '@/lib/gateway/routing';
import { groupBy } from '@/lib/util/collections';
import type { JsonObject } from '@/lib/util/json';
import { rankCrossValidated } from './cross-validate';

const CONFUSIONS = 10;
const MODEL_CALLS_AT_ONCE = 4;

export function isTrigger(skills: SkillMap, { query, expect_skill }: EvalCase): boolean {
  const triggers = skills.get(expect_skill ?? '')?.stable?.definition.triggers ?? [];
  return triggers.map(queryKey).includes(queryKey(query));
}

/** An expected "3" matches a model's 3, and letter case is ignored. */
function hasParams(given: JsonObject, expected: JsonObject): boolean {
  const loose = (value: unknown): unknown => (typeof value === 'object' ? value : String(value).trim().toLowerCase());
  return Object.entries(expected).every(([name, value]) => isDeepStrictEqual(loose(given[name] ?? null), loose(value)));
}

/** Each ranking's final choice: the model's among the candidates, or else the router's own. */
export async function choicesOf(queries: string[], rankings: Ranking[], choose?: SkillChooser): Promise<SkillChoice[]> {
  if (!choose) return rankings.map(({ decision }) => ({ chosen: decision }));
  const limit = pLimit(MODEL_CALLS_AT_ONCE);
  const asked = rankings.map(({ candidates }, index) => {
    const offered = candidates.map(({ skill }) => skill.definition);
    return limit(choose, queries[index] ?? '', offered);
  });
  return Promise.all(asked).finally(() => limit.clearQueue());
}

/** A run's result, and how each case behind it fared. */
export async function scoreCases(
  router: Router,
  skills: SkillMap,
  all: EvalCase[],
  choose?: SkillChooser,
): Promise<{ result: EvalResult; outcomes: CaseOutcome[] }> {
  // A skill that does not exist is a miss, not a skip: its label is wrong, or it has been lost.
  const runnable = all.filter(({ expect_skill }) => {
    const state = skills.get(expect_skill ?? '');
    return !state || isOffered(state);
  });
  const cases = runnable.filter((one) => !isTrigger(skills, one));
  const queries = cases.map(({ query }) => query);
  const { rankings, ...method } = await rankCrossValidated(router, skills, queries, TOP_K);
  const choices = await choicesOf(queries, rankings, choose);
  const outcomes = cases.map(({ query, expect_skill, expect_params }, index): CaseOutcome => {
    const place = rankings[index]?.candidates.findIndex(({ skill }) => skill.definition.name === expect_skill) ?? -1;
    const { chosen = null, input = {} } = choices[index] ?? {};
    const scoresParams = choose && expect_params && chosen !== null && chosen === expect_skill;
    return {
      query,
      expect_skill,
      expect_params: expect_params ?? undefined,
      chosen,
      rank: place < 0 ? null : place + 1,
      params_right: scoresParams ? hasParams(input, expect_params) : undefined,
    };
  });
  const misses = outcomes.filter((outcome) => countsAgainst('accuracy', outcome));
  const bySkill = groupBy(outcomes, ({ expect_skill }) => expect_skill);

  const result: EvalResult = {
    ...method,
    scored: choose ? 'model' : 'retrieval',
    cases: cases.length,
    trigger_copies: runnable.length - cases.length,
    skipped: all.length - runnable.length,
    ...ratesOf(outcomes),
    confusions: [...groupBy(misses, ({ expect_skill, chosen }) => JSON.stringify([expect_skill, chosen]))]
      .map(([pair, { length }]) => ({ expected: JSON.parse(pair)[0], chosen: JSON.parse(pair)[1], count: length }))
      .sort((a, b) => b.count - a.count)
      .slice(0, CONFUSIONS),
    skills: [...skills.values()]
      .filter((state) => isOffered(state))
      .map(({ name }) => {
        const own = bySkill.get(name) ?? [];
        const right = own.filter(({ chosen }) => chosen === name).length;
        return { name, cases: own.length, right, too_few: own.length < ENOUGH_CASES };
      }),
    misses: misses.map(({ query, expect_skill, chosen, rank }) => ({ query, expect_skill, chosen, rank })),
  };
  return { result, outcomes };
}

export const evaluate = async (...given: Parameters<typeof scoreCases>): Promise<EvalResult> =>
  (await scoreCases(...given)).result;
