import type { Definition } from '@/lib/domain/skill/definition';
import { findOrder, INVISIBLE } from '@/lib/domain/skill/lint';
import { clusterQueries, exampleOf, type Router, type SkillMap, withDefinitions } from '@/lib/gateway/routing';
import { groupBy } from '@/lib/util/collections';
import { countRight, type Decisions, decisionsOf } from './estimate';
import type { Label } from './labels';
import { mostUseful } from './most-useful';
import type { FixEvidence } from './rewrite';
import type { Suggestion } from './schema';

export type Fix = Suggestion['changes'];
/** A label, and the skill that an agent chose for it, or else the one that the router decides on. */
export type JudgedLabel = Label & { chosen: string | null };

/** The skill that a fix is for, and the means to try a fix on some cases. */
export interface FixTarget {
  definition: Definition;
  /** The one skill whose confusion with it is to be fixed. */
  against?: string | null;
  skills: SkillMap;
  decide(fix: Fix, labels: Label[]): Promise<Decisions>;
}

export const fixTargetOf = (router: Router, skills: SkillMap, definition: Definition): FixTarget => ({
  definition,
  skills,
  decide: (fix, labels) =>
    decisionsOf(
      router,
      withDefinitions(skills, (one) => (one === definition ? { ...one, ...fix } : one)),
      labels,
    ),
});

const MAX_ADDED = { triggers: 8, non_triggers: 4 };
/** The most queries of each kind that the chat model is shown, and the most rival skills. */
const [MAX_SHOWN, MAX_RIVALS] = [20, 3];
const MAX_QUERY_LENGTH = 300;
/** The space that a removed value leaves before punctuation or between Chinese words, as in "Where is my order ?". */
const GAP = / (?=[,.?!]+(?: |$)|[，。？！、])|(?<=\p{sc=Han}) (?=\p{sc=Han})/gu;

const rivalIn = ({ expected, chosen }: JudgedLabel, name: string): string | null =>
  expected === name ? chosen : expected;

/** Whether the skill missed this case, took it falsely, got it rightly, or has no part in it. */
export function kindOf(
  { definition: { name }, against }: FixTarget,
  label: JudgedLabel,
): 'missed' | 'false' | 'own' | 'other' {
  const isOwn = label.expected === name;
  const isConfused = isOwn !== (label.chosen === name) && (!against || against === rivalIn(label, name));
  if (isOwn) return isConfused ? 'missed' : 'own';
  return isConfused ? 'false' : 'other';
}

/** The queries that may be shown to a model, the most useful first. One that reads like an order is left out. */
function quotable(labels: Label[]): Promise<string[]> {
  const queries = labels.map(({ query }) => exampleOf(query).replace(INVISIBLE, '').replace(GAP, ''));
  const safe = queries.filter((query) => query.length <= MAX_QUERY_LENGTH && !findOrder(query));
  return mostUseful(
    safe.map((query) => ({ query, weight: 1 })),
    MAX_SHOWN,
  );
}

/** A tool's definition shows the end of each list, so the most useful query goes last. */
const appended = (definition: Definition, field: keyof typeof MAX_ADDED, queries: string[]): Fix =>
  queries.length ? { [field]: [...definition[field], ...queries.slice(0, MAX_ADDED[field]).reverse()] } : {};

/** Each new trigger weakens the skill's other texts. So one for each kind of miss is enough, unless more fix more cases. */
async function draftTriggers({ definition, decide }: FixTarget, queries: string[], labels: Label[]) {
  async function attempt(added: string[]): Promise<{ triggers: Fix; decisions: Decisions }> {
    const triggers = appended(definition, 'triggers', added);
    return { triggers, decisions: await decide(triggers, labels) };
  }
  const kinds = await clusterQueries(queries);
  const few = await attempt(kinds.flatMap((kind) => kind.slice(0, 1)));
  if (kinds.length === queries.length) return few;
  const many = await attempt(queries);
  return countRight(labels, many.decisions) > countRight(labels, few.decisions) ? many : few;
}

/** Missed queries become triggers. False queries become non-triggers, and so do those that the new triggers would take. */
export async function draftFix(target: FixTarget, labels: JudgedLabel[]): Promise<{ fix: Fix; evidence: FixEvidence }> {
  const { definition, skills } = target;
  const { name } = definition;
  const missed = labels.filter((label) => kindOf(target, label) === 'missed');
  const missedQueries = await quotable(missed);
  const { triggers, decisions } = await draftTriggers(target, missedQueries, labels);
  const taken = labels.filter(
    (label, at) =>
      kindOf(target, label) === 'false' || (decisions[at] === name && ![label.expected, label.chosen].includes(name)),
  );
  const falseQueries = await quotable(taken);
  const rivals = [...groupBy([...missed, ...taken], (label) => rivalIn(label, name))]
    .sort(([, a], [, b]) => b.length - a.length)
    .flatMap(([rival]) => skills.get(rival ?? '')?.stable?.definition ?? []);
  return {
    fix: { ...triggers, ...appended(definition, 'non_triggers', falseQueries) },
    evidence: { missedQueries, falseQueries, rivals: rivals.slice(0, MAX_RIVALS) },
  };
}
