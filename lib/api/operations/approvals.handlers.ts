import { countApprovals, denyCall } from '@/lib/control/approvals';
import type { approvalOperations } from './approvals';
import type { ControlOperations } from './gateway';
import { defineHandlers } from './handler';

export const approvalHandlers = defineHandlers<ControlOperations<typeof approvalOperations>>()(
  ['settings', 'encryption', 'catalogue', 'callLog', 'approvalRunner'],
  { denyCall, countApprovals },
);
