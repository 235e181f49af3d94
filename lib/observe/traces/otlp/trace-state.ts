// What is remembered of a trace while more of its spans may come. It is in Postgres, so that every server shares it.

import { type Database, Prisma, type Transaction } from '@/lib/platform/db';
import { deleteInChunks } from '@/lib/platform/db/delete-in-chunks';
import { uuidOf } from '@/lib/util/ids';
import { addMs, HOUR_MS } from '@/lib/util/time';
import type { ContextItem, Interval } from './items';

export const KEPT_MS = HOUR_MS;
/** The whole state is written again whenever it changes. */
const MAX = { calls: 500, contexts: 32, values: 1000 };
/**
 * A call through the gateway may reach the log after its span, for example from another server's spool. So the calls
 * that may yet get such a twin are looked at again, this long after the last change of their trace.
 */
const RECHECK_MS = [1000, 15_000, 600_000] as const;

export interface SpanRef {
  id: string;
  /** `started_at`, in milliseconds. */
  at: number;
}

/** One call of a tool, however many spans reported it. */
export interface TrackedCall extends Interval {
  /** The row of `spans` that counts it. */
  row: SpanRef;
  name: string;
  /** The skill that the gateway would have logged it under, if it may have gone through the gateway. */
  served?: string;
  /** Set if the gateway or a client logged the row. It then takes only the fields in this list, which it lacked. */
  lacks?: ('query' | 'user')[];
  /** The trace of such a row, if it has taken anything. */
  loggedIn?: string;
  /** For each observer, the ids of its span and of that span's parent. */
  spans: [observer: string, id: string, parentId: string][];
  /** A short hash of its masked arguments. */
  digest?: string;
  /** A short hash of each value in them. */
  values?: string[];
  failed?: true;
  /** Its span named these itself. */
  own?: ('subject' | 'user')[];
  /** Its sensitive values are no longer known, so no text may be added to it. */
  isClosed?: true;
  keyId: string;
  /** Its key is limited to some skills. */
  isLimited?: true;
  team?: string;
}

export type TraceContext = Omit<ContextItem, 'type' | 'traceId'>;

export interface TraceState {
  /** The trace's id, and who sent it. */
  id: string;
  traceId: string;
  calls: TrackedCall[];
  /** Queries are not masked here, since a later span may show which of their words are sensitive. */
  contexts: TraceContext[];
  sensitive: Set<string>;
  /** The pseudonyms of its end users. */
  users: string[];
}

/** Encrypts what is not masked yet. `open` gives null if the key has changed. */
export interface Sealer {
  seal(text: string): string;
  open(sealed: string): string | null;
}

export const stateIdOf = (traceId: string, sender: string): string => `${traceId} ${sender}`;

/** The rows that spans make have the same `source` as those of `POST /executions`. Their ids tell them apart. */
export const SPAN_ROW_PREFIX = '07e107e1';
export const rowIdOf = (stateId: string, spanId: string): string =>
  SPAN_ROW_PREFIX + uuidOf(`otel ${stateId} ${spanId}`).slice(SPAN_ROW_PREFIX.length);

/** Gives a state for each id, in the same order. */
export async function loadStates(tx: Transaction, sealer: Sealer, ids: string[]): Promise<TraceState[]> {
  const rows = await tx.$queryRaw<{ id: string; calls: string; sealed: string | null; users: string[] }[]>`
    SELECT id, calls, sealed, users FROM otel_traces WHERE id = ANY (${ids}::text[])`;
  const byId = new Map(rows.map((row) => [row.id, row]));
  return ids.map((id) => {
    const { calls = '[]', sealed, users = [] } = byId.get(id) ?? {};
    const opened = sealed && sealer.open(sealed);
    const [contexts, sensitive] = opened ? JSON.parse(opened) : [[], []];
    const state: TraceState = {
      id,
      traceId: id.slice(0, 32),
      calls: JSON.parse(calls),
      contexts,
      sensitive: new Set(sensitive),
      users,
    };
    if (opened === null) for (const call of state.calls) call.isClosed = true;
    return state;
  });
}

