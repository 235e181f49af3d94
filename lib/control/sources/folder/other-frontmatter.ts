// What an instruction skill's defining files hold beside its fields. No field shows it, but a laptop gets it.

import { Lexer } from 'yaml';
import { deliveredDefinitionFiles } from '@/lib/domain/skill/content';
import type { SkillContent } from '@/lib/domain/skill/definition';
import { sha256 } from '@/lib/domain/skill/digest';
import type { JsonObject } from '@/lib/util/json';
import { isFieldKey } from './fields/aliases';
import { EXTRA_KEYS } from './fields/extra-frontmatter';
import { findFrontmatter } from './parsing/frontmatter';
import { EXPORT_KEY } from './parsing/source-node';
import { foldKey } from './parsing/spelling';
import { keysAsTyped, plainText } from './released-page';

const IN_A_FIELD = new Set([...EXTRA_KEYS, EXPORT_KEY].map(foldKey));

function yamlIn(file: string, text: string): string {
  if (!/\.md$/i.test(file)) return text;
  try {
    const { start = 0, end = 0 } = findFrontmatter(text, file) ?? {};
    return text.slice(start, end);
  } catch {
    return '';
  }
}

/** The unknown keys with their values, and the comments. */
function readOthers(content: SkillContent, blobs: Map<string, Uint8Array>) {
  const entries: [string, unknown][] = [];
  const comments: string[] = [];
  let isExport = false;
  for (const [file, { hash }] of Object.entries(deliveredDefinitionFiles(content))) {
    const yaml = yamlIn(file, plainText(new TextDecoder().decode(blobs.get(hash))));
    // A schema file is one field as a whole.
    const keys = /schema\.\w+$/i.test(file) ? {} : keysAsTyped(`---\n${yaml.replace(/^---.*\n/, '')}\n---`);
    isExport ||= EXPORT_KEY in keys;
    for (const [key, value] of Object.entries(keys))
      if (!isFieldKey(key) && !IN_A_FIELD.has(foldKey(key))) entries.push([key, value]);
    for (const token of new Lexer().lex(yaml)) if (token.startsWith('#')) comments.push(token.trim());
  }
  return { entries, comments, isExport };
}

function othersOf(content: SkillContent, blobs: Map<string, Uint8Array>) {
  const { entries, comments, isExport } = readOthers(content, blobs);
  return { others: new Set([...entries.map((entry) => JSON.stringify(entry)), ...comments]), isExport };
}

export function otherKeysOf(
  content: SkillContent,
  blobs: Map<string, Uint8Array>,
): { keys: JsonObject; isExport: boolean } {
  const { entries, isExport } = readOthers(content, blobs);
  return { keys: Object.fromEntries(entries), isExport };
}

/** The same for the same keys in any order. */
export const hashOfKeys = (keys: JsonObject): string =>
  sha256(
    Object.entries(keys)
      .map((entry) => JSON.stringify(entry))
      .sort()
      .join(),
  ).slice(0, 16);

/** The order of keys, quotes and line ends are no change. Nor is what an export lacks, since an export leaves these out. */
export function changesOtherFrontmatter(
  before: SkillContent,
  after: SkillContent,
  blobs: Map<string, Uint8Array>,
): boolean {
  const [{ others: had }, { others: has, isExport }] = [othersOf(before, blobs), othersOf(after, blobs)];
  return [...has].some((one) => !had.has(one)) || (!isExport && had.size !== has.size);
}
