import type { VectorOf } from './embedding-index';
import type { RoutingProfile } from './profile';
import { Reranker } from './reranker';
import { Scorer, type Scores } from './scorer';
import { calibrate } from './threshold';

interface CalibratedScorer {
  scorer: Scorer;
  thresholds: number[];
  vectorOf?: VectorOf;
}

/** The index of one snapshot. It scores lexically at first, and by embeddings too once they have been added. */
export class Ranker {
  private hybrid?: CalibratedScorer;

  private constructor(
    private readonly profiles: RoutingProfile[],
    private readonly liveCount: number,
    readonly lexical: CalibratedScorer,
    private readonly reranker: Reranker,
  ) {}

  static async of(profiles: RoutingProfile[], liveCount: number): Promise<Ranker> {
    const scorer = await Scorer.of(profiles, liveCount);
    const thresholds = await calibrate(scorer, profiles, liveCount);
    const reranker = await Reranker.of(profiles, liveCount, scorer.lexical);
    return new Ranker(profiles, liveCount, { scorer, thresholds }, reranker);
  }

  /** Gives the thresholds for queries that have a vector. */
  async addEmbeddings(vectorOf: VectorOf): Promise<number[]> {
    const scorer = await this.lexical.scorer.withEmbeddings(vectorOf);
    this.hybrid = { scorer, vectorOf, thresholds: await calibrate(scorer, this.profiles, this.liveCount, vectorOf) };
    return this.hybrid.thresholds;
  }

  score(query: string, vector?: Float32Array): Scores {
    return ((vector && this.hybrid) || this.lexical).scorer.score(query, vector);
  }

  votes(rows: number[], query: string, vector?: Float32Array): number[] | null {
    const vectorOf = this.hybrid?.vectorOf;
    return this.reranker.votes(rows, query, vector && vectorOf && { vector, vectorOf });
  }
}
