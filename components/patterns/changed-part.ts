/** Whole lines of one side of a change, split around the words that differ. */
export interface Side {
  lead: string;
  changed: string;
  tail: string;
}

const words = new Intl.Segmenter(undefined, { granularity: 'word' });

function splitAtSharedEnds(a: string[], b: string[]): [Side, Side] {
  const shortest = Math.min(a.length, b.length);
  let start = 0;
  while (start < shortest && a[start] === b[start]) start++;
  let end = 0;
  while (start + end < shortest && a.at(-1 - end) === b.at(-1 - end)) end++;
  const split = (parts: string[]) => ({
    lead: parts.slice(0, start).join(''),
    changed: parts.slice(start, parts.length - end).join(''),
    tail: parts.slice(parts.length - end).join(''),
  });
  return [split(a), split(b)];
}

/** The lines from the first difference to the last, before and after, narrowed further to words. */
export function changedPart(before: string, after: string): [Side, Side] {
  const linesOf = (text: string) => text.split(/(?<=\n)/);
  const wordsOf = (side: Side) => Array.from(words.segment(side.changed), ({ segment }) => segment);
  const [removed, added] = splitAtSharedEnds(linesOf(before), linesOf(after));
  return splitAtSharedEnds(wordsOf(removed), wordsOf(added));
}
