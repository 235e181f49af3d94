import { getFunctionTexts, listFunctions, proposeFunctions } from '@/lib/control/sources/functions';
import type { functionOperations } from './functions';
import { defineHandlers } from './handler';

export const functionHandlers = defineHandlers<typeof functionOperations>()(['catalogue', 'settings'], {
  proposeFunctions,
  getFunctionTexts,
  listFunctions,
});
