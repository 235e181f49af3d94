import { propertiesOf } from '@/lib/domain/skill/parameters';
import { isObject, type JsonObject } from '@/lib/util/json';
import { isQuickToSearch } from '@/lib/util/patterns/pattern';
import { wholeWordMatches } from '@/lib/util/patterns/whole-words';
import { escapeRegExp, wholeWordRegExp } from '@/lib/util/regex';

const FORMATS: Record<string, string> = {
  email: '[\\w.+-]+@[\\w-]+(?:\\.[\\w-]+)+',
  date: '\\d{4}-\\d\\d-\\d\\d',
  uuid: '[\\da-fA-F]{8}(?:-[\\da-fA-F]{4}){3}-[\\da-fA-F]{12}',
};

/** Up to eight groups of digits with gaps between them, and the word before them. */
const SPACED = /(?:\b([A-Za-z]+)[\s#:-]{1,3})?\b([A-Za-z]*\d\w*(?:[\s-]{1,3}[A-Za-z]*\d\w*){0,7})/g;

/** The ways to read "ord 2026 0101-0001" as one word, the longest last. The word before counts if the pattern spells it. */
function withoutGaps(text: string, pattern: string): string {
  return [...text.matchAll(SPACED)]
    .flatMap(([, word = '', rest = '']) => {
      const prefix = pattern.toUpperCase().includes(word.toUpperCase()) ? word : '';
      const groups = rest.split(/[\s-]+/);
      return groups.map((_, last) => prefix + groups.slice(0, last + 1).join(''));
    })
    .join(' ');
}

function valuesIn(text: string, { pattern, format, enum: choices }: JsonObject, closesGaps: boolean): unknown[] {
  if (Array.isArray(choices)) {
    const named = choices.filter((choice) =>
      wholeWordRegExp(escapeRegExp(String(choice)).replaceAll('_', '[_ ]'), 'i').test(text),
    );
    return named.length === 1 ? named : [];
  }
  const source = typeof pattern === 'string' ? pattern.replace(/(^|\|)\^|\$(?=$|\|)/g, '$1') : FORMATS[String(format)];
  if (!source) return [];
  const matches = (within: string): string[] =>
    typeof pattern === 'string' && !isQuickToSearch(pattern, within)
      ? wholeWordMatches(source, within)
      : (within.match(wholeWordRegExp(source)) ?? []);
  for (const within of closesGaps ? [text, withoutGaps(text, source)] : [text])
    for (const cased of new Set([within, within.toUpperCase()])) {
      // A loose pattern fits any word, so a value must look like an identifier.
      const found = matches(cased).filter((value) => /[\d@]/.test(value));
      if (found.length) return found;
    }
  return [];
}

/**
 * The parameters whose pattern, format or enum finds values in what somebody wrote. With `closesGaps`, a value may be
 * typed with spaces or hyphens in it.
 */
export function findAllValues(parameters: JsonObject, text: string, closesGaps = false): [string, unknown[]][] {
  const plain = text.normalize('NFKC');
  return Object.entries(propertiesOf(parameters))
    .map(([name, schema]): [string, unknown[]] => [name, isObject(schema) ? valuesIn(plain, schema, closesGaps) : []])
    .filter(([, values]) => values.length);
}

/** For each parameter, the value that was mentioned last. */
export const findValues = (parameters: JsonObject, text: string, closesGaps = false): JsonObject =>
  Object.fromEntries(findAllValues(parameters, text, closesGaps).map(([name, values]) => [name, values.at(-1)]));
