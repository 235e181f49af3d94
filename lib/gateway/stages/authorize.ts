import { authorize, visibleTo } from '@/lib/domain/access/authorize';
import { failed } from '@/lib/domain/call/outcome';
import { skillNotFound } from '@/lib/domain/skill/resolve';
import type { CallContext, Stage } from '../context';

// One scan of the skills folder has no cycles, but stable versions from different scans can.
const MAX_CALL_DEPTH = 8;

/** A key's limits bound what it calls itself. What those skills call in turn is bounded only by its depth. */
export const authorizeCall: Stage<CallContext> = (call, next) => {
  const { gateway, request, name, depth } = call;
  const { actor } = request.caller;
  if (depth > MAX_CALL_DEPTH)
    return { outcome: failed('RESOURCE_LIMIT', `Skills called each other more than ${MAX_CALL_DEPTH} deep.`) };
  const skill = gateway.skills().get(name) ?? null;
  if (depth > 0 || authorize(actor, 'execute', skill)) return next(call);
  // A caller that may not list the skill must not learn that it exists.
  const error =
    skill && authorize(actor, 'list', skill)
      ? failed('SKILL_NOT_FOUND', `${name} is not a skill of your team, so you may not call it.`).error
      : skillNotFound(name, visibleTo(actor, gateway.skills()));
  return { outcome: { ok: false, error }, refusal: error.code };
};
