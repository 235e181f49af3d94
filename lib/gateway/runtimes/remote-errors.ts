// The one table for errors of HTTP services and MCP servers. docs/failures.md shows it to users.

import { type FailureKind, GIVE_UP_HINT } from '@/lib/domain/call/outcome';
import type { ErrorCode } from '@/lib/domain/call/schema';

export interface RemoteErrorRule {
  code: ErrorCode;
  hint: string;
  /** A read or an idempotent write is tried again. */
  retryable: boolean;
  /** With a kind, the error counts for the breaker. */
  failureKind?: FailureKind;
  /** The caller or its end user is the cause, so the error opens no incident. */
  isCallerError?: true;
  /** The service may have done the work, so a write's outcome is unknown. */
  uncertain?: true;
}

const FAILED = { code: 'EXECUTION_FAILED', hint: GIVE_UP_HINT, retryable: false } as const;
const NO_NETWORK = {
  code: 'NETWORK_UNAVAILABLE',
  hint: `A service that it needs cannot be reached. ${GIVE_UP_HINT}`,
  retryable: true,
  failureKind: 'network',
} as const;

export const REMOTE_ERRORS = {
  bad_argument: {
    ...FAILED,
    hint: 'Do not repeat the same call. If the message is about an argument, fix that argument and call again. Otherwise tell the user what it says, and do not make up a result.',
    isCallerError: true,
  },
  user_denied: {
    ...FAILED,
    hint: 'The service did not accept the credentials. Do not call again now. The user may have to sign in again.',
    isCallerError: true,
  },
  denied: FAILED,
  busy: {
    ...FAILED,
    hint: `The service is busy. Wait a moment and call again. If that fails too: ${GIVE_UP_HINT}`,
    retryable: true,
    failureKind: 'transient',
  },
  broken: { ...FAILED, failureKind: 'fault' },
  unreachable: NO_NETWORK,
  cut_off: { ...NO_NETWORK, uncertain: true },
  timeout: {
    code: 'EXTERNAL_TIMEOUT',
    hint: `Try once more. If that fails too: ${GIVE_UP_HINT}`,
    retryable: true,
    failureKind: 'timeout',
    uncertain: true,
  },
  unreadable: { ...FAILED, code: 'INVALID_RESULT', failureKind: 'fault', uncertain: true },
} satisfies Record<string, RemoteErrorRule>;

export type RemoteErrorClass = keyof typeof REMOTE_ERRORS;

/** An error's row in the table, and its `error.reason`. */
export type RemoteCause = { errorClass: RemoteErrorClass; reason?: string };

const BUSY_STATUSES = [408, 425, 429, 503];
/** These are about the skill's account or its definition, so other arguments would not help. */
const DENIED_STATUSES = [402, 403, 405, 406, 407, 411, 415, 421, 426, 428, 451];

/** With `actsForUser`, the request carried the end user's own credentials. */
export function causeOfStatus(status: number, actsForUser: boolean): RemoteCause {
  // A proxy gave up on the server, which may have done the work.
  if (status === 502) return { errorClass: 'cut_off', reason: 'ECONNRESET' };
  if (status === 504) return { errorClass: 'timeout', reason: 'ETIMEDOUT' };
  const reason = `HTTP_${status}`;
  if (actsForUser && (status === 401 || status === 403)) return { errorClass: 'user_denied', reason };
  if (BUSY_STATUSES.includes(status)) return { errorClass: 'busy', reason };
  if (DENIED_STATUSES.includes(status)) return { errorClass: 'denied', reason };
  return { errorClass: status >= 400 && status < 500 && status !== 401 ? 'bad_argument' : 'broken', reason };
}

/** The SDKs report a tool that is gone in the same way as a bad argument. Only these words differ. */
const NO_SUCH_TOOL = /^(MCP error -32602: )?(Unknown tool\b|Tool \S+ (not found|disabled)$)/i;

/** A JSON-RPC error, or with no `code` a result with `isError`. */
export function causeOfMcpError(message: string, code?: number): RemoteCause {
  // -32002 is "resource not found". A code outside the reserved range is the tool's own, but Python's SDK gives 0 to a crash.
  const isAboutInput =
    code === undefined || code === -32602 || code === -32002 || (code !== 0 && (code < -32768 || code > -32000));
  return {
    errorClass: isAboutInput && !NO_SUCH_TOOL.test(message) ? 'bad_argument' : 'broken',
    reason: code === undefined ? 'TOOL_ERROR' : `MCP_${code}`,
  };
}

/** The codes that Node, Python and a handler itself give to a request that was never sent, was cut off, or got no answer. */
export const UNREACHABLE =
  /^(ECONNREFUSED|ENOTFOUND|EAI_\w+|EHOST(UNREACH|DOWN)|ENET(UNREACH|DOWN)|UND_ERR_CONNECT_TIMEOUT|NETWORK_UNAVAILABLE)$/;
export const CUT_OFF = /^(ECONNRESET|ECONNABORTED|EPIPE|UND_ERR_SOCKET)$/;
export const UNANSWERED = /^(ETIMEDOUT|ESOCKETTIMEDOUT|UND_ERR_(HEADERS|BODY)_TIMEOUT|EXTERNAL_TIMEOUT)$/;
/** The answer is not valid HTTP, or cannot be decompressed. */
const UNREADABLE = /^(HPE_\w+|Z_\w+|ERR__ERROR_\w+|UND_ERR_(HEADERS_OVERFLOW|RES_CONTENT_LENGTH_MISMATCH))$/;

export function causeOfSystemCode(reason = ''): RemoteCause {
  if (UNREACHABLE.test(reason)) return { errorClass: 'unreachable', reason };
  if (CUT_OFF.test(reason)) return { errorClass: 'cut_off', reason };
  if (UNANSWERED.test(reason)) return { errorClass: 'timeout', reason };
  return { errorClass: UNREADABLE.test(reason) ? 'unreadable' : 'broken', reason };
}
