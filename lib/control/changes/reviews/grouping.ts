import type { VersionPlan } from '@/lib/control/changes/proposals';
import { codeFiles } from '@/lib/domain/skill/content';
import { groupBy } from '@/lib/util/collections';

/** This many new skills at once are an import. */
const MIN_IMPORT_SIZE = 5;

/** Plans that share a key go into the same review. */
function groupKeysOf({ name, base, content }: VersionPlan, newNames: Set<string>, breaking: Set<string>): string[] {
  const needed = [name, ...content.definition.dependencies].filter(
    (skill) => newNames.has(skill) || breaking.has(skill),
  );
  const keys = needed.map((skill) => `skill ${skill}`);
  if (!base) return newNames.size >= MIN_IMPORT_SIZE ? [...keys, 'import'] : keys;
  const [had, has] = [codeFiles(base), codeFiles(content)];
  const edited = Object.keys({ ...had, ...has }).filter((path) => had[path]?.hash !== has[path]?.hash);
  return [...keys, ...edited.map((path) => `file ${path} ${had[path]?.hash} ${has[path]?.hash}`)];
}

/** Splits a scan's changes into reviews: one for each edit to a shared file, for an import, or else for each skill. */
export function groupPlans(plans: VersionPlan[]): VersionPlan[][] {
  const newNames = new Set(plans.filter(({ base }) => !base).map(({ name }) => name));
  // A breaking change and the callers that were changed with it work only together.
  const breaking = new Set(plans.filter(({ outline }) => outline.breaking).map(({ name }) => name));
  const keysOf = new Map(plans.map((plan) => [plan, groupKeysOf(plan, newNames, breaking)]));
  const byKey = groupBy(
    [...keysOf].flatMap(([plan, keys]) => keys.map((key) => ({ plan, key }))),
    ({ key }) => key,
  );

  const ungrouped = new Set(plans);
  const groups: VersionPlan[][] = [];
  for (const first of ungrouped) {
    const group = new Set([first]);
    for (const plan of group) {
      ungrouped.delete(plan);
      for (const key of keysOf.get(plan) ?? []) {
        for (const other of byKey.get(key) ?? []) group.add(other.plan);
        byKey.delete(key);
      }
    }
    groups.push([...group]);
  }
  return groups;
}
