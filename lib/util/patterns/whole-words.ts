import { LRUCache } from 'lru-cache';
import type { RE2JS } from 're2js';
import { re2js } from './libraries';
import { widerPatternOf } from './linear';

const NOT_IN_WORD = '[^A-Za-z0-9]';
/** As many words as the longest query can hold. */
const MAX_MATCHES = 1000;

function compile(source: string): RE2JS | false {
  const wider = widerPatternOf(source);
  try {
    return wider !== null && re2js().RE2JS.compile(`${NOT_IN_WORD}(${wider.source})(?:${NOT_IN_WORD}|$)`);
  } catch {
    return false;
  }
}

const searches = new LRUCache<string, RE2JS | false>({ max: 500, memoMethod: compile });

/**
 * The matches of a user's pattern that are not inside a longer Latin word or number, found with RE2. The search ignores
 * anchors, lookaround and back-references, so with those it may find too much.
 */
export function wholeWordMatches(source: string, text: string): string[] {
  const search = searches.memo(source);
  if (!search) return [];
  // RE2 has no lookbehind, so a match takes the character before it. The space gives the first word one.
  const padded = ` ${text}`;
  const matcher = search.matcher(padded);
  const found: string[] = [];
  for (let from = 0; found.length < MAX_MATCHES && matcher.find(from); ) {
    const match = matcher.group(1) ?? '';
    found.push(match);
    // Its last character may be the one before the next match.
    from = matcher.end(1) - (/.$/su.exec(match.slice(-2))?.[0].length ?? 0);
  }
  return found;
}
