// Joins newly arrived spans to what is known of their trace, and says what must change in the log.

import type { Actor } from '@/lib/domain/access/actor';
import { Masker } from '@/lib/domain/call/mask';
import type { FinishedSpan } from '@/lib/domain/call/span';
import type { Catalogue } from '@/lib/gateway';
import { findSensitive } from '../routings';
import type { SpanSerializer } from '../serializer';
import type { ContextItem, ToolCallItem } from './items';
import {
  type ContextField,
  contextFinder,
  findLoggedTwin,
  findTwin,
  hashInput,
  type LoggedCall,
  saysMore,
} from './matching';
import { hasLimits, servedSkillOf, teamOfSender } from './senders';
import type { ContextEdit, Remasking } from './span-rows';
import { toolSpanOf } from './tool-span';
import {
  awaitsGateway,
  rowIdOf,
  type SpanRef,
  type TraceContext,
  type TraceState,
  type TrackedCall,
} from './trace-state';

export interface Arrival<Item = ToolCallItem | ContextItem> {
  actor: Actor;
  item: Item;
}

export interface LogChanges {
  lines: string[];
  /** The spans behind `lines`. */
  inserted: { actor: Actor; span: FinishedSpan }[];
  retracted: SpanRef[];
  contexts: ContextEdit[];
  remasked: Remasking[];
}

/** The logged calls that a batch may match. */
export interface Candidates {
  byTrace: Map<string, LoggedCall[]>;
  bySkill: Map<string, LoggedCall[]>;
  /** The ids of those that a span of this batch has matched. */
  claimed: Set<string>;
}

export class TraceUpdate {
  /** Whether the state must be saved. */
  isChanged = false;
  /** The calls whose rows are not in the log yet. */
  private readonly unwritten = new Map<TrackedCall, Arrival<ToolCallItem> & { span: FinishedSpan }>();
  /** The calls that have just been found in the log. */
  private readonly linked = new Set<TrackedCall>();
  private readonly newContexts = new Set<TraceContext>();
  private readonly retracted: SpanRef[] = [];
  private readonly knownValues: number;
  private readonly knownSpans: Set<string>;
  private findContext?: ReturnType<typeof contextFinder>;

  constructor(
    readonly state: TraceState,
    private readonly catalogue: Catalogue,
    private readonly rows: SpanSerializer,
  ) {
    this.knownValues = state.sensitive.size;
    this.knownSpans = new Set(state.calls.flatMap(({ spans }) => spans.map(([, id]) => id)));
  }

  add({ actor, item }: Arrival): void {
    if (this.knownSpans.has(item.spanId)) return;
    this.knownSpans.add(item.spanId);
    if (item.type === 'call') this.addCall(actor, item);
    this.addContext(item);
  }

  private addContext(item: ToolCallItem | ContextItem): void {
    const { spanId, start, end, subject, user } = item;
    const { query, isGuess } = item.type === 'context' ? item : { query: undefined, isGuess: undefined };
    const { contexts, users } = this.state;
    const isKnown = (one: TraceContext): boolean =>
      one.spanId === spanId || (!query && one.subject === subject && one.user === user);
    if (!(query || subject || user) || contexts.some(isKnown)) return;
    const context = { spanId, start, end, subject, user, query, isGuess };
    contexts.push(context);
    this.newContexts.add(context);
    const pseudonym = user && this.rows.pseudonymOf(user);
    if (pseudonym && !users.includes(pseudonym)) users.push(pseudonym);
    this.isChanged = true;
  }

  private addCall(actor: Actor, item: ToolCallItem): void {
    const { state, catalogue } = this;
    const id = rowIdOf(state.id, item.spanId);
    const span = toolSpanOf(id, item, catalogue, state.sensitive);
    const own = (['subject', 'user'] as const).filter((field) => item[field]);
    const call: TrackedCall = {
      row: { id, at: span.startedAt.getTime() },
      name: span.skill,
      served: servedSkillOf(catalogue, item.name, actor),
      start: item.start,
      end: item.end,
      spans: [[item.observer, item.spanId, item.parentId]],
      ...hashInput(span.input),
      failed: item.error && true,
      own: own.length ? own : undefined,
      keyId: actor.type === 'key' ? actor.id : '',
      isLimited: hasLimits(actor) || undefined,
      team: teamOfSender(actor),
    };
    this.isChanged = true;
    const twin = findTwin(call, state.calls);
    if (twin) call.spans.unshift(...twin.spans);
    if (twin && (twin.lacks || twin.isClosed || !this.isBetter(call, twin))) {
      twin.spans = call.spans;
      return;
    }
    if (twin) {
      this.withdraw(twin);
      state.calls.splice(state.calls.indexOf(twin), 1);
    }
    state.calls.push(call);
    this.unwritten.set(call, { actor, item, span });
  }

