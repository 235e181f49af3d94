import { z } from 'zod';
import type { Actor } from '@/lib/domain/access/actor';
import { authorizeByName } from '@/lib/domain/access/authorize';
import { endAt } from '@/lib/domain/metrics/time-ranges';
import type { Definition } from '@/lib/domain/skill/definition';
import { MAX_CLOCK_SKEW_MS } from '@/lib/domain/traces/external';
import type { CallerSummary, CallFilter, CutOff, Span, SpanSummary, Trace } from '@/lib/domain/traces/schema';
import type { Catalogue } from '@/lib/gateway';
import type { ActorContext } from '@/lib/platform/context';
import { type Database, Prisma, type Row } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import { isObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { type Page, type PageQuery, pageOf, singlePage } from '@/lib/util/pagination';
import { withRestoredMessages } from '@/lib/util/stored-messages';
import { addMs, DAY_MS } from '@/lib/util/time';
import type { CallLog } from './call-log';
import type { StatsContext } from './counted-calls';
import { filterCondition, NOT_TRIAL, type ResolvedFilter } from './filters';
import { KEY_TEAM, readableCall, readableSpan } from './hidden';
import type { PieceContext } from './pieces';
import { searchCalls } from './search';

const MAX_SPANS = 1000;
const cursorSchema = z.tuple([z.iso.datetime(), z.uuid()]);
/** In a cursor, it leaves out the whole of the cursor's millisecond. */
const LOWEST_ID = '00000000-0000-0000-0000-000000000000';

const SUMMARY_COLUMNS = Prisma.sql`id, trace_id, parent_id, kind, skill, version, arm, ok, error_code, fallback, dry_run, source,
  subject, end_user AS "user", caller, started_at, latency_ms`;

type WithStartDate<Item> = Omit<Item, 'started_at'> & { started_at: Date };
type ListedCall = SpanSummary & { input_preview: string };

function withTimeAsText<Item extends { started_at: Date }>(row: Item) {
  return { ...row, started_at: row.started_at.toISOString() };
}

/** The end of the range that is left after a cursor, and the condition for the calls of its last millisecond. */
function afterCursor(cursor: string | undefined): { to: number; condition: Prisma.Sql } {
  if (!cursor) return { to: Number.POSITIVE_INFINITY, condition: Prisma.empty };
  const { data } = cursorSchema.safeParse(cursor.split('_'));
  if (!data) throw new Refusal('invalid_request', msg('request.bad_cursor'));
  const [time, id] = [new Date(data[0]), data[1]];
  return {
    to: +time + (id === LOWEST_ID ? 0 : 1),
    condition: Prisma.sql`AND (started_at, id) < (${time}, ${id}::uuid)`,
  };
}

export type CallSearchContext = StatsContext &
  Required<PieceContext> & { catalogue: Catalogue; callLog: CallLog; actor: Actor };

export function resolveFilter({ actor, catalogue, callLog }: CallSearchContext, filter: CallFilter): ResolvedFilter {
  const { group, owner, team, subject, basis } = filter;
  const namesOf = (holds: (definition: Definition, team?: string | null) => boolean): string[] =>
    [...catalogue.skills.values()].filter(({ shown, team }) => holds(shown.definition, team)).map(({ name }) => name);
  const mayRead = authorizeByName(actor, 'read_payloads', catalogue.skills);
  // A match would tell what another team's call carried.
  const searchesPayloads = (subject || filter.user || filter.value) && !mayRead();
  return {
    ...filter,
    readable: searchesPayloads ? namesOf(({ name }) => mayRead(name)) : undefined,
    pseudonym: subject && callLog.rows.pseudonymOf(subject),
    userPseudonym: filter.user && callLog.rows.pseudonymOf(filter.user),
    members:
      group || owner || team
        ? namesOf(
            (one, own) => (!group || one.group === group) && (!owner || one.owner === owner) && (!team || own === team),
          )
        : undefined,
    flows: basis && namesOf(({ kind }) => kind === 'flow'),
  };
}

export async function listCalls(
  context: CallSearchContext,
  query: CallFilter & PageQuery & { timeout_ms: number },
): Promise<Page<ListedCall> & { cut_off?: CutOff }> {
  const cursor = afterCursor(query.cursor);
  const { rows, stoppedAt } = await searchCalls<WithStartDate<ListedCall>>(context, {
    filter: resolveFilter(context, query),
    from: query.from ? Date.parse(query.from) : Number.NEGATIVE_INFINITY,
    to: Math.min(cursor.to, query.to ? Date.parse(query.to) : +endAt(context.now())),
    select: (calls) => Prisma.sql`SELECT ${SUMMARY_COLUMNS}, coalesce(left(input::text, 160), '') AS input_preview
      FROM ${calls} ${cursor.condition} ORDER BY started_at DESC, id DESC LIMIT ${query.limit + 1}`,
    wanted: query.limit + 1,
    timeoutMs: query.timeout_ms,
  });
  const mayRead = authorizeByName(context.actor, 'read_payloads', context.catalogue.skills);
  const calls = rows.map((row) => readableCall(mayRead, withTimeAsText(row)));
  const page = pageOf(calls, query.limit, (call) => `${call.started_at}_${call.id}`);
  if (page.next_cursor || !stoppedAt) return page;
  const searched_to = stoppedAt.toISOString();
  return {
    items: page.items,
    next_cursor: `${searched_to}_${LOWEST_ID}`,
    cut_off: { searched_to, advice: msg('call.search_cut_off', { time: searched_to }) },
  };
}

function spansOfTrace(db: Database, traceId: string, condition = Prisma.empty): Promise<WithStartDate<Span>[]> {
  // Among spans that began in the same millisecond, a routing comes first, and then version 7 UUIDs give the order.
  // Older and imported spans have other ids. Among those, the longer span is the parent.
  return db.$queryRaw`
    SELECT ${SUMMARY_COLUMNS}, query, input, output, error, printed, warnings, ${KEY_TEAM} FROM spans WHERE trace_id = ${traceId} ${condition}
    ORDER BY started_at, kind <> 'route', parent_id IS NOT NULL,
      CASE WHEN substr(id::text, 15, 1) = '7' THEN id END, latency_ms DESC LIMIT ${MAX_SPANS + 1}`;
}

/** The spans before and after one span. There are none if the trace has no such span. */
function spansAround(db: Database, traceId: string, spanId: string): Promise<WithStartDate<Span>[]> {
  const start = Prisma.sql`(SELECT min(started_at) FROM spans WHERE trace_id = ${traceId} AND id::text = ${spanId})`;
  const earlier = Prisma.sql`SELECT started_at FROM spans WHERE trace_id = ${traceId} AND started_at <= ${start}
    ORDER BY started_at DESC LIMIT ${MAX_SPANS / 2}`;
  return spansOfTrace(db, traceId, Prisma.sql`AND started_at >= (SELECT min(started_at) FROM (${earlier}) AS earlier)`);
}

/** A long trace gives its first spans or, if `span_id` is not among them, the spans around that one. */
export async function getTrace(
  { db, actor, catalogue }: ActorContext & { catalogue: Catalogue },
  { trace_id, span_id }: { trace_id: string; span_id?: string },
): Promise<Trace> {
  const first = await spansOfTrace(db, trace_id);
  const truncated = first.length > MAX_SPANS;
  const isLater = truncated && span_id && !first.slice(0, MAX_SPANS).some(({ id }) => id === span_id);
  const around = isLater ? await spansAround(db, trace_id, span_id) : [];
  const rows = around.length ? around : first;
  if (!rows.length) throw new Refusal('not_found', msg('call.no_such_trace'));
  for (const row of rows)
    if (row.kind === 'route' && isObject(row.output)) row.output = withRestoredMessages(row.output);
  const mayRead = authorizeByName(actor, 'read_payloads', catalogue.skills);
  const spans = rows.slice(0, MAX_SPANS).map((row) => readableSpan(mayRead, withTimeAsText(row)));
  return { trace_id, spans, truncated };
}

export async function listCallers({ db, now }: ActorContext, { name }: { name: string }): Promise<Page<CallerSummary>> {
  const rows = await db.$queryRaw<(Omit<CallerSummary, 'last_at'> & { last_at: Date })[]>`
    SELECT coalesce(caller, '') AS caller, parent_id IS NOT NULL AS nested, count(*)::int AS calls, max(started_at) AS last_at
    FROM (SELECT caller, parent_id, started_at FROM spans
      WHERE ${filterCondition({ skill: name }, 'spans')} AND ${NOT_TRIAL} AND started_at >= ${addMs(now(), -30 * DAY_MS)}
      ORDER BY started_at DESC LIMIT 10000) AS latest
    GROUP BY 1, 2 ORDER BY last_at DESC`;
  return singlePage(rows.map((row) => ({ ...row, last_at: row.last_at.toISOString() })));
}

type LatestCall = Pick<SpanSummary, 'trace_id' | 'skill' | 'ok' | 'error_code' | 'fallback'>;

export async function lastCallOfKey(context: PieceContext & { now(): Date }, { id, createdAt }: Row.ApiKey) {
  const { rows } = await searchCalls<LatestCall>(context, {
    filter: {},
    // A call that ran elsewhere is timed by its sender's clock.
    from: +createdAt - MAX_CLOCK_SKEW_MS,
    to: +endAt(context.now()) + MAX_CLOCK_SKEW_MS,
    select: (calls) => Prisma.sql`SELECT trace_id, skill, ok, error_code, fallback
      FROM ${calls} AND key_id = ${id} AND parent_id IS NULL ORDER BY started_at DESC LIMIT 1`,
    wanted: 1,
    timeoutMs: Number.POSITIVE_INFINITY,
  });
  return rows[0] ?? null;
}
