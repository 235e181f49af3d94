import type { FieldError, Message } from './message';

/** Each way in which a request can be refused, with its HTTP status. */
export const REFUSALS = {
  invalid_request: 400,
  wrong_password: 400,
  needs_comment: 400,
  unauthenticated: 401,
  forbidden: 403,
  bad_origin: 403,
  bad_host: 403,
  own_change: 403,
  not_found: 404,
  conflict: 409,
  stable_moved: 409,
  last_admin: 409,
  email_taken: 409,
  link_gone: 410,
  too_large: 413,
  unsupported_type: 415,
  search_too_slow: 422,
  rate_limited: 429,
  internal: 500,
  model_failed: 502,
  upstream_failed: 502,
  database_unavailable: 503,
  not_applied: 503,
  not_ready: 503,
} as const;

type RefusalCode = keyof typeof REFUSALS;

/** An error that people may read in their own language. Its `message` is the English text of its `reason`. */
export class MessageError extends Error {
  constructor(readonly reason: Message) {
    super(String(reason));
  }
}

/** A refused request. Each transport turns this error into its own kind of response. */
export class Refusal extends MessageError {
  constructor(
    readonly code: RefusalCode,
    reason: Message,
    readonly errors?: FieldError[],
  ) {
    super(reason);
  }
}

/** A 429 that knows when a request will be admitted again. */
export class RateLimited extends Refusal {
  constructor(
    reason: Message,
    readonly retryAfterSeconds: number,
  ) {
    super('rate_limited', reason);
  }
}

/** A command cannot go on. The message is one line that says what to do, printed with no stack. */
export class CommandError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** An error and all that it wraps, outermost first. The MCP SDK keeps a cause in `data`. */
export function causesOf(error: unknown): unknown[] {
  const chain = new Set<unknown>();
  for (let one = error; one && !chain.has(one); one = Object(one).cause ?? Object(one).data?.cause) chain.add(one);
  return [...chain];
}

export const findCause = <Found>(error: unknown, type: abstract new (...args: never[]) => Found): Found | undefined =>
  causesOf(error).find((cause): cause is Found => cause instanceof type);
