// Decides which spans are the same call, and which query a call answers.

import { hash } from 'node:crypto';
import { MAX_CLOCK_SKEW_MS } from '@/lib/domain/traces/external';
import { getOrCreate } from '@/lib/util/collections';
import { bigintReplacer, isObject } from '@/lib/util/json';
import type { Interval } from './items';
import type { SpanRef, TraceContext, TrackedCall } from './trace-state';

/** How far the clocks of two machines may differ, where time is the only link between two spans. */
export const CLOCK_TOLERANCE_MS = 250;
/** Start times are stored, and by some exporters sent, in whole milliseconds. */
const ROUNDING_MS = 2;
const MAX_COMPARED_VALUES = 32;
/** The form of OpenTelemetry's trace ids, except for the UUIDs that our clients give to a conversation. */
const OTEL_TRACE_ID = /^(?!.{12}4.{3}[89ab])[\da-f]{32}$/;

/** A call that the gateway logged, or that a client sent to `POST /executions`. */
export interface LoggedCall extends Interval {
  row: SpanRef;
  isFromClient: boolean;
  traceId: string;
  /** Its id in the `traceparent` that the gateway sends to a service. */
  spanId: string;
  skill: string;
  keyId: string;
  team?: string;
  lacks: ('query' | 'user')[];
  /** A function, because few candidates get as far as this comparison. */
  input(): HashedInput;
}

