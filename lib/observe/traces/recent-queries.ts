import { authorizeByName } from '@/lib/domain/access/authorize';
import type { Owned } from '@/lib/domain/access/team';
import type { RecentQuery } from '@/lib/domain/routing/schema';
import type { Catalogue } from '@/lib/gateway';
import type { ActorContext } from '@/lib/platform/context';
import { groupBy } from '@/lib/util/collections';
import { type Page, singlePage } from '@/lib/util/pagination';
import { addMs, DAY_MS } from '@/lib/util/time';
import { KEY_TEAM } from './hidden';

const RECENT = { days: 14, routings: 5000, queries: 2000 };

/** `team` is that of the key which sent the query last. */
type LoggedQuery = RecentQuery & Owned;

/** A query belongs to the skill that got it. If no skill did, it belongs to the team of its key. */
export const ownerOfQuery = ({ decision, team }: LoggedQuery): string | Owned => decision ?? { team };

/** The distinct queries among the latest routings by agents, the most frequent first. */
export async function recentQueries(
  { db, now }: ActorContext,
  { unmatched, shadow }: { unmatched?: boolean; shadow?: string } = {},
): Promise<LoggedQuery[]> {
  const rows = await db.$queryRaw<(Omit<LoggedQuery, 'count' | 'routings' | 'last_at'> & { at: Date })[]>`
    SELECT query, asked -> 'tags' AS tags, asked ->> 'group' AS group, started_at AS at, trace_id,
      nullif(skill, '') AS decision, found #>> '{candidates,0,name}' AS nearest, found ->> 'shadow' AS shadow, ${KEY_TEAM}
    FROM spans LEFT JOIN LATERAL (SELECT input AS asked, output AS found WHERE kind = 'route') AS routing ON true
    WHERE query IS NOT NULL AND source IN ('api', 'external') AND started_at >= ${addMs(now(), -RECENT.days * DAY_MS)}
    ORDER BY started_at DESC LIMIT ${RECENT.routings}`;
  return [...groupBy(rows, ({ query }) => query).values()]
    .flatMap((same) =>
      same.slice(0, 1).map(({ at, ...last }) => ({
        ...last,
        count: same.length,
        routings: same.map(({ trace_id, at }) => ({ trace_id, at: at.toISOString() })),
        last_at: at.toISOString(),
      })),
    )
    .filter((one) => (!unmatched || one.decision === null) && (!shadow || one.shadow === shadow))
    .sort((a, b) => b.count - a.count)
    .slice(0, RECENT.queries);
}

export async function listQueries(
  context: ActorContext & { catalogue: Catalogue },
  filter: { unmatched?: boolean; shadow?: string },
): Promise<Page<RecentQuery>> {
  const mayRead = authorizeByName(context.actor, 'read_payloads', context.catalogue.skills);
  const readable = (await recentQueries(context, filter)).filter((one) => mayRead(ownerOfQuery(one)));
  return singlePage(readable.map(({ team: _, ...query }) => query));
}
