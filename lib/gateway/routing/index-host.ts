// What the routing thread does: it builds and holds indexes, and scores queries in them.

import { mapInSlices } from '@/lib/platform/pacing';
import { getOrCreate } from '@/lib/util/collections';
import { embeddedTexts } from './embedding-index';
import { type QueryTerm, termsOf } from './features';
import { OFF_TOPIC_QUERIES } from './off-topic';
import type { RoutingProfile } from './profile';
import { Ranker } from './ranker';
import type { Scores } from './scorer';

export interface ScoredQuery {
  query: string;
  vector?: Float32Array;
}

interface HostedIndex {
  /** By their keys, in the order of the rows. */
  profiles: Map<string, RoutingProfile>;
  vectors: Map<string, Float32Array>;
  ranker?: Ranker;
}

const indexes = new Map<number, HostedIndex>();

const indexOf = (id: number): HostedIndex =>
  getOrCreate(indexes, id, (): HostedIndex => ({ profiles: new Map(), vectors: new Map() }));
const rankerOf = (id: number): Ranker => indexOf(id).ranker as Ranker;

function inAnyIndex<Found>(find: (index: HostedIndex) => Found | undefined): Found | undefined {
  for (const index of indexes.values()) {
    const found = find(index);
    if (found) return found;
  }
  return undefined;
}

export const indexHost = {
  /** Reuses the profiles that another index already has. Gives the rows whose profiles must still be sent. */
  begin(id: number, keys: string[]): number[] {
    const known = keys.map((key) => inAnyIndex(({ profiles }) => profiles.get(key)));
    indexOf(id).profiles = new Map(keys.map((key, row) => [key, known[row] as RoutingProfile]));
    return known.flatMap((profile, row) => (profile ? [] : row));
  },

  addProfiles(id: number, entries: { key: string; profile: RoutingProfile }[]): void {
    for (const { key, profile } of entries) indexOf(id).profiles.set(key, profile);
  },

  /** Gives the thresholds. */
  async build(id: number, liveCount: number): Promise<number[]> {
    const index = indexOf(id);
    index.ranker = await Ranker.of([...index.profiles.values()], liveCount);
    return index.ranker.lexical.thresholds;
  },

  /** Reuses the vectors of this length that any index already has. Gives the texts whose vectors must still be sent. */
  beginVectors(id: number, dimensions?: number): string[] {
    const index = indexOf(id);
    const vectors = new Map<string, Float32Array>();
    const missing: string[] = [];
    for (const text of new Set([...OFF_TOPIC_QUERIES, ...[...index.profiles.values()].flatMap(embeddedTexts)])) {
      const vector = inAnyIndex((other) =>
        other.vectors.get(text)?.length === dimensions ? other.vectors.get(text) : undefined,
      );
      if (vector) vectors.set(text, vector);
      else missing.push(text);
    }
    index.vectors = vectors;
    return missing;
  },

  addVectors(id: number, vectors: [text: string, Float32Array][]): void {
    for (const [text, vector] of vectors) indexOf(id).vectors.set(text, vector);
  },

  async buildHybrid(id: number): Promise<{ thresholds: number[]; dimensions: number }> {
    const { vectors } = indexOf(id);
    const [dimensions = 0, other] = new Set([...vectors.values()].map(({ length }) => length));
    if (other) throw new Error('The length of its vectors changed while they were being made.');
    return { thresholds: await rankerOf(id).addEmbeddings((text) => vectors.get(text) as Float32Array), dimensions };
  },

  /** For a live query, whose words are wanted for its explanation. */
  scoreOne: (id: number, { query, vector }: ScoredQuery): { scores: Scores; terms: QueryTerm[] } => ({
    scores: rankerOf(id).score(query, vector),
    terms: termsOf(query),
  }),

  score: (id: number, queries: ScoredQuery[]): Promise<Scores[]> =>
    mapInSlices(queries, ({ query, vector }) => rankerOf(id).score(query, vector)),

  votes: (id: number, queries: (ScoredQuery & { rows: number[] })[]): Promise<(number[] | null)[]> =>
    mapInSlices(queries, ({ rows, query, vector }) => rankerOf(id).votes(rows, query, vector)),

  drop(id: number): void {
    indexes.delete(id);
  },
};
