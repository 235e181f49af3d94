import { requirePermission } from '@/lib/domain/access/authorize';
import { change } from '@/lib/platform/change';
import { succeeds, withTimeout } from '@/lib/util/async';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { addMs, MINUTE_MS } from '@/lib/util/time';
import { approvalCheckFor, ownerOfSkill } from './access';
import type { ApprovalContext } from './context';
import { getApproval } from './queries';
import { NOTHING_KEPT, stateOf, statusOfState, whyUnreadable } from './rows';
import type { ApprovalRunner } from './runner';
import type { Approval, ApprovalDecision } from './schema';

/** How long an approver waits to see the result. A slower call goes on without them. */
const RESULT_WAIT_MS = 3000;

async function decide(context: ApprovalContext, { id, comment }: ApprovalDecision, state: 'approved' | 'denied') {
  const whyNot = await approvalCheckFor(context);
  await change(context, async ({ tx, at, actor, record }) => {
    const row = await tx.approval.findUnique({ where: { id } });
    if (!row) throw new Refusal('not_found', msg('approval.not_found'));
    requirePermission(actor, 'operate', ownerOfSkill(context, row.skill));
    const refusal = state === 'approved' && whyNot(row);
    if (refusal) throw new Refusal('forbidden', refusal);
    const unreadable = state === 'approved' && row.state === 'pending' && whyUnreadable(context.encryption, row);
    if (unreadable) throw new Refusal('conflict', unreadable);

    // An approval in the last second must leave time to begin the call.
    const effect =
      state === 'approved' ? { expiresAt: addMs(at, context.settings.approvalMinutes * MINUTE_MS) } : NOTHING_KEPT;
    const { count } = await tx.approval.updateMany({
      where: { id, state: 'pending', expiresAt: { gt: at } },
      data: { state, comment, decidedBy: actor.name, decidedAt: at, updatedAt: at, ...effect },
    });
    if (!count) {
      const [status, name] = [statusOfState(stateOf(row, at)), row.decidedBy];
      if (!name || status === 'expired') throw new Refusal('conflict', msg('approval.expired'));
      throw new Refusal(
        'conflict',
        msg(status === 'denied' ? 'approval.already_denied' : 'approval.already_approved', { name }),
      );
    }
    // The comment may quote the call, so it stays with the request, which can be erased.
    record(`approval.${state}`, row.skill, { after: { approval_id: id, version: row.version } });
  });
}

export async function approveCall(
  context: ApprovalContext & { approvalRunner: ApprovalRunner },
  decision: ApprovalDecision,
): Promise<Approval> {
  const { approvalRunner: runner } = context;
  await decide(context, decision, 'approved');
  // If the call cannot begin now, the queue begins it later.
  await withTimeout(RESULT_WAIT_MS, succeeds(runner.begin(decision.id).then(() => runner.finished(decision.id))));
  return getApproval(context, decision);
}

export async function denyCall(context: ApprovalContext, decision: ApprovalDecision): Promise<Approval> {
  await decide(context, decision, 'denied');
  return getApproval(context, decision);
}
