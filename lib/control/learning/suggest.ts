import type { EvalContext } from '@/lib/control/evals';
import type { Estimate } from '@/lib/domain/routing/estimate';
import { sha256 } from '@/lib/domain/skill/digest';
import { withoutLearnt } from '@/lib/domain/skill/learnt';
import { isOffered } from '@/lib/domain/skill/resolve';
import { queryKey, withDefinitions } from '@/lib/gateway/routing';
import { groupBy } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { type Message, msg } from '@/lib/util/message';
import { reasonOf } from '@/lib/util/reasons';
import { draftFix, type Fix, type FixTarget, fixTargetOf, type JudgedLabel, kindOf } from './draft';
import { countRight, estimateOf } from './estimate';
import { type Label, readableLabels, usableLabels } from './labels';
import { rewriteDescription } from './rewrite';
import type { Suggestion, SuggestRequest } from './schema';

type CasePart = 'draft' | 'choose' | 'report';

/** Half of the cases are drafted from. The first goes there, so that a single miss gives a suggestion. */
const DEALING_ORDER: CasePart[] = ['draft', 'report', 'draft', 'choose'];

/** Deals each kind of case out in turn, skill by skill, in an order that depends on nothing but the cases. */
function split(target: FixTarget, labels: JudgedLabel[]): Record<CasePart, JudgedLabel[]> {
  const parts: Record<CasePart, JudgedLabel[]> = { draft: [], choose: [], report: [] };
  const ordered = labels
    .map((label) => ({ label, place: `${label.expected} ${sha256(queryKey(label.query))}` }))
    .sort((a, b) => (a.place < b.place ? -1 : 1));
  for (const same of groupBy(ordered, ({ label }) => kindOf(target, label)).values())
    for (const [index, { label }] of same.entries())
      parts[DEALING_ORDER[index % DEALING_ORDER.length] as CasePart].push(label);
  return parts;
}

/** Tries the whole draft, the draft without each of its fields, and no change. Of equally good ones, the first wins. */
async function choose({ decide }: FixTarget, draft: Fix, labels: Label[]): Promise<Fix> {
  const fields = Object.entries(draft);
  if (!fields.length) return draft;
  const smaller = fields.map((left) => Object.fromEntries(fields.filter((field) => field !== left)));
  let best = { fix: draft, right: -1 };
  for (const fix of [draft, ...(fields.length > 1 ? smaller : []), {}]) {
    const right = countRight(labels, await decide(fix, labels));
    if (right > best.right) best = { fix, right };
  }
  return best.fix;
}

/** The cases of other skills count only where the fix or the skill touches them, or they would hide its effect. */
async function measure({ decide, definition }: FixTarget, fix: Fix, labels: Label[]): Promise<Estimate> {
  const [before, after] = [await decide({}, labels), await decide(fix, labels)];
  const counts = (_: unknown, at: number): boolean =>
    before[at] !== after[at] || [labels[at]?.expected, before[at]].includes(definition.name);
  return estimateOf(labels.filter(counts), before.filter(counts), after.filter(counts));
}

/**
 * Drafts a fix for a skill from one part of the cases, chooses what to keep of it on a second part, and measures it on a
 * third. Learnt examples are set aside, because a model that reads the skill's own words does not see them.
 */
export async function suggestFix(
  context: EvalContext,
  { name, against, rewrite }: SuggestRequest,
): Promise<Suggestion> {
  const { router, catalogue, settings } = context;
  const skills = withDefinitions(catalogue.skills, withoutLearnt);
  const unknown = [name, against ?? name].find((one) => !skills.has(one));
  if (unknown) throw new Refusal('not_found', msg('skill.not_found', { name: unknown }));
  const state = skills.get(name);
  if (!state?.stable || !isOffered(state)) throw new Refusal('conflict', msg('learning.not_offered', { name }));
  const { definition, version } = state.stable;
  const target = { ...fixTargetOf(router, skills, definition), against };

  // A query that is already a non-trigger can neither be added again nor measure anything.
  const nonTriggers = new Set(definition.non_triggers.map(queryKey));
  const usable = usableLabels(skills, await readableLabels(context)).usable.filter(
    ({ query }) => !nonTriggers.has(queryKey(query)),
  );
  const decisions = await target.decide({}, usable);
  const parts = split(
    target,
    usable.map((label, at) => ({ ...label, chosen: label.wrongChoice ?? decisions[at] ?? null })),
  );
  const { fix: draft, evidence } = await draftFix(target, parts.draft);
  const notes: Message[] = [];
  if (!Object.keys(draft).length) {
    const hasMisses = parts.draft.some((label) => ['missed', 'false'].includes(kindOf(target, label)));
    notes.push(msg(hasMisses ? 'learning.nothing_to_quote' : 'learning.no_misses', { name }));
  } else if (rewrite && settings.chat)
    try {
      draft.description = await rewriteDescription(settings, definition, evidence);
    } catch (error) {
      notes.push(msg('learning.not_rewritten', { cause: reasonOf(error) }));
    }

  const changes = await choose(target, draft, parts.choose);
  const dropped = Object.keys(draft).filter((field) => !(field in changes));
  return {
    changes,
    from: version,
    estimate: await measure(target, changes, parts.report),
    missed_queries: evidence.missedQueries,
    false_queries: evidence.falseQueries,
    notes: dropped.length ? [...notes, msg('learning.dropped', { fields: dropped })] : notes,
  };
}
