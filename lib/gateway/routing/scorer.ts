import { quantile } from '@/lib/util/collections';
import { EmbeddingIndex, type VectorOf } from './embedding-index';
import { featuresOfQuery } from './features';
import { LexicalIndex } from './lexical-index';
import type { RoutingProfile } from './profile';

const BM25_SHARE = 0.47;
const LEXICAL_SHARE = 0.22;
/** The share of the score that similarity to a non-trigger costs, even where the skill's own texts are closer. */
const NON_TRIGGER_PENALTY = 0.2;

/** Scores from 0 to 1 and what they are made of. Each array has a number for every profile. */
export interface Scores {
  scores: Float32Array;
  lexical: Float64Array;
  meaning: Float64Array | null;
  penalty: Float64Array;
}

/** A query that is closer to a non-trigger than to the skill loses in proportion, and one that equals it loses all. */
function penalty(negative: number, own: number): number {
  const excess = negative > own ? (negative - own) / (1 - own) : 0;
  return 1 - Math.max(0, 1 - excess) * (1 - NON_TRIGGER_PENALTY * negative);
}

/** For each profile, from 0 with no triggers or learnt examples to 1 with the catalogue's median number. */
export function richnessOf(profiles: RoutingProfile[], liveCount: number): number[] {
  const counts = profiles.map(({ triggers, examples }) => triggers.length + examples.length);
  const usual = quantile(counts.slice(0, liveCount).filter(Boolean), 0.5) || 1;
  return counts.map((count) => Math.min(1, Math.sqrt(count / usual)));
}

export class Scorer {
  private constructor(
    private readonly profiles: RoutingProfile[],
    private readonly liveCount: number,
    readonly lexical: LexicalIndex,
    private readonly embeddings?: EmbeddingIndex,
  ) {}

  static async of(profiles: RoutingProfile[], liveCount: number): Promise<Scorer> {
    return new Scorer(profiles, liveCount, await LexicalIndex.of(profiles, liveCount));
  }

  async withEmbeddings(vectorOf: VectorOf): Promise<Scorer> {
    const { profiles, liveCount } = this;
    const index = await EmbeddingIndex.of(profiles, liveCount, richnessOf(profiles, liveCount), vectorOf);
    return new Scorer(profiles, liveCount, this.lexical, index);
  }

  score(query: string, vector?: Float32Array): Scores {
    const { bm25, cosine, negatives } = this.lexical.score(featuresOfQuery(query));
    const dense = vector && this.embeddings?.score(vector);
    const { length } = bm25;
    const all: Scores = {
      scores: new Float32Array(length),
      lexical: new Float64Array(length),
      meaning: dense ? Float64Array.from(dense.meaning) : null,
      penalty: new Float64Array(length),
    };
    for (let row = 0; row < length; row++) {
      const lexical = BM25_SHARE * (bm25[row] as number) + (1 - BM25_SHARE) * (cosine[row] as number);
      const lost = Math.max(
        penalty(negatives[row] as number, cosine[row] as number),
        dense ? penalty(dense.negatives[row] as number, dense.meaning[row] as number) : 0,
      );
      // The square root lets the few shared words of a long query count.
      const fused = dense
        ? LEXICAL_SHARE * Math.sqrt(lexical) + (1 - LEXICAL_SHARE) * (dense.meaning[row] as number)
        : lexical;
      all.scores[row] = fused * (1 - lost);
      all.lexical[row] = lexical;
      all.penalty[row] = lost;
    }
    return all;
  }
}
