// The lines of a tool's description that tell it from similar tools.

import { replaceValues } from '@/lib/domain/call/replace-values';
import type { Definition } from './definition';

/** For each list of phrases. Two of the longest phrases fit, so the first and the newest always show. */
export const PHRASE_BUDGET = { phrases: 6, chars: 240 };
const MAX_TEXT_CHARS = PHRASE_BUDGET.chars / 2;
/** A summary is shown if more than this share of its words are not in the name or description. */
const NEW_WORD_SHARE = 1 / 3;

const WORD = /\p{Script=Han}|(?:(?!\p{Script=Han})[\p{L}\p{N}]){3,}/gu;

const wordsOf = (text: string): string[] => text.toLowerCase().match(WORD) ?? [];

function shortened(text: string): string {
  const chars = Array.from(text.replace(/\s+/g, ' ').trim());
  return chars.length > MAX_TEXT_CHARS ? `${chars.slice(0, MAX_TEXT_CHARS - 1).join('')}…` : chars.join('');
}

export function summaryLine({ name, summary, description }: Definition): string | null {
  if (!summary) return null;
  const known = new Set(wordsOf(`${name} ${description}`));
  const words = wordsOf(summary);
  const added = words.filter((word) => !known.has(word));
  return added.length > words.length * NEW_WORD_SHARE ? `Summary: ${shortened(summary)}` : null;
}

/**
 * A few phrases, in the order of their list. They are taken from both ends in turn, because an author puts the best
 * first, and a fix is appended.
 */
export function phrasesLine(label: string, phrases: string[], examples: boolean): string | null {
  const places = new Map<string, number>();
  let chars = 0;
  for (let turn = 0; turn < phrases.length && places.size < PHRASE_BUDGET.phrases; turn++) {
    const place = turn % 2 ? (turn - 1) / 2 : phrases.length - 1 - turn / 2;
    const phrase = phrases[place] ?? '';
    // Models pass a value from an example off as real data.
    const shown = shortened(examples ? phrase : replaceValues(phrase, '…'));
    if (!/\p{L}/u.test(shown) || places.has(shown)) continue;
    chars += Array.from(shown).length;
    if (chars > PHRASE_BUDGET.chars) break;
    places.set(shown, place);
  }
  const quoted = [...places].sort(([, a], [, b]) => a - b).map(([phrase]) => JSON.stringify(phrase));
  return quoted.length ? `${label}: ${quoted.join(', ')}` : null;
}
