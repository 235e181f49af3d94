import { z } from 'zod';
import type { Actor } from '@/lib/domain/access/actor';
import { authorizeByName } from '@/lib/domain/access/authorize';
import { endAt } from '@/lib/domain/metrics/time-ranges';
import type { Definition } from '@/lib/domain/skill/definition';
import { MAX_CLOCK_SKEW_MS } from '@/lib/domain/traces/external';
import type { CallerSummary, CallFilter, Span, SpanSummary, Trace } from '@/lib/domain/traces/schema';
import type { Catalogue } from '@/lib/gateway';
import type { ActorContext } from '@/lib/platform/context';
import { type Database, Prisma, type Row } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import { isObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { type Page, pageOf, singlePage } from '@/lib/util/pagination';
import { withRestoredMessages } from '@/lib/util/stored-messages';
import { addMs, DAY_MS } from '@/lib/util/time';
import type { CallLog } from './call-log';
import type { StatsContext } from './counted-calls';
import { filterCondition, NOT_TRIAL, type ResolvedFilter } from './filters';
import { KEY_TEAM, readableCall, readableSpan } from './hidden';
import { queryWithoutJit } from './without-jit';

const MAX_SPANS = 1000;
const cursorSchema = z.tuple([z.iso.datetime(), z.uuid()]);

const SUMMARY_COLUMNS = Prisma.sql`id, trace_id, parent_id, kind, skill, version, arm, ok, error_code, fallback, dry_run, source,
  subject, end_user AS "user", caller, started_at, latency_ms`;

type WithStartDate<Item> = Omit<Item, 'started_at'> & { started_at: Date };
type ListedCall = SpanSummary & { input_preview: string };

function withTimeAsText<Item extends { started_at: Date }>(row: Item) {
  return { ...row, started_at: row.started_at.toISOString() };
}

function cursorCondition(cursor: string | undefined): Prisma.Sql {
  if (!cursor) return Prisma.empty;
  const { data } = cursorSchema.safeParse(cursor.split('_'));
  if (!data) throw new Refusal('invalid_request', msg('request.bad_cursor'));
  const time = new Date(data[0]);
  // The first condition lets Postgres skip newer partitions, which the row comparison alone does not.
  return Prisma.sql`AND started_at <= ${time} AND (started_at, id) < (${time}, ${data[1]}::uuid)`;
}

export type CallSearchContext = StatsContext & { catalogue: Catalogue; callLog: CallLog; actor: Actor };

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
  query: CallFilter & { cursor?: string; limit: number },
): Promise<Page<ListedCall>> {
  const since = query.from ? Prisma.sql`AND started_at >= ${new Date(query.from)}` : Prisma.empty;
  const to = query.to ? new Date(query.to) : endAt(context.now());
  const rows = await queryWithoutJit<WithStartDate<ListedCall>>(
    context.db,
    Prisma.sql`
    SELECT ${SUMMARY_COLUMNS}, coalesce(left(input::text, 160), '') AS input_preview
    FROM spans WHERE ${filterCondition(resolveFilter(context, query), 'spans')} ${since} AND started_at < ${to} ${cursorCondition(query.cursor)}
    ORDER BY started_at DESC, id DESC LIMIT ${query.limit + 1}`,
  );
  const mayRead = authorizeByName(context.actor, 'read_payloads', context.catalogue.skills);
  const calls = rows.map((row) => readableCall(mayRead, withTimeAsText(row)));
  return pageOf(calls, query.limit, (call) => `${call.started_at}_${call.id}`);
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

export async function lastCallOfKey(db: Database, { id, createdAt }: Row.ApiKey) {
  // A call that ran elsewhere is timed by its sender's clock.
  const since = addMs(createdAt, -MAX_CLOCK_SKEW_MS);
  const call = await db.span.findFirst({
    where: { keyId: id, kind: 'call', parentId: null, startedAt: { gte: since } },
    select: { traceId: true, skill: true, ok: true, errorCode: true, fallback: true },
    orderBy: { startedAt: 'desc' },
  });
  if (!call) return null;
  return {
    trace_id: call.traceId,
    skill: call.skill,
    ok: call.ok,
    error_code: call.errorCode,
    fallback: call.fallback,
  };
}
