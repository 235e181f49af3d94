import type { ForMcpServer, McpAnswer } from '@/lib/domain/call/mcp-answer';
import type { SessionOwner } from '@/lib/domain/call/session-owner';
import type { JsonObject } from '@/lib/util/json';
import type { LiveCall } from './live-call';
import type { RemoteErrorClass } from './remote-errors';

/** What a handler's `ctx.call` receives: the data, or the error that it throws. */
export type ChildResult = {
  /** The callee's `RunResult.returned`, passed on: a Python class expects its dependency's answer as it was given. */
  returned?: JsonObject;
} & (
  | { ok: true; data: unknown }
  | { ok: false; error: { code: string; message: string; retryable: boolean; hint: string | null; reason?: string } }
);

export interface RunRequest {
  /**
   * `run` is `validate` and then the handler; `check` is `validate` alone; `fallback` is the handler's own; `import`
   * only loads the code.
   */
  mode: 'run' | 'check' | 'fallback' | 'import';
  input: JsonObject;
  traceId: string;
  /** The W3C header for an HTTP skill or an MCP server to send on. */
  traceparent?: string;
  /** The conversation. Without one, the trace stands for it. */
  subject?: string | null;
  /** The end user for whom the agent acts. */
  user?: string | null;
  /** Whose session an MCP server's tool runs in. */
  sessionOwner?: SessionOwner;
  forMcpServer?: ForMcpServer;
  /** The caller's headers that an HTTP skill or an MCP server sends on. */
  forwarded?: Record<string, string>;
  idempotencyKey: string | null;
  /** `ctx.shared`. What the handler sets there is copied into this object before each `call` and when it ends. */
  shared: JsonObject;
  /** The `performance.now()` by which the caller needs an answer, waiting included; `Infinity` if it set none. */
  deadline: number;
  /** Its timer, and its way to the caller while it runs. */
  live?: LiveCall;
  /** Whose fair share it counts against. */
  caller?: string;
  /** Call it before reading a large result. It gives a promise if the result must wait for room. */
  holdResult?(bytes: number): Promise<unknown> | undefined;
  /** A caller is holding a runner while it waits for this one, so it must not queue behind the pool's bound. */
  nested: boolean;
  /** Serves `ctx.call`, given the time left to the calling handler. It never rejects. */
  call(skill: string, input: unknown, deadline: number): Promise<ChildResult>;
}

export interface RunFailure {
  kind:
    | 'refused' // `validate` gave a reason
    | 'validate_threw'
    | 'threw' // or returned `{status: "error"}`
    | 'invalid_result' // the result cannot be JSON
    | 'no_fallback' // mode `fallback`, and the handler has none
    | 'load_failed' // install, compile or import
    | 'timeout'
    | 'memory'
    | 'crashed'
    | 'overloaded'
    | 'no_account' // its end user must connect one first
    | 'cancelled' // by its caller
    | 'unanswered'; // it asked its caller a question, and failed without the answer
  message: string;
  /** The call reached a ready runner, so a write may have happened. */
  started: boolean;
  /** It was lost with a runner that another caller's calls had filled. */
  isBystander?: boolean;
  /** From the thrown error's `code`, `hint` and `retryable`. */
  reason?: string;
  hint?: string;
  retryable?: boolean;
  /** For an HTTP service or an MCP server: the error's row in `REMOTE_ERRORS`. */
  errorClass?: RemoteErrorClass;
  /** The handler's own frames, with paths relative to the version's root. */
  stack?: string;
}

export type RunResult = {
  /** What the handler printed or logged during this call, bounded. */
  printed: string;
  /** Changes made to the result to keep it valid JSON, each naming its path. */
  warnings: string[];
  /** The handler's whole answer, when it was a `{status: "success" | "error", ...}` that has been unwrapped here. */
  returned?: JsonObject;
  /** How long the call waited for its runner to start, if it did. */
  startupMs?: number;
  mcp?: McpAnswer;
} & ({ ok: true; data: unknown } | { ok: false; failure: RunFailure });
