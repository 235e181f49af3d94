import type { RoutingFilter, ScoreParts } from '@/lib/domain/routing/schema';
import { versionFor } from '@/lib/domain/skill/resolve';
import type { SkillVersion } from '@/lib/domain/skill/version';
import { embeddedTexts, type VectorOf } from './embedding-index';
import { OFF_TOPIC_QUERIES } from './off-topic';
import { RERANKED, Reranker } from './reranker';
import { Scorer } from './scorer';
import { type IndexSnapshot, indexedSkillOf, type SkillMap } from './snapshot';
import { calibrate } from './threshold';

export interface RankRequest extends RoutingFilter {
  query: string;
  top_k: number;
  /** Without a subject, every skill is ranked by its stable version. */
  subject?: string;
}

export interface RankedSkill {
  skill: SkillVersion;
  score: number;
  threshold: number;
  parts: ScoreParts;
}

export interface Ranking {
  candidates: RankedSkill[];
  decision: string | null;
  /** The shadow skill that would have been the decision. */
  shadow: string | null;
}

interface CalibratedScorer {
  scorer: Scorer;
  thresholds: number[];
  vectorOf?: VectorOf;
}

interface ScoredRow {
  row: number;
  score: number;
  skill: SkillVersion;
}

type RankedStage = 'live' | 'shadow';

/** The share of its score that a skill keeps, however the vote goes against it. */
const MIN_KEPT_SCORE = 0.1;

const nameIfFits = (best?: RankedSkill): string | null =>
  best && best.score >= best.threshold ? best.skill.definition.name : null;

const byScore = (a: ScoredRow, b: ScoredRow): number => b.score - a.score;

/** Adds the votes to the first rows. The best score stays what it was, because thresholds were measured without votes. */
function withVotes(rows: ScoredRow[], votes: number[]): ScoredRow[] {
  const voted = rows
    .map((one, at) => ({ ...one, score: Math.max(one.score + (votes[at] ?? 0), one.score * MIN_KEPT_SCORE) }))
    .sort(byScore);
  const scale = (rows[0]?.score ?? 0) / (voted[0]?.score ?? 1);
  return voted.map((one) => ({ ...one, score: one.score * scale }));
}

/** The index of one snapshot. It ranks lexically at first, and by embeddings too once they have been added. */
export class Ranker {
  /** The length of the vectors that it ranks by, once it has them. */
  dimensions?: number;
  private hybrid?: CalibratedScorer;
  private readonly keys: Set<string>;

  private constructor(
    private readonly snapshot: IndexSnapshot,
    private readonly lexical: CalibratedScorer,
    private readonly reranker: Reranker,
  ) {
    this.keys = new Set(snapshot.entries.map(({ key }) => key));
  }

  static async of(snapshot: IndexSnapshot): Promise<Ranker> {
    const profiles = snapshot.entries.map(({ profile }) => profile);
    const scorer = await Scorer.of(profiles, snapshot.liveCount);
    const thresholds = await calibrate(scorer, profiles, snapshot.liveCount);
    return new Ranker(
      snapshot,
      { scorer, thresholds },
      await Reranker.of(profiles, snapshot.liveCount, scorer.lexical),
    );
  }

  get hasEmbeddings(): boolean {
    return this.hybrid !== undefined;
  }

  /** It does nothing if it has its vectors already, unless the model now gives vectors of other `dimensions`. */
  async addEmbeddings(embed: (texts: string[]) => Promise<VectorOf>, dimensions = this.dimensions): Promise<void> {
    if (this.hybrid && dimensions === this.dimensions) return;
    const profiles = this.snapshot.entries.map(({ profile }) => profile);
    const vectorOf = await embed([...OFF_TOPIC_QUERIES, ...profiles.flatMap(embeddedTexts)]);
    const scorer = await this.lexical.scorer.withEmbeddings(vectorOf);
    this.hybrid = {
      scorer,
      vectorOf,
      thresholds: await calibrate(scorer, profiles, this.snapshot.liveCount, vectorOf),
    };
    this.dimensions = vectorOf(OFF_TOPIC_QUERIES[0] as string).length;
  }

  rank(skills: SkillMap, request: RankRequest, vector?: Float32Array): Ranking {
    const { scorer, thresholds, vectorOf } = (vector && this.hybrid) || this.lexical;
    const { scores, partsOf } = scorer.score(request.query, vector);
    const best: Record<RankedStage, ScoredRow[]> = { live: [], shadow: [] };
    const wanted = Math.max(request.top_k, RERANKED);
    scores.forEach((score, row) => {
      if (score <= (best.live[wanted - 1]?.score ?? 0)) return;
      const [stage, skill] = this.offered(skills, request, row) ?? [];
      if (!stage || !skill || best[stage].some((other) => other.skill === skill)) return;
      best[stage] = [...best[stage], { row, score, skill }].sort(byScore).slice(0, wanted);
    });
    const rows = best.live.slice(0, RERANKED).map(({ row }) => row);
    const votes = this.reranker.votes(rows, request.query, vector && vectorOf && { vector, vectorOf });
    // A non-trigger takes its share of the vote too, so that an example cannot overrule it.
    const live = votes
      ? withVotes(
          best.live,
          votes.map((vote, at) => vote * (1 - partsOf(rows[at] as number).penalty)),
        )
      : best.live;
    const [candidates = [], [shadow] = []] = [live.slice(0, request.top_k), best.shadow].map((some) =>
      some.map(
        ({ row, ...found }): RankedSkill => ({ ...found, threshold: thresholds[row] ?? 0, parts: partsOf(row) }),
      ),
    );
    const wouldWin = shadow && shadow.score > (candidates[0]?.score ?? 0);
    return { candidates, decision: nameIfFits(candidates[0]), shadow: wouldWin ? nameIfFits(shadow) : null };
  }

  private offered(
    skills: SkillMap,
    { subject, tags, group }: RankRequest,
    row: number,
  ): [RankedStage, SkillVersion] | null {
    const { name = '', key } = this.snapshot.entries[row] ?? {};
    const state = skills.get(name);
    const skill = state?.enabled && versionFor(state, subject);
    if (!state || !skill || (state.stage !== 'live' && state.stage !== 'shadow')) return null;
    const { definition } = skill;
    if (definition.internal) return null;
    const wanted = indexedSkillOf(definition).key;
    // While the next index is being built, a version that this one lacks is found by the text that it had before.
    if (wanted !== key && this.keys.has(wanted)) return null;
    const passes =
      (!group || definition.group === group) && (!tags?.length || tags.some((tag) => definition.tags.includes(tag)));
    return passes ? [state.stage, skill] : null;
  }
}
