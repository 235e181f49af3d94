import { MASK } from './schema';

const MAX_TERMS = 64;
const MAX_TERM_CHARS = 128;

export function termOf(value: string): string {
  return value.trim().toLowerCase();
}

/** What a call can be found by: each value of its input, and each word with a digit, such as an order number in a sentence. */
export function searchTerms(input: unknown): string[] {
  const values = new Set<string>();
  const words = new Set<string>();
  const visit = (value: unknown): void => {
    if (typeof value === 'object' && value !== null) {
      for (const child of Object.values(value)) visit(child);
    } else if (value !== null && value !== MASK) {
      const term = termOf(String(value));
      values.add(term);
      for (const word of term.match(/[a-z0-9]+(?:[-_][a-z0-9]+)*/g) ?? []) if (/\d/.test(word)) words.add(word);
    }
  };
  visit(input);
  return [...new Set([...values, ...words])]
    .filter((term) => term && term.length <= MAX_TERM_CHARS)
    .slice(0, MAX_TERMS);
}
