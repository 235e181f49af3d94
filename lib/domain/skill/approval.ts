// What `requires_approval` means for the skills around it.

import type { Definition } from './definition';
import { variablePaths } from './expressions';
import { KINDS } from './kinds';
import type { Finding } from './lint';
import type { SkillState } from './version';

/** The definitions that may serve a call of a skill. A rollout has two. */
export type DefinitionsOf = (name: string) => Definition[];

export const servingDefinitions = (state: SkillState | undefined): Definition[] =>
  [state?.stable, state?.rollout?.candidate].flatMap((version) => version?.definition ?? []);

/** Without a person's approval, at least some calls of the skill do not run. */
export const asksForApproval = ({ requires_approval, kind }: Definition): boolean =>
  Boolean(requires_approval) && KINDS[kind].isServed;

/** The skill that a flow calls to undo a step of this skill. */
export const undoOf = ({ read_only, undo }: Definition): string[] => (read_only || undo === null ? [] : [undo]);

/**
 * The skills that require approval and that a call of `start` may reach as a step, an undo or a dependency.
 * Approving that call approves these too. A fallback is never among them.
 */
export function coveredBy(start: Definition, definitionsOf: DefinitionsOf): string[] {
  const calledBy = ({ dependencies, steps }: Definition): string[] => [
    ...dependencies,
    ...steps.flatMap(({ skill }) => [skill, ...definitionsOf(skill).flatMap(undoOf)]),
  ];
  const reached = new Set(calledBy(start));
  for (const name of reached) for (const other of definitionsOf(name).flatMap(calledBy)) reached.add(other);
  return [...reached].filter((name) => name !== start.name && definitionsOf(name).some(asksForApproval)).sort();
}

function lookupsOf({ preconditions, requires_approval, dependencies }: Definition): string[] {
  try {
    const read = variablePaths([preconditions, requires_approval]).map(([name]) => name);
    return dependencies.filter((name) => read.includes(name));
  } catch {
    // A rule that cannot be parsed is reported as an error of its own.
    return [];
  }
}

/** Where a skill calls another that requires approval, and its author may not expect what happens then. */
export function approvalFindings(definition: Definition, lookup: (name: string) => Definition | undefined): Finding[] {
  const { kind, steps, dependencies, fallback, requires_approval } = definition;
  const lookups = lookupsOf(definition);
  const stepSkills = steps.flatMap(({ skill }) => lookup(skill) ?? []);
  const called = kind === 'code' && !requires_approval ? dependencies.filter((name) => !lookups.includes(name)) : [];
  const uses: [Finding['rule'], keyof Definition, string[]][] = [
    ['approval_in_step', 'steps', requires_approval === true ? [] : stepSkills.map(({ name }) => name)],
    ['approval_in_undo', 'steps', requires_approval === true ? [] : stepSkills.flatMap(undoOf)],
    ['approval_in_dependency', 'dependencies', called],
    ['approval_in_lookup', 'dependencies', lookups],
    ['approval_in_fallback', 'fallback', fallback === null ? [] : [fallback]],
  ];
  return uses.flatMap(([rule, field, names]) =>
    [...new Set(names)].flatMap((name) => {
      const other = lookup(name);
      return other && asksForApproval(other) ? { rule, field, detail: name, strong: false } : [];
    }),
  );
}
