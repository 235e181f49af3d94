import { learnFromCases, suggestFix } from '@/lib/control/learning';
import { nextStep } from '@/lib/control/test-agent';
import * as router from '@/lib/gateway/routing';
import { listQueries } from '@/lib/observe/traces';
import { singlePage } from '@/lib/util/pagination';
import { afterLogFlush, defineHandlers } from './handler';
import type { routingOperations } from './routing';

export const routingHandlers = defineHandlers<typeof routingOperations>()(
  ['catalogue', 'settings', 'router', 'callLog', 'gateway'],
  {
    route: (context, request) => router.route(context, request, context.caller),
    listQueries: afterLogFlush(listQueries),
    listNeighbours: (context, { name }) => router.neighboursOf(context, name).then(singlePage),
    learn: learnFromCases,
    suggestFix,
    stepAgent: nextStep,
  },
);
