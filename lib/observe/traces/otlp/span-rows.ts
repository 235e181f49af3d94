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
import { CLOCK_TOLERANCE_MS, digestOfInput, type GatewayCall } from './matching';
import type { SpanRef, TrackedCall } from './trace-state';

const MAX_CANDIDATES = 5000;
const MAX_COMPARED_CHARS = 4096;

const { sql } = Prisma;
const asJson = (rows: object[]): Prisma.Sql => sql`${JSON.stringify(rows)}::text::json`;
const keyOf = ({ id, at }: SpanRef) => ({ id, started_at: new Date(at) });

/** The times at which the gateway could have logged these calls, as ranges that do not overlap. */
function windowsOf(calls: TrackedCall[]): object[] {
  return [...groupBy(calls, ({ served }) => served)].flatMap(([skill, same]) => {
    const windows: [number, number][] = [];
    for (const { start, end } of same.toSorted((a, b) => a.start - b.start)) {
      const last = windows.at(-1);
      if (last && start - CLOCK_TOLERANCE_MS <= last[1]) last[1] = Math.max(last[1], end + CLOCK_TOLERANCE_MS);
      else windows.push([start - CLOCK_TOLERANCE_MS, end + CLOCK_TOLERANCE_MS]);
    }
    return windows.map(([since, until]) => ({ name: skill, since: new Date(since), until: new Date(until) }));
  });
}

interface GatewayRow {
  id: string;
  started_at: Date;
  latency_ms: number;
  trace_id: string;
  skill: string;
  key_id: string | null;
  team: string | null;
  input: string | null;
  lacks: GatewayCall['lacks'];
}

function gatewayCallOf({
  id,
  started_at,
  latency_ms,
  trace_id,
  skill,
  key_id,
  team,
  input,
  lacks,
}: GatewayRow): GatewayCall {
  const start = started_at.getTime();
  let digest: string | undefined;
  return {
    row: { id, at: start },
    start,
    end: start + latency_ms,
    traceId: trace_id,
    spanId: otelSpanIdOf(id),
    skill,
    keyId: key_id ?? '',
    team: team ?? undefined,
    lacks,
    digest: () => (digest ??= digestOfInput(JSON.parse(input ?? 'null'))),
  };
}

/** The gateway's calls in these traces, and its calls of the same skills at the same times. */
export async function readGatewayCalls(
  tx: Transaction,
  traceIds: string[],
  calls: TrackedCall[],
): Promise<GatewayCall[]> {
  const since = new Date(Math.min(...calls.map(({ start }) => start)) - MAX_CLOCK_SKEW_MS);
  const until = new Date(Math.max(...calls.map(({ end }) => end)) + MAX_CLOCK_SKEW_MS);
  const select = sql`SELECT id, started_at, latency_ms, trace_id, skill, key_id, ${KEY_TEAM},
      CASE WHEN length(input::text) <= ${MAX_COMPARED_CHARS} THEN input::text END AS input,
      array_remove(ARRAY[CASE WHEN query IS NULL AND parent_id IS NULL THEN 'query' END,
        CASE WHEN end_user IS NULL AND parent_id IS NULL THEN 'user' END], NULL) AS lacks
    FROM spans WHERE source = 'api' AND kind IN ('call', 'replay', 'approval') AND started_at BETWEEN ${since} AND ${until}`;
  const rows = await tx.$queryRaw<GatewayRow[]>`
    (${select} AND trace_id = ANY (${traceIds}::text[]) LIMIT ${MAX_CANDIDATES})
    UNION (SELECT found.* FROM json_to_recordset(${asJson(windowsOf(calls))}) AS wanted (name text, since timestamptz, until timestamptz),
      LATERAL (${select} AND skill = wanted.name AND started_at BETWEEN wanted.since AND wanted.until LIMIT ${MAX_CANDIDATES}) AS found
      LIMIT ${MAX_CANDIDATES})`;
  return rows.map(gatewayCallOf);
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
  /** The row is the gateway's, and only its query came from a span. */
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
