import { learnFromCases, suggestFix } from '@/lib/control/learning';
import * as router from '@/lib/gateway/routing';
import { listQueries } from '@/lib/observe/traces';
import { singlePage } from '@/lib/util/pagination';
import type { ControlOperations } from './gateway';
import { afterLogFlush, defineHandlers } from './handler';
import type { routingOperations } from './routing';

export const routingHandlers = defineHandlers<ControlOperations<typeof routingOperations>>()(
  ['catalogue', 'settings', 'router', 'callLog'],
  {
    listQueries: afterLogFlush(listQueries),
    listNeighbours: (context, { name }) => router.neighboursOf(context, name).then(singlePage),
    learn: learnFromCases,
    suggestFix,
  },
);
