import { approvalPending, approvalRequired, type Failure } from '@/lib/domain/call/outcome';
import { coveredBy } from '@/lib/domain/skill/approval';
import {
  definitionsFor,
  hasApprovalRule,
  mayNeedApproval,
  ruleThatApplies,
  stepInputsOf,
  stepsThatMayAsk,
} from '../approvals/need';
import { type CallResult, type SkillCall, type Stage, withWarnings } from '../context';
import { forwardedHeadersOf } from '../forwarded-headers';
import { withoutWaiting, withPatterns } from '../validation/patterns';

/** Why a call waits, and what approving it allows. */
export interface ApprovalNeed {
  /** The rule that applies. Null if every call waits, or if a flow waits only for its steps. */
  rule: string | null;
  covers: string[];
}

/** Where calls wait for a person. */
export interface Approvals {
  /** From memory: the `rule` of each request of a skill that a call could still repeat. */
  rulesWithRequests(skill: string): ReadonlySet<string | null> | undefined;
  /** The answer for a call that repeats an earlier request, or null. */
  find(call: SkillCall): Promise<CallResult | null>;
  /** Stores a request, unless the call repeats one. */
  hold(call: SkillCall, need: ApprovalNeed): Promise<CallResult>;
}

/** No figure counts a span of this kind, since the skill was not run. */
export const stoppedForApproval = (outcome: Failure, approvalId?: string): CallResult => ({
  kind: 'approval',
  outcome,
  approvalId,
});

/** The call has not run, so the log must be told here which values to mask: those of its headers and its steps. */
async function forLog(result: CallResult, call: SkillCall): Promise<CallResult> {
  call.request.forwarded = { ...call.request.forwarded, ...forwardedHeadersOf(call) };
  return { ...result, stepInputs: await withPatterns(call.request.caller, () => stepInputsOf(call)) };
}

export const mayBeHeld = (call: SkillCall): boolean => call.skill.definition.kind === 'flow' || hasApprovalRule(call);

/** Whether to look for an earlier request. A call that no rule could hold waits on no query. */
export const mayRepeatRequest =
  (store: Approvals | undefined) =>
  (call: SkillCall): boolean => {
    const { depth, request, name, skill, idempotencyKey } = call;
    if (!store || depth > 0 || request.dryRun || request.proposed || request.caller.approval) return false;
    // An idempotency key may come with other input. And the rule that held the first call may be gone, or may have been
    // the rule of a step or of a rollout's candidate.
    const rules = store.rulesWithRequests(name);
    if (rules && (idempotencyKey || [...rules].some((rule) => rule !== skill.definition.requires_approval)))
      return true;
    return mayBeHeld(call) && (withoutWaiting(() => mayNeedApproval(call)) ?? true);
  };

/** It comes before the rules, because the approved run may have changed what they read. */
export const repeatedRequest =
  (store: Approvals | undefined): Stage =>
  async (call, next) => {
    const answer = await store?.find(call);
    return answer ? forLog(answer, call) : next(call);
  };

/** Why a call cannot be held, if it cannot. */
function refusalToHold({ depth, request }: SkillCall, names: string): Failure | null {
  if (request.caller.approval)
    return approvalRequired(`${names} requires approval, which was not asked for when this call was approved.`);
  if (request.proposed)
    return approvalRequired(
      `${names} requires approval, and a trial of a proposal cannot wait for it. Use a dry run or a scenario.`,
    );
  if (depth === 0) return null;
  return approvalRequired(
    `${names} requires approval, and a call from another skill cannot wait for it. To call it with ctx.call, add \`requires_approval\` to the calling skill. A rule or a fallback cannot call it.`,
  );
}

/** Holds a call until a person has approved it. Without a store, as in a scenario, it only says that the call would wait. */
export const holdForApproval =
  (store: Approvals | undefined): Stage =>
  async (call, next) => {
    const { name, depth, skill, request } = call;
    const { approval } = request.caller;
    const isApproved = approval && (depth === 0 || approval.covers.includes(name));
    const rule = isApproved ? undefined : await ruleThatApplies(call);
    const asking = await withPatterns(request.caller, () => stepsThatMayAsk(call));
    const steps = asking.filter((step) => !approval?.covers.includes(step));
    if (!rule && !steps.length) return next(call);

    const names = rule ? name : steps.join(', ');
    // A dry run really runs the read-only skills that it calls.
    if (request.dryRun && (depth === 0 || !skill.definition.read_only)) {
      const result = { ...(await next(call)), approvalRequired: true as const };
      return withWarnings(result, [`A real call would wait for a person, because ${names} requires approval.`]);
    }
    const refusal = refusalToHold(call, names);
    if (refusal || !store) return forLog(stoppedForApproval(refusal ?? approvalPending(name)), call);
    const covers = coveredBy(skill.definition, definitionsFor(call));
    return forLog(await store.hold(call, { rule: typeof rule === 'string' ? rule : null, covers }), call);
  };
