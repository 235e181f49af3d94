import { mapInSlices } from '@/lib/platform/pacing';
import { type Features, featuresOf, isWord } from './features';
import type { RoutingProfile } from './profile';

const FIELD_WEIGHTS = [
  ['name', 2],
  ['description', 1],
  ['parameters', 0.7],
] as const;
const [K1, B] = [0.8, 0.5];
const IDF_POWER = 0.6;
/** A learnt example counts less than a trigger, so that many of them do not drown what the author wrote. */
const EXAMPLE_WEIGHT = 0.7;

export type Bag = Map<number, number>;
type WeightedText = [Features, weight: number];
/** For one feature, flat triples of a row, the weight in that row's unit vector, and the BM25 weight. */
type Postings = number[];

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

export const ownText = (profile: RoutingProfile): WeightedText[] =>
  FIELD_WEIGHTS.map(([field, weight]) => [featuresOf(profile[field]), weight]);
const queriesOf = ({ triggers, examples }: RoutingProfile): WeightedText[] => [
  ...triggers.map((trigger): WeightedText => [featuresOf(trigger), 1]),
  ...examples.map((example): WeightedText => [featuresOf(example), EXAMPLE_WEIGHT]),
];
export const damped = (count: number): number => (count > 1 ? 1 + Math.log(count) : count);

function lengthOf(bag: Bag): number {
  let length = 0;
  for (const [id, count] of bag) if (isWord(id)) length += count;
  return length;
}

export class LexicalIndex {
  /** It is emptied into `packed` once every profile has been added, because a query reads one typed array faster. */
  private readonly postings = new Map<number, Postings>();
  private packed = { starts: new Map<number, number>(), rows: new Int32Array(), weights: new Float32Array() };
  private readonly frequencies: Bag = new Map();
  /** Rows after the profiles are negative examples. This gives the profile that each belongs to. */
  private readonly negativeOwners: number[] = [];

  private constructor(
    private readonly size: number,
    private readonly liveCount: number,
  ) {}

  /** Document frequencies come from the first `liveCount` profiles, so candidates and shadows cannot change other scores. */
  static async of(profiles: RoutingProfile[], liveCount: number): Promise<LexicalIndex> {
    const index = new LexicalIndex(profiles.length, liveCount);
    const { frequencies } = index;
    let totalLength = 0;
    await mapInSlices(profiles.slice(0, liveCount), (profile) => {
      const bag = bagOf([...ownText(profile), ...queriesOf(profile)]);
      totalLength += lengthOf(bag);
      for (const id of bag.keys()) frequencies.set(id, (frequencies.get(id) ?? 0) + 1);
    });
    await mapInSlices(profiles, (profile, row) => index.add(profile, row, totalLength / liveCount));
    await index.pack();
    return index;
  }

  score({ ids, weights }: Features): LexicalScores {
    const { starts, rows, weights: posted } = this.packed;
    const bm25 = new Float32Array(this.size + this.negativeOwners.length);
    const cosines = new Float32Array(bm25.length);
    let [squares, possible] = [0, 0];
    ids.forEach((id, at) => {
      const count = weights[at] as number;
      const frequency = this.frequencies.get(id) ?? 0;
      const weight = damped(count) * this.rarityOf(id) ** IDF_POWER;
      const wordWeight = isWord(id)
        ? Math.min(count, 1) * Math.log(1 + (this.liveCount - frequency + 0.5) / (frequency + 0.5))
        : 0;
      squares += weight ** 2;
      possible += wordWeight;
      const start = starts.get(id);
      if (start === undefined) return;
      const end = start + 1 + (rows[start] as number);
      for (let next = start + 1; next < end; next++)
        (cosines[rows[next] as number] as number) += weight * (posted[2 * next] as number);
      for (let next = start + 1; wordWeight && next < end; next++)
        (bm25[rows[next] as number] as number) += wordWeight * (posted[2 * next + 1] as number);
    });
    const norm = Math.sqrt(squares) || 1;
    const negatives = new Float32Array(this.size);
    this.negativeOwners.forEach((row, at) => {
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
    return 1 + Math.log((this.liveCount + 1) / ((this.frequencies.get(id) ?? 0) + 1));
  }

  /** The normalised, weighted sum of the bags' TF-IDF unit vectors. */
  private centroid(bags: [Bag, weight: number][]): Bag {
    const sum: Bag = new Map();
    const normOf = (bag: Bag): number => Math.sqrt([...bag.values()].reduce((total, weight) => total + weight ** 2, 0));
    for (const [bag, share] of bags) {
      for (const [id, count] of bag) bag.set(id, damped(count) * this.rarityOf(id) ** IDF_POWER);
      const norm = normOf(bag) / share;
      for (const [id, weight] of bag) sum.set(id, (sum.get(id) ?? 0) + weight / norm);
    }
    const norm = normOf(sum);
    for (const [id, weight] of sum) sum.set(id, weight / norm);
    return sum;
  }

  /** Each feature gets a run of `rows` that begins with its length, and two `weights` for each row. */
  private async pack(): Promise<void> {
    const all = [...this.postings];
    const size = all.reduce((sum, [, postings]) => sum + 1 + postings.length / 3, 0);
    this.packed = { starts: new Map(), rows: new Int32Array(size), weights: new Float32Array(2 * size) };
    const { starts, rows, weights } = this.packed;
    let next = 0;
    await mapInSlices(all, ([id, postings]) => {
      starts.set(id, next);
      rows[next++] = postings.length / 3;
      for (let at = 0; at < postings.length; at += 3, next++) {
        rows[next] = postings[at] as number;
        weights[2 * next] = postings[at + 1] as number;
        weights[2 * next + 1] = postings[at + 2] as number;
      }
    });
    this.postings.clear();
  }

  private post(id: number, ...posting: Postings): void {
    if (!this.postings.get(id)?.push(...posting)) this.postings.set(id, posting);
  }

  private add(profile: RoutingProfile, row: number, meanLength: number): void {
    const whole = bagOf([...ownText(profile), ...queriesOf(profile)]);
    const saturation = K1 * (1 - B + B * (meanLength ? lengthOf(whole) / meanLength : 1));
    const queries = queriesOf(profile).map(([features, weight]): [Bag, number] => [bagOf([[features, 1]]), weight]);
    for (const [id, weight] of this.centroid([[bagOf(ownText(profile)), 1], ...queries])) {
      const count = whole.get(id) ?? 0;
      this.post(id, row, weight, count / (count + saturation));
    }
    for (const text of profile.negatives) {
      for (const [id, weight] of this.centroid([[bagOf([[featuresOf(text), 1]]), 1]]))
        this.post(id, this.size + this.negativeOwners.length, weight, 0);
      this.negativeOwners.push(row);
    }
  }
}
