import path from 'node:path';
import type { Definition } from '@/lib/domain/skill/definition';
import { sha256 } from '@/lib/domain/skill/digest';
import { KINDS } from '@/lib/domain/skill/kinds';
import { logicProblems } from '@/lib/domain/skill/logic-checks';
import { formerToolName } from '@/lib/domain/skill/tool-name';
import { getOrCreate, groupBy } from '@/lib/util/collections';
import { msg } from '@/lib/util/message';
import type { FieldId } from './fields/aliases';
import type { LoadedSkill } from './formats/loaded-skill';
import { closestWord } from './parsing/spelling';
import { didYouMean, quote } from './problems';

const placeOf = ({ written }: LoadedSkill, field: FieldId) => written.fields[field]?.place ?? written.place;

function groupSkills(skills: LoadedSkill[], keyOf: (definition: Definition) => string): LoadedSkill[][] {
  return [...groupBy(skills, ({ definition }) => keyOf(definition)).values()];
}

/** The same for two copies of a skill, wherever each one lies. */
function fingerprint({ definition, files, enabled }: LoadedSkill): string {
  const hashes = Object.values(files).map((file) => file.hash);
  const { folder, handler, ...rest } = definition;
  return sha256(JSON.stringify([rest, handler?.class_name, enabled, hashes.sort()]));
}

/** Keeps one of several identical copies, and none of several different skills that claim one name. */
function withoutDuplicates(skills: LoadedSkill[], skillsDir: string): LoadedSkill[] {
  const fileOf = (skill: LoadedSkill) => path.relative(skillsDir, skill.written.place.file);
  const isDotted = (skill: LoadedSkill) => Number(/(^|\/)\./.test(fileOf(skill)));

  return groupSkills(skills, ({ name }) => name).flatMap((group) => {
    if (group.length === 1) return group;
    if (new Set(group.map(fingerprint)).size === 1) {
      const [kept, ...copies] = group.sort((a, b) => isDotted(a) - isDotted(b)) as [LoadedSkill, ...LoadedSkill[]];
      const message = msg('relations.identical_copy', { file: fileOf(kept), name: quote(kept.definition.name) });
      for (const copy of copies) copy.report.warn(copy.written.place, message, msg('remedy.remove_duplicate'));
      return [kept];
    }
    for (const skill of group) {
      const others = group.slice(0, 4).filter((other) => other !== skill);
      const message = msg('relations.duplicate_name', {
        name: quote(skill.definition.name),
        files: others.map(fileOf).join(' and '),
      });
      skill.report.error(placeOf(skill, 'name'), message, msg('remedy.rename_duplicate'));
    }
    return [];
  });
}

/** The skills from which a cycle can be reached: those that a topological sort leaves over. */
function reachingCycles(skills: Map<string, LoadedSkill>, dependents: Map<string, string[]>): Set<string> {
  const open = new Map<string, number>();
  const peeled: string[] = [];
  for (const [name, { definition }] of skills) {
    open.set(name, definition.dependencies.filter((dependency) => skills.has(dependency)).length);
    if (open.get(name) === 0) peeled.push(name);
  }
  for (const name of peeled) {
    open.delete(name);
    for (const dependent of dependents.get(name) ?? []) {
      open.set(dependent, (open.get(dependent) as number) - 1);
      if (open.get(dependent) === 0) peeled.push(dependent);
    }
  }
  return new Set(open.keys());
}

/** The shortest chain of dependencies from a skill back to itself. */
function cycleThrough(start: string, skills: Map<string, LoadedSkill>): string[] | null {
  const cameFrom = new Map([[start, start]]);
  for (const name of cameFrom.keys()) {
    for (const next of skills.get(name)?.definition.dependencies ?? []) {
      if (next === start) {
        const chain = [start];
        for (let link = name; link !== start; link = cameFrom.get(link) as string) chain.push(link);
        return [...chain, start].reverse();
      }
      if (!cameFrom.has(next)) cameFrom.set(next, name);
    }
  }
  return null;
}

