import { registerSeenTools } from '@/lib/control/sources/seen-tools';
import * as traces from '@/lib/observe/traces';
import type { callOperations } from './calls';
import type { ControlOperations } from './gateway';
import { afterLogFlush, defineHandlers } from './handler';

export const callHandlers = defineHandlers<ControlOperations<typeof callOperations>>()(
  ['catalogue', 'callLog', 'settings'],
  {
    listSeenTools: afterLogFlush(traces.listSeenTools),
    registerSeenTools,
    listCalls: afterLogFlush(traces.listCalls),
    getTrace: afterLogFlush(traces.getTrace),
    getVolume: afterLogFlush(traces.getVolume),
    listActivity: afterLogFlush(traces.listActivity),
    listKeyContexts: afterLogFlush(traces.listKeyContexts),
  },
);
