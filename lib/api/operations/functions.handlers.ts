import { listFunctions, proposeFunctions } from '@/lib/control/sources/functions';
import type { functionOperations } from './functions';
import type { ControlOperations } from './gateway';
import { defineHandlers } from './handler';

export const functionHandlers = defineHandlers<ControlOperations<typeof functionOperations>>()(
  ['catalogue', 'settings'],
  {
    proposeFunctions,
    listFunctions,
  },
);
