// The SKILL.md that a coding agent gets: its author's file, changed only where the released version says otherwise.

import { Document, isMap, parseDocument } from 'yaml';
import { isSameJson } from '@/lib/domain/skill/content';
import type { Definition } from '@/lib/domain/skill/definition';
import { MAX_AGENT_SKILL_DESCRIPTION } from '@/lib/domain/skill/lint';
import { isObject, type JsonObject } from '@/lib/util/json';
import { isFieldKey } from './fields/aliases';
import { EXTRA_KEYS, extraFrontmatterIn, isOwnMetadata, shortenedTo } from './fields/extra-frontmatter';
import { readMarkdown } from './parsing/frontmatter';
import { foldKey } from './parsing/spelling';
import { LoadError, Reporter } from './problems';
import { nodeOf, YAML_STYLE } from './rewrite';

/** Other tools read only this form. SkillOps also reads a byte-order mark, a comment first, and slips in the YAML. */
const PLAIN_PAGE = /^---\r?\n([\s\S]*?)\r?\n---(?:\r?\n|$)/;
const ONLY_BY_USER = 'disable-model-invocation';

export interface ReleasedPage {
  text: string;
  frontmatter: JsonObject;
}

export const plainText = (text: string): string => text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');

export function keysAsTyped(text: string): JsonObject {
  const options = { file: 'SKILL.md', report: new Reporter(), matters: isFieldKey };
  try {
    const { frontmatter } = readMarkdown(plainText(text), options);
    return Object(frontmatter?.value);
  } catch (error) {
    // An earlier release may have read a file that this one refuses.
    if (error instanceof LoadError) return {};
    throw error;
  }
}

function strictDocument(yaml = ''): Document | null {
  const document = parseDocument(yaml);
  try {
    return !document.errors.length && isMap(document.contents) && document.toJS() ? document : null;
  } catch {
    // A text such as `*urgent` is read as an alias, which fails only here.
    return null;
  }
}

/** The keys that must change, each with its new value. An undefined value removes the key. */
function changesOf(definition: Definition, name: string, typed: JsonObject, strict: JsonObject): JsonObject {
  const changes: JsonObject = {};
  const description = shortenedTo(MAX_AGENT_SKILL_DESCRIPTION, definition.description);
  for (const [key, value] of Object.entries({ name, description })) {
    const given = strict[key];
    const fits = typeof given === 'string' && [...given].length <= MAX_AGENT_SKILL_DESCRIPTION;
    if (!fits || (key === 'name' ? given : given.trim()) !== value) changes[key] = value;
  }
  if (strict[ONLY_BY_USER] === true && !definition.internal) changes[ONLY_BY_USER] = undefined;

  const [written = {}, released = {}] = [extraFrontmatterIn(typed), definition.extra_frontmatter];
  for (const key of EXTRA_KEYS) {
    // A review shows only one of two spellings, so the other must not reach an agent.
    const spellings = Object.keys(strict).filter((one) => foldKey(one) === foldKey(key));
    if (spellings.length < 2 && isSameJson(written[key], released[key])) continue;
    for (const spelling of spellings) changes[spelling] = undefined;
    const own = Object.entries(key === 'metadata' && isObject(typed.metadata) ? typed.metadata : {}).filter(([inner]) =>
      isOwnMetadata(inner),
    );
    changes[key] = own.length ? { ...Object.fromEntries(own), ...Object(released[key]) } : released[key];
  }
  return changes;
}

/** `stored` is the version's SKILL.md, or '' if it has none. `name` is the name of the skill's folder. */
export function releasedPage(stored: string, definition: Definition, name: string): ReleasedPage {
  const typed = keysAsTyped(stored);
  const [head = '', yaml] = PLAIN_PAGE.exec(stored) ?? [];
  const strict = strictDocument(yaml);
  const changes = Object.entries(changesOf(definition, name, typed, strict?.toJS() ?? typed));
  const isUnchanged = strict && !changes.length;
  // Replacing a value would break the aliases that point to it.
  const keepsLayout = strict && (isUnchanged || !/[\s[{,]\*\S/.test(yaml ?? ''));
  const document = keepsLayout ? strict : new Document(typed, { aliasDuplicateObjects: false, compat: ['merge'] });
  for (const [key, value] of changes)
    if (value === undefined) document.delete(key);
    else document.set(key, nodeOf(document, value));

  const rest = stored.slice(head.length);
  const hasSameBody = plainText(rest).trim() === definition.instructions;
  const start = isUnchanged
    ? head.replace(/-$/, hasSameBody ? '-' : '-\n')
    : `---\n${document.toString(YAML_STYLE)}---\n`;
  return { text: start + (hasSameBody ? rest : `\n${definition.instructions}\n`), frontmatter: document.toJS() };
}

/** Whether its author wrote it for a person to start by name. SkillOps reads that key as `internal`. */
export const isStartedByUser = ({ frontmatter }: ReleasedPage): boolean => frontmatter[ONLY_BY_USER] === true;
