// Erases an end user from the call log. Each span stays, with its skill, times and outcome, so every count stays too.

import { ERASED } from '@/lib/domain/call/mask';
import { eraseAnswers } from '@/lib/gateway/idempotency';
import { deleteStoredOutcomes } from '@/lib/gateway/runtimes/flow';
import { type Database, Prisma, type Transaction } from '@/lib/platform/db';
import { isPseudonym } from '@/lib/util/ids';
import { tryParseJson } from '@/lib/util/json';
import { storableText } from '@/lib/util/storable';
import { addMs, DAY_MS } from '@/lib/util/time';
import { eraseStates } from './otlp/trace-state';
import { piecesOfTraces, spansOfTraces } from './pieces';
import { spanPartitions } from './retention';
import { queryWithoutJit } from './without-jit';

/** Statements stay short, since the embedded database runs one at a time. */
const ROWS_AT_ONCE = 500;

const { sql } = Prisma;

/** A routing keeps its candidates without the query's words, and a plan keeps what became of its steps. */
const KEPT_OUTPUT = sql`CASE kind
  WHEN 'route' THEN regexp_replace(output::text, ${String.raw`"matched":\{([^"}]|"([^"\\]|\\.)*")*\}`}, '"matched":{}', 'g')::json
  WHEN 'plan' THEN output END`;

/** Reports count the errors that have a hint. */
const KEPT_ERROR = sql`CASE WHEN error IS NOT NULL THEN json_build_object('code', error -> 'code', 'retryable', error -> 'retryable',
  'message', ${ERASED}::text, 'hint', CASE WHEN error ->> 'hint' IS NOT NULL THEN ${ERASED}::text END) END`;

/** The fields of a spool line that say whose it is. */
interface LineOwner {
  started_at: string;
  trace_id: string;
  end_user?: string | null;
}

export class UserEraser {
  constructor(
    private readonly db: Database,
    private readonly makePseudonym: (name: string) => string,
  ) {}

  /** The log may hold a sensitive name as its pseudonym, so a pseudonym stands for itself. */
  pseudonymOf(name: string): string {
    return isPseudonym(name) ? name : this.makePseudonym(name);
  }

  /** What the log holds of an end user: their spans, and the spans in their traces that name no user. */
  async inspect(user: string) {
    const names = this.namesOf(user);
    const pieces = piecesOfTraces(this.db);
    const traceIds = new Set<string>();
    for (const { end } of await spanPartitions(this.db)) {
      const rows = await pieces.query<{ trace_id: string }>(sql`SELECT DISTINCT trace_id FROM spans
        WHERE end_user = ANY (${names}::text[]) AND started_at >= ${addMs(end, -DAY_MS)} AND started_at < ${end}`);
      for (const { trace_id } of rows) traceIds.add(trace_id);
    }
    let spans = 0;
    const firstSaid = new Map<string, Date>();
    for (const some of pieces.split([...traceIds])) {
      const rows = await pieces.query<{ query: string | null; at: Date; count: number }>(sql`
        SELECT query, min(started_at) AS at, count(*)::int FROM (${spansOfTraces(some)}) AS spans
        WHERE end_user IS NULL OR end_user = ANY (${names}::text[]) GROUP BY query`);
      for (const { query, at, count } of rows) {
        spans += count;
        if (query !== null && at <= (firstSaid.get(query) ?? at)) firstSaid.set(query, at);
      }
    }
    return { traces: traceIds.size, spans, queries: [...firstSaid].map(([query, firstAt]) => ({ query, firstAt })) };
  }

  /** Those of these traces that hold a span of the user. */
  async tracesOf(user: string, traceIds: string[]): Promise<Set<string>> {
    const rows = await this.db.$queryRaw<{ trace_id: string }[]>`
      SELECT DISTINCT trace_id FROM spans WHERE trace_id = ANY (${traceIds}::text[]) AND end_user = ANY (${this.namesOf(user)}::text[])`;
    return new Set(rows.map(({ trace_id }) => trace_id));
  }

  /** Commit this before `erase`. Each span is then erased either there, or by the server that stores it later. */
  async mark(tx: Transaction, user: string, at: Date): Promise<void> {
    const pseudonym = this.pseudonymOf(user);
    await tx.erasure.upsert({ where: { pseudonym }, create: { pseudonym, at }, update: { at } });
  }

  /** If it is cut off, it can be run again, and goes on where it stopped. */
  async erase(user: string): Promise<void> {
    const names = this.namesOf(user);
    for (let isDone = false; !isDone; ) {
      const rows = await this.db.$queryRaw<{ trace_id: string }[]>`
        SELECT trace_id FROM spans WHERE end_user = ANY (${names}::text[]) LIMIT ${ROWS_AT_ONCE}`;
      isDone = rows.length < ROWS_AT_ONCE;
      await this.eraseTraces([...new Set(rows.map(({ trace_id }) => trace_id))], names);
    }
  }

  /** Call this after storing spool lines. It erases those that were still on their way when their user was erased. */
  async eraseLateLines(lines: string[]): Promise<void> {
    const erased = (await this.findErased(lines)).flatMap((owner) => owner ?? []);
    if (!erased.length) return;
    const names = new Set(erased.flatMap(({ end_user }) => end_user ?? []));
    await this.eraseTraces([...new Set(erased.map(({ trace_id }) => trace_id))], [...names]);
  }

  async withoutErasedLines(lines: string[]): Promise<string[]> {
    const erased = await this.findErased(lines);
    return lines.filter((_, index) => !erased[index]);
  }

  private namesOf(user: string): string[] {
    return [user, this.pseudonymOf(user)];
  }

  /** For each line, its owner if an erasure covers it. Lines are parsed only if there was an erasure since the oldest began. */
  private async findErased(lines: string[]): Promise<(LineOwner | undefined)[]> {
    let oldest = Number.POSITIVE_INFINITY;
    for (const line of lines) oldest = Math.min(oldest, Date.parse(line.slice(15, 39)) || oldest);
    if (!Number.isFinite(oldest)) return [];
    const erasures = await this.db.erasure.findMany({ where: { at: { gte: new Date(oldest) } } });
    if (!erasures.length) return [];

    const erasedAt = new Map(erasures.map(({ pseudonym, at }) => [pseudonym, at.getTime()]));
    const owners = lines.map((line) => tryParseJson(line) as LineOwner | undefined);
    const isOfErasedUser = ({ end_user, started_at }: LineOwner): boolean =>
      Date.parse(started_at) <= ((end_user && erasedAt.get(this.pseudonymOf(end_user))) || 0);
    const read = owners.flatMap((owner) => owner ?? []);
    const withoutUser = read.flatMap(({ end_user, trace_id }) => (end_user ? [] : storableText(String(trace_id))));
    const traces = await this.tracesOf(ERASED, withoutUser);
    for (const { trace_id } of read.filter(isOfErasedUser)) traces.add(trace_id);
    return owners.map((owner) =>
      owner && (owner.end_user ? isOfErasedUser(owner) : traces.has(owner.trace_id)) ? owner : undefined,
    );
  }

  /** The spans that name the user go last, because only they lead to the rest. */
  private async eraseTraces(traceIds: string[], names: string[]): Promise<void> {
    const pseudonyms = names.map((name) => this.pseudonymOf(name));
    await eraseAnswers(this.db, pseudonyms, traceIds);
    await eraseStates(this.db, pseudonyms, traceIds);
    for (const whose of [sql`end_user IS NULL`, sql`end_user = ANY (${names}::text[]) AND end_user <> ${ERASED}`])
      while ((await this.eraseSomeSpans(traceIds, whose)) === ROWS_AT_ONCE);
  }

  private async eraseSomeSpans(traceIds: string[], whose: Prisma.Sql): Promise<number> {
    const rows = await queryWithoutJit<{ id: string; started_at: Date; subject: string | null }>(
      this.db,
      sql`
      SELECT id, started_at, subject FROM (${spansOfTraces(traceIds)}) AS spans WHERE ${whose} LIMIT ${ROWS_AT_ONCE}`,
      ['enable_seqscan'],
    );
    if (!rows.length) return 0;
    const ids = rows.map(({ id }) => id);
    // A subject is often the user's own name. As a pseudonym it still counts as one conversation.
    const subjects = rows.map(({ subject }) => subject && this.pseudonymOf(subject));
    await deleteStoredOutcomes(this.db, ids);
    await this.db.$executeRaw`
      UPDATE spans SET end_user = ${ERASED}, subject = (${subjects}::text[])[array_position(${ids}::uuid[], id)], query = NULL,
        input = NULL, output = ${KEPT_OUTPUT}, error = ${KEPT_ERROR}, printed = NULL, terms = '{}', warnings = '{}'
      WHERE started_at = ANY (${rows.map(({ started_at }) => started_at)}::timestamptz[]) AND id = ANY (${ids}::uuid[]) AND ${whose}`;
    return rows.length;
  }
}