function reportMissing(skill: LoadedSkill, dependency: string, known: Set<string>): void {
  const place = placeOf(skill, 'dependencies');
  const isBroken = known.has(dependency);
  const name = quote(dependency);
  const message = msg(isBroken ? 'relations.dependency_broken' : 'relations.dependency_missing', { name });
  // Instructions call nothing, and published instruction skills list programs here.
  if (!KINDS[skill.definition.kind].acts) {
    skill.report.warn(place, message, msg('remedy.use_compatibility'));
    return;
  }
  const meant = isBroken ? undefined : closestWord(dependency, known);
  const advice = meant ? didYouMean(quote(meant)) : msg('remedy.add_dependency');
  skill.report.error(place, message, isBroken ? msg('remedy.fix_dependency') : advice);
}

function dropUnmetDependencies(skills: Map<string, LoadedSkill>, known: Set<string>): void {
  const dependents = new Map<string, string[]>();
  for (const [name, { definition }] of skills)
    for (const dependency of definition.dependencies)
      getOrCreate(dependents, dependency, (): string[] => []).push(name);

  const cycles = [...reachingCycles(skills, dependents)].map((name) => [name, cycleThrough(name, skills)] as const);
  for (const [name, cycle] of cycles) {
    const skill = skills.get(name);
    if (!skill || !cycle) continue;
    const chain = cycle.length > 12 ? [...cycle.slice(0, 10), '…', name] : cycle;
    const message = msg('relations.cycle', { chain: chain.join(' -> ') });
    skill.report.error(placeOf(skill, 'dependencies'), message, msg('remedy.break_cycle'));
    skills.delete(name);
  }

  const absent = new Set([...dependents.keys()].filter((name) => !skills.has(name)));
  for (const dependency of absent) {
    for (const name of dependents.get(dependency) ?? []) {
      const skill = skills.get(name);
      if (!skill) continue;
      reportMissing(skill, dependency, known);
      if (skill.report.failed) absent.add(name);
    }
  }
  for (const name of absent) skills.delete(name);
}

function dropInvalid(skills: Map<string, LoadedSkill>): void {
  const all = new Map(skills);
  const lookup = (name: string) => all.get(name)?.definition;
  for (const [name, skill] of all) {
    for (const { field, index, severity, message } of logicProblems(skill.definition, lookup)) {
      const { file, line } = placeOf(skill, field);
      skill.report.add(severity, { file, line: skill.written.fields[field]?.itemLines[index ?? -1] ?? line }, message);
    }
    if (skill.report.failed) skills.delete(name);
  }
}

function warnOfBadNames(skills: Map<string, LoadedSkill>): void {
  for (const skill of skills.values()) {
    for (const field of ['undo', 'fallback'] as const) {
      const target = skill.definition[field];
      if (target === null || skills.has(target)) continue;
      const remedy = msg(field === 'fallback' ? 'remedy.name_fallback' : 'remedy.name_loaded_skill');
      const message = msg('relations.target_not_loaded', { field, name: quote(target) });
      skill.report.warn(placeOf(skill, field), message, remedy);
    }
  }
  for (const group of groupSkills([...skills.values()], ({ name }) => formerToolName(name))) {
    if (group.length === 1) continue;
    const names = group.map(({ definition }) => quote(definition.name)).join(' and ');
    for (const skill of group) {
      const message = msg('relations.same_tool_name', { names, tool: formerToolName(skill.definition.name) });
      skill.report.warn(placeOf(skill, 'name'), message, msg('remedy.rename_one'));
    }
  }
}

/** The checks that need all skills at once. `known` also holds the names of those that did not load. */
export function checkRelations(loaded: LoadedSkill[], known: Set<string>, skillsDir: string): LoadedSkill[] {
  const skills = new Map(withoutDuplicates(loaded, skillsDir).map((skill) => [skill.definition.name, skill]));
  dropInvalid(skills);
  dropUnmetDependencies(skills, known);
  warnOfBadNames(skills);
  return [...skills.values()];
}
