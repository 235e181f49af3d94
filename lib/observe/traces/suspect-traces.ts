import { MAX_QUERY } from '@/lib/domain/call/schema';
import { type Database, Prisma } from '@/lib/platform/db';
import { FEEDBACK_APPLIES, IS_WRONG_SPAN, LATEST_FIRST } from './feedback';
import { KEY_TEAM } from './hidden';
import { piecesOfTraces, spansOfTraces } from './pieces';
import { queryWithoutJit } from './without-jit';

/** Each kind of row has a bound of its own, so that a flood of one kind does not hide the others. */
const MAX_ROWS = { feedback: 2000, unmatched: 2000, failed: 2000, queries: 5000, spans: 30_000 };

/** A routing, or a call that the agent itself made. */
export interface AgentSpan {
  id: string;
  traceId: string;
  /** The team of the key that made it. */
  team: string | null;
  kind: 'route' | 'call';
  /** For a routing, its decision. */
  skill: string | null;
  query: string | null;
  /** The candidates of a routing. */
  recalled: string[];
  ok: boolean;
  errorCode: string | null;
  startedAt: Date;
  latencyMs: number;
  sample: boolean;
}

export interface WrongSkillReport {
  spanId: string;
  expected: string | null;
}

const byAgentSince = (since: Date) => Prisma.sql`started_at >= ${since} AND parent_id IS NULL
  AND kind IN ('route', 'call') AND source IN ('api', 'external', 'sample') AND NOT dry_run`;

/** Feedback that came from confirming a miss is no new signal. */
const reportedSince = (since: Date) => Prisma.sql`outcome = 'wrong_skill' AND NOT confirmed AND at >= ${since}`;

/** The latest traces that may hold a miss. Each condition has an index. */
export async function findSuspectTraces(db: Database, since: Date): Promise<string[]> {
  const latest = (condition: Prisma.Sql, limit: number) =>
    Prisma.sql`(SELECT trace_id FROM spans WHERE ${condition} AND ${byAgentSince(since)} ORDER BY started_at DESC LIMIT ${limit})`;
  const rows = await queryWithoutJit<{ trace_id: string }>(
    db,
    Prisma.sql`
    (SELECT trace_id FROM feedback WHERE ${reportedSince(since)} ORDER BY at DESC LIMIT ${MAX_ROWS.feedback})
    UNION ${latest(Prisma.sql`skill = ''`, MAX_ROWS.unmatched)}
    UNION ${latest(Prisma.sql`NOT ok`, MAX_ROWS.failed)}
    UNION ${latest(Prisma.sql`query IS NOT NULL`, MAX_ROWS.queries)}`,
  );
  return rows.map(({ trace_id }) => trace_id);
}

const latestFirst = (a: AgentSpan, b: AgentSpan): number =>
  +b.startedAt - +a.startedAt || a.kind.localeCompare(b.kind) || (a.id < b.id ? 1 : -1);

/** What agents did in these traces, the earliest first. */
export async function readAgentSpans(db: Database, traceIds: string[], since: Date): Promise<AgentSpan[]> {
  const pieces = piecesOfTraces(db);
  let latest: AgentSpan[] = [];
  for (const some of pieces.split([...new Set(traceIds)])) {
    const from = latest[MAX_ROWS.spans - 1]?.startedAt ?? since;
    const rows = await pieces.query<AgentSpan>(Prisma.sql`
    SELECT id, trace_id AS "traceId", kind, nullif(skill, '') AS skill, left(query, ${MAX_QUERY}::int) AS query, ok,
      error_code AS "errorCode", started_at AS "startedAt", latency_ms AS "latencyMs", source = 'sample' AS sample,
      ${KEY_TEAM},
      ARRAY(SELECT candidate ->> 'name' FROM json_array_elements(routing -> 'candidates') AS candidate) AS recalled
    FROM (SELECT id, trace_id, kind, skill, query, ok, error_code, started_at, latency_ms, source, key_id,
        CASE kind WHEN 'route' THEN output END AS routing
      FROM (${spansOfTraces(some, from)}) AS spans WHERE ${byAgentSince(from)}
      ORDER BY started_at DESC, kind, id DESC LIMIT ${MAX_ROWS.spans}) AS latest`);
    latest = latest.concat(rows).sort(latestFirst).slice(0, MAX_ROWS.spans);
  }
  return latest.reverse();
}

/**
 * The span that each `wrong_skill` feedback in these traces is about, the earliest feedback first. It is a routing if
 * no wrong call followed that routing: a call of an earlier turn would pair the feedback with another query.
 */
export function readWrongSkillReports(db: Database, traceIds: string[], since: Date): Promise<WrongSkillReport[]> {
  return queryWithoutJit(
    db,
    Prisma.sql`
    SELECT judged.id AS "spanId", nullif(expect_skill, '') AS expected
    FROM (SELECT * FROM feedback WHERE trace_id IN (SELECT unnest(${traceIds}::text[])) AND ${reportedSince(since)}
      ORDER BY at DESC LIMIT ${MAX_ROWS.feedback}) AS feedback,
    LATERAL (SELECT id FROM spans
      WHERE spans.trace_id = feedback.trace_id AND started_at >= ${since} AND ${FEEDBACK_APPLIES} AND ${IS_WRONG_SPAN}
      ORDER BY ${LATEST_FIRST} LIMIT 1) AS judged
    ORDER BY at`,
  );
}
