import { codeFiles, deliveredDefinitionFiles, isSameJson } from '@/lib/domain/skill/content';
import type { SkillContent } from '@/lib/domain/skill/definition';
import {
  contentOf,
  type Digest,
  differingParts,
  digestOf,
  isListField,
  listItemsOf,
  type Part,
} from '@/lib/domain/skill/digest';
import { withMarksOf, withSharedMarks } from '@/lib/domain/skill/keep-marks';
import { LEARNT_FIELDS, withLearnt } from '@/lib/domain/skill/learnt';
import { withStepDependencies } from '@/lib/domain/skill/logic-checks';

export interface MergeResult {
  content: SkillContent;
  conflicts: Part[];
  kept: Part[];
}

/** Keeps what either side added, and drops what either removed. The sides conflict only if both changed the order. */
function mergeList(ancestor: string[], ours: string[], theirs: string[]): { items: string[]; conflicts: boolean } {
  const [before, inOurs, inTheirs] = [new Set(ancestor), new Set(ours), new Set(theirs)];
  const orderIn = (list: string[]): string[] => [
    ...new Set(list.filter((item) => before.has(item) && inOurs.has(item) && inTheirs.has(item))),
  ];
  const reorders = (list: string[]): boolean => !isSameJson(orderIn(list), orderIn(ancestor));
  const all = new Set(reorders(theirs) ? [...theirs, ...ours] : [...ours, ...theirs]);
  return {
    items: [...all].filter((item) => !before.has(item) || (inOurs.has(item) && inTheirs.has(item))),
    conflicts: reorders(ours) && reorders(theirs) && !isSameJson(orderIn(ours), orderIn(theirs)),
  };
}

/**
 * Applies what `incoming` changed since `ancestor` to `base`: field by field, and lists item by item. Where both changed
 * the same field, `incoming` wins and the field is listed as a conflict. With no ancestor, the result is `incoming`
 * with what `base` has learnt, since no source holds that.
 */
export function merge(ancestor: Digest | null, base: SkillContent | null, incoming: SkillContent): MergeResult {
  if (!base || !ancestor) {
    const kept = LEARNT_FIELDS.filter((field) => base?.definition[field]);
    const content = base && kept.length && contentOf(withLearnt(incoming.definition, base.definition), incoming.files);
    return { content: content || incoming, conflicts: [], kept };
  }
  const [ours, theirs] = [digestOf(base), digestOf(incoming)];
  const differing = differingParts(ours, theirs);
  const kept = differing.filter((part) => theirs[part] === ancestor[part]);
  const changedByBoth = differing.filter((part) => theirs[part] !== ancestor[part] && ours[part] !== ancestor[part]);

  const definition = { ...incoming.definition };
  for (const part of kept) {
    const fields = part === 'code' ? (['kind', 'folder', 'handler'] as const) : [part];
    for (const field of fields) Object.assign(definition, { [field]: base.definition[field] });
  }
  const conflicts = new Set(changedByBoth);
  for (const list of changedByBoth.filter(isListField)) {
    const before = listItemsOf(ancestor, list);
    if (!before) continue;
    const merged = mergeList(before, base.definition[list], incoming.definition[list]);
    definition[list] = merged.items;
    if (!merged.conflicts) conflicts.delete(list);
  }
  for (const field of (['parameters', 'returns'] as const).filter((one) => conflicts.has(one))) {
    const marked = base.definition[field];
    const schema = withMarksOf(marked, incoming.definition[field]);
    Object.assign(definition, { [field]: schema });
    // There is no conflict if `base` only added marks, and each still has its place.
    const onlyAddedMarks = [incoming.definition[field], null].some((other) => {
      const before = { ...base.definition, [field]: withSharedMarks(marked, other) };
      return digestOf({ definition: before, files: {} })[field] === ancestor[field];
    });
    if (onlyAddedMarks && isSameJson(withSharedMarks(marked, schema), marked)) conflicts.delete(field);
  }
  const withCode = kept.includes('code') ? base : incoming;
  const withPage = theirs.page === ancestor.page ? base : incoming;
  const mergesPage = ours.page && theirs.page && base.definition.folder === incoming.definition.folder;
  const files =
    mergesPage && ours.page !== theirs.page && withPage !== withCode
      ? { ...deliveredDefinitionFiles(withPage), ...codeFiles(withCode) }
      : withCode.files;
  // One side may have dropped a dependency that the other side's steps still call.
  const content = contentOf(withStepDependencies(definition), files);
  return { content, conflicts: [...conflicts], kept };
}
