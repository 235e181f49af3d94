import { mapValues } from '@/lib/util/collections';
import type { Language } from '@/lib/util/message';
import english from '@/messages/en/server';
import phrases from '@/messages/zh-CN/phrases.json' with { type: 'json' };
import chinese from '@/messages/zh-CN/server.json' with { type: 'json' };

// A call's error is stored as the English that its model received, with no code for its text. So the console finds our
// phrases in that English and translates them. The words between them, such as a handler's own message, stay.
//
// In a phrase, `{name}` is one word, `{part}` is one of `parts`, and any other placeholder is a piece of one sentence.

const PLACEHOLDER = /\{(\w+)\}/;
const WORD = '[^\\s。：，（]{1,300}';
const PIECE = '(?:(?![.?] )[^\\n。]){1,1000}?';
const CLAUSE_START = '(?<=^|[.?:;] |[\\n。？：])';
const FIRST_PIECE = '(?:(?![.?:;] )[^\\n。：]){1,1000}?';

function patternOf(phrase: string): string {
  const pieces = phrase.split(PLACEHOLDER);
  const literalAt = (index: number) => String(pieces[index]).replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
  const patterns = pieces.map((piece, index) => {
    if (index % 2 === 0) return literalAt(index);
    const group = `(?<${piece}>${piece === 'name' ? WORD : index === 1 && phrase[0] === '{' ? FIRST_PIECE : PIECE})`;
    // A lookahead is never tried again. Without it, a text could make several placeholders try every way to share it.
    return index < pieces.length - 2 ? `(?=${group}${literalAt(index + 1)})\\k<${piece}>` : group;
  });
  return patterns.join('');
}

/** A phrase that begins with a placeholder must begin a clause, or "The printer is switched off." would be ours. */
const inText = (phrase: string) =>
  new RegExp(`${phrase[0] === '{' ? CLAUSE_START : '(?<!\\w)'}${patternOf(phrase)}(?![\\w"$])(?<space> ?)`, 'g');

const compile = (table: Record<string, string>, toRegExp: (phrase: string) => RegExp) =>
  Object.entries(table).map(([phrase, translation]) => ({
    literals: phrase.split(/\{\w+\}/),
    pattern: toRegExp(phrase),
    translation,
  }));

/** These messages have a code, and lose it when a call's error quotes them. */
const QUOTED = (['key_none', 'key_missing', 'key_wrong', 'value_lost'] as const).map((code) => [
  english.secret[code],
  chinese.secret[code],
]);
const SENTENCES = compile({ ...Object.fromEntries(QUOTED), ...phrases.sentences }, inText);
const SCHEMA = compile(phrases.schema, inText);
const PARTS = compile(phrases.parts, (phrase) => new RegExp(`^${patternOf(phrase)}$`));

/** Undefined if a `{part}` is not ours. */
function fill(translation: string, found: Record<string, string> = {}): string | undefined {
  const values = mapValues(found, (value, key) => {
    if (key.startsWith('part')) return translatePart(value);
    return key === 'names' ? value.replaceAll(' or ', ' 或 ') : value;
  });
  if (Object.values(values).includes(undefined)) return undefined;
  return translation.replace(new RegExp(PLACEHOLDER, 'g'), (_, key) => String(values[key]));
}

function translatePart(text: string): string | undefined {
  for (const { pattern, translation } of PARTS) {
    const match = pattern.exec(text);
    if (match) return fill(translation, match.groups);
  }
}

/**
 * Translates what SkillOps wrote in a text. A handler may well say "id is missing." itself, so turn `hasSchemaFaults` off
 * for a text that cannot come from the check of a schema.
 */
export function translatePhrases(text: string, language: Language, { hasSchemaFaults = true } = {}): string {
  if (language === 'en') return text;
  return [...SENTENCES, ...(hasSchemaFaults ? SCHEMA : [])].reduce((rest, { literals, pattern, translation }) => {
    if (!literals.every((literal) => rest.includes(literal))) return rest;
    return rest.replace(pattern, (original, ...match) => {
      const found = match.at(-1);
      const translated = fill(translation, found);
      if (translated === undefined) return original;
      return /[。？：]$/.test(translated) ? translated : translated + found.space;
    });
  }, text);
}
