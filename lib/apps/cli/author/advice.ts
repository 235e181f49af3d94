import type { ScannedSkill } from '@/lib/control/sources/folder';
import type { Problem } from '@/lib/control/sources/folder/schema';
import { approvalFindings } from '@/lib/domain/skill/approval';
import type { Definition } from '@/lib/domain/skill/definition';
import { type Finding, lint } from '@/lib/domain/skill/lint';
import { lookAlikeParameters, takesAnything } from '@/lib/domain/skill/parameters';
import { providerFindings } from '@/lib/domain/skill/provider-findings';
import { needsTests } from '@/lib/domain/skill/test-files';
import { translatorFor } from '@/lib/util/translator';

/** A finding of lint, or one that needs the whole folder. */
interface FolderFinding extends Partial<Omit<Finding, 'rule'>>, Partial<Pick<Problem, 'file' | 'line'>> {
  rule: Finding['rule'] | 'no_schema' | 'no_tests' | 'module_state' | 'same_parameters';
}

export type Advice = Problem & Pick<FolderFinding, 'rule'> & { strong: boolean };

const refersTo = (one: Definition, { name }: Definition): boolean =>
  one.description.includes(name) || [...one.dependencies, one.undo, one.fallback].includes(name);

/** Two skills that look alike are fine if one of them names the other. */
const isConfusable = (one: Definition, other: Definition): boolean =>
  one !== other && lookAlikeParameters(one, other).length > 0 && !refersTo(one, other) && !refersTo(other, one);

function* findingsOf(
  skill: ScannedSkill,
  offered: Definition[],
  byName: Map<string, Definition>,
): Generator<FolderFinding> {
  const { definition, addresses, hasTests, moduleState } = skill;
  // An author who wrote `read_only: false` has not forgotten the key.
  yield* lint(definition, (name) => byName.has(name)).filter(
    ({ rule }) => rule !== 'looks_like_read' || !('read_only' in addresses),
  );
  yield* providerFindings(definition);
  yield* approvalFindings(definition, (name) => byName.get(name));
  if (needsTests(definition) && takesAnything(definition.parameters)) yield { rule: 'no_schema' };
  if (needsTests(definition) && !hasTests) yield { rule: 'no_tests' };
  for (const { name, file, line } of moduleState) yield { rule: 'module_state', detail: name, file, line };
  const twin = !definition.internal && offered.find((other) => isConfusable(definition, other));
  if (twin) yield { rule: 'same_parameters', detail: twin.name };
}

/** What `skillops validate` adds to the problems of a scan. */
export function adviceOn(skills: ScannedSkill[]): Advice[] {
  const t = translatorFor('en');
  const byName = new Map(skills.map(({ definition }) => [definition.name, definition]));
  const offered = skills.map(({ definition }) => definition).filter(({ internal }) => !internal);
  return skills.flatMap((skill) => {
    const { name } = skill.definition;
    return Array.from(
      findingsOf(skill, offered, byName),
      ({ rule, field = '', detail = '', strong = false, file = skill.source, line = null }) => ({
        file,
        line,
        severity: 'warning' as const,
        message: `${strong ? 'CHECK THIS in' : 'Advice on'} ${name}: ${t(`lint.${rule}`, { field, detail })}`,
        remedy: null,
        skill: name,
        rule,
        strong,
      }),
    );
  });
}
