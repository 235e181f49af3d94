import type { RunResult } from '@/lib/gateway/runtimes/handler-protocol';
import { UNREACHABLE } from '@/lib/gateway/runtimes/remote-errors';
import { failedResult } from '@/lib/gateway/runtimes/run-results';
import { isObject, type JsonObject } from '@/lib/util/json';
import { type HandlerFault, LIMITS } from './protocol';

function firstText(sources: JsonObject[], keys: string[]): string | undefined {
  return sources
    .flatMap((source) => keys.map((key) => source[key]))
    .find((value) => (typeof value === 'string' && value !== '') || typeof value === 'number')
    ?.toString()
    .slice(0, LIMITS.message_chars);
}

function faultIn(returned: JsonObject): HandlerFault {
  const sources = [returned.error, returned, returned.data].filter(isObject);
  const message = firstText(sources, ['message', 'error_message', 'error_msg', 'msg', 'error', 'detail', 'reason']);
  return {
    kind: 'threw',
    message: message ?? 'The handler answered with status "error" and no message.',
    reason: firstText(sources, ['code', 'error_code']),
    hint: firstText(sources, ['hint', 'suggestion']),
    retryable: sources.map((source) => source.retryable).find((value) => typeof value === 'boolean'),
  };
}

/** Reads what a handler returned, which may wrap its outcome in `{status, ...}`. */
export function returnedResult(data: unknown, warnings: string[], printed: string): RunResult {
  if (isObject(data)) {
    if (data.status === 'error') return { ...failedResult(faultIn(data), true, printed), returned: data };
    if (data.status === 'success' && 'data' in data)
      return { ok: true, data: data.data, returned: data, printed, warnings };
  }
  return { ok: true, data, printed, warnings };
}

/** How Node and Python word a request that was never sent, for a handler that passes on only the message. */
const NEVER_SENT = /fetch failed|getaddrinfo|name resolution|Network is unreachable|ECONNREFUSED|Connection refused/;

/** For a sandbox with no network: turns a network error into one that says what to change. A retry would not help. */
export function explainNoNetwork(result: RunResult): RunResult {
  if (result.ok) return result;
  const { kind, message, reason } = result.failure;
  const isNetworkError = reason ? UNREACHABLE.test(reason) || reason === 'EADDRNOTAVAIL' : NEVER_SENT.test(message);
  if (!isNetworkError || kind === 'refused') return result;
  const explanation = `The skill has no network, because its definition does not say \`network: true\`. It failed with: ${message}`;
  return {
    ...result,
    failure: { ...result.failure, message: explanation, reason: 'ERR_NETWORK_NOT_DECLARED', retryable: false },
  };
}

/** Adds to a call's printed text, keeping one character past the limit to show that there was more. */
export function addPrinted(printed: string, text: string): string {
  return printed + text.slice(0, LIMITS.printed_chars + 1 - printed.length);
}

export function finishPrinted(printed: string): string {
  if (printed.length <= LIMITS.printed_chars) return printed;
  // The word at the cut goes too: half of a secret would not be recognised and masked.
  const kept = printed.slice(0, LIMITS.printed_chars).replace(/\S{1,256}$/, '');
  return `${kept}\n[The rest was cut: a call keeps ${LIMITS.printed_chars} printed characters.]\n`;
}
