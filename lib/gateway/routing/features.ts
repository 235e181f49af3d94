import { LRUCache } from 'lru-cache';
import { stemmer } from 'stemmer';
import { MASK } from '@/lib/domain/call/mask-text';

/** A text as weighted features, each a 30-bit hash. The odd ones are whole words or Han terms. */
export interface Features {
  ids: Int32Array;
  weights: Float32Array;
}

const STOP_WEIGHT = 0.6;
const PAIR_WEIGHT = 0.5;
const STOP_WORDS = new Set(
  `a about all also am an and any are as at be been being but by can could d did do does for from get give had has have
  he help her here him his how i if in into is it its just know let like ll m may me might more most much must my need
  of on or our out please provide re s she should so some such t tell than that the their them then there these they
  this those to us ve very want was we were what when where which who why will with would you your`.split(/\s+/),
);
/** Scripts without spaces go by character. */
const UNSPACED = '\\p{Script=Han}\\p{Script=Hiragana}\\p{Script=Katakana}\\p{Script=Thai}';
const TOKEN = new RegExp(`[${UNSPACED}]+|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+`, 'gu');
const IS_UNSPACED = new RegExp(`^[${UNSPACED}]`, 'u');
/** An order or phone number says nothing of the intent, and would drown the words that do. */
const IDENTIFIER = /(?<![A-Za-z\d])[A-Za-z\d]*\d{5}[A-Za-z\d]*/g;

export const isWord = (id: number): boolean => (id & 1) === 1;

function idOf(feature: string, word: boolean): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < feature.length; at++) hash = Math.imul(hash ^ feature.charCodeAt(at), 0x01000193);
  return ((hash >>> 3) << 1) | Number(word);
}

/** `getOrder_status` as "get Order status". */
export function splitIdentifiers(text: string): string {
  return text.replace(/(\p{Ll}|\d)(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})/gu, '$1$3 $2$4').replace(/_+/g, ' ');
}

/** Normalises a text, and removes the masks and identifiers from it. */
export function normalizeQuery(text: string): string {
  const plain = text
    .replaceAll(MASK, ' ')
    .normalize('NFKC')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '');
  return plain.replace(IDENTIFIER, '').trim() || '?';
}

const tokensOf = (text: string): string[] => splitIdentifiers(normalizeQuery(text)).toLowerCase().match(TOKEN) ?? [];

let segmenter: Intl.Segmenter | undefined;

function wordsOfUnspaced(token: string): string[] {
  segmenter ??= new Intl.Segmenter('zh', { granularity: 'word' });
  return Array.from(segmenter.segment(token), ({ segment }) => segment);
}

export type QueryTerm = [word: string, id: number];

/** A text's words, unstemmed and without stop words, each with the id of its feature. */
export function termsOf(text: string): QueryTerm[] {
  const words = tokensOf(text).flatMap((token) => (IS_UNSPACED.test(token) ? wordsOfUnspaced(token) : token));
  return [...new Set(words)]
    .filter((word) => !STOP_WORDS.has(word))
    .map((word) => [word, idOf(IS_UNSPACED.test(word) ? word.slice(0, 2) : stemmer(word), true)]);
}

function extract(text: string): Features {
  const found = new Map<number, number>();
  const add = (id: number, weight: number): unknown => found.set(id, (found.get(id) ?? 0) + weight);
  let previous = '';
  for (const token of tokensOf(text)) {
    if (IS_UNSPACED.test(token)) {
      previous = '';
      for (const character of token) {
        add(idOf(character, true), 1);
        if (previous) add(idOf(previous + character, true), PAIR_WEIGHT);
        previous = character;
      }
      continue;
    }
    const stem = stemmer(token);
    const isStop = STOP_WORDS.has(token);
    add(idOf(stem, true), isStop ? STOP_WEIGHT : 1);
    if (previous) add(idOf(`${previous} ${stem}`, false), PAIR_WEIGHT);
    previous = stem;
    if (isStop) continue;
    // Pieces of a word match its misspellings and compounds.
    const marked = `<${token}>`;
    const weight = 1 / Math.sqrt(2 * marked.length - 5);
    for (const size of [3, 4])
      for (let at = 0; at + size <= marked.length; at++) add(idOf(marked.slice(at, at + size), false), weight);
  }
  return { ids: Int32Array.from(found.keys()), weights: Float32Array.from(found.values()) };
}

const cache = new LRUCache<string, Features>({
  maxSize: 128 * 2 ** 20,
  sizeCalculation: ({ ids }, text) => 400 + 8 * ids.length + 2 * text.length,
  memoMethod: extract,
});

/** Cached, since each rebuild reads mostly the same texts. */
export const featuresOf = (text: string): Features => cache.memo(text);

const queries = new LRUCache<string, Features>({ max: 100, memoMethod: (text) => cache.get(text) ?? extract(text) });

/** Queries have a small cache of their own, so that a flood of them cannot push out the skills' texts. */
export const featuresOfQuery = (query: string): Features => queries.memo(query);
