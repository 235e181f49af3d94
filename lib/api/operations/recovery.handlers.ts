import * as registry from '@/lib/control/registry';
import * as idempotency from '@/lib/gateway/idempotency';
import * as flows from '@/lib/gateway/runtimes/flow';
import * as health from '@/lib/observe/health';
import { singlePage } from '@/lib/util/pagination';
import { defineHandlers } from './handler';
import type { recoveryOperations } from './recovery';

export const recoveryHandlers = defineHandlers<typeof recoveryOperations>()(
  ['gateway', 'lease', 'flowStore', 'idempotencyStore', 'settings', 'catalogue'],
  {
    listBreakers: ({ db, lease, gateway }) =>
      health.listBreakers(db, lease.id, gateway.breakers.listOpen()).then(singlePage),
    resetBreakers: (context, { name }) => registry.resetBreakers(context, name),
    listUnknownCalls: idempotency.listUnknownCalls,
    settleCall: idempotency.settleCall,
    listFlowRuns: flows.listFlowRuns,
    getFlowRun: flows.getFlowRun,
    retryFlowRun: flows.resolveStuckRun,
    settleFlowRun: flows.resolveStuckRun,
  },
);
