import { LRUCache } from 'lru-cache';
import type { SkillChooser } from '@/lib/control/test-agent';
import { authorizeByName } from '@/lib/domain/access/authorize';
import type { Owned } from '@/lib/domain/access/team';
import type { RoutingImpact, RoutingShift } from '@/lib/domain/evals/schema';
import { sha256 } from '@/lib/domain/skill/digest';
import { learntQueries } from '@/lib/domain/skill/learnt';
import type { SkillVersion } from '@/lib/domain/skill/version';
import { queryKey, type Ranking, type RankRequest, type SkillMap, TOP_K } from '@/lib/gateway/routing';
import { latestEventId } from '@/lib/observe/audit';
import { ownerOfQuery, recentQueries } from '@/lib/observe/traces';
import { getOrCreate, groupBy } from '@/lib/util/collections';
import { addMs, DAY_MS } from '@/lib/util/time';
import { allCases, removedCases } from './cases';
import type { EvalContext } from './context';
import { choicesOf } from './score';

/** One skill without and with a change. */
export interface VersionChange {
  before: SkillVersion | null;
  after: SkillVersion;
}

/** `owners` has the wrong choice of each case, and the owner of each production query. */
type ReplayedImpact = RoutingImpact & { owners: Map<string, string | Owned | null | undefined> };

/** The most queries that are replayed with the chat model. Each costs two calls. */
const MAX_FOR_MODEL = 50;
/** Production queries keep arriving, so a result is cached only briefly. */
const CACHE_MS = 10_000;
/** An author could remove a case just before proposing a change that breaks it, so such cases are shown too. */
export const REMOVED_BEFORE_MS = 7 * DAY_MS;

export const RUNNING_IMPACT: RoutingImpact = {
  status: 'running',
  method: 'lexical',
  degraded: null,
  scored: 'retrieval',
  cases: 0,
  queries: 0,
  fixed: [],
  fixed_by_copy: 0,
  broken: [],
  moved: [],
  affected_teams: [],
  removed: [],
};

/** The changed skills are taken as switched on, since a reviewer must see what they will do once they are. */
export function cataloguesOf(skills: SkillMap, swaps: VersionChange[]): SkillMap[] {
  return (['before', 'after'] as const).map((side) => {
    const changed = swaps.map((swap) => {
      const { name } = swap.after.definition;
      const stage = skills.get(name)?.stage === 'deprecated' ? 'deprecated' : 'live';
      return [name, { ...skills.get(name), name, enabled: true, stage, stable: swap[side], rollout: null }] as const;
    });
    return new Map([...skills, ...changed]);
  });
}

const stateKeys = new WeakMap<SkillMap, string>();

/** A hash of all in a catalogue that routing or a call can notice. It is found once, and not for each look at a review. */
export function stateKeyOf(skills: SkillMap): string {
  return getOrCreate(stateKeys, skills, () => {
    const states = [...skills.values()].map(({ name, enabled, stage, team, sharedWith, stable, rollout }) => [
      name,
      enabled,
      stage,
      team,
      sharedWith,
      stable?.hash,
      rollout?.candidate.hash,
    ]);
    return sha256(JSON.stringify(states));
  });
}

function affectedTeams(skills: SkillMap, changed: string[], shifts: RoutingShift[]): RoutingImpact['affected_teams'] {
  const teamOf = (name: string | null): string | null => skills.get(name ?? '')?.team ?? null;
  const taken = shifts.filter(({ before, after }) => changed.includes(after ?? '') && teamOf(before) !== teamOf(after));
  return [...groupBy(taken, ({ before }) => teamOf(before))].flatMap(([team, lost]) =>
    team ? { team, skills: [...new Set(lost.flatMap(({ before }) => before ?? []))].sort(), queries: lost.length } : [],
  );
}

/**
 * A query belongs to the skill that really got it, and a case to the skills that it names. The replay must have no say,
 * or a team could read any query by writing a description that takes it.
 */
export function readableImpact(
  { actor, catalogue }: EvalContext,
  { owners, ...impact }: ReplayedImpact,
): RoutingImpact {
  const mayRead = authorizeByName(actor, 'read_payloads', catalogue.skills);
  const readable = <Shift extends RoutingShift>(shifts: Shift[]): Shift[] =>
    shifts.map((shift) => (mayRead(shift.expect_skill, owners.get(shift.query)) ? shift : { ...shift, query: '' }));
  const { fixed, broken, moved, removed } = impact;
  return {
    ...impact,
    fixed: readable(fixed),
    broken: readable(broken),
    moved: readable(moved),
    removed: readable(removed),
  };
}

