import { erasureRequestSchema, erasureSchema } from '@/lib/control/end-users/schema';
import type { Operations } from './operation';

export const endUserOperations = {
  // The name is in the body, so that no proxy's log gets it.
  eraseUser: {
    method: 'POST',
    path: '/end-users/erase',
    permission: 'administer',
    input: erasureRequestSchema,
    output: erasureSchema,
  },
} as const satisfies Operations;
