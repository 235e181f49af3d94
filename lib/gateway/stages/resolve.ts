import { combine } from '@/lib/util/collections';
import { type CallContext, resolveCall, type SkillCall, type Stage, withWarnings } from '../context';
import type { SpanCollector } from '../span-collector';

/** Chooses the version: the stable one, or the candidate of a rollout for its share of the subjects. */
export const resolveVersion =
  (spans: SpanCollector): Stage<CallContext, SkillCall> =>
  async (call, next) => {
    const { gateway, request, name, version: asked } = call;
    const { skill, arm, error } = resolveCall(call);
    if (!skill) return { outcome: { ok: false, error }, refusal: error.code };

    const { source } = request.caller;
    const isCounted = arm && arm !== 'pinned' && (source === 'api' || source === 'sample') && !request.dryRun;
    const countedRollout = isCounted ? gateway.skills().get(name)?.rollout : null;
    if (countedRollout) spans.markRunning(call, countedRollout.id);
    const { version, definition } = skill;
    const served = await next(combine(call, { skill, switchedOff: error }));
    // A call that was held, or answered from an earlier request, did not run this version, so the guard leaves it out.
    if (served.kind) return combine({ version, definition }, served);
    const result = combine(served, { version, definition, arm, countedRollout });
    return asked && asked !== version
      ? withWarnings(result, [`Version ${asked} is neither stable nor in a rollout, so ${version} served the call.`])
      : result;
  };
