import { propertiesOf } from '@/lib/domain/skill/parameters';
import { isObject, type JsonObject } from '@/lib/util/json';
import { escapeRegExp, wholeWordRegExp } from '@/lib/util/regex';
import { isPlainPattern, withTimeLimit } from '@/lib/util/time-limit';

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

function valueIn(text: string, { pattern, format, enum: choices }: JsonObject, closesGaps: boolean): unknown {
  if (Array.isArray(choices)) {
    const named = choices.filter((choice) =>
      wholeWordRegExp(escapeRegExp(String(choice)).replaceAll('_', '[_ ]'), 'i').test(text),
    );
    return named.length === 1 ? named[0] : undefined;
  }
  const source = typeof pattern === 'string' ? pattern.replace(/(^|\|)\^|\$(?=$|\|)/g, '$1') : FORMATS[String(format)];
  if (!source) return undefined;
  // A loose pattern fits any word, so a value must look like an identifier. The last one mentioned counts.
  const last = (within: string) => within.match(wholeWordRegExp(source))?.findLast((found) => /[\d@]/.test(found));
  const inAnyCase = (within: string) => last(within) ?? last(within.toUpperCase());
  const find = () => inAnyCase(text) ?? (closesGaps ? inAnyCase(withoutGaps(text, source)) : undefined);
  if (typeof pattern !== 'string' || isPlainPattern(pattern)) return find();
  try {
    return withTimeLimit(find);
  } catch {
    return undefined;
  }
}

/**
 * The parameters whose pattern, format or enum finds a value in what somebody wrote. With `closesGaps`, a value may be
 * typed with spaces or hyphens in it.
 */
export function findValues(parameters: JsonObject, text: string, closesGaps = false): JsonObject {
  const plain = text.normalize('NFKC');
  return Object.fromEntries(
    Object.entries(propertiesOf(parameters))
      .map(([name, schema]) => [name, isObject(schema) ? valueIn(plain, schema, closesGaps) : undefined])
      .filter(([, value]) => value !== undefined),
  );
}
