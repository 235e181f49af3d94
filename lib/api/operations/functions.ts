import { z } from 'zod';
import * as functions from '@/lib/control/sources/functions/schema';
import { listOf, pageQuery } from '@/lib/util/zod-fields';
import { name, type Operations } from './operation';

export const functionOperations = {
  proposeFunctions: {
    method: 'POST',
    path: '/functions',
    permission: 'execute',
    input: functions.declarationsSchema,
    output: functions.proposedFunctionsSchema,
    maxBytes: 8 * 2 ** 20,
  },
  getFunctionTexts: {
    method: 'POST',
    path: '/functions/texts',
    permission: 'list',
    input: z.object({ names: z.array(z.string()).max(5000) }),
    output: functions.functionTextsSchema,
  },
  listFunctions: {
    method: 'GET',
    path: '/functions',
    permission: 'read',
    input: z.object({ skill: name.optional(), ...pageQuery(50, 500) }),
    output: listOf(functions.functionSkillSchema),
  },
} as const satisfies Operations;
