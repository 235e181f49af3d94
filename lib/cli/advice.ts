import { createTranslator } from 'use-intl/core';
import { type Finding, lint } from '@/lib/core/lint';
import type { ScannedSkill } from '@/lib/features/loader';
import type { Problem } from '@/lib/features/loader/schema';
import messages from '@/messages/en.json';

/** The lint findings of a folder as warnings, in the console's words. */
export function adviceOn(skills: ScannedSkill[]): (Problem & Pick<Finding, 'rule' | 'strong'>)[] {
  const t = createTranslator({ locale: 'en', messages, namespace: 'lint' });
  const names = new Set(skills.map(({ definition }) => definition.name));
  return skills.flatMap(({ definition, source }) =>
    lint(definition, (name) => names.has(name)).map(({ rule, field, detail, strong }) => ({
      file: source,
      line: null,
      severity: 'warning' as const,
      message: `${strong ? 'CHECK THIS in' : 'Advice on'} ${definition.name}: ${t(rule, { field, detail })}`,
      remedy: null,
      skill: definition.name,
      rule,
      strong,
    })),
  );
}
