// Shows users' text, and changes to it, where no console can.
import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import { isBlank } from '@/lib/domain/skill/content';

const MAX_EDITS = 5000;

/** Spells out the characters that would move a terminal's cursor, or reorder or hide text. */
export const visible = (text: string): string =>
  text.replace(/(?!\t)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);

/** The lines that changed, marked `-` and `+`, with a line around them. */
export function changedLines(before: string, after: string): string[] {
  const areEnded = before.endsWith('\n') && after.endsWith('\n');
  const ended = (text: string) => (areEnded || !text ? text : `${text}\n`);
  const options = { context: 1, maxEditLength: MAX_EDITS };
  const patch = structuredPatch('', '', ended(before), ended(after), '', '', options);
  if (!patch) return ['Too many lines changed to show them.'];
  return patch.hunks.flatMap(({ lines }, index) => (index ? ['...', ...lines] : lines));
}

function textOf(value: unknown): string {
  if (isBlank(value) && value !== false) return '';
  return typeof value === 'string' ? value : stringify(value, { lineWidth: 0 }).trimEnd();
}

/** As `changedLines`, for a field's values. */
export const linesOfChange = (before: unknown, after: unknown): string[] => changedLines(textOf(before), textOf(after));

/** The first `count` lines, and one that says how many are left out. */
export const firstLines = (lines: string[], count: number): string[] =>
  lines.length > count ? [...lines.slice(0, count), `... and ${lines.length - count} more`] : lines;
