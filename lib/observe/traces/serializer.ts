import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { withoutAccountLinks } from '@/lib/domain/call/account-link';
import { forwardedMasker } from '@/lib/domain/call/forwarded';
import { MASK, Masker } from '@/lib/domain/call/mask';
import { isSessionId } from '@/lib/domain/call/session-id';
import type { FinishedCall, FinishedRouting, FinishedSpan, RecordedPlan } from '@/lib/domain/call/span';
import type { Definition } from '@/lib/domain/skill/definition';
import { parametersOf } from '@/lib/domain/skill/parameters';
import { marksSensitive } from '@/lib/domain/skill/sensitive';
import { maskerFor, secretMasker } from '@/lib/platform/secrets';
import { storableText } from '@/lib/util/storable';
import { HOUR_MS } from '@/lib/util/time';
import { planRow } from './plans';
import { findSensitive, routingRow } from './routings';
import { searchTerms } from './search-terms';
import { maskBySchema } from './sensitive';
import { SensitiveValueCache } from './sensitive-value-cache';

/** An unknown skill's input is stored with its names and none of its values. */
const NOTHING_DESCRIBED = { properties: {} };
const ALL_MASKED =
  'Every value is masked, because this trace may have sensitive values that this server no longer knows.';

/** For a trace whose sensitive values are not known: any text could hold one. */
class MaskAll extends Masker {
  override text(): string {
    return MASK;
  }

  override value(value: unknown): unknown {
    return super.value(maskBySchema(value, NOTHING_DESCRIBED, false, new Set()));
  }
}

type TraceIdentity = Pick<FinishedCall, 'traceId' | 'subject' | 'user'>;
const cacheKeyOf = (subjectOrUser: string): string => `\0${subjectOrUser}`;

interface RecentRouting {
  id: string;
  routing: FinishedRouting;
  /** For an MCP session: what the log holds of it, and the sensitive values in its query. */
  logged?: { query: string; subject: string | null; user: string | null; values: string[] };
}

/** Turns finished calls into the rows of `spans`, masked, as lines of JSON. */
export class SpanSerializer {
  /** A query comes before the call that shows which of its words are sensitive, so it may have to be masked again. */
  private readonly routings = new LRUCache<string, RecentRouting[]>({
    ttl: HOUR_MS,
    maxSize: 4_000_000,
    maxEntrySize: 100_000,
    sizeCalculation: (all) =>
      all.reduce(
        (size, { routing: { input, output } }) => size + input.query.length + 200 * output.candidates.length,
        128,
      ),
  });

  /** `pseudonymOf` replaces a sensitive subject, so that its calls can still be counted and found together. */
  constructor(
    private readonly skillEnv: string[],
    readonly pseudonymOf: (subject: string) => string = () => MASK,
    private readonly memory = new SensitiveValueCache(),
  ) {}

  lineOfRouting(routing: FinishedRouting): string {
    const { traceId } = routing;
    const id = randomUUID();
    const found = new Set<string>();
    findSensitive(routing.definitions, routing.input.query, found);
    const masker = this.maskerOf(routing, found, secretMasker());
    const recent = { id, routing };
    this.routings.set(traceId, [...(this.routings.get(traceId) ?? []).slice(-20), recent]);
    return `${JSON.stringify(this.rowOfRouting(recent, masker, found))}\n`;
  }

  linesOfPlan(plan: RecordedPlan): string {
    const found = new Set<string>();
    const inputs = plan.steps.map((step) => maskInput(step.definition, step.input, false, found));
    const definitions = plan.steps.flatMap(({ definition }) => definition ?? []);
    const masker = this.maskerOf(plan, found, maskerFor(definitions, this.skillEnv, 'log'));
    const row = planRow(this.withPseudonyms(plan), inputs, masker);
    const routings = found.size ? this.remaskRoutings(plan.traceId, masker, found) : '';
    return `${routings}${JSON.stringify({ ...row, replaces: true })}\n`;
  }

