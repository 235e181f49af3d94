import type { RoutingMethod } from '@/lib/domain/routing/schema';
import { BackgroundTask } from '@/lib/platform/background-task';
import type { Database } from '@/lib/platform/db';
import { noteFailure, noteSuccess } from '@/lib/platform/failures';
import { causeOf } from '@/lib/platform/log';
import { noteSmallCall } from '@/lib/platform/pacing';
import type { Settings } from '@/lib/platform/settings';
import { REFUSED, TurnQueue } from '@/lib/platform/turn-queue';
import { withTimeout } from '@/lib/util/async';
import { RateLimited } from '@/lib/util/errors';
import { type Localizable, msg } from '@/lib/util/message';
import { embedderFor } from './embedders';
import { EmbeddingCache, QUERIES } from './embedding-cache';
import { normalizeQuery, type QueryTerm } from './features';
import { IndexPool } from './index-pool';
import type { Ranking, RankRequest } from './ranking';
import { pacedSnapshotOf, type SkillMap } from './snapshot';
import type { ThreadedIndex } from './threaded-index';

const RETRY_MS = 5000;
/** How long the old index goes on serving while the new one waits for its vectors. */
const VECTOR_WAIT_MS = 3000;
/** With more skills than this, a query should not wait for a build. The index is then built ahead, and kept when idle. */
const FEW_SKILLS = 200;
/** A query is refused if it has waited for this many characters of its own caller's queries. */
const ALLOWANCE_CHARS = 32_000;
/** What a short query counts as. */
const MIN_QUERY_CHARS = 100;
/** While others are calling, a caller with a backlog gets this many characters routed in a millisecond. */
const CHARS_PER_MS = 250;

const STILL_EMBEDDING = msg('model.still_embedding');
const LEXICAL: RoutingMethod = { method: 'lexical', degraded: null };
const HYBRID: RoutingMethod = { method: 'hybrid', degraded: null };
const degraded = (cause: Localizable): RoutingMethod => ({
  method: 'lexical',
  degraded: msg('model.embeddings_unused', { cause }),
});

/**
 * Keeps an index up to date with the catalogue, and ranks queries in it or in a catalogue that is only proposed. Indexes
 * are built and read in a thread of their own.
 */
export class Router {
  private readonly vectors: EmbeddingCache | null;
  private readonly turns = new TurnQueue();
  private readonly pool = new IndexPool({
    staysWarm: () => this.staysWarm,
    onEnd: () => {
      this.serving = undefined;
      this.latest = undefined;
    },
  });
  /** What `reindex` was last given. */
  private catalogue?: SkillMap;
  private serving?: ThreadedIndex;
  /** It differs from `serving` while it waits for its vectors. */
  private latest?: ThreadedIndex;
  private updating?: { skills: SkillMap; done: Promise<void> };
  private isClosed = false;
  private whyNoEmbeddings: Localizable = STILL_EMBEDDING;
  private readonly embedding = new BackgroundTask('embed_skills', () => this.addEmbeddings());

  constructor(settings: Settings, db?: Database) {
    const embedder = embedderFor(settings);
    this.vectors = embedder && new EmbeddingCache(embedder, db);
    if (embedder) this.embedding.every(RETRY_MS);
  }

  /** Resolves once every later query will use these skills. With no index yet, it resolves at once, and the next query waits. */
  async reindex(skills: SkillMap): Promise<void> {
    this.catalogue = skills;
    if (this.serving || this.vectors) return this.update();
    // An index that is being built for an earlier catalogue must not serve either.
    if (this.staysWarm || this.updating)
      this.update().catch((error) => this.isClosed || noteFailure('index_skills', error));
  }

  /** Resolves once the skills have their vectors, or the model has failed. */
  loaded(): Promise<void> {
    return this.embedding.run();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.vectors?.embedder.close();
    await this.embedding.stop();
    this.pool.close();
  }

  /** Callers take turns, and one that sends too much is refused. Without a `caller`, a query waits as long as it must. */
  async route(
    skills: () => SkillMap,
    request: RankRequest,
    caller?: string,
  ): Promise<Ranking & RoutingMethod & { terms: QueryTerm[] }> {
    const index = await this.acquireServing(skills);
    // Noted any earlier, a query would slow down the build that it waits for.
    if (caller && request.query.length < CHARS_PER_MS) noteSmallCall(caller);
    try {
      const [method, vector] = this.vectors ? await this.methodFor(this.vectors, index, request.query) : [LEXICAL];
      const ranking = await this.turns.run(caller ?? '', () => index.rank(skills, request, vector), {
        allowance: caller ? ALLOWANCE_CHARS : Number.POSITIVE_INFINITY,
        costOf: () => Math.max(request.query.length, MIN_QUERY_CHARS),
        restMs: request.query.length / CHARS_PER_MS,
      });
      if (ranking === REFUSED) throw new RateLimited(msg('request.too_many_queries'), 1);
      return { ...ranking, ...method };
    } finally {
      this.pool.release(index);
    }
  }

