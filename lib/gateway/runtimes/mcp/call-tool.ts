import { SdkError, SdkErrorCode } from '@modelcontextprotocol/client';
import { SECRET_IN_RESULT } from '@/lib/domain/call/mask';
import type { RunRequest, RunResult } from '../handler-protocol';
import { failure } from '../remote-results';
import { type McpConnection, NotConnected } from './connection';
import type { McpLink } from './link';
import { failureOf, resultOf } from './results';
import { TooManySessions } from './session-pool';

const STATE_LOST =
  "This conversation's session with the MCP server had ended, so a new one began. The server may have forgotten earlier calls.";

/** Calls a tool in the caller's own session. It never rejects. */
export async function callTool(
  connection: McpConnection,
  name: string,
  request: RunRequest,
  timeoutMs: number,
): Promise<RunResult> {
  const { input, idempotencyKey, traceId, traceparent, forwarded, sessionOwner } = request;
  const began = performance.now();
  const params = {
    name,
    arguments: input,
    _meta: { trace_id: traceId, traceparent, idempotency_key: idempotencyKey ?? undefined },
  };
  const warnings: string[] = [];
  const use = { owner: sessionOwner, connectMs: timeoutMs, onStateLost: () => warnings.push(STATE_LOST) };
  let link: McpLink | undefined;
  try {
    const result = await connection.withLink(use, (current) => {
      link = current;
      const timeout = Math.max(1, began + timeoutMs - performance.now());
      return current.client.callTool(params, { timeout, headers: connection.headersFor(request) });
    });
    const masked = connection.masker('result').hide(result);
    if (masked !== result) warnings.push(SECRET_IN_RESULT);
    return { ...resultOf(masked, connection.masker('log')), warnings };
  } catch (error) {
    if (error instanceof TooManySessions) return failure('overloaded', error.message, { started: false });
    if (error instanceof NotConnected) {
      const message = `The MCP server cannot be reached: ${error.message}`;
      return failure('threw', message, { errorClass: 'unreachable', reason: 'NETWORK_UNAVAILABLE', started: false });
    }
    if (!(error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout))
      return failureOf(link?.brokenBy ?? error, connection.masker('log'), Boolean(forwarded));
    const message = `The MCP server gave no answer in ${timeoutMs} ms.${link?.troubleSince(began) ?? ''}`;
    return failure('timeout', message, { errorClass: 'timeout' });
  }
}
