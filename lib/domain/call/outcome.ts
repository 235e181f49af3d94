import { type Definition, isRepeatable } from '@/lib/domain/skill/definition';
import { looksLikeRead } from '@/lib/domain/skill/read-only';
import type { McpAnswer } from './mcp-answer';
import type { CallError, ErrorCode } from './schema';

/**
 * Why a skill could not answer. It decides whether the call is retried, falls back, or counts against the breaker.
 * A failure with no kind is the skill's own answer, such as "no such order", or the caller's mistake.
 */
export type FailureKind = 'timeout' | 'network' | 'transient' | 'fault' | 'unavailable';

export interface Failure {
  ok: false;
  error: CallError;
  /** The result that was refused. Only the trace gets it and `stack`. */
  data?: unknown;
  stack?: string;
  failureKind?: FailureKind;
  /** The handler was cut off, so it may have made its change. */
  uncertain?: boolean;
  mcp?: McpAnswer;
}
export type Outcome = { ok: true; data: unknown; mcp?: McpAnswer } | Failure;

export const GIVE_UP_HINT =
  'Do not make up a result. Tell the user that this could not be done, or hand off to a person.';

export const RETRY_AFTER_SECONDS = 1;

export function failed(code: ErrorCode, message: string, more: Partial<CallError> = {}): Failure {
  const wait = code === 'OVERLOADED' && { retry_after_seconds: RETRY_AFTER_SECONDS };
  return { ok: false, error: { code, message, retryable: false, hint: GIVE_UP_HINT, ...wait, ...more } };
}

export const DO_NOT_REPEAT_HINT = `The skill did run, so do not call it again. ${GIVE_UP_HINT}`;
export const invalidResultHint = (definition: Definition): string =>
  isRepeatable(definition) ? GIVE_UP_HINT : DO_NOT_REPEAT_HINT;

export function outcomeUnknown(message: string, reason?: string): Failure {
  const hint =
    'The change may or may not have been made. Do not call again: look it up with a read-only skill, or hand off to a person.';
  return { ...failed('OUTCOME_UNKNOWN', message, { hint, reason }), uncertain: true };
}

/** Tells the author of a skill that is named like a read why it was not retried. The hint for the model stays. */
export function withReadOnlyAdvice(failure: Failure, definition: Definition): Failure {
  const { error } = failure;
  if (error.code !== 'OUTCOME_UNKNOWN' || !looksLikeRead(definition)) return failure;
  const advice = `${definition.name} counts as a write. If it changes nothing, add \`read_only: true\` to its definition, so that it is retried and can fall back.`;
  return { ...failure, error: { ...error, message: `${error.message.replace(/\.?$/, '.')} ${advice}` } };
}

/** Nothing was run, for a reason that will pass. A fallback may answer instead. */
export const unavailable = (code: 'CIRCUIT_OPEN' | 'OVERLOADED' | 'EXTERNAL_TIMEOUT', message: string): Failure => ({
  ...failed(code, message, { retryable: true, hint: 'Nothing was run. Try again later, or use another skill.' }),
  failureKind: 'unavailable',
});

/** With `mayHaveWritten`, a write had begun. */
export const cancelled = (mayHaveWritten: boolean): Failure => ({
  ...failed('CANCELLED', `The caller cancelled the call.${mayHaveWritten ? ' Its change may have been made.' : ''}`, {
    hint: null,
  }),
  uncertain: mayHaveWritten,
});

export const inputRequired = (why: string): Failure =>
  failed('INPUT_REQUIRED', `The tool needs an answer from the user or the client, and got none. ${why}`, {
    hint: 'Tell the user what the message says. Do not make up a result.',
  });

/** It is not `retryable`, because a client that retries at once would only get this answer again. */
export const approvalPending = (skill: string, id?: string): Failure =>
  failed('APPROVAL_PENDING', `This call of ${skill} waits for a person's approval${id ? ` (approval ${id})` : ''}.`, {
    hint: 'Nothing has been run yet. Tell the user that a person must approve this first, and do not say that it is done. To get the result later, send exactly the same call again: it will not run twice. Do not change the call to avoid the approval.',
  });

/** The call needs approval, and cannot wait for it. */
export const approvalRequired = (message: string): Failure =>
  failed('APPROVAL_REQUIRED', message, { hint: `That skill was not run. ${GIVE_UP_HINT}` });