const inOrder = (key: string, value: unknown): unknown =>
  isObject(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : bigintReplacer(key, value);

type HashedInput = Pick<TrackedCall, 'digest' | 'values'>;
/** It is stored unencrypted, so it is too short to lead back to a value. */
const hashValue = (text: string): string => hash('sha1', text).slice(0, 4);

function* valuesIn(value: unknown): Generator<string> {
  if (typeof value !== 'object') yield String(value);
  else for (const inner of Object.values(value ?? {})) yield* valuesIn(inner);
}

/** Empty where there is nothing to compare. The gateway takes `user_request` off the arguments that it logs. */
export function hashInput(input: unknown): HashedInput {
  // OpenInference gives a LangChain tool's one argument without its name.
  if (typeof input === 'string' || typeof input === 'number') return { values: [hashValue(String(input))] };
  if (!isObject(input) || input.$truncated) return {};
  const { user_request: _, ...rest } = input;
  const digest = hash('sha1', JSON.stringify(rest, inOrder)).slice(0, 8);
  const values: string[] = [];
  for (const value of valuesIn(rest)) if (values.push(hashValue(value)) > MAX_COMPARED_VALUES) return { digest };
  return { digest, values };
}

const isPartOf = (part?: string[], whole?: string[]): boolean =>
  Boolean(part && whole && part.every((value) => whole.includes(value)));

const lengthOf = ({ start, end }: Interval): number => end - start;

const isInside = (inner: Interval, outer: Interval, tolerance = ROUNDING_MS): boolean =>
  inner.start >= outer.start - tolerance &&
  inner.end <= outer.end + tolerance &&
  lengthOf(inner) <= lengthOf(outer) + ROUNDING_MS;

const distance = (a: Interval, b: Interval): number => Math.abs(a.start - b.start) + Math.abs(a.end - b.end);

/** A framework may put the name of an MCP server in front of its tools' names. */
const hasPrefix = (long: string, short: string): boolean =>
  long.endsWith(short) && /[_.:/-]/.test(long.charAt(long.length - short.length - 1));

/** The candidate with the strongest evidence above 0, and among those the nearest in time. */
function strongest<One extends Interval>(call: Interval, candidates: Iterable<One>, evidence: (one: One) => number) {
  let [best, most, rivals]: [One | undefined, number, number] = [undefined, 0, 0];
  for (const one of candidates) {
    const strength = evidence(one);
    if (!strength || strength < most) continue;
    rivals = strength === most ? rivals + 1 : 0;
    if (!best || strength > most || distance(call, one) < distance(call, best)) best = one;
    most = strength;
  }
  return { best, strength: most, rivals };
}

/** The call of the same trace that another observer has reported, such as an MCP client inside a framework's tool. */
export function findTwin(call: TrackedCall, others: TrackedCall[]): TrackedCall | undefined {
  const [observer, id, parentId] = call.spans[0] as TrackedCall['spans'][number];
  return strongest(call, others, (other) => {
    if (other.spans.some(([seenBy]) => seenBy === observer)) return 0;
    if (other.name !== call.name && !hasPrefix(other.name, call.name) && !hasPrefix(call.name, other.name)) return 0;
    if (other.spans.some(([, otherId, otherParent]) => otherId === parentId || otherParent === id)) return 3;
    const tolerance = call.digest && call.digest === other.digest ? CLOCK_TOLERANCE_MS : ROUNDING_MS;
    if (!isInside(call, other, tolerance) && !isInside(other, call, tolerance)) return 0;
    return !call.digest || !other.digest ? 1 : call.digest === other.digest ? 2 : 0;
  }).best;
}

/** Of two spans of one call, the log keeps the one that failed, or else the one with arguments, or else the outer one. */
export const saysMore = (a: TrackedCall, b: TrackedCall): boolean =>
  (Number(!!a.failed) - Number(!!b.failed) || Number(!!a.digest) - Number(!!b.digest) || lengthOf(a) - lengthOf(b)) > 0;

const EVIDENCE = { none: 0, keyAndTime: 1, inputAndTime: 2, trace: 3, traceAndMore: 4, all: 5 };

/** A client and an exporter have one clock, and one of them measures around the other. */
function evidenceOfClient(traceId: string, call: TrackedCall, logged: LoggedCall): number {
  if (logged.skill !== call.name || logged.team !== call.team) return EVIDENCE.none;
  if (!isInside(logged, call) && !isInside(call, logged)) return EVIDENCE.none;
  const { digest, values } = logged.input();
  // A framework fills in defaults, and a client leaves out the parameters that it is told to ignore.
  const isSame = (digest && digest === call.digest) || isPartOf(values, call.values) || isPartOf(call.values, values);
  if (digest && call.digest && !isSame) return EVIDENCE.none;
  if (logged.traceId === traceId) return isSame ? EVIDENCE.all : EVIDENCE.trace;
  if (OTEL_TRACE_ID.test(logged.traceId) || distance(call, logged) > 2 * CLOCK_TOLERANCE_MS) return EVIDENCE.none;
  return isSame ? EVIDENCE.inputAndTime : logged.keyId === call.keyId ? EVIDENCE.keyAndTime : EVIDENCE.none;
}

function evidenceOf(traceId: string, call: TrackedCall, logged: LoggedCall): number {
  if (logged.isFromClient) return evidenceOfClient(traceId, call, logged);
  if (call.spans.some(([, , parentId]) => parentId === logged.spanId)) return EVIDENCE.all;
  if (logged.skill !== call.served) return EVIDENCE.none;
  const isSameInput = () => (call.digest && logged.input().digest ? call.digest === logged.input().digest : undefined);
  if (logged.traceId === traceId) {
    if (Math.abs(logged.start - call.start) > MAX_CLOCK_SKEW_MS + lengthOf(call)) return EVIDENCE.none;
    // A caller that gives up ends its span before the gateway's call has ended.
    const isDuring = logged.start >= call.start - ROUNDING_MS && logged.start <= call.end + ROUNDING_MS;
    const isSame = isSameInput();
    if (isDuring) return isSame ? EVIDENCE.all : isSame === false ? EVIDENCE.trace : EVIDENCE.traceAndMore;
    return isSame ? EVIDENCE.traceAndMore : isSame === false ? EVIDENCE.none : EVIDENCE.trace;
  }
  // A call that carried another OpenTelemetry trace belongs to that one.
  if (OTEL_TRACE_ID.test(logged.traceId)) return EVIDENCE.none;
  const began = { start: logged.start, end: call.failed ? logged.start : logged.end };
  if (logged.team !== call.team || !isInside(began, call, CLOCK_TOLERANCE_MS)) return EVIDENCE.none;
  const isSame = isSameInput();
  if (isSame === undefined) return logged.keyId === call.keyId ? EVIDENCE.keyAndTime : EVIDENCE.none;
  return isSame ? EVIDENCE.inputAndTime : EVIDENCE.none;
}

/** The gateway's or a client's record of this call. `isSure` is false if it could as well be another conversation's call. */
export function findLoggedTwin(traceId: string, call: TrackedCall, candidates: LoggedCall[], taken: Set<string>) {
  const { best, strength, rivals } = strongest(call, candidates, (logged) =>
    taken.has(logged.row.id) ? EVIDENCE.none : evidenceOf(traceId, call, logged),
  );
  return best && { logged: best, isSure: strength >= EVIDENCE.trace || !rivals };
}

export type ContextField = 'query' | 'subject' | 'user';

/**
 * Gives the span whose query, subject or user holds for a call. An agent's run around the call comes first, because an agent
 * inside a tool has a "user" who is only another model. Then comes the latest model turn before the call.
 */
export function contextFinder(contexts: TraceContext[], calls: TrackedCall[]) {
  const byStart = contexts.toSorted((a, b) => a.start - b.start || b.end - a.end);
  const toolsAround = new Map<TraceContext, TrackedCall[]>();
  const isInOtherTool = (one: TraceContext, call: TrackedCall): boolean =>
    getOrCreate(toolsAround, one, () => calls.filter((tool) => isInside(one, tool, 0))).some(
      (tool) => !isInside(call, tool),
    );
  return (call: TrackedCall, field: ContextField): TraceContext | undefined => {
    const having = byStart.filter((one) => one[field] !== undefined);
    if (having.length < 2) return having[0];
    const said = field === 'query' ? having.filter((one) => !one.isGuess && !isInOtherTool(one, call)) : having;
    const choices = said.length ? said : having;
    return (
      choices.find((one) => isInside(call, one)) ??
      choices.findLast(({ start }) => start <= call.start + ROUNDING_MS) ??
      choices[0]
    );
  };
}
