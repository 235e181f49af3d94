// `forward_headers`: passes the caller's own headers to an HTTP skill or an MCP server, and masks their values in its answer.

import { forwardedMasker } from '@/lib/domain/call/forwarded';
import { withMaskedAnswer } from '@/lib/domain/call/mcp-answer';
import type { Outcome } from '@/lib/domain/call/outcome';
import type { ForwardingAddress } from '@/lib/domain/skill/remote';
import { combine } from '@/lib/util/collections';
import { type SkillCall, type Stage, withWarnings } from '../context';
import { forwardingAddressOf, readHeaders } from '../forwarded-headers';

const HEADER_IN_RESULT = 'The result held the value of a forwarded header, which was masked.';

function withoutValues(given: Outcome, values: Record<string, string>): Outcome {
  const outcome = withMaskedAnswer(given, (use) => forwardedMasker(values, use));
  const data = forwardedMasker(values, 'result').hide(outcome.data);
  if (outcome.ok) return data === outcome.data ? outcome : { ...outcome, data };
  const { message, hint, faults } = outcome.error;
  const texts = forwardedMasker(values, 'log').hide([message, hint, faults] as const);
  return {
    ...outcome,
    data,
    error: { ...outcome.error, message: texts[0], hint: texts[1], faults: faults && texts[2] },
  };
}

export const forwardsHeaders = ({ gateway, skill }: SkillCall): boolean =>
  forwardingAddressOf(gateway, skill.definition)?.forward_headers !== undefined;

/** Gives the runtime the headers to send. What the service echoes is masked here, before any caller, skill or table gets it. */
export const forwardHeaders: Stage = async (call, next) => {
  const { gateway, request, skill } = call;
  const address = forwardingAddressOf(gateway, skill.definition) as ForwardingAddress;
  const { headers, warnings, missing } = readHeaders(address, request.caller);
  request.forwarded = { ...request.forwarded, ...headers };
  const result = await next(combine(call, { forwarded: headers }));
  const outcome = withoutValues(result.outcome, headers);
  // A header may be optional, so its absence is mentioned only where it could explain a failure.
  const notes = outcome.ok ? (outcome === result.outcome ? [] : [HEADER_IN_RESULT]) : missing;
  return withWarnings({ ...result, outcome }, [...warnings, ...notes]);
};
