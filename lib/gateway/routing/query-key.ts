import { replaceValues } from '@/lib/domain/call/replace-values';
import { storableText } from '@/lib/util/storable';
import { normalizeQuery } from './features';

/** A longer example would slow down every query that it competes for. */
const MAX_EXAMPLE_CHARS = 400;

/** A query as it may be kept in a skill: on one line, cut short, and without the values of its user. */
export const exampleOf = (query: string): string =>
  storableText(replaceValues(query, ' ').replace(/\s+/g, ' ').trim().slice(0, MAX_EXAMPLE_CHARS)).trim();

/** Equal for copies of one query, which differ only in letter case, punctuation, spaces or values such as order numbers. */
export const queryKey = (query: string): string =>
  normalizeQuery(exampleOf(query))
    .toLowerCase()
    .replace(/[\p{P}\s]/gu, '');