  /** A span that names a registered skill wins over one that has a prefix in front of that name. */
  private isBetter(call: TrackedCall, twin: TrackedCall): boolean {
    const [isKnown, twinIsKnown] = [call, twin].map(({ name }) => this.catalogue.skills.has(name));
    return isKnown === twinIsKnown ? saysMore(call, twin) : Boolean(isKnown);
  }

  private withdraw(call: TrackedCall): void {
    if (!this.unwritten.delete(call)) this.retracted.push(call.row);
  }

  /** Where the gateway or a client has logged a call, that row counts, and the span only adds what the row lacks. */
  link(call: TrackedCall, log: Candidates): void {
    const { traceId, calls } = this.state;
    const taken = new Set(calls.map(({ row }) => row.id));
    const among = (candidates: LoggedCall[] = []) => findLoggedTwin(traceId, call, candidates, taken);
    const twin = among(log.byTrace.get(traceId)) ?? among(log.bySkill.get(call.served ?? call.name));
    if (!twin) return;
    const { logged, isSure } = twin;
    this.withdraw(call);
    call.row = logged.row;
    const isOwn = call.isLimited ? logged.keyId === call.keyId : logged.team === call.team;
    // A query on the wrong call would show one user's words under another's name.
    call.lacks = isSure && isOwn && !log.claimed.has(logged.row.id) ? logged.lacks : [];
    if (call.lacks.length) call.loggedIn = logged.traceId;
    log.claimed.add(logged.row.id);
    this.linked.add(call);
    this.isChanged = true;
  }

  /** Adds what must be written to `changes`. Each call is a step, since a trace may have very many. */
  steps(changes: LogChanges): (() => void)[] {
    const { state } = this;
    let masker: Masker | undefined;
    const step = (call: TrackedCall) => () => {
      if (this.unwritten.has(call)) return this.writeNew(call, changes);
      if (call.isClosed) return;
      this.writeContext(call, changes);
      if (state.sensitive.size === this.knownValues || (call.lacks && !call.lacks.includes('query'))) return;
      masker ??= new Masker(state.sensitive);
      changes.remasked.push({ ...call.row, masker, onlyQuery: Boolean(call.lacks) });
    };
    const prepare = (): void => {
      changes.retracted.push(...this.retracted);
      const definitions = [...new Set(state.calls.map(({ served, name }) => served ?? name))].flatMap(
        (name) => this.catalogue.skills.get(name)?.shown.definition ?? [],
      );
      for (const query of new Set(state.contexts.map(({ query }) => query)))
        if (query) findSensitive(definitions, query, state.sensitive);
    };
    return [prepare, ...state.calls.map(step)];
  }

  private contextOf(call: TrackedCall, field: ContextField): TraceContext | undefined {
    this.findContext ??= contextFinder(this.state.contexts, this.state.calls);
    return this.findContext(call, field);
  }

  private writeNew(call: TrackedCall, { lines, inserted }: LogChanges): void {
    const { actor, item, span } = this.unwritten.get(call) as Arrival<ToolCallItem> & { span: FinishedSpan };
    const { traceId, sensitive, users } = this.state;
    const finished = {
      caller: { actor, source: 'external' as const },
      traceId,
      query: this.contextOf(call, 'query')?.query ?? null,
      subject: item.subject ?? this.contextOf(call, 'subject')?.subject ?? null,
      // After an erasure, only the user's pseudonym is left.
      user: item.user ?? this.contextOf(call, 'user')?.user ?? users[0] ?? null,
      dryRun: false,
      spans: [span],
    };
    lines.push(...this.rows.linesOf(finished, sensitive).trimEnd().split('\n'));
    inserted.push({ actor, span });
  }

  private writeContext(call: TrackedCall, { contexts }: LogChanges): void {
    const [query = null, subject = null, user = null] = (['query', 'subject', 'user'] as const).map((field) => {
      const isWanted = call.lacks ? call.lacks.some((one) => one === field) : !call.own?.some((one) => one === field);
      const context = isWanted ? this.contextOf(call, field) : undefined;
      return context && (this.newContexts.has(context) || this.linked.has(call)) ? context[field] : null;
    });
    if (!(query || subject || user)) return;
    const { traceId, sensitive } = this.state;
    const definition = this.catalogue.skills.get(call.served ?? call.name)?.shown.definition;
    const masked = this.rows.maskContext({ traceId, query, subject, user }, definition ? [definition] : [], sensitive);
    contexts.push({ ...call.row, query: masked.query, subject: masked.subject, user: masked.user });
  }

  /** The calls to look for in the log. A client's later rows say themselves when they have come, so no span waits for one. */
  openCalls(isRecheck: boolean): TrackedCall[] {
    return this.state.calls.filter(
      (call) => awaitsGateway(call) || (isRecheck ? !call.lacks : this.unwritten.has(call)),
    );
  }
}
