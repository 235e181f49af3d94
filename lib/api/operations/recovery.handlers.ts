import * as registry from '@/lib/control/registry';
import * as idempotency from '@/lib/gateway/idempotency';
import * as flows from '@/lib/gateway/runtimes/flow';
import type { ControlOperations } from './gateway';
import { defineHandlers } from './handler';
import type { recoveryOperations } from './recovery';

export const recoveryHandlers = defineHandlers<ControlOperations<typeof recoveryOperations>>()(
  ['idempotencyStore', 'settings', 'catalogue', 'flowStore'],
  {
    resetBreakers: (context, { name }) => registry.resetBreakers(context, name),
    listUnknownCalls: idempotency.listUnknownCalls,
    settleCall: idempotency.settleCall,
    listFlowRuns: flows.listFlowRuns,
    getFlowRun: flows.getFlowRun,
  },
);
