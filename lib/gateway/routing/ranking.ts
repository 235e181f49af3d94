// Turns an index's scores into a ranking. This runs beside the catalogue, so it offers only what serves at this moment,
// however old the index is.

import type { RoutingFilter, ScoreParts } from '@/lib/domain/routing/schema';
import { versionFor } from '@/lib/domain/skill/resolve';
import type { SkillVersion } from '@/lib/domain/skill/version';
import type { Scores } from './scorer';
import { type IndexSnapshot, indexedSkillOf, type SkillMap } from './snapshot';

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

interface ScoredRow {
  row: number;
  score: number;
  skill: SkillVersion;
}

type RankedStage = 'live' | 'shadow';

export type Shortlist = Record<RankedStage, ScoredRow[]>;

/** How many of the best skills are compared with each other. */
const RERANKED = 10;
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

function offered(
  { entries, keys }: IndexSnapshot,
  skills: SkillMap,
  { subject, tags, group }: RankRequest,
  row: number,
): [RankedStage, SkillVersion] | null {
  const { name = '', key } = entries[row] ?? {};
  const state = skills.get(name);
  const skill = state?.enabled && versionFor(state, subject);
  if (!state || !skill || (state.stage !== 'live' && state.stage !== 'shadow')) return null;
  const { definition } = skill;
  if (definition.internal) return null;
  const wanted = indexedSkillOf(definition).key;
  // While the next index is being built, a version that this one lacks is found by the text that it had before.
  if (wanted !== key && keys.has(wanted)) return null;
  const passes =
    (!group || definition.group === group) && (!tags?.length || tags.some((tag) => definition.tags.includes(tag)));
  return passes ? [state.stage, skill] : null;
}

/** The best rows among those that the request is offered. */
export function shortlistOf(
  snapshot: IndexSnapshot,
  skills: SkillMap,
  request: RankRequest,
  { scores }: Scores,
): Shortlist {
  const best: Shortlist = { live: [], shadow: [] };
  const wanted = Math.max(request.top_k, RERANKED);
  scores.forEach((score, row) => {
    if (score <= (best.live[wanted - 1]?.score ?? 0)) return;
    const [stage, skill] = offered(snapshot, skills, request, row) ?? [];
    if (!stage || !skill || best[stage].some((other) => other.skill === skill)) return;
    best[stage] = [...best[stage], { row, score, skill }].sort(byScore).slice(0, wanted);
  });
  return best;
}

/** The rows to compare with each other. There are none unless one of them has learnt examples. */
export function rowsToCompare({ entries }: IndexSnapshot, { live }: Shortlist): number[] {
  const rows = live.slice(0, RERANKED).map(({ row }) => row);
  return rows.length > 1 && rows.some((row) => entries[row]?.profile.examples.length) ? rows : [];
}

/** `votes` are those of `rowsToCompare`. */
export function rankingOf(
  best: Shortlist,
  { lexical, meaning, penalty }: Scores,
  thresholds: number[],
  votes: number[] | null,
  top_k: number,
): Ranking {
  const partsOf = (row: number): ScoreParts => ({
    lexical: lexical[row] as number,
    meaning: meaning?.[row] ?? null,
    penalty: penalty[row] as number,
  });
  // A non-trigger takes its share of the vote too, so that an example cannot overrule it.
  const live = votes
    ? withVotes(
        best.live,
        votes.map((vote, at) => vote * (1 - partsOf(best.live[at]?.row as number).penalty)),
      )
    : best.live;
  const [candidates = [], [shadow] = []] = [live.slice(0, top_k), best.shadow].map((some) =>
    some.map(({ row, ...found }): RankedSkill => ({ ...found, threshold: thresholds[row] ?? 0, parts: partsOf(row) })),
  );
  const wouldWin = shadow && shadow.score > (candidates[0]?.score ?? 0);
  return { candidates, decision: nameIfFits(candidates[0]), shadow: wouldWin ? nameIfFits(shadow) : null };
}
