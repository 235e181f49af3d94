import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { groupBy } from '@/lib/core/collections';
import type { JsonObject } from '@/lib/core/json';
import type { Chooser } from '@/lib/features/agent';
import { isOffered } from '@/lib/features/executor';
import { type Ranking, type Router, type Skills, TOP_K } from '@/lib/features/router';
import { type Case, ENOUGH_CASES, type Result } from './schema';

const CONFUSIONS = 10;
const MODEL_CALLS_AT_ONCE = 4;

const plain = (text: string): string =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\p{P}\s]/gu, '');

export function isTrigger(skills: Skills, { query, expect_skill }: Case): boolean {
  return (
    skills
      .get(expect_skill ?? '')
      ?.stable?.definition.triggers.map(plain)
      .includes(plain(query)) ?? false
  );
}

/** A label's "3" matches a model's 3, and letter case is no difference. */
function hasParams(given: JsonObject, expected: JsonObject): boolean {
  const loose = (value: unknown): unknown => (typeof value === 'object' ? value : String(value).trim().toLowerCase());
  return Object.entries(expected).every(([name, value]) => isDeepStrictEqual(loose(given[name] ?? null), loose(value)));
}

export interface Choice {
  chosen: string | null;
  input?: JsonObject;
}

/** Each ranking's final choice: the model's among the candidates, or else the router's own. */
export async function choicesOf(queries: string[], rankings: Ranking[], choose?: Chooser): Promise<Choice[]> {
  if (!choose) return rankings.map(({ decision }) => ({ chosen: decision }));
  const limit = pLimit(MODEL_CALLS_AT_ONCE);
  const asked = rankings.map(({ candidates }, index) =>
    limit(
      choose,
      queries[index] ?? '',
      candidates.map(({ skill }) => skill.definition),
    ),
  );
  return Promise.all(asked).finally(() => limit.clearQueue());
}

const rateOf = <Item>(items: Item[], holds: (item: Item) => boolean): number | null =>
  items.length ? items.filter(holds).length / items.length : null;

export async function evaluate(router: Router, skills: Skills, all: Case[], choose?: Chooser): Promise<Result> {
  // A skill that does not exist is a miss, not a skip: its label is wrong, or it has been lost.
  const runnable = all.filter(({ expect_skill }) => {
    const state = skills.get(expect_skill ?? '');
    return !state || isOffered(state);
  });
  const cases = runnable.filter((one) => !isTrigger(skills, one));
  const queries = cases.map(({ query }) => query);
  const {
    rankings: [rankings = []],
    ...method
  } = await router.replay(
    [skills],
    queries.map((query) => ({ query, top_k: TOP_K })),
  );
  const choices = await choicesOf(queries, rankings, choose);
  const results = cases.map((one, index) => {
    const place =
      rankings[index]?.candidates.findIndex(({ skill }) => skill.definition.name === one.expect_skill) ?? -1;
    const { chosen = null, input = {} } = choices[index] ?? {};
    return { ...one, chosen, input, rank: place < 0 ? null : place + 1, isRight: chosen === one.expect_skill };
  });
  const inScope = results.filter(({ expect_skill }) => expect_skill !== null);
  const misses = results.filter(({ isRight }) => !isRight);
  const bySkill = groupBy(inScope, ({ expect_skill }) => expect_skill);
  const withParams = choose ? inScope.filter(({ isRight, expect_params }) => isRight && expect_params) : [];

  return {
    ...method,
    scored: choose ? 'model' : 'retrieval',
    cases: cases.length,
    trigger_copies: runnable.length - cases.length,
    skipped: all.length - runnable.length,
    hit_at_1: rateOf(inScope, ({ rank }) => rank === 1),
    hit_at_5: rateOf(inScope, ({ rank }) => rank !== null),
    accuracy: rateOf(results, ({ isRight }) => isRight),
    false_trigger_rate: rateOf(
      results.filter(({ expect_skill }) => expect_skill === null),
      ({ isRight }) => !isRight,
    ),
    params_accuracy: rateOf(withParams, ({ input, expect_params }) => hasParams(input, expect_params ?? {})),
    confusions: [...groupBy(misses, ({ expect_skill, chosen }) => JSON.stringify([expect_skill, chosen]))]
      .map(([pair, { length }]) => ({ expected: JSON.parse(pair)[0], chosen: JSON.parse(pair)[1], count: length }))
      .sort((a, b) => b.count - a.count)
      .slice(0, CONFUSIONS),
    skills: [...skills.values()]
      .filter((state) => isOffered(state))
      .map(({ name }) => {
        const own = bySkill.get(name) ?? [];
        return {
          name,
          cases: own.length,
          right: own.filter(({ isRight }) => isRight).length,
          too_few: own.length < ENOUGH_CASES,
        };
      }),
    misses: misses.map(({ query, expect_skill, chosen, rank }) => ({ query, expect_skill, chosen, rank })),
  };
}
