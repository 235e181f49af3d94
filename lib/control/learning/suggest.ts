import type { EvalContext } from '@/lib/control/evals';
import type { Definition } from '@/lib/domain/skill/definition';
import { sha256 } from '@/lib/domain/skill/digest';
import { withoutLearnt } from '@/lib/domain/skill/learnt';
import { findOrder, INVISIBLE } from '@/lib/domain/skill/lint';
import { isOffered } from '@/lib/domain/skill/resolve';
import { queryKey, withDefinitions, withoutIdentifiers } from '@/lib/gateway/routing';
import type { Settings } from '@/lib/platform/settings';
import { groupBy } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { type Localizable, msg } from '@/lib/util/message';
import { reasonOf } from '@/lib/util/reasons';
import { countRight, decisionsOf, estimateOf } from './estimate';
import { allLabels, type Label, usableLabels } from './labels';
import { mostUseful } from './most-useful';
import { type RewriteEvidence, rewriteDescription } from './rewrite';
import type { Suggestion, SuggestRequest } from './schema';

type Changes = Suggestion['changes'];
/** A label, and the skill that was really chosen for it, or else the one that the router decides on. */
type Judged = Label & { chosen: string | null };
type CasePart = 'draft' | 'choose' | 'report';

/** Half of the cases are drafted from. The first goes there, so that a single miss gives a suggestion. */
const DEALING_ORDER: CasePart[] = ['draft', 'report', 'draft', 'choose'];
const MAX_ADDED = { triggers: 8, non_triggers: 4 };
/** The most queries of each kind that the chat model is shown, and the most rival skills. */
const [MAX_SHOWN, MAX_RIVALS] = [20, 3];
const MAX_QUERY_LENGTH = 300;

/** Deals each kind of case out in turn, in an order that depends on nothing but the queries. */
function split(labels: Judged[], kindOf: (label: Judged) => string): Record<CasePart, Judged[]> {
  const parts: Record<CasePart, Judged[]> = { draft: [], choose: [], report: [] };
  const shuffled = labels
    .map((label) => [sha256(queryKey(label.query)), label] as const)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  for (const same of groupBy(shuffled, ([, label]) => kindOf(label)).values())
    for (const [index, [, label]] of same.entries())
      parts[DEALING_ORDER[index % DEALING_ORDER.length] as CasePart].push(label);
  return parts;
}

/** The queries that may be shown to a model, the most useful first. One that reads like an order is left out. */
function quotable(labels: Label[]): Promise<string[]> {
  const queries = labels.map(({ query }) => withoutIdentifiers(query).replace(INVISIBLE, ''));
  const safe = queries.filter((query) => query.length <= MAX_QUERY_LENGTH && !findOrder(query));
  return mostUseful(
    safe.map((query) => ({ query, weight: 1 })),
    MAX_SHOWN,
  );
}

async function draft(
  settings: Settings,
  definition: Definition,
  evidence: RewriteEvidence,
  rewrite: boolean,
): Promise<{ changes: Changes; notes: Localizable[] }> {
  const changes: Changes = {};
  // A tool's definition shows the end of each list, so the most useful query goes last.
  for (const [field, queries] of [
    ['triggers', evidence.missed],
    ['non_triggers', evidence.wronglyTaken],
  ] as const)
    if (queries.length) changes[field] = [...definition[field], ...queries.slice(0, MAX_ADDED[field]).reverse()];
  if (!rewrite || !settings.chat) return { changes, notes: [] };
  try {
    const description = await rewriteDescription(settings, definition, evidence);
    return { changes: description === definition.description ? changes : { description, ...changes }, notes: [] };
  } catch (error) {
    return { changes, notes: [msg('learning.not_rewritten', { cause: reasonOf(error) })] };
  }
}

