import path from 'node:path';
import { groupBy } from '@/lib/util/collections';
import { msg } from '@/lib/util/message';
import { type Disk, isWithin } from '../disk';
import type { LoadedSkill } from '../formats/loaded-skill';

/** A class owns its module, since several classes may share a folder. Any other skill owns its folder. */
function ownPathOf({ definition, code }: LoadedSkill): string | undefined {
  return code ? (definition.handler?.class_name ? code.entry : path.dirname(code.entry)) : undefined;
}

export function ownsFile(skill: LoadedSkill, file: string): boolean {
  const own = ownPathOf(skill);
  return own !== undefined && isWithin(file, own);
}

/** Code that is imported from another skill runs without that skill's switch, rules and trace, and as a copy of it. */
export function warnOfImportedSkills(disk: Disk, skills: LoadedSkill[]): void {
  const byPath = groupBy(skills, ownPathOf);
  const ownersOf = (file: string): LoadedSkill[] =>
    disk
      .ancestors(file)
      .map((place) => byPath.get(place))
      .find(Boolean) ?? [];
  for (const skill of skills) {
    for (const { file, place } of skill.code?.imports ?? []) {
      const owners = ownersOf(file);
      const [other] = owners;
      if (!other || owners.includes(skill) || !ownersOf(place.file).includes(skill)) continue;
      // The folder of an outer skill is where its nested skills keep what they share.
      if (ownsFile(other, skill.code?.entry ?? '') && file !== other.code?.entry) continue;
      const { name } = other.definition;
      skill.report.warn(place, msg('code.imports_skill', { name }), msg('remedy.call_or_share', { name }));
    }
  }
}