  private rowOfRouting(recent: RecentRouting, masker: Masker, found: Set<string>): object {
    const shown = this.withPseudonyms(recent.routing);
    const { traceId, subject, user, input } = shown;
    if (isSessionId(traceId)) {
      const query = masker.text(input.query);
      const isInQuery = (value: string): boolean => new Masker([value]).mayHide(input.query);
      recent.logged = { query, subject, user, values: query === input.query ? [] : [...found].filter(isInQuery) };
    }
    return routingRow(recent.id, shown, masker);
  }

  /** What this server remembers of a trace: its sensitive values, and the query that it routed last. */
  recall(traceId: string): { values: Set<string>; lastQuery: string | null } {
    const lastQuery = this.routings.get(traceId)?.at(-1)?.routing.input.query ?? null;
    return { values: new Set(this.memory.get(traceId)), lastQuery };
  }

  /** Replaces a sensitive subject or end user with a pseudonym. Call it only after the item's lines have been made. */
  withPseudonyms<Item extends TraceIdentity>(item: Item): Item {
    const [subject, user] = [item.subject, item.user].map((name) => {
      const key = name && cacheKeyOf(name);
      return key && (this.memory.get(key) || this.memory.hasForgotten(key)) ? this.pseudonymOf(name) : name;
    });
    return subject === item.subject && user === item.user ? item : { ...item, subject, user };
  }

  /** Once a value is sensitive, it stays masked in later calls of its trace. Such values are added to `found`. */
  private maskerOf({ traceId, subject, user }: TraceIdentity, found: Set<string>, secrets: Masker): Masker {
    const { memory } = this;
    const isForgotten = memory.hasForgotten(traceId);
    const isSession = isSessionId(traceId);
    // A routing may be written again, so its values must outlast the session's other old values.
    for (const { logged } of (isSession && this.routings.get(traceId)) || [])
      for (const value of logged?.values ?? []) found.add(value);
    for (const value of memory.get(traceId) ?? []) found.add(value);
    // An MCP session has no end. If it kept every value, it would overflow, and all its later calls would be masked whole.
    if (found.size && isSession) memory.setNewest(traceId, found);
    else if (isForgotten && !isSession) memory.forget(traceId);
    else if (found.size) memory.set(traceId, found);
    const masker = isForgotten ? new MaskAll(found, secrets) : new Masker(found, secrets);
    // A sensitive subject or end user also appears in other traces, so it is remembered apart from this trace.
    for (const name of [subject, user])
      if (name !== null && !isSessionId(name) && (memory.get(cacheKeyOf(name)) || masker.text(name) !== name))
        memory.set(cacheKeyOf(name), new Set());
    return masker;
  }

  private remaskRoutings(traceId: string, masker: Masker, found: Set<string>): string {
    return (this.routings.get(traceId) ?? [])
      .flatMap((recent) => {
        const { routing, logged = { ...routing, query: routing.input.query } } = recent;
        const { subject, user } = this.withPseudonyms(routing);
        const isSame =
          subject === logged.subject &&
          user === logged.user &&
          (logged.query === MASK || masker.text(routing.input.query) === logged.query);
        return isSame ? [] : `${JSON.stringify({ ...this.rowOfRouting(recent, masker, found), replaces: true })}\n`;
      })
      .join('');
  }

  /** The query, subject and end user as the log may hold them, where they arrive after their call has been logged. */
  maskContext<Context extends TraceIdentity & { query: string | null }>(
    context: Context,
    definitions: Definition[],
    sensitive: Iterable<string>,
  ): Context {
    const masker = this.maskerOf(context, new Set(sensitive), maskerFor(definitions, this.skillEnv, 'log'));
    return { ...this.withPseudonyms(context), query: context.query && masker.text(context.query) };
  }

