import { approveCall, countApprovals, denyCall, getApproval, listApprovals } from '@/lib/control/approvals';
import type { approvalOperations } from './approvals';
import { defineHandlers } from './handler';

export const approvalHandlers = defineHandlers<typeof approvalOperations>()(
  ['settings', 'encryption', 'catalogue', 'callLog', 'approvalRunner'],
  { listApprovals, getApproval, approveCall, denyCall, countApprovals },
);