async function replay(
  context: EvalContext,
  catalogues: SkillMap[],
  changed: string[],
  proposedAt: Date,
  choose?: SkillChooser,
): Promise<ReplayedImpact> {
  const { db, router, callLog } = context;
  await callLog.settle();
  const cases = await allCases(db);
  const labels = new Map(cases.map(({ query, expect_skill }) => [query, expect_skill]));
  const production = (await recentQueries(context)).filter(({ query }) => !labels.has(query));
  const gone = (await removedCases(db, addMs(proposedAt, -REMOVED_BEFORE_MS))).filter(
    ({ query, expect_skill }) => labels.get(query) !== expect_skill,
  );
  const current = [...cases, ...production];
  const asks: RankRequest[] = [...current, ...gone].map((one) => ({ ...one, top_k: choose ? TOP_K : 1 }));
  // With nothing to replay, no index is built.
  const { rankings, ...method } = await router.rankAll(asks.length ? catalogues : [], asks);

  const meetsChange = (ranking?: Ranking): boolean =>
    ranking?.candidates.some(({ skill }) => changed.includes(skill.definition.name)) ?? false;
  const all = current.map((_, index) => index);
  const picked = choose
    ? all.filter((index) => rankings.some((side) => meetsChange(side[index]))).slice(0, MAX_FOR_MODEL)
    : all;
  const queries = picked.map((index) => asks[index]?.query ?? '');
  const pick = (side: Ranking[]): Ranking[] => picked.map((index) => side[index] as Ranking);
  const [before, after] = await Promise.all(rankings.map((side) => choicesOf(queries, pick(side), choose)));
  const shifts: RoutingShift[] = queries
    .map((query, index) => ({
      query,
      before: before?.[index]?.chosen ?? null,
      after: after?.[index]?.chosen ?? null,
      expect_skill: labels.get(query),
    }))
    .filter((shift) => shift.before !== shift.after);
  const removed = gone.flatMap(({ query, expect_skill, removed_by, removed_at }, index) => {
    const [before = null, after = null] = rankings.map((side) => side[current.length + index]?.decision);
    const during_review = new Date(removed_at) >= proposedAt;
    const isBroken = before === expect_skill && after !== expect_skill;
    return isBroken ? { query, expect_skill, before, after, removed_by, removed_at, during_review } : [];
  });
  const fixed = shifts.filter((shift) => shift.after === shift.expect_skill);
  const definitions = changed.flatMap((name) => catalogues[1]?.get(name)?.stable?.definition ?? []);
  const copies = new Set(
    definitions.flatMap((one) => [...one.triggers, ...one.non_triggers, ...learntQueries(one)]).map(queryKey),
  );
  const labelled = queries.filter((query) => labels.has(query)).length;
  return {
    ...method,
    status: 'done',
    scored: choose ? 'model' : 'retrieval',
    cases: labelled,
    queries: queries.length - labelled,
    fixed,
    fixed_by_copy: fixed.filter(({ query }) => copies.has(queryKey(query))).length,
    broken: shifts.filter((shift) => shift.before === shift.expect_skill),
    moved: shifts.filter((shift) => shift.before !== shift.expect_skill && shift.after !== shift.expect_skill),
    affected_teams: affectedTeams(context.catalogue.skills, changed, shifts),
    removed,
    owners: new Map([
      ...cases.map(({ query, wrong_choice }) => [query, wrong_choice] as const),
      ...production.map((one) => [one.query, ownerOfQuery(one)] as const),
    ]),
  };
}

const replays = new LRUCache<string, Promise<ReplayedImpact>>({ max: 20 });

/** Replays the cases and recent production queries without and with a change. Concurrent requests share one replay. */
export async function impactOf(
  context: EvalContext,
  swaps: VersionChange[],
  { proposedAt, choose }: { proposedAt?: Date; choose?: SkillChooser } = {},
): Promise<ReplayedImpact> {
  const { skills } = context.catalogue;
  const changed = swaps.map(({ after }) => after.definition.name);
  const run = () => replay(context, cataloguesOf(skills, swaps), changed, proposedAt ?? context.now(), choose);
  if (choose) return run();
  const lastEdit = await latestEventId(context.db, { target: 'cases' });
  const versions = swaps.map(({ before, after }) => [before?.hash, after.hash]);
  const key = sha256(JSON.stringify([stateKeyOf(skills), versions, String(lastEdit), proposedAt]));
  const shared = replays.get(key);
  if (shared) return shared;
  const impact = run();
  replays.set(key, impact);
  impact.then(
    () => replays.set(key, impact, { ttl: CACHE_MS }),
    () => replays.delete(key),
  );
  return impact;
}
