import { mapInSlices } from '@/lib/platform/pacing';
import { getOrCreate, sumOf } from '@/lib/util/collections';
import { featuresOf, termsOf } from './features';

/** The least cosine between a query and the first query of its cluster. */
const MIN_SIMILARITY = 0.35;
const MAX_COMPARED_LENGTH = 200;
/** A new query is compared with this many clusters, which bounds the time. */
const MAX_CLUSTERS = 500;
/** `termsOf` drops English stop words only. */
const CHINESE_STOP_WORD = /^[我你您的了吗呢吧啊呀请问帮给把想要能可以不一下个是有在这那什么怎样如何]+$/;

/** The router's features of the words that carry meaning. "How do I" must not make two queries similar. */
function vectorOf(query: string): [id: number, weight: number][] {
  const words = termsOf(query.slice(0, MAX_COMPARED_LENGTH)).flatMap(([word]) =>
    CHINESE_STOP_WORD.test(word) ? [] : word,
  );
  const { ids, weights } = featuresOf(words.join(' ') || query);
  const length = Math.hypot(...weights);
  return Array.from(ids, (id, index) => [id, (weights[index] ?? 0) / length]);
}

/** Whether two queries would share a cluster. */
export function areSimilar(one: string, other: string): boolean {
  const weights = new Map(vectorOf(one));
  return sumOf(vectorOf(other).map(([id, weight]) => weight * (weights.get(id) ?? 0))) >= MIN_SIMILARITY;
}

/** Each query joins the cluster whose first query is most like it, or starts a new one. Give the most frequent first. */
export async function clusterQueries(queries: string[]): Promise<string[][]> {
  const clusters: string[][] = [];
  const byFeature = new Map<number, [cluster: number, weight: number][]>();
  await mapInSlices(queries, (query) => {
    const vector = vectorOf(query);
    const scores = new Array<number>(Math.min(clusters.length, MAX_CLUSTERS)).fill(0);
    for (const [id, weight] of vector)
      for (const [cluster, other] of byFeature.get(id) ?? []) scores[cluster] = (scores[cluster] ?? 0) + weight * other;
    const best = Math.max(MIN_SIMILARITY, ...scores);
    if (clusters[scores.indexOf(best)]?.push(query)) return;
    if (clusters.length < MAX_CLUSTERS)
      for (const [id, weight] of vector)
        getOrCreate(byFeature, id, (): [number, number][] => []).push([clusters.length, weight]);
    clusters.push([query]);
  });
  return clusters;
}
