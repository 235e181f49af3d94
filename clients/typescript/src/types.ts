/** What ties calls together. `conversation()` fills these in for everything inside it. */
export interface Thread {
  trace_id?: string;
  /** The conversation or user that stays on one version during a rollout. */
  subject?: string;
  /** The end user for whom the agent acts. Handlers, templates and rules can read it. */
  user?: string;
}

export interface Conversation extends Thread {
  /** What the end user said. A review replays it. */
  query?: string;
  /** Sent with each call of a skill, for its `forward_headers`: the user's own token, for example. */
  headers?: Record<string, string>;
}

export interface CallOptions extends Conversation {
  idempotency_key?: string;
  timeout_ms?: number;
  dry_run?: boolean;
  version?: string;
}

export interface CallError {
  code: string;
  message: string;
  retryable: boolean;
  /** What the model should do next. */
  hint: string | null;
  reason?: string;
  /** For `OVERLOADED`: nothing ran, and the call may be sent again after this long. */
  retry_after_seconds?: number;
}

export type Envelope<Data = unknown> = {
  skill: string;
  version: string | null;
  trace_id: string;
  latency_ms: number;
  fallback: boolean;
  replayed: boolean;
  /** Set if the call waits for a person, or has waited. */
  approval_id?: string;
  /** For a dry run: a real call would wait for a person. */
  approval_required?: true;
  warnings?: string[];
} & ({ ok: true; data: Data; error: null } | { ok: false; data: null; error: CallError });

/** A call that waits for a person, or has waited. */
export interface Approval<Data = unknown> {
  id: string;
  status: 'pending' | 'approved' | 'denied' | 'expired';
  skill: string;
  input: Record<string, unknown> | null;
  expires_at: string;
  comment: string | null;
  /** Null while the call waits or runs. After a denial or an expiry, it holds that error. */
  result: Envelope<Data> | null;
}

export interface RouteOptions extends Thread {
  top_k?: number;
  tags?: string[];
  group?: string;
}

export type ToolFormat = 'openai' | 'openai_responses' | 'anthropic' | 'gemini' | 'mcp';

export interface ToolOptions extends RouteOptions {
  format?: ToolFormat;
}

export interface Routed {
  trace_id: string;
  method: 'lexical' | 'hybrid';
  candidates: { name: string; version: string; score: number }[];
  /** Null when no skill fits. */
  decision: string | null;
}

export interface Tool {
  name: string;
  description: string;
  /** JSON Schema. */
  parameters: Record<string, unknown>;
  /** For OpenAI: the tool asks for strict mode. */
  strict?: boolean;
  /** Gives what to show the model: the data, or `{error, hint}`. */
  execute(input: unknown): Promise<unknown>;
}

/** A function as a model is shown it. */
export type FunctionDefinition = Pick<Tool, 'name' | 'description' | 'parameters'>;

export interface FunctionOptions {
  /** False keeps inputs and results out of the log. */
  payloads?: boolean;
  /** False keeps the function from being proposed as a skill. */
  propose?: boolean;
  /** What it proposes beside its description and schema. */
  fields?: { read_only?: boolean; tags?: string[]; group?: string };
}

/** With a description, the function is proposed as a skill. `parameters` is JSON Schema. */
export type WrapOptions = FunctionOptions & Partial<Pick<Tool, 'description' | 'parameters'>>;

/** SkillOps refused a request or could not be reached, or a wrapped function is switched off. */
export class SkillOpsError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly status = 0,
    /** The seconds in the answer's `Retry-After`. */
    readonly retryAfter?: number,
  ) {
    super(message);
  }
}
