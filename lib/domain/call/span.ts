import type { Arm } from '@/lib/domain/rollout/tally';
import type { Routing, RoutingFilter } from '@/lib/domain/routing/schema';
import type { Definition } from '@/lib/domain/skill/definition';
import type { RunningRollout } from '@/lib/domain/skill/version';
import type { PlanOutcome } from '@/lib/domain/traces/schema';
import type { RequestContext } from './context';
import type { Outcome } from './outcome';
import type { ErrorCode } from './schema';

/** One span as it happened, not masked yet. */
export interface FinishedSpan {
  id: string;
  parentId: string | null;
  /** `approval` is a call that was not run, because it needs a person's approval. `cancelled` is one that its caller gave up. */
  kind: 'call' | 'attempt' | 'fallback' | 'replay' | 'approval' | 'cancelled';
  skill: string;
  startedAt: Date;
  latencyMs: number;
  /** The part of the latency in which it waited for its runner to start. */
  startupMs?: number;
  input: unknown;
  outcome: Outcome;
  /** Absent when the skill is unknown. It says which values are sensitive. */
  definition?: Definition | null;
  version?: string | null;
  /** Absent outside a rollout; `pinned` for a call that was served by the other arm than its subject's. */
  arm?: Arm | 'pinned' | null;
  /** The rollout whose guard counts this call. */
  countedRollout?: RunningRollout | null;
  /** The input matched the schema, so its sensitive values are where the schema says. */
  inputValid?: boolean;
  /** For a flow whose steps did not run: what they would have got. Their sensitive values are masked in this span. */
  stepInputs?: { definition: Definition; input: unknown }[];
  /** A fallback gave the answer. */
  fallback?: boolean;
  /** Why the skill was not run at all. The log keeps it even if a fallback answered. */
  refusal?: ErrorCode;
  printed?: string;
  warnings?: string[];
}

/** A call from outside, with the calls that it led to. */
export interface FinishedCall extends RequestContext {
  spans: FinishedSpan[];
  /** The caller's headers that were sent to another service. The log masks their values. */
  forwarded?: Record<string, string>;
  /** Set when a flow is resumed. Another process may have logged its earlier steps. */
  continues?: { spanId: string; definitions: Definition[] };
}

export interface FinishedRouting extends RequestContext {
  startedAt: Date;
  latencyMs: number;
  /** The definitions of the candidates. */
  definitions: Definition[];
  input: RoutingFilter & { query: string };
  output: Routing & { shadow: string | null };
}

/** An agent's plan as it stands. It is recorded again, with the same id and time, as its steps end. */
export interface RecordedPlan extends RequestContext {
  id: string;
  startedAt: Date;
  /** A step has no definition if its skill was not offered. */
  steps: { input: unknown; definition?: Definition }[];
  outcome: PlanOutcome;
}

export interface PlanRecorder {
  recordPlan(plan: RecordedPlan): void;
}

/** Where the gateway sends what has happened. */
export interface CallRecorder {
  /** False while spans could not be kept; calls are then refused. */
  hasRoom(): boolean;
  /** The call is answered once the promise that this may return has resolved. */
  record(call: FinishedCall): unknown;
}

export interface RoutingRecorder {
  recordRouting(routing: FinishedRouting): void;
}
