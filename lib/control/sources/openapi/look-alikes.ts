import type { Definition } from '@/lib/domain/skill/definition';
import { featuresOf, isWord } from '@/lib/gateway/routing';
import { getOrCreate } from '@/lib/util/collections';

export interface Described {
  name: string;
  text: string;
  reads: boolean;
}

/** The share of their words that two texts must have in common. */
const MIN_OVERLAP = 0.8;
const MAX_CHARS = 400;
const MAX_COMPARED = 200;

/** Only the first sentence counts, since the rest is often the same note on permissions in every operation. */
export function describedOf({ name, summary, description, read_only }: Definition): Described {
  const [sentence] = description.slice(0, MAX_CHARS).split(/[.!?]\s|[。！？\n]/);
  return { name, text: `${summary ?? ''} ${sentence}`, reads: read_only };
}

/** For each of `skills` that has one, the skill or one of `others` whose description has nearly the same words. */
export function findLookAlikes(skills: Described[], others: Described[]): Map<string, string> {
  const all = [...skills, ...others].map(({ name, text, reads }) => ({
    name,
    reads,
    words: new Set(featuresOf(text).ids.filter(isWord)),
  }));
  const holders = new Map<number, typeof all>();
  for (const one of all) for (const word of one.words) getOrCreate(holders, word, (): typeof all => []).push(one);

  const found = new Map<string, string>();
  for (const { name, reads, words } of all.slice(0, skills.length)) {
    // A text that overlaps enough has at least one of this text's rarest words, so only those are looked up.
    const rarest = Array.from(words, (word) => holders.get(word) ?? []).sort((a, b) => a.length - b.length);
    const lists = rarest.slice(0, words.size - Math.ceil(words.size * MIN_OVERLAP) + 1);
    let best = MIN_OVERLAP - Number.EPSILON;
    for (const other of new Set(lists.flatMap((list) => list.slice(0, MAX_COMPARED)))) {
      const shared = [...words].filter((word) => other.words.has(word)).length;
      const overlap = shared / (words.size + other.words.size - shared);
      if (other.name === name || other.reads !== reads || overlap <= best) continue;
      best = overlap;
      found.set(name, other.name);
    }
  }
  return found;
}
