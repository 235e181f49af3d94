import { LRUCache } from 'lru-cache';
import type { RoutingMethod } from '@/lib/domain/routing/schema';
import { BackgroundTask } from '@/lib/platform/background-task';
import type { Database } from '@/lib/platform/db';
import { noteFailure, noteSuccess } from '@/lib/platform/failures';
import { causeOf } from '@/lib/platform/log';
import { mapInSlices } from '@/lib/platform/pacing';
import type { Settings } from '@/lib/platform/settings';
import { withTimeout } from '@/lib/util/async';
import { type Localizable, msg } from '@/lib/util/message';
import { embedderFor } from './embedders';
import { EmbeddingCache, QUERIES } from './embedding-cache';
import { normalizeQuery } from './features';
import { Ranker, type Ranking, type RankRequest } from './ranker';
import { indexedSkillOf, type SkillMap, snapshotOf } from './snapshot';

const RETRY_MS = 5000;
/** How long the old index goes on serving while the new one waits for its vectors. */
const VECTOR_WAIT_MS = 3000;

const STILL_EMBEDDING = msg('model.still_embedding');
const LEXICAL: RoutingMethod = { method: 'lexical', degraded: null };
const HYBRID: RoutingMethod = { method: 'hybrid', degraded: null };
const degraded = (cause: Localizable): RoutingMethod => ({
  method: 'lexical',
  degraded: msg('model.embeddings_unused', { cause }),
});

/** Keeps an index up to date with the catalogue, and ranks queries in it or in a catalogue that is only proposed. */
export class Router {
  private readonly vectors: EmbeddingCache | null;
  private readonly rankers = new LRUCache<string, Promise<Ranker>>({ max: 3, ttl: 600_000, ttlAutopurge: true });
  private serving?: Ranker;
  private latest?: { key: string; ranker: Ranker };
  private whyNoEmbeddings: Localizable = STILL_EMBEDDING;
  private readonly embedding = new BackgroundTask('embed_skills', () => this.addEmbeddings());

  constructor(settings: Settings, db?: Database) {
    const embedder = embedderFor(settings);
    this.vectors = embedder && new EmbeddingCache(embedder, db);
    if (embedder) this.embedding.every(RETRY_MS);
  }

  async reindex(skills: SkillMap): Promise<void> {
    const { key } = snapshotOf(skills);
    if (key === this.latest?.key) return;
    const ranker = await this.rankerOf(skills);
    this.latest = { key, ranker };
    await withTimeout(this.serving?.hasEmbeddings ? VECTOR_WAIT_MS : 0, this.embedding.run());
    this.serving = ranker;
  }

  /** Resolves once the skills have their vectors, or the model has failed. */
  loaded(): Promise<void> {
    return this.embedding.run();
  }

  close(): Promise<void> {
    this.vectors?.embedder.close();
    return this.embedding.stop();
  }

  async route(skills: () => SkillMap, request: RankRequest): Promise<Ranking & RoutingMethod> {
    const ranker = this.serving ?? (await this.rankerOf(skills()));
    const ranked = (method: RoutingMethod, vector?: Float32Array) => ({
      ...ranker.rank(skills(), request, vector),
      ...method,
    });
    if (!this.vectors) return ranked(LEXICAL);
    if (!ranker.hasEmbeddings) return ranked(degraded(this.whyNoEmbeddings));
    return this.vectors.ofQuery(normalizeQuery(request.query)).then(
      (vector) => (vector.length === ranker.dimensions ? ranked(HYBRID, vector) : ranked(degraded(STILL_EMBEDDING))),
      (error) => ranked(degraded(causeOf(error))),
    );
  }

  /** Ranks the same queries in each catalogue, by one method. */
  async rankAll(catalogues: SkillMap[], requests: RankRequest[]): Promise<{ rankings: Ranking[][] } & RoutingMethod> {
    for (const skills of catalogues)
      await mapInSlices([...skills.values()], ({ stable }) => stable && indexedSkillOf(stable.definition));
    const rankers = await Promise.all(catalogues.map((skills) => this.rankerOf(skills)));
    const { vectors } = this;
    let [method, vectorOf]: [RoutingMethod, ((text: string) => Float32Array)?] = [LEXICAL];
    try {
      if (vectors) {
        for (const ranker of rankers) await ranker.addEmbeddings(vectors.of, vectors.dimensions);
        [method, vectorOf] = [HYBRID, await vectors.of(requests.map(({ query }) => normalizeQuery(query)))];
        noteSuccess('embed_skills', QUERIES);
      }
    } catch (error) {
      noteFailure('embed_skills', error, QUERIES);
      method = degraded(causeOf(error));
    }
    const rankings = await Promise.all(
      rankers.map((ranker, index) =>
        mapInSlices(requests, (request) =>
          ranker.rank(catalogues[index] as SkillMap, request, vectorOf?.(normalizeQuery(request.query))),
        ),
      ),
    );
    return { rankings, ...method };
  }

  private rankerOf(skills: SkillMap): Promise<Ranker> {
    const snapshot = snapshotOf(skills);
    if (snapshot.key === this.latest?.key) return Promise.resolve(this.latest.ranker);
    const ranker = this.rankers.get(snapshot.key) ?? Ranker.of(snapshot);
    this.rankers.set(snapshot.key, ranker);
    return ranker;
  }

  private async addEmbeddings(): Promise<void> {
    if (!this.vectors) return;
    await this.latest?.ranker.addEmbeddings(this.vectors.of, this.vectors.dimensions).catch((error) => {
      this.whyNoEmbeddings = causeOf(error);
      throw error;
    });
  }
}
