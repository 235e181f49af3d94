import { isObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { LoadError } from '../problems';
import { type ParseOptions, readYaml } from './read-data';
import { lineAt, type SourceNode } from './source-node';

/** Blank lines and comments (a licence, a linter's switch) may come before the opening fence. */
const OPENING = /^(?:\s|<!--(?:(?!-->)[\s\S])*-->)*?( *)-{3,}[^\S\n]*(?:ya?ml)?\n/;

/** Where the frontmatter's text starts and ends, and where the body starts; null if the file has no frontmatter. */
export function findFrontmatter(text: string, file: string): { start: number; end: number; body: number } | null {
  const opening = OPENING.exec(text);
  if (!opening) return null;
  const [{ length: start }, indent] = opening;
  const fence = (lead: string) => new RegExp(String.raw`^${lead}(?:-{3,}|\.{3})[^\S\n]*$`, 'm').exec(text.slice(start));
  const closing = fence(` {0,${indent?.length}}`) ?? fence(' +');
  if (closing) return { start, end: start + closing.index, body: start + closing.index + closing[0].length };
  const place = { file, line: lineAt(text, start) - 1 };
  throw new LoadError(place, msg('syntax.frontmatter_unclosed'), msg('remedy.close_frontmatter'));
}

/** Splits a SKILL.md. `frontmatter` is null when the file has none. */
export function readMarkdown(text: string, options: ParseOptions): { frontmatter: SourceNode | null; body: string } {
  const found = findFrontmatter(text, options.file);
  if (!found) return { frontmatter: null, body: text.trim() };

  // Padding with blank lines keeps the file's line numbers.
  const line = lineAt(text, found.start) - 1;
  const yaml = '\n'.repeat(line) + text.slice(found.start, found.end);
  const frontmatter = readYaml(yaml, msg('syntax.the_frontmatter'), options);
  if (isObject(frontmatter.value)) return { frontmatter, body: text.slice(found.body).trim() };
  throw new LoadError({ file: options.file, line }, msg('syntax.frontmatter_empty'), msg('remedy.add_keys'));
}
