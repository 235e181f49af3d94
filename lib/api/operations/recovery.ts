import { z } from 'zod';
import { openBreakerSchema } from '@/lib/domain/call/schema';
import { unknownCallSchema } from '@/lib/gateway/idempotency/schema';
import * as flows from '@/lib/gateway/runtimes/flow/schema';
import { emptySchema, listOf, pageQuery } from '@/lib/util/zod-fields';
import { name, type Operations } from './operation';

export const recoveryOperations = {
  listBreakers: {
    method: 'GET',
    path: '/breakers',
    permission: 'read',
    input: emptySchema,
    output: listOf(openBreakerSchema),
  },
  resetBreakers: {
    method: 'POST',
    path: '/skills/{name}/reset',
    permission: 'operate',
    input: z.object({ name }),
    output: emptySchema,
  },
  listUnknownCalls: {
    method: 'GET',
    path: '/unknown-calls',
    permission: 'read',
    input: emptySchema,
    output: listOf(unknownCallSchema),
  },
  settleCall: {
    method: 'POST',
    path: '/unknown-calls/{id}/settle',
    permission: 'operate',
    byTeam: true,
    input: flows.settlementSchema,
    output: emptySchema,
  },
  listFlowRuns: {
    method: 'GET',
    path: '/flow-runs',
    permission: 'read',
    input: z.object({
      skill: name.optional(),
      status: flows.runStatusSchema.optional(),
      ...pageQuery(50, 200),
      cursor: z.uuid().optional(),
    }),
    output: listOf(flows.flowRunSchema),
  },
  getFlowRun: {
    method: 'GET',
    path: '/flow-runs/{id}',
    permission: 'read',
    input: flows.settlementSchema.pick({ id: true }),
    output: flows.flowRunSchema,
  },
  retryFlowRun: {
    method: 'POST',
    path: '/flow-runs/{id}/retry',
    permission: 'operate',
    byTeam: true,
    input: flows.settlementSchema.pick({ id: true, reason: true }),
    output: emptySchema,
  },
  settleFlowRun: {
    method: 'POST',
    path: '/flow-runs/{id}/settle',
    permission: 'operate',
    byTeam: true,
    input: flows.settlementSchema,
    output: emptySchema,
  },
} as const satisfies Operations;
