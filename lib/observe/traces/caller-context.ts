// What callers send with their calls, and what they are shown, going by the latest calls.

import type { KeyContext, StableOnlyCaller } from '@/lib/domain/traces/schema';
import type { ActorContext } from '@/lib/platform/context';
import { Prisma } from '@/lib/platform/db';
import { msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import { addMs, DAY_MS } from '@/lib/util/time';
import { latestSpans } from './pieces';
import { queryWithoutJit } from './without-jit';

/** No index leads to a key's calls, so each query reads a bounded number of the latest calls. */
const OF_KEYS = { days: 7, calls: 20_000, callsPerKey: 100 };
const OF_ROLLOUT = { days: 1, calls: 5000 };

const IS_OUTERMOST_CALL = Prisma.sql`kind = 'call' AND parent_id IS NULL`;

/** For each key in use, how many of its latest calls have a conversation, a query, an end user and feedback. */
export async function listKeyContexts({ db, now }: ActorContext): Promise<Page<KeyContext>> {
  const since = addMs(now(), -OF_KEYS.days * DAY_MS);
  // A trace id that SkillOps made ties nothing together, unless the caller got it from a routing and sent it back.
  const rows = await queryWithoutJit<KeyContext>(
    db,
    Prisma.sql`
    WITH latest AS (
      SELECT key_id, trace_id, subject, end_user, query IS NOT NULL AS has_query, mcp_access, started_at
      FROM ${latestSpans(Prisma.sql`started_at >= ${since}`)}
      WHERE ${IS_OUTERMOST_CALL} AND key_id IS NOT NULL AND source IN ('api', 'external')
      ORDER BY started_at DESC LIMIT ${OF_KEYS.calls}
    ), calls AS (
      SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY key_id ORDER BY started_at DESC) AS place FROM latest) AS ranked
      WHERE place <= ${OF_KEYS.callsPerKey}
    ), traces AS MATERIALIZED (
      SELECT trace_id,
        (SELECT true FROM spans WHERE spans.trace_id = ids.trace_id AND kind = 'route' AND started_at >= ${since} LIMIT 1) AS routed,
        (SELECT true FROM feedback WHERE feedback.trace_id = ids.trace_id LIMIT 1) AS judged
      FROM (SELECT DISTINCT trace_id FROM calls) AS ids
    )
    SELECT key_id, api_keys.name, min(mcp_access) FILTER (WHERE place = 1) AS mcp_access, count(*)::int AS calls,
      count(*) FILTER (WHERE subject IS NOT NULL OR routed OR NOT starts_with(trace_id, 'trc_'))::int AS conversation,
      count(*) FILTER (WHERE has_query OR routed)::int AS query, count(end_user)::int AS "user", count(judged)::int AS feedback
    FROM calls JOIN traces USING (trace_id) JOIN api_keys ON api_keys.id = key_id AND revoked_at IS NULL
    GROUP BY key_id, api_keys.name ORDER BY api_keys.name, key_id`,
  );
  return singlePage(rows);
}

const ADVICE = {
  fixed_list: msg('release.fixed_list'),
  anonymous_list: msg('release.anonymous_list'),
  unmatched_list: msg('release.unmatched_list'),
};

/**
 * The callers that a running rollout cannot show its candidate to. They never call a new skill, so for one of those
 * their calls of any skill count.
 */
export async function listStableOnlyCallers(
  { db, now }: ActorContext,
  { skill, control, status }: { skill: string; control: string | null; status: string },
): Promise<StableOnlyCaller[]> {
  if (status !== 'running') return [];
  const ofSkill = control === null ? Prisma.empty : Prisma.sql`AND skill = ${skill}`;
  const rows = await db.$queryRaw<(Omit<StableOnlyCaller, 'last_at' | 'advice'> & { last_at: Date })[]>`
    SELECT key_id, caller, mcp_access AS reason, count(*)::int AS calls, max(started_at) AS last_at
    FROM (SELECT key_id, caller, mcp_access, started_at
      FROM ${latestSpans(Prisma.sql`started_at >= ${addMs(now(), -OF_ROLLOUT.days * DAY_MS)} ${ofSkill}`)}
      WHERE ${IS_OUTERMOST_CALL} AND source = 'api'
      ORDER BY started_at DESC LIMIT ${OF_ROLLOUT.calls}) AS latest
    WHERE mcp_access = ANY (${Object.keys(ADVICE)}::text[])
    GROUP BY 1, 2, 3 ORDER BY calls DESC, caller, reason`;
  return rows.map((row) => ({ ...row, last_at: row.last_at.toISOString(), advice: ADVICE[row.reason] }));
}
