// The statements on `spans` that joining OpenTelemetry's spans to the log needs.

import type { Masker } from '@/lib/domain/call/mask';
import { ERASED } from '@/lib/domain/call/mask';
import { otelSpanIdOf } from '@/lib/domain/call/trace-ids';
import { MAX_CLOCK_SKEW_MS } from '@/lib/domain/traces/external';
import { Prisma, type Transaction } from '@/lib/platform/db';
import { groupBy } from '@/lib/util/collections';
import { KEY_TEAM } from '../hidden';
import { ROLLUP_WIDTHS } from '../rollups';
import { searchTerms } from '../search-terms';
import { UNDO_ROLL_UP } from '../store';
import type { Interval } from './items';
import { CLOCK_TOLERANCE_MS, hashInput, type LoggedCall } from './matching';
import { SPAN_ROW_PREFIX, type SpanRef } from './trace-state';
import { parsed } from './values';

const MAX_CANDIDATES = 5000;
const MAX_COMPARED_CHARS = 4096;

const { sql } = Prisma;
const asJson = (rows: object[]): Prisma.Sql => sql`${JSON.stringify(rows)}::text::json`;
const keyOf = ({ id, at }: SpanRef) => ({ id, started_at: new Date(at) });

type SkillInterval = Interval & { skill: string };

/** The spans that began at about these times. Each skill's times are joined into ranges that do not overlap. */
function duringWindows(select: Prisma.Sql, calls: SkillInterval[]): Prisma.Sql {
  const wanted = [...groupBy(calls, ({ skill }) => skill)].flatMap(([skill, same]) => {
    const windows: [number, number][] = [];
    for (const { start, end } of same.toSorted((a, b) => a.start - b.start)) {
      const last = windows.at(-1);
      if (last && start - CLOCK_TOLERANCE_MS <= last[1]) last[1] = Math.max(last[1], end + CLOCK_TOLERANCE_MS);
      else windows.push([start - CLOCK_TOLERANCE_MS, end + CLOCK_TOLERANCE_MS]);
    }
    return windows.map(([since, until]) => ({ name: skill, since: new Date(since), until: new Date(until) }));
  });
  return sql`SELECT found.* FROM json_to_recordset(${asJson(wanted)}) AS wanted (name text, since timestamptz, until timestamptz),
    LATERAL (${select} AND skill = wanted.name AND started_at BETWEEN wanted.since AND wanted.until LIMIT ${MAX_CANDIDATES}) AS found
    LIMIT ${MAX_CANDIDATES}`;
}

/** It lets Postgres skip the partitions of other days. */
function isNear(calls: Interval[]): Prisma.Sql {
  const since = calls.reduce((first, { start }) => Math.min(first, start), Number.POSITIVE_INFINITY);
  const until = calls.reduce((last, { end }) => Math.max(last, end), 0);
  return sql`started_at BETWEEN ${new Date(since - MAX_CLOCK_SKEW_MS)} AND ${new Date(until + MAX_CLOCK_SKEW_MS)}`;
}

const IS_SPAN_ROW = sql`starts_with(id::text, ${SPAN_ROW_PREFIX})`;

interface LoggedRow extends Pick<LoggedCall, 'traceId' | 'skill' | 'keyId' | 'isFromClient' | 'lacks'> {
  id: string;
  started_at: Date;
  latency_ms: number;
  team: string | null;
  input: string | null;
}

function loggedCallOf({ id, started_at, latency_ms, team, input, ...fields }: LoggedRow): LoggedCall {
  const start = started_at.getTime();
  let hashed: ReturnType<typeof hashInput> | undefined;
  return {
    ...fields,
    row: { id, at: start },
    start,
    end: start + latency_ms,
    spanId: otelSpanIdOf(id),
    team: team ?? undefined,
    input: () => (hashed ??= hashInput(parsed(input))),
  };
}

/** What the gateway and the clients have logged in these traces, and of the same skills at the same times. */
export async function readLoggedCalls(tx: Transaction, traceIds: string[], calls: SkillInterval[]) {
  const select = sql`SELECT id, started_at, latency_ms, trace_id AS "traceId", skill, coalesce(key_id, '') AS "keyId", ${KEY_TEAM},
      source = 'external' AS "isFromClient", CASE WHEN length(input::text) <= ${MAX_COMPARED_CHARS} THEN input::text END AS input,
      array_remove(ARRAY[CASE WHEN query IS NULL AND parent_id IS NULL THEN 'query' END,
        CASE WHEN end_user IS NULL AND parent_id IS NULL THEN 'user' END], NULL) AS lacks
    FROM spans WHERE source IN ('api', 'external') AND NOT ${IS_SPAN_ROW} AND kind IN ('call', 'replay', 'approval') AND ${isNear(calls)}`;
  const rows = await tx.$queryRaw<LoggedRow[]>`
    (${select} AND trace_id = ANY (${traceIds}::text[]) LIMIT ${MAX_CANDIDATES}) UNION (${duringWindows(select, calls)})`;
  return rows.map(loggedCallOf);
}

