import { SECRET_IN_RESULT } from '@/lib/domain/call/mask';
import { Unanswered } from '@/lib/domain/call/mcp-client';
import type { RunRequest, RunResult } from '../handler-protocol';
import { liveCallOf } from '../live-call';
import { failure, MESSAGE_CHARS } from '../remote-results';
import { type McpConnection, NotConnected } from './connection';
import type { McpLink } from './link';
import { failureOf, resultOf } from './results';
import { TooManySessions } from './session-pool';
import { callToolOrTask } from './tasks';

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
  const live = liveCallOf(request);
  const signal = live.startWithSignal(timeoutMs);
  const masker = () => connection.masker('log');
  const use = { owner: sessionOwner, connectMs: live.timer.limitMs, onStateLost: () => warnings.push(STATE_LOST) };
  let link: McpLink | undefined;
  try {
    const result = await connection.withLink(use, (current) => {
      link = current;
      const headers = connection.headersFor(request);
      return current.relay.request({ live, signal, masker }, params, (sent, options, channel) =>
        callToolOrTask(current, sent, { ...options, headers }, channel, live.timer.limitMs),
      );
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
    if (signal.reason === 'cancelled')
      return failure('cancelled', 'The caller cancelled the call.', { started: Boolean(link) });
    if (error instanceof Unanswered) return failure('unanswered', error.message.slice(0, MESSAGE_CHARS));
    if (!signal.aborted) return failureOf(link?.brokenBy ?? error, masker(), Boolean(forwarded));
    const message = `The MCP server gave no answer in ${live.timer.limitMs} ms.${link?.troubleSince(began) ?? ''}`;
    return failure('timeout', message, { errorClass: 'timeout' });
  } finally {
    live.stop();
  }
}
