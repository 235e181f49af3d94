import { codeFiles } from './content';
import type { Definition, SkillContent } from './definition';

export const TEST_FILE = { node: /\.(test|spec)\.[cm]?[jt]s$/, python: /(^|\/)test_[^/]*\.py$|_test\.py$/ };
export const SCENARIOS_FILE = /(^|\/)scenarios\.ya?ml$/i;

/** The kinds whose logic the team writes itself. */
export const needsTests = ({ kind }: Definition): boolean => kind === 'code' || kind === 'flow';

/** The files in a skill's own folder whose paths match. */
export function ownFiles(content: Omit<SkillContent, 'hash'>, pattern: RegExp): string[] {
  const { folder } = content.definition;
  const isOwn = (file: string): boolean => folder === '.' || file.startsWith(`${folder}/`);
  return Object.keys(codeFiles(content)).filter((file) => isOwn(file) && pattern.test(file));
}

/** Whether a version's own files include unit tests or scenarios. */
export function holdsTests(content: Omit<SkillContent, 'hash'>): boolean {
  const { handler } = content.definition;
  const patterns = handler ? [SCENARIOS_FILE, TEST_FILE[handler.runtime]] : [SCENARIOS_FILE];
  return patterns.some((pattern) => ownFiles(content, pattern).length > 0);
}
