import {
  cancelled,
  DO_NOT_REPEAT_HINT,
  type Failure,
  type FailureKind,
  failed,
  GIVE_UP_HINT,
  inputRequired,
  outcomeUnknown,
} from '@/lib/domain/call/outcome';
import type { CallError, ErrorCode } from '@/lib/domain/call/schema';
import type { RunFailure } from './handler-protocol';
import { CUT_OFF, REMOTE_ERRORS, type RemoteErrorRule, UNANSWERED, UNREACHABLE } from './remote-errors';

const FAILURES: Record<
  Exclude<RunFailure['kind'], 'cancelled' | 'unanswered'>,
  Partial<CallError> & { code: ErrorCode }
> = {
  refused: {
    code: 'VALIDATE_FAILED',
    hint: 'The same call will be refused again. Change the input, or tell the user why.',
  },
  no_account: { code: 'ACCOUNT_REQUIRED' },
  validate_threw: { code: 'VALIDATE_EXCEPTION' },
  threw: { code: 'EXECUTION_FAILED' },
  invalid_result: { code: 'INVALID_RESULT' },
  no_fallback: { code: 'EXECUTION_FAILED' },
  load_failed: { code: 'EXECUTION_FAILED' },
  crashed: { code: 'EXECUTION_FAILED' },
  timeout: { code: 'EXTERNAL_TIMEOUT', retryable: true, hint: REMOTE_ERRORS.timeout.hint },
  memory: { code: 'RESOURCE_LIMIT', hint: `Ask for less at a time if the parameters allow it. ${GIVE_UP_HINT}` },
  overloaded: { code: 'OVERLOADED', retryable: true, hint: 'Nothing was run. Wait a moment and call again.' },
};

/** These codes mean that the skill is broken. Any other code is the skill's own answer to its input. */
const SYSTEM_CODE = /^(E[A-Z]+|ERR_\w+|HTTP_(3..|401|5..))$/;
const NO_NETWORK: Partial<CallError> & { code: ErrorCode } = {
  code: 'NETWORK_UNAVAILABLE',
  retryable: true,
  hint: REMOTE_ERRORS.unreachable.hint,
};

/** An error with a code of the handler's own is its answer, such as "no such order", and has no kind. */
function failureKindOf({ kind, started, reason = '', retryable }: RunFailure): FailureKind | undefined {
  if (kind === 'refused') return undefined;
  if (kind === 'overloaded' || (kind === 'timeout' && !started)) return 'unavailable';
  if (kind === 'timeout' || UNANSWERED.test(reason)) return 'timeout';
  if (UNREACHABLE.test(reason) || CUT_OFF.test(reason)) return 'network';
  if (retryable) return 'transient';
  return reason && !SYSTEM_CODE.test(reason) ? undefined : 'fault';
}

function applyRule(rule: RemoteErrorRule, { message, reason }: RunFailure, writes: boolean): Failure {
  const { code, hint, retryable, failureKind, isCallerError, uncertain = false } = rule;
  if (writes && uncertain) return { ...outcomeUnknown(message, code), failureKind };
  const more = { hint, retryable, ...(reason && { reason }), ...(isCallerError && { caller_error: isCallerError }) };
  return { ...failed(code, message, more), failureKind, uncertain };
}

/** `writes` says that the handler may have changed something which must not be changed twice. */
export function toCallFailure(failure: RunFailure, writes: boolean): Failure {
  if (failure.errorClass) return applyRule(REMOTE_ERRORS[failure.errorClass], failure, writes);
  const { kind, message, started, reason, hint, retryable, stack } = failure;
  if (kind === 'cancelled') return cancelled(writes && started);
  if (kind === 'unanswered') return inputRequired(message);
  const failureKind = failureKindOf(failure);
  const isNetworkError = kind === 'threw' && (failureKind === 'network' || failureKind === 'timeout');
  const ofNetwork = failureKind === 'network' ? NO_NETWORK : FAILURES.timeout;
  const { code, ...defaults } = isNetworkError ? ofNetwork : FAILURES[kind];
  const uncertain =
    started && (['timeout', 'memory', 'crashed'].includes(kind) || (isNetworkError && !UNREACHABLE.test(reason ?? '')));
  if (writes && uncertain) return { ...outcomeUnknown(message, code), failureKind, stack };
  if (kind === 'invalid_result') {
    const explanation = `The skill ran, but its result cannot be passed on: ${message}`;
    return {
      ...failed(code, explanation, { hint: writes ? DO_NOT_REPEAT_HINT : GIVE_UP_HINT }),
      stack,
      failureKind,
      uncertain,
    };
  }
  const own = { ...(reason && { reason }), ...(hint && { hint }), ...(retryable !== undefined && { retryable }) };
  return { ...failed(code, message, { ...defaults, ...own }), stack, failureKind, uncertain };
}
