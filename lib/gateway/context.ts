import { originalIdOf } from '@/lib/domain/access/actor';
import { visibleTo } from '@/lib/domain/access/authorize';
import type { CallTimer } from '@/lib/domain/call/call-timer';
import { Cancellation } from '@/lib/domain/call/cancellation';
import type { ExecuteRequest } from '@/lib/domain/call/schema';
import type { FinishedCall, FinishedSpan } from '@/lib/domain/call/span';
import type { ForwardingAddress } from '@/lib/domain/skill/remote';
import { notShared, type Resolution, resolveSkill } from '@/lib/domain/skill/resolve';
import type { SkillSource, SkillVersion } from '@/lib/domain/skill/version';
import { orderedId } from '@/lib/util/ids';
import type { JsonObject } from '@/lib/util/json';

/** Proposed versions, by name, that run in place of whatever is released. */
export type ProposedVersions = ReadonlyMap<string, SkillVersion>;

/** A request from outside while it runs. All of its calls share this. */
export interface OpenRequest extends FinishedCall {
  /** Its caller has had the answer, so a span that ends now is recorded by itself. */
  answered: boolean;
  proposed?: ProposedVersions;
  /** How long its calls have waited for a person's answers, and since when they wait now. */
  waiting?: { totalMs: number; open: number; since: number };
}

/** What every stage and runtime may ask of the gateway. */
export interface GatewayAccess {
  skills: SkillSource;
  mcpServers?: { addressOf(server: string): ForwardingAddress | undefined };
  now(): Date;
  /** Takes a call through the whole pipeline. It never rejects. */
  call(call: CallContext): Promise<CallResult>;
}

/** One call of one skill. A stage never changes it: it passes on a copy. */
export interface CallContext {
  readonly gateway: GatewayAccess;
  readonly request: OpenRequest;
  /** The id of its span. Ids sort in the order in which they were made. */
  readonly id: string;
  readonly parentId: string | null;
  /** The skill that makes this call. */
  readonly parentName?: string;
  readonly startedAt: Date;
  /** 0 for the call from outside, 1 for the calls that it makes, and so on. */
  readonly depth: number;
  readonly name: string;
  readonly input: unknown;
  /** The `performance.now()` by which the caller needs an answer, or `Infinity`. */
  readonly deadline: number;
  /** The timer of the nearest handler that waits for this call. `deadlineOf` reads it. */
  readonly outerTimer?: CallTimer;
  /** Absent if the call must run to its end. `cancellationOf` narrows it for a write. */
  readonly cancellation?: Cancellation;
  /** The handler's `ctx.shared`. */
  readonly shared: JsonObject;
  readonly idempotencyKey?: string | null;
  /** The version that the caller named. */
  readonly version?: string | null;
  /** The version that was chosen beforehand, as a flow does for its steps. */
  readonly pinned?: Resolution;
  /** Another skill waits for this result, and could not use a fallback's answer for a write. */
  readonly awaited?: boolean;
  /** The skills that have failed before this one in a chain of fallbacks. None of them is tried again. */
  readonly skipFallbacks?: string[];
}

/** A call whose version has been chosen. */
export interface SkillCall extends CallContext {
  readonly skill: SkillVersion;
  /** The caller's headers to send with it. */
  readonly forwarded?: Record<string, string>;
  /** Set when the skill is switched off, so that only its fallback can answer. */
  readonly switchedOff?: Resolution['error'];
  /** Called when the skill asks its caller a question. */
  readonly onQuestion?: () => void;
}

/** The outcome of a call, and what each stage added on the way back. The `record` stage makes a span of it. */
export interface CallResult extends Partial<Omit<FinishedSpan, 'id' | 'parentId' | 'skill' | 'startedAt'>> {
  outcome: FinishedSpan['outcome'];
  /** A handler, step or fallback got past its checks, so the call may have had an effect. */
  ran?: boolean;
  /** Another attempt would ask a person again, or take the longest time allowed again. */
  isLastAttempt?: boolean;
  /** The handler's `{status, ...}` as it gave it, for a Python class that called it. */
  returned?: JsonObject;
  /** The request for approval that this call made or repeated. */
  approvalId?: string;
  /** For a dry run: a real call would be held. */
  approvalRequired?: true;
}

/** A step of the pipeline. It answers by itself, or calls `next` and may add to the result. */
export type Stage<Call extends CallContext = SkillCall, Next extends CallContext = Call> = (
  call: Call,
  next: (call: Next) => Promise<CallResult>,
) => CallResult | Promise<CallResult>;

/** The context for the outermost call of a request. */
export function rootContext(gateway: GatewayAccess, request: OpenRequest, fields: ExecuteRequest): CallContext {
  const { signal, approval } = request.caller;
  return {
    gateway,
    request,
    id: orderedId(),
    parentId: null,
    startedAt: gateway.now(),
    depth: 0,
    name: fields.skill,
    input: fields.input,
    deadline: performance.now() + (fields.timeout_ms ?? Number.POSITIVE_INFINITY),
    // The answer of a call with a key may be asked for again, and so may that of an approved call.
    cancellation: signal && !fields.idempotency_key && !approval ? new Cancellation(signal) : undefined,
    shared: {},
    idempotencyKey: fields.idempotency_key,
    version: fields.version,
  };
}

/** The context for a call that `parent` makes: through `ctx.call`, a rule, a flow's step or a fallback. */
export function childContext(parent: CallContext, name: string, input?: unknown): CallContext {
  const { gateway, request, id: parentId, name: parentName, depth, deadline, shared } = parent;
  const startedAt = gateway.now();
  return {
    gateway,
    request,
    id: orderedId(),
    parentId,
    parentName,
    startedAt,
    depth: depth + 1,
    name,
    input,
    deadline,
    outerTimer: parent.outerTimer,
    cancellation: 'skill' in parent ? cancellationOf(parent as SkillCall) : undefined,
    shared,
  };
}

/**
 * A read stops when its caller leaves. A write stops only if the caller asks for that and called it directly. A flow that
 * writes never stops, since it must finish or undo itself.
 */
export function cancellationOf({ cancellation, depth, skill: { definition } }: SkillCall): Cancellation | undefined {
  if (definition.read_only) return cancellation;
  return depth === 0 && definition.kind !== 'flow' ? cancellation?.ifAsked() : undefined;
}

/** Whose fair share a call counts against: the key or person that sent its request. */
export const callerIdOf = ({ request }: CallContext): string => originalIdOf(request.caller.actor);

/** The time in which a request has waited for a person, up to now. */
export const waitedMsOf = ({ waiting }: OpenRequest): number =>
  waiting ? waiting.totalMs + (waiting.open ? performance.now() - waiting.since : 0) : 0;

/** The version that would serve a call now. */
export function resolveCall({ gateway, request, name, parentName, depth, version, pinned }: CallContext): Resolution {
  if (pinned) return pinned;
  const error = parentName && notShared(gateway.skills(), parentName, name);
  if (error) return { skill: null, error };
  const proposed = request.proposed?.get(name);
  if (proposed) return { skill: proposed, arm: null };
  const skills = depth === 0 ? visibleTo(request.caller.actor, gateway.skills()) : gateway.skills();
  return resolveSkill(skills, name, {
    subject: request.subject ?? request.traceId,
    version,
    playground: request.caller.source === 'playground',
    nested: depth > 0,
  });
}

export const withWarnings = (result: CallResult, warnings: string[] = []): CallResult =>
  warnings.length ? { ...result, warnings: [...(result.warnings ?? []), ...warnings] } : result;
