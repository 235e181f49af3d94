import type { EvalContext } from '@/lib/control/evals';
import { authorizeByName } from '@/lib/domain/access/authorize';
import type { Owned } from '@/lib/domain/access/team';
import { isOffered } from '@/lib/domain/skill/resolve';
import { TOP_K } from '@/lib/gateway/routing';
import { findSuspectTraces, readAgentSpans, readWrongSkillReports } from '@/lib/observe/traces';
import { mapInSlices } from '@/lib/platform/pacing';
import { groupBy } from '@/lib/util/collections';
import { addMs, DAY_MS } from '@/lib/util/time';
import { type MissEvidence, missesOf, type Turn, turnsOf } from './detect';
import type { Miss } from './schema';

export const MISS_DAYS = 14;
const MAX_REPLAYED = 1000;

export const missesSince = ({ now }: EvalContext): Date => addMs(now(), -MISS_DAYS * DAY_MS);

/** Routes the latest queries that came with a call and were never routed. */
async function replay({ router, catalogue }: EvalContext, turns: Turn[]): Promise<MissEvidence['wouldNotRecall']> {
  const { skills } = catalogue;
  const unrouted = turns.flatMap(({ routings, calls }) => (routings.length ? [] : calls.slice(0, 1)));
  const latestFirst = unrouted.sort((a, b) => b.startedAt.getTime() - a.startedAt.getTime());
  const queries = [...new Set(latestFirst.flatMap(({ query }) => query ?? []))].slice(0, MAX_REPLAYED);
  if (!queries.length) return () => false;
  const requests = queries.map((query) => ({ query, top_k: TOP_K }));
  const [rankings = []] = (await router.rankAll([skills], requests)).rankings;
  const candidatesOf = new Map(queries.map((query, index) => [query, rankings[index]?.candidates]));
  return (query, name) => {
    const [state, candidates] = [skills.get(name), candidatesOf.get(query)];
    // The router leaves out a skill that is not on offer, whatever the query.
    if (!candidates || !state?.stable || !isOffered(state)) return false;
    return !candidates.some(({ skill }) => skill.definition.name === name);
  };
}

/** A miss concerns the teams of the skill that got the query, of the skill that should have, and of the agent's key. */
export const ownersOfMiss = ({ chosen, routed, expected, guess, team }: Miss): (string | Owned | null)[] => [
  chosen,
  routed,
  expected,
  guess,
  { team },
];

/** The misses in the log that the actor may read, decided or not. With `only`, those of these traces. */
export async function readMisses(context: EvalContext, only?: string[]): Promise<Miss[]> {
  const { db, actor, catalogue } = context;
  const since = missesSince(context);
  const traceIds = only ?? (await findSuspectTraces(db, since));
  const [spans, reports] = await Promise.all([
    readAgentSpans(db, traceIds, since),
    readWrongSkillReports(db, traceIds, since),
  ]);
  const reported = new Map<string, string | null>();
  for (const { spanId, expected } of reports)
    reported.set(spanId, expected ? catalogue.resolveAlias(expected) : (reported.get(spanId) ?? null));
  // Anyone can name a trace, so a team's key must not get another's query by calling into its trace.
  const traces = groupBy(spans, ({ traceId, team }) => JSON.stringify([traceId, team]));
  const turns = (await mapInSlices([...traces.values()], turnsOf)).flat();
  const evidence = { reported, wouldNotRecall: await replay(context, turns) };
  const mayRead = authorizeByName(actor, 'read_payloads', catalogue.skills);
  return (await mapInSlices(turns, (turn) => missesOf(turn, evidence)))
    .flat()
    .filter((miss) => mayRead(...ownersOfMiss(miss)));
}
