import { z } from 'zod';
import * as approvals from '@/lib/control/approvals/schema';
import { listOf } from '@/lib/util/zod-fields';
import { id, type Operations } from './operation';

export const approvalOperations = {
  // An agent's key may read the requests that it made.
  listApprovals: {
    method: 'GET',
    path: '/approvals',
    permission: 'list',
    input: approvals.approvalFilterSchema,
    output: listOf(approvals.approvalSchema),
  },
  getApproval: {
    method: 'GET',
    path: '/approvals/{id}',
    permission: 'list',
    input: z.object({ id }),
    output: approvals.approvalSchema,
  },
  approveCall: {
    method: 'POST',
    path: '/approvals/{id}/approve',
    permission: 'operate',
    byTeam: true,
    input: approvals.approvalDecisionSchema,
    output: approvals.approvalSchema,
  },
  denyCall: {
    method: 'POST',
    path: '/approvals/{id}/deny',
    permission: 'operate',
    byTeam: true,
    input: approvals.approvalDecisionSchema,
    output: approvals.approvalSchema,
  },
  countApprovals: {
    method: 'GET',
    path: '/stats/approvals',
    permission: 'read',
    input: approvals.approvalFilterSchema.pick({ team: true }),
    output: approvals.approvalCountSchema,
  },
} as const satisfies Operations;
