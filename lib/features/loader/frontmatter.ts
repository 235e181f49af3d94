import { isObject } from '@/lib/core/json';
import { Fault } from './problems';
import { type Reading, readYaml, type Source } from './source';

/** Blank lines and comments (a licence, a linter's switch) may come before the opening fence. */
const OPENING = /^(?:\s|<!--(?:(?!-->)[\s\S])*-->)*?( *)-{3,}[^\S\n]*(?:ya?ml)?\n/;

/** Splits a SKILL.md. `frontmatter` is null when the file has none. */
export function readMarkdown(text: string, reading: Reading): { frontmatter: Source | null; body: string } {
  const opening = OPENING.exec(text);
  if (!opening) return { frontmatter: null, body: text.trim() };

  const [before, indent] = opening;
  const linesBefore = before.split('\n').length - 1;
  const place = { file: reading.file, line: linesBefore };
  const rest = text.slice(before.length);
  const fence = (lead: string) => new RegExp(String.raw`^${lead}(?:-{3,}|\.{3})[^\S\n]*$`, 'm').exec(rest);
  const closing = fence(` {0,${indent?.length}}`) ?? fence(' +');
  if (!closing) throw new Fault(place, 'The frontmatter is never closed.', 'Add a line of --- after its last key.');

  // Blank lines stand for what came before, so that line numbers are the file's.
  const yaml = '\n'.repeat(linesBefore) + rest.slice(0, closing.index);
  const frontmatter = readYaml(yaml, 'The frontmatter', reading);
  if (!isObject(frontmatter.value))
    throw new Fault(place, 'The frontmatter holds no keys.', 'Write lines such as `description: What it does`.');
  return { frontmatter, body: rest.slice(closing.index + closing[0].length).trim() };
}
