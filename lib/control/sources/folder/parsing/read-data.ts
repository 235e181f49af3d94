// Reads YAML and JSON as people type them.

import {
  type Document,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  type Pair,
  parseDocument,
  Scalar,
  visit,
} from 'yaml';
import { keepPlaceholders } from '@/lib/domain/skill/yaml-placeholders';
import { messageOf } from '@/lib/util/errors';
import { type Localizable, type Message, msg } from '@/lib/util/message';
import type { Disk } from '../disk';
import { LoadError, quote, type Reporter } from '../problems';
import { hasLooseBullets, repairYaml } from './repair-yaml';
import { EXPORT_KEY, lineAt, type PathKey, SourceNode } from './source-node';
import { foldKey } from './spelling';

const PROSE = /^(description|summary|(non)?triggers|example|humanizedparams|fallbackmessage)$/;
const TEXT = /^(name|version|title|tags|dependencies|group|owner|undo|fallback|pattern)$/;
const STRING_VALUES = /^(enum|values|choices|options|default|const)$/;

const keyOf = (pair: Pair) => String(isScalar(pair.key) ? (pair.key.source ?? pair.key.value) : pair.key);

function parse(text: string): Document {
  return parseDocument(text, { uniqueKeys: false, merge: true, prettyErrors: false, logLevel: 'silent' });
}

/** Undoes YAML's silent changes to text: `1.10` read as a number, `order #12` cut at a comment, `[Beta]` as a list. */
function keepAsTyped(document: Document, text: string): void {
  visit(document, {
    Pair(_, pair, ancestors) {
      const key = foldKey(keyOf(pair));
      const { value } = pair;
      // A plain value cannot be merged, so in `<<: string` the key is a name.
      if (key === '<<' && isScalar(value))
        pair.key = Object.assign(new Scalar(key), { type: Scalar.QUOTE_DOUBLE, range: (pair.key as Node).range });
      if (key === 'remote' && isMap(value) && value.has('url')) keepPlaceholders(value);
      const holder = ancestors.at(-1);
      const inStringSchema = isMap(holder) && /^str(ing)?$/.test(String(holder.get('type'))) && STRING_VALUES.test(key);
      // An export writes these back, and `[file]` must stay a hint and `1.10` a version.
      const isHint = key === 'argumenthint' && isSeq(value) && value.flow;
      if (isHint && value.range) pair.value = new Scalar(text.slice(value.range[0], value.range[1]));
      for (const { value: inner } of key === 'metadata' && holder === document.contents && isMap(value)
        ? value.items
        : [])
        if (isScalar(inner) && typeof inner.value === 'number' && String(inner.value) !== inner.source)
          inner.value = inner.source;
      if (!isNode(value) || !(PROSE.test(key) || TEXT.test(key) || inStringSchema)) return;

      if (key === 'description' && holder === document.contents && isSeq(value) && value.flow && value.range) {
        if (!text.slice(value.range[0]).startsWith('["'))
          pair.value = new Scalar(text.slice(value.range[0], value.range[1]));
        return;
      }
      // `[退货，换货]`: YAML knows only the ASCII comma.
      const [only, second] = isSeq(value) && value.flow ? value.items : [];
      if (!second && isScalar(only) && only.type === 'PLAIN' && /[，、]/.test(String(only.value))) pair.value = only;
      for (const node of isSeq(value) ? value.items : [value]) {
        if (!isScalar(node) || node.type !== 'PLAIN' || node.value === null || !node.range) continue;
        if (typeof node.value === 'number' || inStringSchema) node.value = node.source;
        if (!PROSE.test(key) || typeof node.value !== 'string') continue;
        const rest = /^ #[^\s#].*/.exec(text.slice(node.range[1], node.range[2]))?.[0] ?? '';
        node.value = `${node.tag?.startsWith('!') ? `${node.tag} ` : ''}${node.value}${rest}`;
      }
    },
  });
}

