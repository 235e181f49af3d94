import { type EvalContext, findCases } from '@/lib/control/evals';
import { authorizeByName } from '@/lib/domain/access/authorize';
import { sha256 } from '@/lib/domain/skill/digest';
import { clusterQueries } from '@/lib/gateway/routing';
import { lastRoutingReleases } from '@/lib/observe/audit';
import type { Row } from '@/lib/platform/db';
import { groupBy } from '@/lib/util/collections';
import { type PageQuery, pageOf } from '@/lib/util/pagination';
import { wrongChoicesOf } from './detect';
import { missesSince, ownersOfMiss, readMisses } from './read';
import { type Miss, type MissGroup, type MissInbox, signalSchema } from './schema';

const GROUPS_PER_STATE = 100;

/** Misses share a group only if they agree on all of this. */
type GroupTraits = Pick<MissGroup, 'state' | 'case_skill' | 'expected' | 'guess' | 'fits_no_skill' | 'sample'>;
type ListedMiss = { miss: Miss; traits: GroupTraits };

const compareText = (a: string, b: string): number => Number(a > b) - Number(a < b);
const positionOf = ({ at, id }: Miss): string => `${at} ${id}`;

/** Null if the miss needs no more attention. */
function stateOf(
  miss: Miss,
  isConfirmed: boolean,
  stored: Row.EvalCase | undefined,
  releases: Map<string, Date>,
): MissGroup['state'] | null {
  if (!stored) return isConfirmed ? null : 'open';
  if (stored.expectSkill === null && (isConfirmed || miss.chosen === null)) return 'wanted';
  const wasRight = miss.signal === 'switched' && miss.chosen === stored.expectSkill;
  // A miss from before its case, or before a fix to either skill, does not show that it is still happening.
  const changes = [stored.createdAt, releases.get(stored.expectSkill ?? ''), releases.get(miss.chosen ?? '')];
  const isOutdated = changes.some((at) => at && new Date(miss.at) <= at);
  return isConfirmed || wasRight || isOutdated ? null : 'known';
}

/** The misses that still need attention, the latest first. */
export async function listedMisses(context: EvalContext, team?: string): Promise<ListedMiss[]> {
  const { db, catalogue } = context;
  const concernsTeam =
    team && authorizeByName({ role: 'member', teams: [{ team, role: 'viewer' }] }, 'read_payloads', catalogue.skills);
  const isOfTeam = (miss: Miss): boolean => !concernsTeam || concernsTeam(...ownersOfMiss(miss));
  const misses = (await readMisses(context)).filter(isOfTeam).sort((a, b) => compareText(positionOf(b), positionOf(a)));
  const cases = await findCases(
    db,
    misses.flatMap(({ query }) => query ?? []),
  );
  const releases = await lastRoutingReleases(db, missesSince(context));
  const decisions = await db.missDecision.findMany({ select: { action: true, missIds: true } });
  const [confirmed, dismissed] = ['confirmed', 'dismissed'].map(
    (wanted) => new Set(decisions.flatMap(({ action, missIds }) => (action === wanted ? missIds : []))),
  ) as [Set<string>, Set<string>];
  return misses.flatMap((miss) => {
    const stored = cases.get(miss.query ?? '');
    const state = dismissed.has(miss.id) ? null : stateOf(miss, confirmed.has(miss.id), stored, releases);
    if (!state) return [];
    const isWanted = state === 'wanted';
    const traits = {
      state,
      case_skill: stored?.expectSkill ?? null,
      expected: isWanted ? null : miss.expected,
      guess: stored ? null : miss.guess,
      fits_no_skill: isWanted || (state === 'open' && miss.signal === 'no_skill' && !miss.guess),
      sample: miss.sample,
    };
    return { miss, traits };
  });
}

/** Each item of `byQuery` holds the misses of one query, the latest first. */
function groupOf(key: string, traits: GroupTraits, byQuery: Miss[][]): MissGroup {
  const misses = byQuery.flat();
  return {
    id: sha256(key + misses[0]?.query).slice(0, 16),
    ...traits,
    count: misses.length,
    last_at: misses
      .map(({ at }) => at)
      .sort()
      .at(-1) as string,
    signals: signalSchema.options.filter((one) => misses.some(({ signal }) => signal === one)),
    wrong_choices: wrongChoicesOf(
      misses,
      traits.state === 'open' ? (traits.expected ?? traits.guess) : traits.case_skill,
    ),
    queries: byQuery.map((same) => {
      const { query, trace_id, span_id } = same[0] as Miss;
      return { query, trace_id, span_id, ids: same.map(({ id }) => id) };
    }),
  };
}

async function groupsOf(listed: ListedMiss[]): Promise<MissGroup[]> {
  const groups: MissGroup[] = [];
  // Without a query, all that misses can share is their pair of skills.
  const keyOf = ({ miss, traits }: ListedMiss) => JSON.stringify([traits, miss.query === null && miss.chosen]);
  for (const [key, alike] of groupBy(listed, keyOf)) {
    const byQuery = groupBy(
      alike.map(({ miss }) => miss),
      ({ query }) => query ?? '',
    );
    const missesOf = (query: string): Miss[] => byQuery.get(query) ?? [];
    const queries = [...byQuery.keys()].sort((a, b) => missesOf(b).length - missesOf(a).length || compareText(a, b));
    for (const cluster of await clusterQueries(queries))
      groups.push(groupOf(key, (alike[0] as ListedMiss).traits, cluster.map(missesOf)));
  }
  groups.sort((a, b) => b.count - a.count || compareText(b.last_at, a.last_at) || compareText(a.id, b.id));
  const byState = groupBy(groups, ({ state }) => state);
  return (['open', 'known', 'wanted'] as const).flatMap(
    (state) => byState.get(state)?.slice(0, GROUPS_PER_STATE) ?? [],
  );
}

const countOpen = (listed: ListedMiss[]): number => listed.filter(({ traits }) => traits.state === 'open').length;

/** For the overview, where sample traffic must not ask for attention. */
export async function countMisses(context: EvalContext, { team }: { team?: string }): Promise<Pick<MissInbox, 'open'>> {
  return { open: countOpen((await listedMisses(context, team)).filter(({ miss }) => !miss.sample)) };
}

export async function listMisses(
  context: EvalContext,
  { cursor, limit, team }: PageQuery & { team?: string },
): Promise<MissInbox> {
  const listed = await listedMisses(context, team);
  const items = listed.flatMap(({ miss, traits }) =>
    traits.state !== 'wanted' && (!cursor || positionOf(miss) < cursor) ? miss : [],
  );
  return { ...pageOf(items, limit, positionOf), groups: cursor ? [] : await groupsOf(listed), open: countOpen(listed) };
}
