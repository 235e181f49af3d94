import { textOf } from './document';

/** A model reads every description on each turn, and the Agent Skills format allows no more than this. */
const MAX_CHARS = 1024;
const BLOCK_TAG = /<\/?(p|br|ul|ol|li|div|note|important|table|tr|h[1-6])\b[^<>]*>/gi;
const INLINE_TAG = /<\/?(a|b|i|em|strong|code|span|pre|td|th|fullname)\b[^<>]*>/gi;

/** A document's description, without HTML tags, and cut at the end of a sentence if it is long. */
export function plainText(value: unknown, maxChars = MAX_CHARS): string {
  const text = textOf(value)
    .slice(0, 8 * MAX_CHARS)
    .replace(BLOCK_TAG, '\n')
    .replace(INLINE_TAG, '')
    .split(/\r\n?|\n/)
    .map((line) => line.trim())
    .filter(Boolean)
    .join('\n');
  if (text.length <= maxChars) return text;
  const start = text.slice(0, maxChars - 1);
  const [sentences = ''] = /^.*([.!?](?=\s)|[。！？\n])/s.exec(start) ?? [];
  return sentences.length > maxChars / 2 ? sentences.trim() : `${start.replace(/\p{Cs}$/u, '')}…`;
}