  /** Ranks the same queries in each catalogue, by one method. */
  async rankAll(catalogues: SkillMap[], requests: RankRequest[]): Promise<{ rankings: Ranking[][] } & RoutingMethod> {
    const indexes: ThreadedIndex[] = [];
    try {
      for (const skills of catalogues) indexes.push(await this.pool.acquire(await pacedSnapshotOf(skills)));
      const [method, vectorOf] = await this.methodForAll(indexes, requests);
      const rankings: Ranking[][] = [];
      for (const [at, index] of indexes.entries())
        rankings.push(await index.rankAll(catalogues[at] as SkillMap, requests, vectorOf));
      return { rankings, ...method };
    } finally {
      for (const index of indexes) this.pool.release(index);
    }
  }

  private get staysWarm(): boolean {
    return this.vectors !== null || (this.catalogue?.size ?? 0) > FEW_SKILLS;
  }

  private async acquireServing(skills: () => SkillMap): Promise<ThreadedIndex> {
    if (!this.catalogue) return this.pool.acquire(await pacedSnapshotOf(skills()));
    while (!this.serving) await this.update();
    this.serving.users++;
    return this.serving;
  }

  /** Builds the index of the catalogue, one build at a time. */
  private update(): Promise<void> {
    const skills = this.catalogue as SkillMap;
    if (this.updating?.skills === skills) return this.updating.done;
    const build = (): Promise<void> => this.replaceIndex(skills);
    const done = (this.updating?.done.then(build, build) ?? build()).finally(() => {
      if (this.updating?.done === done) this.updating = undefined;
    });
    this.updating = { skills, done };
    return done;
  }

  private async replaceIndex(skills: SkillMap): Promise<void> {
    const isOutdated = (): boolean => !this.serving && !this.vectors && skills !== this.catalogue;
    const snapshot = await pacedSnapshotOf(skills);
    if (this.isClosed) throw new Error('The router has been closed.');
    if (snapshot.key === this.serving?.snapshot.key || isOutdated()) return;
    const index = await this.pool.acquire(snapshot);
    if (isOutdated()) return this.pool.release(index);
    this.latest = index;
    if (this.vectors) await withTimeout(this.serving?.hybrid ? VECTOR_WAIT_MS : 0, this.embedding.run());
    // The thread may have ended meanwhile.
    if (this.latest !== index) return;
    this.pool.release(this.serving);
    this.serving = index;
  }

  private async methodFor(
    vectors: EmbeddingCache,
    { hybrid }: ThreadedIndex,
    query: string,
  ): Promise<[RoutingMethod, Float32Array?]> {
    if (!hybrid) return [degraded(this.whyNoEmbeddings)];
    try {
      const vector = await vectors.ofQuery(normalizeQuery(query));
      return vector.length === hybrid.dimensions ? [HYBRID, vector] : [degraded(STILL_EMBEDDING)];
    } catch (error) {
      return [degraded(causeOf(error))];
    }
  }

  private async methodForAll(
    indexes: ThreadedIndex[],
    requests: RankRequest[],
  ): Promise<[RoutingMethod, ((query: string) => Float32Array)?]> {
    const { vectors } = this;
    if (!vectors) return [LEXICAL];
    try {
      for (const index of indexes) await index.addEmbeddings(vectors);
      const vectorOf = await vectors.of(requests.map(({ query }) => normalizeQuery(query)));
      noteSuccess('embed_skills', QUERIES);
      return [HYBRID, (query) => vectorOf(normalizeQuery(query))];
    } catch (error) {
      noteFailure('embed_skills', error, QUERIES);
      return [degraded(causeOf(error))];
    }
  }

  private async addEmbeddings(): Promise<void> {
    const { vectors, latest } = this;
    if (!vectors || !latest) return;
    await this.pool
      .using(latest, () => latest.addEmbeddings(vectors))
      .catch((error) => {
        this.whyNoEmbeddings = causeOf(error);
        throw error;
      });
  }
}