function offsetOf(document: Document, keys: PathKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const key of keys) {
    const child = isMap(node) ? node.items.find((pair) => keyOf(pair) === key) : isSeq(node) && node.items[Number(key)];
    if (!child) break;
    offset = ((isPair(child) ? child.key : child) as Node | null)?.range?.[0] ?? offset;
    node = isPair(child) ? child.value : child;
  }
  return offset;
}

export interface ParseOptions {
  file: string;
  report: Reporter;
  /** Whether SkillOps uses a top-level key. A syntax error under any other key is only a warning. */
  matters(key: string): boolean;
  /** The file is a list of skills, so a syntax error drops only its own entry. */
  isList?: boolean;
}

interface ParseError {
  offset: number;
  message: Localizable;
}

/** One key with two values: there is no telling which the author means. */
function repeatedKey(document: Document, { matters }: ParseOptions): ParseError | undefined {
  let mistake: ParseError | undefined;
  visit(document, {
    Map(_, map, ancestors) {
      const seen = new Map<string, Pair>();
      for (const pair of map.items) {
        const key = keyOf(pair);
        const earlier = seen.get(key);
        seen.set(key, pair);
        if (!earlier || key === '<<' || String(earlier.value) === String(pair.value)) continue;
        if (!matters(keyOf(ancestors.find(isPair) ?? pair))) continue;
        const message = msg('syntax.duplicate_key', { key: quote(key) });
        mistake ??= { offset: (pair.key as Node).range?.[0] ?? 0, message };
      }
    },
  });
  return mistake;
}

function firstError(document: Document, options: ParseOptions): ParseError | undefined {
  const [error] = document.errors;
  let mistake = error && { offset: error.pos[0], message: error.message };
  visit(document, {
    Alias(_, alias) {
      if (alias.resolve(document)) return;
      mistake ??= { offset: alias.range?.[0] ?? 0, message: `*${alias.source} names no anchor` };
    },
  });
  return mistake ?? repeatedKey(document, options);
}

function toSource(document: Document, text: string, file: string): SourceNode {
  if (!document.has(EXPORT_KEY)) keepAsTyped(document, text);
  // Through JSON, so that a value which holds itself fails here, and nothing but JSON goes further.
  const value: unknown = JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: 2000 }) ?? {}));
  // A manifest may have thousands of entries, so the lines are counted once.
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  const locate = (keys: PathKey[]) => ({ file, line: lines.linePos(offsetOf(document, keys)).line });
  return new SourceNode(value, locate, { file, keys: [] });
}

