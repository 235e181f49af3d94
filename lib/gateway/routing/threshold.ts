import { mapInSlices } from '@/lib/platform/pacing';
import { quantile } from '@/lib/util/collections';
import type { VectorOf } from './embedding-index';
import { OFF_TOPIC } from './off-topic';
import type { RoutingProfile } from './profile';
import { richnessOf, Scorer } from './scorer';

/** The share of real queries that may be wrongly answered with "none fits". */
const FALSE_REFUSAL_RATE = 0.04;
/** The share of off-topic queries that the floor refuses. Embeddings tell them from real queries better than words do. */
const FLOOR = { lexical: 0.6, hybrid: 0.75 };
/** In a tiny catalogue off-topic queries score nothing, and a few shared letters would fit. */
const MIN_THRESHOLD = 0.05;
const [SAMPLE, MAX_FOLDS, EXAMPLE_FOLDS] = [400, 3, 5];

/** One trigger, or a fifth of the learnt examples in its place, because real queries score lower than tidy triggers. */
function heldOutTexts({ triggers, examples }: RoutingProfile, fold: number): string[] {
  if (triggers.length < 2) return [];
  if (examples.length < EXAMPLE_FOLDS) return triggers.slice(fold, fold + 1);
  return examples.filter((_, index) => index % EXAMPLE_FOLDS === fold);
}

/** What the catalogue's own triggers or examples score when they are left out of it, as an estimate for real queries. */
async function heldOutScores(profiles: RoutingProfile[], vectorOf?: VectorOf): Promise<number[]> {
  const found: number[] = [];
  for (let fold = 0; fold < MAX_FOLDS && found.length < SAMPLE; fold++) {
    const held = profiles.map((profile) => heldOutTexts(profile, fold));
    const queries = held.flat();
    if (!queries.length) break;
    const rest = profiles.map((profile, row) => ({
      ...profile,
      triggers: profile.triggers.filter((text) => !held[row]?.includes(text)),
      examples: profile.examples.filter((text) => !held[row]?.includes(text)),
    }));
    const lexical = await Scorer.of(rest, rest.length);
    const scorer = vectorOf ? await lexical.withEmbeddings(vectorOf) : lexical;
    const some = queries.filter((_, index) => index % Math.ceil(queries.length / SAMPLE) === 0);
    found.push(...(await mapInSlices(some, (query) => Math.max(...scorer.score(query, vectorOf?.(query)).scores))));
  }
  return found;
}

/**
 * For each profile, the least score at which it fits. No labelled case is used, so adding one never changes routing.
 * Triggers raise a skill's scores, so a skill with few triggers gets a lower threshold.
 */
export async function calibrate(
  scorer: Scorer,
  profiles: RoutingProfile[],
  liveCount: number,
  vectorOf?: VectorOf,
): Promise<number[]> {
  const best = (query: string): number =>
    Math.max(0, ...scorer.score(query, vectorOf?.(query)).scores.subarray(0, liveCount));
  let floor = MIN_THRESHOLD;
  for (const queries of Object.values(OFF_TOPIC))
    floor = Math.max(floor, quantile(await mapInSlices(queries, best), FLOOR[vectorOf ? 'hybrid' : 'lexical']));
  const held = await heldOutScores(profiles.slice(0, liveCount), vectorOf);
  // With too few scores, so low a quantile means nothing.
  const bar = held.length * FALSE_REFUSAL_RATE >= 1 ? quantile(held, FALSE_REFUSAL_RATE) : 0;
  return richnessOf(profiles, liveCount).map((richness) => floor + Math.max(0, bar - floor) * richness);
}
