import { forwardedMasker } from '@/lib/domain/call/forwarded';
import { Masker } from '@/lib/domain/call/mask';
import type { Envelope } from '@/lib/domain/call/schema';
import type { Definition } from '@/lib/domain/skill/definition';
import { parametersOf } from '@/lib/domain/skill/parameters';
import { type SkillCall, stepInputsOf } from '@/lib/gateway';
import { findSensitive, maskBySchema } from '@/lib/observe/traces';
import { maskerFor } from '@/lib/platform/secrets';
import type { JsonObject } from '@/lib/util/json';
import type { ApprovalParts } from './context';

/** What an approver sees of a call. It is masked as the log is, but never cut: nobody can approve half an input. */
export function shownPartsOf({ callLog, settings }: ApprovalParts, call: SkillCall, headers: Record<string, string>) {
  const { skill, input, request } = call;
  const { definition } = skill;
  const { values: found, lastQuery } = callLog.rows.recall(request.traceId);
  const query = request.query ?? lastQuery;
  const masked = maskBySchema(input, parametersOf(definition), true, found);
  for (const step of stepInputsOf(call)) maskBySchema(step.input, parametersOf(step.definition), true, found);
  if (query) findSensitive([definition], query, found);
  const secrets = maskerFor([definition], settings.skillEnv, 'result');
  const masker = new Masker(found, forwardedMasker(headers, 'result', secrets));
  const { user } = callLog.rows.withPseudonyms(request);
  return {
    input: masker.hide(masked) as JsonObject,
    query: query && masker.text(query),
    user: user && masker.text(user) !== user ? callLog.rows.pseudonymOf(user) : user,
    isSensitive: found.size > 0 || user !== request.user,
  };
}

/** Call it after the run has been logged, so that the sensitive values of all its steps are known. */
export function maskedResult({ callLog }: ApprovalParts, envelope: Envelope, definition?: Definition | null): Envelope {
  const { values: found } = callLog.rows.recall(envelope.trace_id);
  const data = definition?.returns ? maskBySchema(envelope.data, definition.returns, true, found) : envelope.data;
  const masker = new Masker(found);
  const { error, warnings } = envelope;
  return {
    ...envelope,
    data: masker.hide(data),
    error: error && { ...masker.hide(error), code: error.code },
    warnings: masker.hide(warnings),
  };
}
