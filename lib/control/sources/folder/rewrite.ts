import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Document, isMap, isScalar, type Node, parseDocument, visit } from 'yaml';
import { isBlank, isSameJson } from '@/lib/domain/skill/content';
import type { Definition, EditableField } from '@/lib/domain/skill/definition';
import { isObject, type JsonObject } from '@/lib/util/json';
import { EXTRA_KEYS, isOwnMetadata } from './fields/extra-frontmatter';
import { findFrontmatter } from './parsing/frontmatter';
import { repairYaml } from './parsing/repair-yaml';
import type { PathKey } from './parsing/source-node';
import type { ScannedSkill } from './scan';

export const YAML_STYLE = { lineWidth: 0, flowCollectionPadding: false };

/** Without quotes, a key named `<<` would be read back as YAML's merge. */
export function nodeOf(document: Document, value: unknown): Node {
  const node = document.createNode(value);
  visit(node, {
    Pair(_, { key }) {
      if (isScalar(key) && key.value === '<<') key.type = 'QUOTE_DOUBLE';
    },
  });
  return node;
}

export function markdownOf(fields: object, instructions: string): string {
  return `---\n${new Document(fields, { compat: ['merge'] }).toString(YAML_STYLE)}---\n${instructions && `\n${instructions}\n`}`;
}

/** Changes a file's text, keeping its line ends. */
function editText(file: string, edit: (text: string) => string): void {
  const typed = new TextDecoder().decode(readFileSync(file));
  const text = edit(typed.replace(/\r\n?/g, '\n'));
  writeFileSync(file, typed.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text);
}

/** Changes the keys of a SKILL.md, YAML or JSON file. YAML keeps its comments. */
function editKeys(file: string, edit: (document: Document) => void): void {
  editText(file, (text) => {
    const { start = 0, end = text.length } = (/\.md$/i.test(file) && findFrontmatter(text, file)) || {};
    const typed = text.slice(start, end);
    const strict = parseDocument(typed);
    const document = strict.errors.length ? parseDocument(repairYaml(typed)) : strict;
    if (document.errors.length)
      throw new Error(`${file} cannot be rewritten: ${document.errors[0]?.message.split('\n')[0]}`);
    edit(document);
    if (/\.json$/i.test(file)) return `${JSON.stringify(document.toJS(), null, /^[ \t]+/m.exec(text)?.[0] ?? 2)}\n`;
    return text.slice(0, start) + document.toString(YAML_STYLE) + text.slice(end);
  });
}

function setKey(document: Document, keys: PathKey[], field: string, value: unknown, clears: boolean): void {
  // A schema file is the value as a whole.
  if (!keys.length) {
    document.contents = nodeOf(document, value);
    return;
  }
  const holder = document.getIn(keys.slice(0, -1));
  if (!isMap(holder)) throw new Error(`${field} is inherited through YAML, and must be changed by hand.`);
  if (keys.at(-1) !== field || clears) holder.delete(keys.at(-1));
  if (clears) return;
  const node = nodeOf(document, value);
  const old = holder.get(field, true) as { comment?: string | null } | undefined;
  if (old?.comment?.startsWith(' ')) node.comment = old.comment;
  holder.set(field, node);
}

/** These are separate keys in a file. The version under `metadata` is another field, and stays. */
function setExtraFrontmatter(document: Document, home: PathKey[], { metadata, ...others }: JsonObject = {}): void {
  const typed = home.reduce((value, key) => value[key], document.toJS());
  const own = Object.entries(isObject(typed.metadata) ? typed.metadata : {}).filter(([key]) => isOwnMetadata(key));
  const wanted: JsonObject = {
    ...others,
    metadata: metadata || own.length ? { ...Object.fromEntries(own), ...Object(metadata) } : undefined,
  };
  for (const key of EXTRA_KEYS)
    if (!isSameJson(typed[key], wanted[key]))
      setKey(document, [...home, key], key, wanted[key], wanted[key] === undefined);
}

/** Replaces an instruction skill's unknown frontmatter keys, which are `had` now. */
export function writeOtherKeys({ home }: ScannedSkill, had: JsonObject, wanted: JsonObject): void {
  if (!home) throw new Error('There is no file to hold its frontmatter.');
  editKeys(home.file, (document) => {
    for (const key of Object.keys({ ...had, ...wanted }))
      if (!isSameJson(had[key], wanted[key]))
        setKey(document, [...home.keys, key], key, wanted[key], !Object.hasOwn(wanted, key));
  });
}

/** Writes one field where the skill's folder has it, or else beside its other fields: for a class, in the manifest. */
export function writeField(skill: ScannedSkill, field: EditableField | 'version', definition: Definition): void {
  const { home, addresses, files, root } = skill;
  const value = definition[field];
  if (field === 'instructions') {
    const page = Object.keys(files).find(
      (name) => path.relative(skill.definition.folder, name).toLowerCase() === 'skill.md',
    );
    if (!page) throw new Error('It has no SKILL.md to hold instructions.');
    const file = path.join(root, page);
    editText(file, (text) => `${text.slice(0, findFrontmatter(text, file)?.body ?? 0)}\n\n${value}\n`.trimStart());
    return;
  }
  if (field === 'extra_frontmatter' && home && !addresses[field] && !skill.definition.handler?.class_name) {
    editKeys(home.file, (document) => setExtraFrontmatter(document, home.keys, definition.extra_frontmatter));
    return;
  }
  const address = addresses[field] ?? (home && { ...home, keys: [...home.keys, field] });
  if (!address) throw new Error(`There is no file to hold ${field}.`);
  // Deleting a key from the manifest would bring back the class's own attribute.
  const clears = isBlank(value) && (value === null || value === undefined || !skill.definition.handler?.class_name);
  editKeys(address.file, (document) => setKey(document, address.keys, field, value, clears));
}
