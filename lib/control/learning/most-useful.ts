import { bagOf, dotsWith, featuresOf, unitVector } from '@/lib/gateway/routing';
import { mapInSlices } from '@/lib/platform/pacing';

/** Comparing every pair costs the square of this. */
const MAX_COMPARED = 400;

/**
 * Picks up to `count` queries that together are like as many of the others as possible, the most useful first. A query
 * with a higher `weight` is more worth covering. One that is like no other comes last, and so does a near copy.
 */
export async function mostUseful(all: { query: string; weight: number }[], count: number): Promise<string[]> {
  const queries = all.toSorted((a, b) => b.weight - a.weight).slice(0, MAX_COMPARED);
  const vectors = queries.map(({ query }) => unitVector(bagOf([[featuresOf(query), 1]]), (_, weight) => weight));
  const similarities = await mapInSlices(vectors, (vector) => dotsWith(vector, vectors));
  const left = new Set(queries.keys());
  let covered = queries.map(() => 0);
  const gainOf = (index: number): number =>
    queries.reduce(
      (sum, { weight }, at) => sum + weight * Math.max(0, (similarities[index]?.[at] ?? 0) - (covered[at] ?? 0)),
      0,
    );
  return mapInSlices(queries.slice(0, count), () => {
    const [best = 0] = [...left]
      .map((index) => [index, gainOf(index)] as const)
      .reduce((a, b) => (b[1] > a[1] ? b : a));
    left.delete(best);
    covered = covered.map((value, at) => Math.max(value, similarities[best]?.[at] ?? 0));
    return queries[best]?.query ?? '';
  });
}