  /** `sensitive` has the values that are known from elsewhere, such as from spans that another server stored. */
  linesOf(call: FinishedCall, sensitive?: Iterable<string>): string {
    const { traceId, dryRun, caller, query, spans, continues, forwarded } = call;
    const definitions = spans.flatMap(({ definition }) => definition ?? []);
    const found = new Set(continues ? this.memory.get(continues.spanId) : sensitive);
    if (
      continues?.definitions.some(({ parameters, returns }) => marksSensitive(parameters) || marksSensitive(returns)) &&
      !this.memory.get(continues.spanId)
    )
      this.memory.forget(traceId);
    const payloads = spans.map((span) => ({ span, ...maskPayloads(span, found) }));
    if (query) findSensitive(definitions, query, found);
    const secrets = maskerFor([...definitions, ...(continues?.definitions ?? [])], this.skillEnv, 'log');
    const masker = this.maskerOf(call, found, forwarded ? forwardedMasker(forwarded, 'log', secrets) : secrets);
    for (const { id, definition } of spans) if (definition?.kind === 'flow') this.memory.set(id, found);
    const { subject, user } = this.withPseudonyms(call);

    let lines = found.size ? this.remaskRoutings(traceId, masker, found) : '';
    for (const { span, input, output } of payloads) {
      const { outcome } = span;
      const text = (value: string | null | undefined): string | undefined => (value ? masker.text(value) : undefined);
      // `started_at` comes first: the drain reads the day from there without parsing the line. A column that is left out
      // is stored as null, and a shorter line is cheaper to spool, send and parse.
      const row = {
        started_at: span.startedAt.toISOString(),
        id: span.id,
        trace_id: traceId,
        parent_id: span.parentId ?? undefined,
        kind: span.kind,
        skill: storableText(secretMasker().hide(span.skill)),
        version: span.version,
        ok: outcome.ok,
        error_code: outcome.ok ? span.refusal : outcome.error.code,
        fallback: span.fallback ?? false,
        dry_run: dryRun,
        latency_ms: span.latencyMs,
        startup_ms: span.startupMs,
        source: caller.source,
        subject: subject ?? undefined,
        end_user: user ?? undefined,
        key_id: caller.actor.type === 'key' ? caller.actor.id : null,
        caller: caller.actor.name,
        mcp_access: span.parentId ? undefined : caller.mcpAccess,
        rollout_id: span.countedRollout?.id,
        percent: span.countedRollout?.percent,
        arm: span.arm ?? undefined,
        // Only the outermost span stores the query, so that it counts once.
        query: span.parentId ? undefined : text(query),
        input: masker.value(input),
        output: masker.value(output),
        error: outcome.ok
          ? undefined
          : {
              ...outcome.error,
              message: text(outcome.error.message) ?? '',
              hint: text(outcome.error.hint) ?? null,
              reason: text(outcome.error.reason),
              faults: outcome.error.faults?.map(({ path, message }) => ({
                path: masker.text(path),
                message: masker.text(message),
              })),
              stack: text(outcome.stack),
            },
        printed: text(span.printed),
        warnings:
          masker instanceof MaskAll ? [ALL_MASKED] : (span.warnings ?? []).map((warning) => masker.text(warning)),
        terms: searchTerms(input, masker),
      };
      lines += `${JSON.stringify(row)}\n`;
    }
    return spans.every(({ outcome }) => outcome.ok) ? lines : withoutAccountLinks(lines);
  }
}

function maskInput(
  definition: FinishedSpan['definition'],
  input: unknown,
  valid: boolean,
  found: Set<string>,
): unknown {
  if (!definition) return maskBySchema(input, NOTHING_DESCRIBED, false, found);
  return marksSensitive(definition.parameters) ? maskBySchema(input, parametersOf(definition), valid, found) : input;
}

function maskPayloads(
  { definition, input, inputValid = false, outcome, stepInputs }: FinishedSpan,
  found: Set<string>,
): { input: unknown; output: unknown } {
  if (stepInputs) for (const step of stepInputs) maskInput(step.definition, step.input, true, found);
  const returns = definition?.returns;
  return {
    input: maskInput(definition, input, inputValid, found),
    output: marksSensitive(returns) ? maskBySchema(outcome.data, returns, outcome.ok, found) : outcome.data,
  };
}
