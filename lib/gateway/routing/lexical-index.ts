import { type Features, isWord } from './features';
import { damped, IDF_POWER, type Postings, postingsOf, rarity, type WeightedText } from './postings';
import type { RoutingProfile } from './profile';

export type Bag = Map<number, number>;

/** Each array has a number for every profile. */
interface LexicalScores {
  /** BM25F, as a share of what the query could score. */
  bm25: Float32Array;
  /** The cosine to the skill's TF-IDF centroid. */
  cosine: Float32Array;
  /** The highest cosine to one of the skill's negative examples. */
  negatives: Float32Array;
}

export function bagOf(parts: WeightedText[]): Bag {
  const bag: Bag = new Map();
  for (const [{ ids, weights }, scale] of parts)
    ids.forEach((id, at) => {
      bag.set(id, (bag.get(id) ?? 0) + scale * (weights[at] as number));
    });
  return bag;
}

export class LexicalIndex {
  private constructor(
    private readonly size: number,
    private readonly liveCount: number,
    private readonly postings: Postings,
  ) {}

  static async of(profiles: RoutingProfile[], liveCount: number): Promise<LexicalIndex> {
    return new LexicalIndex(profiles.length, liveCount, await postingsOf(profiles, liveCount));
  }

  score({ ids, weights }: Features): LexicalScores {
    const { slotOf, frequencies, starts, rows, weights: posted, negativeOwners } = this.postings;
    const bm25 = new Float32Array(this.size + negativeOwners.length);
    const cosines = new Float32Array(bm25.length);
    let [squares, possible] = [0, 0];
    ids.forEach((id, at) => {
      const count = weights[at] as number;
      const slot = slotOf.get(id);
      const frequency = slot === undefined ? 0 : (frequencies[slot] as number);
      const weight = damped(count) * rarity(frequency, this.liveCount) ** IDF_POWER;
      const wordWeight = isWord(id)
        ? Math.min(count, 1) * Math.log(1 + (this.liveCount - frequency + 0.5) / (frequency + 0.5))
        : 0;
      squares += weight ** 2;
      possible += wordWeight;
      if (slot === undefined) return;
      const start = starts[slot] as number;
      const end = starts[slot + 1] as number;
      for (let next = start; next < end; next++)
        (cosines[rows[next] as number] as number) += weight * (posted[2 * next] as number);
      for (let next = start; wordWeight && next < end; next++)
        (bm25[rows[next] as number] as number) += wordWeight * (posted[2 * next + 1] as number);
    });
    const norm = Math.sqrt(squares) || 1;
    const negatives = new Float32Array(this.size);
    negativeOwners.forEach((row, at) => {
      negatives[row] = Math.max(negatives[row] as number, (cosines[this.size + at] as number) / norm);
    });
    return {
      bm25: bm25.subarray(0, this.size).map((sum) => sum / (possible || 1)),
      cosine: cosines.subarray(0, this.size).map((sum) => sum / norm),
      negatives,
    };
  }

  /** How rare a feature is among the live skills, from 1 up. */
  rarityOf(id: number): number {
    const slot = this.postings.slotOf.get(id);
    return rarity(slot === undefined ? 0 : (this.postings.frequencies[slot] as number), this.liveCount);
  }
}