/** Keeps the newest, and the longest, which is most likely the root's. */
function newestContexts(contexts: TraceContext[]): TraceContext[] {
  if (contexts.length <= MAX.contexts) return contexts;
  const longest = contexts.reduce((a, b) => (b.end - b.start > a.end - a.start ? b : a));
  return [longest, ...contexts.filter((one) => one !== longest).slice(1 - MAX.contexts)];
}

export const awaitsGateway = ({ served, lacks }: TrackedCall): boolean => served !== undefined && !lacks;

/** A row of `otel_traces`, as JSON. */
export function stateRow(sealer: Sealer, { id, calls, contexts, sensitive, users }: TraceState): string {
  const unmasked = [newestContexts(contexts), [...sensitive].slice(-MAX.values)];
  if (sensitive.size > MAX.values) for (const call of calls) call.isClosed = true;
  return JSON.stringify({
    id,
    calls: JSON.stringify(calls.slice(-MAX.calls)),
    sealed: contexts.length || sensitive.size ? sealer.seal(JSON.stringify(unmasked)) : '',
    users,
    is_open: calls.some(awaitsGateway),
  });
}

export async function saveStates(tx: Transaction, rows: string[], now: Date): Promise<void> {
  if (!rows.length) return;
  await tx.$executeRaw`
    INSERT INTO otel_traces SELECT id, calls, sealed, users, ${now}, CASE WHEN is_open THEN ${addMs(now, RECHECK_MS[0])}::timestamptz END
    FROM json_to_recordset(${`[${rows.join(',')}]`}::text::json) AS given (id text, calls text, sealed text, users text[], is_open boolean)
    ON CONFLICT (id) DO UPDATE SET calls = excluded.calls, sealed = excluded.sealed, users = excluded.users,
      changed_at = excluded.changed_at, check_at = excluded.check_at`;
}

export async function findDueStates(db: Database, now: Date, limit: number): Promise<string[]> {
  const rows = await db.$queryRaw<{ id: string }[]>`
    SELECT id FROM otel_traces WHERE check_at <= ${now} ORDER BY check_at LIMIT ${limit}`;
  return rows.map(({ id }) => id);
}

export async function existingStates(tx: Transaction, ids: string[]): Promise<string[]> {
  const rows = ids.length
    ? await tx.$queryRaw<{ id: string }[]>`SELECT id FROM otel_traces WHERE id = ANY (${ids}::text[])`
    : [];
  return rows.map(({ id }) => id);
}

export const hasChecksLeft = async (db: Database): Promise<boolean> =>
  (await db.$queryRaw<unknown[]>`SELECT 1 FROM otel_traces WHERE check_at IS NOT NULL LIMIT 1`).length > 0;

export async function postponeChecks(tx: Transaction, ids: string[], now: Date): Promise<void> {
  await tx.$executeRaw`
    UPDATE otel_traces SET check_at = (SELECT min(next) FROM unnest(${[...RECHECK_MS]}::int[]) AS ms,
      LATERAL (SELECT changed_at + ms * interval '1 millisecond') AS due (next) WHERE next > ${now})
    WHERE id = ANY (${ids}::text[])`;
}

/** Writers take turns, so that two servers with parts of one trace see each other's work, and neither undoes an erasure. */
export async function lockStates(tx: Transaction): Promise<void> {
  await tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtext('skillops.otel_traces.' || current_schema()))`;
}

/** The pseudonyms stay, so that the trace's later spans are still known to be that user's. */
export async function eraseStates(db: Database, pseudonyms: string[], traceIds: string[]): Promise<void> {
  await db.$transaction(async (tx) => {
    await lockStates(tx);
    await tx.$executeRaw`UPDATE otel_traces SET sealed = NULL
      WHERE sealed <> '' AND (users && ${pseudonyms}::text[] OR left(id, 32) = ANY (${traceIds}::text[]))`;
  });
}

export const removeOldStates = (db: Database, now: Date): Promise<void> =>
  deleteInChunks(db, 'otel_traces', Prisma.sql`changed_at < ${addMs(now, -KEPT_MS)}`);
