import { registerSeenTools } from '@/lib/control/sources/seen-tools';
import * as traces from '@/lib/observe/traces';
import { combine } from '@/lib/util/collections';
import type { callOperations } from './calls';
import { afterLogFlush, defineHandlers } from './handler';

export const callHandlers = defineHandlers<typeof callOperations>()(
  ['gateway', 'catalogue', 'callLog', 'settings', 'otlp'],
  {
    execute: ({ gateway, catalogue, caller }, request) =>
      gateway.execute(combine(request, { skill: catalogue.resolveAlias(request.skill) }), caller),
    giveFeedback: traces.saveFeedback,
    importExecutions: traces.importExecutions,
    listSeenTools: afterLogFlush(traces.listSeenTools),
    registerSeenTools,
    listCalls: afterLogFlush(traces.listCalls),
    getTrace: afterLogFlush(traces.getTrace),
    getVolume: afterLogFlush(traces.getVolume),
    listActivity: afterLogFlush(traces.listActivity),
    listKeyContexts: afterLogFlush(traces.listKeyContexts),
  },
);