/** Blanks out the entry that has the error. Returns null if the file needs that entry. */
function withoutEntry(text: string, error: LoadError, { report, matters, isList }: ParseOptions): string | null {
  const lines = text.split('\n');
  const dash = isList && /^ *- /m.exec(text)?.[0];
  const opens = (line: string) => (dash ? line.startsWith(dash) : /^[\w-]+:/.test(line));
  const start = lines.findLastIndex((line, index) => index < (error.place.line ?? 0) && opens(line));
  const key = lines[start]?.split(':')[0];
  if (key === undefined || (!dash && matters(key))) return null;
  if (dash) report.caught(error, error.place.file);
  else report.warn(error.place, msg('syntax.value_skipped', { key: quote(key) }), error.remedy);
  const end = lines.findIndex((line, index) => index > start && (opens(line) || /^[^\s#\]}-]/.test(line)));
  return lines.fill('', start, end < 0 ? undefined : end).join('\n');
}

const MAX_SKIPPED_ENTRIES = 10;

/** Reads YAML as people type it. `what` names the text in messages. */
export function readYaml(typed: string, what: Message, options: ParseOptions): SourceNode {
  const { file } = options;
  const strict = parse(typed);
  const isClean = !firstError(strict, options) && !isScalar(strict.contents) && !hasLooseBullets(typed);
  if (isClean) return toSource(strict, typed, file);
  const conflict = typed.search(/^<{7} /m);
  if (conflict >= 0) {
    const place = { file, line: lineAt(typed, conflict) };
    throw new LoadError(place, msg('syntax.merge_conflict', { what }), msg('remedy.resolve_conflict'));
  }

  // Beside deeper lines that have spaces, nothing says which level a tab stands for.
  const tab = /^ {3}/m.test(typed) ? typed.search(/^ *\t[ \t]*\S/m) : -1;
  if (tab >= 0)
    options.report.warn({ file, line: lineAt(typed, tab) }, msg('syntax.mixed_tabs'), msg('remedy.use_spaces'));

  // A closing `---` would start a second document.
  let text = repairYaml(typed.replace(/\n---\s*$/, ''));
  for (let skipped = 0; ; skipped++) {
    const document = parse(text);
    const mistake = firstError(document, options);
    if (!mistake) return toSource(document, text, file);
    const place = { file, line: lineAt(text, Math.min(mistake.offset, text.trimEnd().length)) };
    const remedy = msg('remedy.check_yaml');
    const error = new LoadError(place, msg('syntax.bad_yaml', { what, cause: mistake.message }), remedy);
    const rest = skipped < MAX_SKIPPED_ENTRIES ? withoutEntry(text, error, options) : null;
    if (rest === null) throw error;
    text = rest;
  }
}

const JSON_STRING = String.raw`"(?:[^"\\\n]|\\.)*"`;
const JSON_COMMENT = new RegExp(String.raw`(${JSON_STRING})|//.*|/\*[^]*?\*/`, 'g');
const TRAILING_COMMA = new RegExp(String.raw`(${JSON_STRING})|,(?=\s*[\]}])`, 'g');

/** V8 says where JSON goes wrong by a position, or by quoting up to ten characters on each side. */
function jsonError(message: string, text: string): { cause: string; offset: number } {
  const [, token, cut, excerpt] =
    /^(Unexpected token '.+?'), (\.{3})?"(.*)"(?:\.{3})? is not valid JSON$/s.exec(message) ?? [];
  if (token && excerpt)
    return { cause: token, offset: text.indexOf(token.at(-2) as string, text.indexOf(excerpt) + (cut ? 10 : 0)) };
  const [cause = message, position] = message.split(/(?: in JSON)? at position /);
  return { cause, offset: position ? Number.parseInt(position, 10) : text.length };
}

/** Reads JSON, with the comments and trailing commas that editors allow. Truncated JSON is an error. */
function readJson(typed: string, options: ParseOptions): SourceNode {
  const blank = (match: string, string?: string) => string ?? match.replace(/[^\n]/g, ' ');
  const text = typed.replace(JSON_COMMENT, blank).replace(TRAILING_COMMA, blank);
  // JSON is YAML too, and that parser gives each value's position.
  const document = parse(text.replaceAll('\t', ' '));
  try {
    JSON.parse(text);
  } catch (error) {
    const { cause, offset } = jsonError(messageOf(error), text);
    const line = lineAt(text, Math.min(offset, text.trimEnd().length));
    throw new LoadError({ file: options.file, line }, msg('syntax.bad_json', { cause }), msg('remedy.check_json'));
  }
  const mistake = repeatedKey(document, options);
  if (!mistake) return toSource(document, text, options.file);
  const place = { file: options.file, line: lineAt(text, mistake.offset) };
  throw new LoadError(place, msg('syntax.ambiguous_json', { cause: mistake.message }), msg('remedy.keep_one_of_two'));
}

/** Reads a `.json` or `.yaml` file. */
export function readDataFile(disk: Disk, options: ParseOptions): SourceNode {
  const text = disk.text(options.file);
  return /\.json$/i.test(options.file) ? readJson(text, options) : readYaml(text, msg('syntax.the_file'), options);
}