/** The traces in which a span has been stored that may be one of these calls, each with the key that sent it. */
export function findTracesAround(tx: Transaction, calls: SkillInterval[]) {
  const select = sql`SELECT trace_id AS "traceId", key_id AS "keyId" FROM spans WHERE ${IS_SPAN_ROW} AND ${isNear(calls)}`;
  return tx.$queryRaw<{ traceId: string; keyId: string | null }[]>(duringWindows(select, calls));
}

/** Takes calls out of the log and out of its rollups, because another row now counts them. */
export async function retractCalls(tx: Transaction, rows: SpanRef[]): Promise<void> {
  if (!rows.length) return;
  const given = sql`json_to_recordset(${asJson(rows.map(keyOf))}) AS given (id uuid, started_at timestamptz)`;
  await tx.$executeRaw`WITH fresh AS (
      DELETE FROM spans USING ${given} WHERE (spans.started_at, spans.id) = (given.started_at, given.id) AND source = 'external'
      RETURNING spans.*
    ), ${Prisma.raw(UNDO_ROLL_UP)}`;
  await tx.$executeRaw`DELETE FROM rollups WHERE calls <= 0 AND (width, bucket) IN (
    SELECT width, date_bin(make_interval(secs => width), started_at, 'epoch') FROM ${given}, unnest(${ROLLUP_WIDTHS}::int[]) AS width)`;
}

export interface ContextEdit extends SpanRef {
  query: string | null;
  subject: string | null;
  user: string | null;
}

/** A field that is null in an edit stays as it is. */
export async function addContexts(tx: Transaction, edits: ContextEdit[]): Promise<void> {
  if (!edits.length) return;
  await tx.$executeRaw`
    UPDATE spans SET query = coalesce(given.query, spans.query), subject = coalesce(given.subject, spans.subject),
      end_user = coalesce(given."user", end_user)
    FROM json_to_recordset(${asJson(edits.map((edit) => ({ ...edit, ...keyOf(edit) })))})
      AS given (id uuid, started_at timestamptz, query text, subject text, "user" text)
    WHERE (spans.started_at, spans.id) = (given.started_at, given.id) AND end_user IS DISTINCT FROM ${ERASED}`;
}

export interface Remasking extends SpanRef {
  masker: Masker;
  /** The row is the gateway's or a client's, and only its query came from a span. */
  onlyQuery: boolean;
}

interface StoredTexts {
  id: string;
  started_at: Date;
  query: string | null;
  subject: string | null;
  end_user: string | null;
  input: unknown;
  output: unknown;
  error: { message: string } | null;
  terms: string[];
}

/** Masks stored calls again, after a later span of their trace has shown which values are sensitive. */
export async function remaskCalls(tx: Transaction, calls: Remasking[], pseudonymOf: (name: string) => string) {
  if (!calls.length) return;
  const byId = new Map(calls.map((call) => [call.id, call]));
  const rows = await tx.$queryRaw<StoredTexts[]>`
    SELECT id, started_at, query, subject, end_user, input, output, error, terms
    FROM spans JOIN json_to_recordset(${asJson(calls.map(keyOf))}) AS given (id uuid, started_at timestamptz) USING (id, started_at)`;
  const edits = rows.flatMap((row) => {
    const { masker, onlyQuery } = byId.get(row.id) as Remasking;
    const hideName = (name: string | null) => (name && masker.hide(name) !== name ? pseudonymOf(name) : name);
    const input = masker.hide(row.input);
    const payloads = !onlyQuery && {
      subject: hideName(row.subject),
      end_user: hideName(row.end_user),
      input,
      output: masker.hide(row.output),
      error: row.error && { ...row.error, message: masker.hide(row.error.message) },
      terms: input === row.input ? row.terms : searchTerms(input, masker),
    };
    const edit = { ...row, query: masker.hide(row.query), ...payloads };
    return JSON.stringify(edit) === JSON.stringify(row) ? [] : edit;
  });
  if (!edits.length) return;
  await tx.$executeRaw`
    UPDATE spans SET query = edit.query, subject = edit.subject, end_user = edit.end_user, input = edit.input,
      output = edit.output, error = edit.error, terms = edit.terms
    FROM json_populate_recordset(NULL::spans, ${asJson(edits)}) AS edit
    WHERE (spans.started_at, spans.id) = (edit.started_at, edit.id) AND spans.end_user IS DISTINCT FROM ${ERASED}`;
}
