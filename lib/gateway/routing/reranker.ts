import { mapInSlices } from '@/lib/platform/pacing';
import { getOrCreate, sumOf } from '@/lib/util/collections';
import { solve } from '@/lib/util/statistics';
import { dot, MAX_TEXTS, type VectorOf } from './embedding-index';
import { type Features, featuresOf, featuresOfQuery } from './features';
import { type Bag, bagOf, type LexicalIndex } from './lexical-index';
import { damped, ownText } from './postings';
import type { RoutingProfile } from './profile';
import { dotsWith, unitVector } from './sparse';

/** On how many of their texts the best skills are compared. */
const NEAREST_TEXTS = 50;
/** How much a skill's vote, from about 0 to 1, adds to its score. */
const VOTE_WEIGHT = 0.5;
const RIDGE = 0.2;
/** The share of the kernel that is the square of the similarity, which rewards two words that match together. */
const SQUARED_SHARE = 0.7;
const EMBEDDING_SHARE = 0.85;
/** These two keep a skill with few examples from losing to one with many. */
const [OWN_TEXT_WEIGHT, SIZE_POWER] = [2, 0.25];
const [RARITY_POWER, RELIABILITY_POWER] = [1.15, 0.7];
/** Before any example is seen, a feature counts as having matched in half of this many. */
const PRIOR_EXAMPLES = 4;

interface SkillText {
  row: number;
  text: string;
  features: Features;
  weight: number;
}

const kernel = (similarity: number): number => similarity * (1 - SQUARED_SHARE + SQUARED_SHARE * similarity);

/**
 * Compares the few best skills with each other. A kernel ridge regression on their nearest texts finds what tells
 * them apart, so each skill's examples also count against its rivals.
 */
export class Reranker {
  private readonly texts = new Map<number, SkillText[]>();
  /** For each feature, how many learnt examples have it, and how many of those share it with their skill's other texts. */
  private readonly seen: Bag = new Map();
  private readonly matched: Bag = new Map();

  private constructor(
    private readonly profiles: RoutingProfile[],
    private readonly lexical: LexicalIndex,
  ) {}

  static async of(profiles: RoutingProfile[], liveCount: number, lexical: LexicalIndex): Promise<Reranker> {
    const reranker = new Reranker(profiles, lexical);
    const learnt = profiles.slice(0, liveCount).filter(({ examples }) => examples.length);
    await mapInSlices(learnt, (profile) => reranker.countMatches(profile));
    // Prepared now, so that the first queries do not pay for it.
    if (profiles.some(({ examples }) => examples.length))
      await mapInSlices(profiles, (_, row) => reranker.textsOf(row));
    return reranker;
  }

  /** What to add to the score of each of these rows. Null if none has learnt examples. */
  votes(rows: number[], query: string, embedded?: { vector: Float32Array; vectorOf: VectorOf }): number[] | null {
    if (rows.length < 2 || !rows.some((row) => this.profiles[row]?.examples.length)) return null;
    function similarities(features: Features, vector: Float32Array | undefined, others: SkillText[]): number[] {
      const lexical = dotsWith(
        features,
        others.map((other) => other.features),
      );
      if (!embedded || !vector) return lexical;
      return others.map(
        ({ text }, at) =>
          EMBEDDING_SHARE * dot(vector, embedded.vectorOf(text)) + (1 - EMBEDDING_SHARE) * (lexical[at] as number),
      );
    }
    const all = rows.flatMap((row) => this.textsOf(row));
    const toQuery = similarities(this.weigh(bagOf([[featuresOfQuery(query), 1]])), embedded?.vector, all);
    const places = [...all.keys()]
      .sort((a, b) => (toQuery[b] as number) - (toQuery[a] as number))
      .slice(0, NEAREST_TEXTS);
    const nearest = places.map((at) => all[at] as SkillText);
    const gram = nearest.map(({ features, text }, at) => [
      ...similarities(features, embedded?.vectorOf(text), nearest.slice(0, at)).map(kernel),
      1 + RIDGE,
    ]);
    const shares = solve(
      gram,
      places.map((at) => kernel(toQuery[at] as number)),
    );
    return rows.map((row) => {
      const vote = sumOf(nearest.map((one, at) => (one.row === row ? one.weight * (shares[at] as number) : 0)));
      return (VOTE_WEIGHT * vote) / ((this.textsOf(row).length * rows.length) / all.length) ** SIZE_POWER;
    });
  }

  private countMatches(profile: RoutingProfile): void {
    const holders: Bag = new Map();
    const count = (bag: Bag, id: number): unknown => bag.set(id, (bag.get(id) ?? 0) + 1);
    for (const id of bagOf(ownText(profile)).keys()) count(holders, id);
    for (const text of [...profile.triggers, ...profile.examples])
      for (const id of featuresOf(text).ids) count(holders, id);
    for (const example of profile.examples)
      for (const id of featuresOf(example).ids) {
        count(this.seen, id);
        if (holders.get(id) !== 1) count(this.matched, id);
      }
  }

  /** A word such as "Tokyo" is rare, but it counts little if the examples that have it are each about something else. */
  private weigh(bag: Bag): Features {
    return unitVector(bag, (id, count) => {
      const reliability =
        ((this.matched.get(id) ?? 0) + PRIOR_EXAMPLES / 2) / ((this.seen.get(id) ?? 0) + PRIOR_EXAMPLES);
      return damped(count) * this.lexical.rarityOf(id) ** RARITY_POWER * reliability ** RELIABILITY_POWER;
    });
  }

  private textsOf(row: number): SkillText[] {
    return getOrCreate(this.texts, row, () => {
      const profile = this.profiles[row] as RoutingProfile;
      return [
        { row, text: profile.passage, features: this.weigh(bagOf(ownText(profile))), weight: OWN_TEXT_WEIGHT },
        ...[...profile.triggers.slice(0, MAX_TEXTS), ...profile.examples].map((text) => ({
          row,
          text,
          features: this.weigh(bagOf([[featuresOf(text), 1]])),
          weight: 1,
        })),
      ];
    });
  }
}