/** The whole draft, then the draft without each of its fields, then no change. Of equally good ones the first is kept. */
function optionsOf(changes: Changes): Changes[] {
  const fields = Object.entries(changes);
  const smaller = fields.map((left) => Object.fromEntries(fields.filter((field) => field !== left)));
  return [changes, ...smaller, ...(fields.length > 1 ? [{}] : [])];
}

/**
 * Drafts a fix for a skill from one part of the cases, chooses what to keep of it on a second part, and measures it on a
 * third. Learnt examples are set aside, because a model that reads the skill's own words does not see them.
 */
export async function suggestFix(
  context: EvalContext,
  { name, against, rewrite }: SuggestRequest,
): Promise<Suggestion> {
  const { db, router, catalogue, settings } = context;
  const skills = withDefinitions(catalogue.skills, withoutLearnt);
  const unknown = [name, against ?? name].find((one) => !skills.has(one));
  if (unknown) throw new Refusal('not_found', msg('skill.not_found', { name: unknown }));
  const state = skills.get(name);
  if (!state?.stable || !isOffered(state)) throw new Refusal('conflict', msg('learning.not_offered', { name }));
  const { definition, version } = state.stable;
  const decide = (changes: Changes, labels: Label[]) =>
    decisionsOf(
      router,
      withDefinitions(skills, (one) => (one === definition ? { ...one, ...changes } : one)),
      labels,
    );

  const { usable } = usableLabels(skills, await allLabels(db));
  const decisions = await decisionsOf(router, skills, usable);
  const judged = usable.map((label, index) => ({ ...label, chosen: label.wrongChoice ?? decisions[index] ?? null }));
  const rivalIn = ({ expected, chosen }: Judged): string | null => (expected === name ? chosen : expected);
  function kindOf(label: Judged): 'missed' | 'false' | 'own' | 'other' {
    const isConfused =
      (label.expected === name) !== (label.chosen === name) && (against ?? rivalIn(label)) === rivalIn(label);
    if (label.expected === name) return isConfused ? 'missed' : 'own';
    return isConfused ? 'false' : 'other';
  }
  const parts = split(judged, kindOf);
  const [missed = [], wronglyTaken = []] = ['missed', 'false'].map((kind) =>
    parts.draft.filter((one) => kindOf(one) === kind),
  );
  const rivals = [...groupBy([...missed, ...wronglyTaken], rivalIn)]
    .sort(([, a], [, b]) => b.length - a.length)
    .flatMap(([rival]) => skills.get(rival ?? '')?.stable?.definition ?? []);
  const evidence = {
    missed: await quotable(missed),
    wronglyTaken: await quotable(wronglyTaken),
    rivals: rivals.slice(0, MAX_RIVALS),
  };
  const drafted =
    evidence.missed.length + evidence.wronglyTaken.length
      ? await draft(settings, definition, evidence, rewrite)
      : {
          changes: {},
          notes: [
            msg(missed.length + wronglyTaken.length ? 'learning.nothing_to_quote' : 'learning.no_misses', { name }),
          ],
        };

  let best = { changes: drafted.changes, right: -1 };
  for (const changes of optionsOf(drafted.changes)) {
    const right = countRight(parts.choose, await decide(changes, parts.choose));
    if (right > best.right) best = { changes, right };
  }
  const dropped = Object.keys(drafted.changes).filter((field) => !(field in best.changes));

  // The cases of other skills count only where the change touches them, or they would hide its effect.
  const [before, after] = [await decide({}, parts.report), await decide(best.changes, parts.report)];
  const concerns = (_: unknown, at: number): boolean =>
    [parts.report[at]?.expected, before[at], after[at]].includes(name) || before[at] !== after[at];
  return {
    changes: best.changes,
    from: version,
    estimate: estimateOf(parts.report.filter(concerns), before.filter(concerns), after.filter(concerns)),
    missed_queries: evidence.missed,
    false_queries: evidence.wronglyTaken,
    notes: [...drafted.notes, ...(dropped.length ? [msg('learning.dropped', { fields: dropped })] : [])],
  };
}
