import { MASK, type Masker } from '@/lib/domain/call/mask';

const MAX_TERMS = 64;
const MAX_TERM_CHARS = 128;
/** Of a longer list or object, only this many members are looked at. */
const MAX_CHILDREN = 1000;

const childrenOf = (value: object | null): unknown[] => (Array.isArray(value) ? value : Object.values(value ?? {}));

export const termOf = (value: string): string => value.trim().toLowerCase();

/**
 * A call's search terms: its input values, shallow ones first, and each word in them that has a digit, such as an order
 * number in a sentence.
 */
export function searchTerms(input: unknown, masker: Masker): string[] {
  const values: string[] = [];
  const queue = [input];
  for (const value of queue) {
    if (values.length === MAX_TERMS) break;
    if (typeof value === 'object') queue.push(...childrenOf(value).slice(0, MAX_CHILDREN));
    else if (value !== undefined) values.push(termOf(masker.text(String(value))));
  }
  const words = values
    .flatMap((value) => value.match(/[a-z0-9]+(?:[-_][a-z0-9]+)*/g) ?? [])
    .filter((word) => /\d/.test(word));
  const terms = [...new Set([...values, ...words])];
  return terms.filter((term) => term && term !== MASK && term.length <= MAX_TERM_CHARS).slice(0, MAX_TERMS);
}
