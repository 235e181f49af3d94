import { parseDocument } from 'yaml';
import { foldKey } from './spelling';

const KEY = String.raw`[\p{L}_$][\p{L}\p{N}_$.-]*`;
/** Indentation with any list dashes, then an optional `key: `, then the value. */
const LINE = new RegExp(`^( *(?:- +)*)(?:(${KEY}) *:(?: +|$))?(.*)$`, 'u');
/** `key:value`, or a key that ends in the full-width colon of a Chinese keyboard. */
const KEY_WITHOUT_SPACE = /^( *(?:- +)?[A-Za-z_][\w-]*)(?:： *|:(?=[^\s/:]))/;
const STARTS_ENTRY = new RegExp(`^ *(#|- |["']?${KEY}["']? *[:：])`, 'u');
/** A list item as Markdown or a word processor has it, or a dash with no space after it. */
const BULLET = /^( *)(?:-(?=[\p{L}"'])|\* |• ?)/u;
const BLOCK_HEADER = /^[|>][\d+-]{0,2}\s*(#.*)?$/;
const PROSE_KEYS = new Set(['description', 'summary', 'example', 'humanizedparams', 'fallbackmessage']);

/** YAML silently reads such a list as one long sentence. */
export const hasLooseBullets = (text: string) => /: *\n\s*(-\p{L}|•)/u.test(text);

const indentOf = (line: string) => line.search(/\S|$/);

function isReadable(value: string, wholeText: string): boolean {
  const alias = /^\*(\S*)/.exec(value);
  if (alias) return wholeText.includes(`&${alias[1]}`) && !/\s/.test(value.trim());
  return parseDocument(`key: ${value}`).errors.length === 0;
}

/** Quotes a value that is not valid YAML, after removing the author's own quotes or `>`. */
function asQuoted(lines: string[]): string {
  const text = lines
    .map((line) => line.trim())
    .join(' ')
    .replace(/^[|>][+-]? /, '')
    .trim();
  const [, mark, inner = ''] = /^(["'])(.*)\1$/.exec(text) ?? [];
  // In `"Yes" or "No"` the first and last quotes are not a pair.
  const isWrapped = mark !== undefined && !new RegExp(String.raw`^[^${mark}]*[^\s\\(${mark}]${mark}[\s,]`).test(inner);
  return JSON.stringify(isWrapped ? inner.replaceAll(`\\${mark}`, mark) : text);
}

/** `["a", b: c?]` with items that YAML refuses. */
function asQuotedList(value: string): string | null {
  const inner = /^\[([^[\]{}]*)\]$/.exec(value.trim())?.[1];
  const items = inner?.match(/\s*("[^"]*"|'[^']*')\s*(?=,|$)|[^,]+/g);
  return items ? `[${items.map((item) => asQuoted([item])).join(', ')}]` : null;
}

/** The index after the last line of the value that starts on line `start`. */
function endOfValue(lines: string[], start: number, column: number, isProse: boolean): number {
  let end = start + 1;
  for (let index = end; index < lines.length; index++) {
    const line = lines[index] as string;
    if (line.trim() === '') continue;
    const wrapsUnindented = isProse && index === end && !STARTS_ENTRY.test(line);
    const closesBracket = /^ *[\]}],? *$/.test(line);
    if (indentOf(line) <= column && !wrapsUnindented && !closesBracket) break;
    end = index + 1;
  }
  return end;
}

/**
 * Rewrites what people type and YAML refuses: tabs, a colon or stray quotes in a sentence, a value that starts with a
 * symbol, a line wrapped without indentation. Every line keeps its number, and what is still unclear stays as it is.
 */
export function repairYaml(text: string): string {
  const lines = text
    .split('\n')
    .map((line) => line.replace(/^[\s-]+/, (lead) => lead.replace(/[\t\u3000]/g, '  ').replace(/\s/g, ' ')));

  for (let index = 0; index < lines.length; index++) {
    const typed = (lines[index] as string).replace(/^( *(?:- +)?[\w-]+:)\s/, '$1 ').replace(BULLET, '$1- ');
    const line = typed.replace(KEY_WITHOUT_SPACE, (whole, key) => (key.includes('- ') ? whole : `${key}: `));
    lines[index] = line;
    const [, lead = '', key, value = ''] = LINE.exec(line) ?? [];
    if (key === undefined && !lead.includes('-')) continue;

    const isProse = key !== undefined && PROSE_KEYS.has(foldKey(key));
    const opensBlock = value === '' || value.startsWith('#') || /^&\S+$/.test(value);
    if (opensBlock && !(isProse && lead === '')) continue;
    const column = key === undefined ? lead.lastIndexOf('-') : lead.length;
    const end = endOfValue(lines, index, column, isProse);
    const parts = [value, ...lines.slice(index + 1, end)];

    const candidate = [value, ...parts.slice(1).map((part) => part.slice(Math.min(column, indentOf(part))))].join('\n');
    if (!isReadable(candidate, text)) {
      // Under a short value, a deeper `key: value` is an indentation mistake, not more of the sentence.
      const swallowsKeys = !isProse && !BLOCK_HEADER.test(value) && parts.slice(1).some((p) => STARTS_ENTRY.test(p));
      if (swallowsKeys && !/^[[{]/.test(value)) {
        if (!isReadable(value, text)) lines[index] = line.slice(0, line.length - value.length) + asQuoted([value]);
        continue;
      }
      const isStructure = !isProse && /^[[{]/.test(value) && !/^\[[^\]]*\] +\S/.test(value);
      const repaired = isStructure ? asQuotedList(parts.join(' ')) : asQuoted(parts);
      if (repaired !== null) {
        lines.fill('', index + 1, end);
        lines[index] = `${line.slice(0, line.length - value.length).trimEnd()} ${repaired}`;
      }
    }
    index = end - 1;
  }
  return lines.join('\n');
}
