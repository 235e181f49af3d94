import { hookEventSchema } from '@/lib/control/laptops/schema';
import { emptySchema } from '@/lib/util/zod-fields';
import type { Operations } from './operation';

export const laptopOperations = {
  reportUse: {
    method: 'POST',
    path: '/hooks/claude-code',
    permission: 'report_use',
    input: hookEventSchema,
    output: emptySchema,
  },
} as const satisfies Operations;
