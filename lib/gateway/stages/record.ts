import type { RequestContext } from '@/lib/domain/call/context';
import { failed } from '@/lib/domain/call/outcome';
import type { FinishedSpan } from '@/lib/domain/call/span';
import { log } from '@/lib/platform/log';
import { noteSmallCall } from '@/lib/platform/pacing';
import { takeTurn } from '@/lib/platform/turns';
import { combine } from '@/lib/util/collections';
import { isLarge } from '@/lib/util/large-json';
import { millisecondsSince } from '@/lib/util/time';
import { releaseResult } from '../byte-budget';
import { type CallContext, type CallResult, callerIdOf, type Stage, waitedMsOf } from '../context';
import type { SpanCollector } from '../span-collector';
import { prepareLarge } from './large-values';

const LOG_FULL = failed('OVERLOADED', 'The call log is full, so no call can be recorded.', {
  retryable: true,
  hint: 'Nothing was run. Wait a moment and call again.',
});

/** No input, result, subject or message: those are masked only on their way into the call log. */
function logCall({ traceId, caller }: RequestContext, { id, skill, version, outcome, latencyMs }: FinishedSpan): void {
  const error_code = outcome.ok ? undefined : outcome.error.code;
  const fields = { span_id: id, skill, version, caller: caller.actor.name, error_code, latency_ms: latencyMs };
  log.debug({ trace_id: traceId, ...fields }, 'A call ended.');
}

function spanOf(
  { id, parentId, name, startedAt, input }: CallContext,
  result: CallResult & { latencyMs: number },
): FinishedSpan {
  const span: FinishedSpan = combine({ id, parentId, kind: 'call' as const, skill: name, startedAt, input }, result);
  // A replay's result is in the first call's trace, masked as that version asked.
  if (span.kind === 'replay' && span.outcome.ok) span.outcome = { ok: true, data: null };
  // A refusal for overload is not the version's fault, so the guard leaves it out.
  if ((span.outcome.ok ? span.refusal : span.outcome.error.code) === 'OVERLOADED') span.countedRollout = null;
  return span;
}

/**
 * Makes a span of every call. The call from outside is answered only when its spans are in the spool. A call with a large
 * value waits for a turn before each long step: validating, logging and answering.
 */
export const record =
  (spans: SpanCollector): Stage<CallContext> =>
  async (call, next) => {
    const { request, depth } = call;
    if (depth === 0 && !spans.hasRoom()) return { outcome: LOG_FULL };
    try {
      const hasLargeInput = isLarge(call.input);
      if (hasLargeInput) await takeTurn(callerIdOf(call));
      // The time in which a person was asked is not the skill's.
      const began = performance.now() - waitedMsOf(request);
      const result = combine(await next(call), { latencyMs: millisecondsSince(began + waitedMsOf(request)) });
      const span = spanOf(call, result);
      const hasLargeResult = isLarge(result.outcome.data);
      if (hasLargeInput || hasLargeResult) await prepareLarge(callerIdOf(call), span.input, span.outcome.data);
      else if (depth === 0) noteSmallCall(callerIdOf(call));
      spans.add(request, span);
      if (log.isLevelEnabled('debug')) logCall(request, span);
      if (depth === 0) await spans.finish(request);
      if (hasLargeResult) await takeTurn(callerIdOf(call));
      return result;
    } finally {
      releaseResult(call.id);
    }
  };
