import { allCases, type EvalContext } from '@/lib/control/evals';
import { authorizeByName } from '@/lib/domain/access/authorize';
import type { Definition } from '@/lib/domain/skill/definition';
import { offeredDefinitions } from '@/lib/domain/skill/resolve';
import { queryKey, type SkillMap } from '@/lib/gateway/routing';
import { groupBy } from '@/lib/util/collections';

/** A case, as far as routing goes. */
export interface Label {
  query: string;
  expected: string | null;
  /** The skill that an agent really chose, if the case came from a miss. */
  wrongChoice: string | null;
}

/** The cases that the actor may read. What is learnt or suggested quotes them. */
export async function readableLabels({ db, actor, catalogue }: EvalContext): Promise<Label[]> {
  const mayRead = authorizeByName(actor, 'read_payloads', catalogue.skills);
  return (await allCases(db))
    .filter(({ expect_skill, wrong_choice }) => mayRead(expect_skill, wrong_choice))
    .map(({ query, expect_skill, wrong_choice = null }) => ({
      query,
      expected: expect_skill,
      wrongChoice: wrong_choice,
    }));
}

const ownersOf = (definitions: Definition[], field: 'triggers' | 'non_triggers') =>
  groupBy(
    definitions.flatMap((one) => one[field].map((text) => ({ key: queryKey(text), name: one.name }))),
    ({ key }) => key,
  );

/**
 * One label for each query that can be learnt from. A query is contradictory if its copies expect different skills, or if
 * an author has said otherwise in a trigger or a non-trigger. A query that is already a trigger teaches nothing.
 */
export function usableLabels(skills: SkillMap, labels: Label[]): { usable: Label[]; contradictory: string[] } {
  const offered = offeredDefinitions(skills.values());
  const names = new Set<string | null>([null, ...offered.map(({ name }) => name)]);
  const [triggers, nonTriggers] = [ownersOf(offered, 'triggers'), ownersOf(offered, 'non_triggers')];
  const result = { usable: [] as Label[], contradictory: [] as string[] };
  for (const [key, copies] of groupBy(labels, ({ query }) => queryKey(query))) {
    const label = copies.find(({ wrongChoice }) => wrongChoice) ?? (copies[0] as Label);
    const isExpected = ({ name }: { name: string }): boolean => name === label.expected;
    const owners = triggers.get(key);
    const disagree = copies.some(({ expected }) => expected !== label.expected);
    if (disagree || nonTriggers.get(key)?.some(isExpected) || (owners && !owners.some(isExpected)))
      result.contradictory.push(...copies.map(({ query }) => query));
    else if (key && !owners && names.has(label.expected)) result.usable.push(label);
  }
  return result;
}
