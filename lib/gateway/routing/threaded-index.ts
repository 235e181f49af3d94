import { mapInSlices } from '@/lib/platform/pacing';
import type { ProgramThread } from '@/lib/platform/thread';
import { chunksOf } from '@/lib/util/collections';
import type { EmbeddingCache } from './embedding-cache';
import type { QueryTerm } from './features';
import type { indexHost, ScoredQuery } from './index-host';
import { type Ranking, type RankRequest, rankingOf, rowsToCompare, type Shortlist, shortlistOf } from './ranking';
import type { Scores } from './scorer';
import type { IndexSnapshot, SkillMap } from './snapshot';

export type RoutingThread = ProgramThread<typeof indexHost>;

/** A message is copied in one go, so each must be small. */
const ITEMS_PER_MESSAGE = 100;
const SCORES_PER_MESSAGE = 50_000;

let lastId = 0;

/** An index that the routing thread builds and holds. */
export class ThreadedIndex {
  /** How many tasks are using it. */
  users = 0;
  readonly built: Promise<void>;
  /** Set once it has its vectors. */
  hybrid?: { thresholds: number[]; dimensions: number };
  private thresholds: number[] = [];
  private embedding?: Promise<void>;
  private isGone = false;
  private readonly id = ++lastId;

  constructor(
    private readonly thread: RoutingThread,
    readonly snapshot: IndexSnapshot,
  ) {
    this.built = this.build();
  }

  /** It does nothing if it has its vectors already, unless the model now gives vectors of another length. */
  addEmbeddings(vectors: EmbeddingCache): Promise<void> {
    this.embedding ??= this.embed(vectors).finally(() => {
      this.embedding = undefined;
    });
    return this.embedding;
  }

  /** `skills` is read after each wait, so that a skill which was switched off meanwhile is not offered. */
  async rank(
    skills: () => SkillMap,
    request: RankRequest,
    vector?: Float32Array,
  ): Promise<Ranking & { terms: QueryTerm[] }> {
    const query = { query: request.query, vector };
    const { scores, terms } = await this.live.ask('scoreOne', this.id, query);
    let compared: { rows: string; votes: number[] | null } = { rows: '', votes: null };
    for (;;) {
      const best = shortlistOf(this.snapshot, skills(), request, scores);
      const rows = rowsToCompare(this.snapshot, best);
      if (rows.join() === compared.rows)
        return { ...rankingOf(best, scores, this.thresholdsFor(query), compared.votes, request.top_k), terms };
      const [votes = null] = await this.live.ask('votes', this.id, [{ ...query, rows }]);
      compared = { rows: rows.join(), votes };
    }
  }

  async rankAll(
    skills: SkillMap,
    requests: RankRequest[],
    vectorOf?: (query: string) => Float32Array,
  ): Promise<Ranking[]> {
    const { snapshot } = this;
    const rankings: Ranking[] = [];
    const batch = Math.min(ITEMS_PER_MESSAGE, Math.ceil(SCORES_PER_MESSAGE / snapshot.entries.length));
    for (const some of chunksOf(requests, batch)) {
      const queries = some.map(({ query }): ScoredQuery => ({ query, vector: vectorOf?.(query) }));
      const scores = await this.live.ask('score', this.id, queries);
      const best = await mapInSlices(some, (one, at) => shortlistOf(snapshot, skills, one, scores[at] as Scores));
      const rivals = queries.map((query, at) => ({ ...query, rows: rowsToCompare(snapshot, best[at] as Shortlist) }));
      const votes = rivals.some(({ rows }) => rows.length) ? await this.live.ask('votes', this.id, rivals) : [];
      for (const [at, { top_k }] of some.entries()) {
        const thresholds = this.thresholdsFor(queries[at]);
        rankings.push(rankingOf(best[at] as Shortlist, scores[at] as Scores, thresholds, votes[at] ?? null, top_k));
      }
    }
    return rankings;
  }

  drop(): void {
    if (!this.isGone) this.thread.ask('drop', this.id).catch(() => undefined);
    this.isGone = true;
  }

  /** Its thread has ended. */
  forget(): void {
    this.isGone = true;
  }

  /** A request would start a new thread, which does not have this index. */
  private get live(): RoutingThread {
    if (this.isGone) throw new Error('The routing thread has ended.');
    return this.thread;
  }

  private thresholdsFor(query?: ScoredQuery): number[] {
    return (query?.vector && this.hybrid?.thresholds) || this.thresholds;
  }

  private async build(): Promise<void> {
    const { entries, keys, liveCount } = this.snapshot;
    for (const rows of chunksOf(await this.live.ask('begin', this.id, [...keys]), ITEMS_PER_MESSAGE))
      await this.live.ask(
        'addProfiles',
        this.id,
        rows.flatMap((row) => entries[row] ?? []),
      );
    this.thresholds = await this.live.ask('build', this.id, liveCount);
  }

  private async embed(vectors: EmbeddingCache): Promise<void> {
    if (this.hybrid && this.hybrid.dimensions === vectors.dimensions) return;
    const texts = await this.live.ask('beginVectors', this.id, vectors.dimensions);
    const vectorOf = await vectors.of(texts);
    for (const some of chunksOf(texts, ITEMS_PER_MESSAGE))
      await this.live.ask(
        'addVectors',
        this.id,
        some.map((text) => [text, vectorOf(text)]),
      );
    this.hybrid = await this.live.ask('buildHybrid', this.id);
  }
}
