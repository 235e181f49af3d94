import { Unanswered } from '@/lib/domain/call/mcp-client';
import type { Definition } from '@/lib/domain/skill/definition';
import { contentKindOf } from '@/lib/domain/skill/mcp-content';
import { type Account, AccountRequired } from '@/lib/gateway/upstream-accounts';
import { takeTurn } from '@/lib/platform/turns';
import { succeeds, untilAborted } from '@/lib/util/async';
import { isLarge } from '@/lib/util/large-json';
import { markArguments } from '@/lib/util/long-integers';
import type { RunRequest, RunResult } from '../handler-protocol';
import { liveCallOf } from '../live-call';
import { MAX_RESULT_BYTES, MESSAGE_CHARS } from '../remote-results';
import { cancelledRun, failure } from '../run-results';
import { type McpConnection, NotConnected } from './connection';
import { type ContentCall, callContent } from './content';
import type { McpLink } from './link';
import { failureOf, resultOf } from './results';
import { TooManySessions } from './session-pool';
import { refusalOf } from './sign-in';
import { callToolOrTask } from './tasks';

const STATE_LOST =
  "This conversation's session with the MCP server had ended, so a new one began. The server may have forgotten earlier calls.";

/** Calls a tool in the caller's own session. It never rejects. */
export async function callTool(
  connection: McpConnection,
  name: string,
  request: RunRequest,
  timeoutMs: number,
  definition?: Definition,
): Promise<RunResult> {
  const { input, idempotencyKey, traceId, traceparent, forwarded, sessionOwner } = request;
  const began = performance.now();
  const params = {
    name,
    arguments: markArguments(input),
    _meta: {
      ...markArguments(request.forMcpServer?.meta),
      trace_id: traceId,
      traceparent,
      idempotency_key: idempotencyKey ?? undefined,
    },
  };
  const isContent = Boolean(definition && contentKindOf(definition));
  const warnings: string[] = [];
  const live = liveCallOf(request);
  const signal = live.startWithSignal(timeoutMs);
  let account: Account | undefined;
  const masker = () => connection.masker('log', account);
  const use = { owner: sessionOwner, connectMs: live.timer.limitMs, onStateLost: () => warnings.push(STATE_LOST) };
  let link: McpLink | undefined;
  try {
    const result = await connection.withLink(use, (current, usedAccount) => {
      [link, account] = [current, usedAccount];
      const headers = connection.headersFor(request);
      const relayed = { live, signal, masker, headers };
      if (definition && isContent) {
        const relay: ContentCall['relay'] = (first, send) => current.relay.request(relayed, first, send);
        const [{ client }, options] = [current, { signal, timeout: live.timer.limitMs, headers }];
        return callContent({ connection, client, definition, request, _meta: params._meta, options, relay, warnings });
      }
      return current.relay.request(relayed, params, (sent, options, channel) =>
        callToolOrTask(current, sent, options, channel, live.timer.limitMs),
      );
    });
    if (isLarge(result)) {
      const room = request.holdResult?.(MAX_RESULT_BYTES);
      // The result has been read, so it is used when the call's time runs out.
      if (room) await succeeds(untilAborted(signal, room));
      await takeTurn(request.caller ?? '');
    }
    return resultOf(result, (use) => connection.masker(use, account), warnings, isContent);
  } catch (error) {
    if (error instanceof AccountRequired) return refusalOf(error);
    if (error instanceof TooManySessions) return failure('overloaded', error.message, { started: false });
    if (error instanceof NotConnected) {
      const message = `The MCP server cannot be reached: ${error.message}`;
      return failure('threw', message, { errorClass: 'unreachable', reason: 'NETWORK_UNAVAILABLE', started: false });
    }
    if (signal.reason === 'cancelled') return cancelledRun(Boolean(link));
    if (error instanceof Unanswered) return failure('unanswered', error.message.slice(0, MESSAGE_CHARS));
    if (!signal.aborted)
      return failureOf(link?.brokenBy ?? error, masker(), Boolean(forwarded) || connection.isPerUser, isContent);
    const message = `The MCP server gave no answer in ${live.timer.limitMs} ms.${link?.troubleSince(began) ?? ''}`;
    return failure('timeout', message, { errorClass: 'timeout' });
  } finally {
    live.stop();
  }
}
