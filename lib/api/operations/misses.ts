import { z } from 'zod';
import * as misses from '@/lib/control/misses/schema';
import { emptySchema, pageQuery } from '@/lib/util/zod-fields';
import { id, type Operations, team } from './operation';

export const missOperations = {
  listMisses: {
    method: 'GET',
    path: '/misses',
    permission: 'read',
    input: z.object({ team, ...pageQuery(200, 5000) }),
    output: misses.inboxSchema,
  },
  countMisses: {
    method: 'GET',
    path: '/misses/count',
    permission: 'read',
    input: z.object({ team }),
    output: misses.inboxSchema.pick({ open: true }),
  },
  confirmMisses: {
    method: 'POST',
    path: '/misses/confirm',
    permission: 'test',
    input: misses.confirmationSchema,
    output: misses.missDecisionSchema,
  },
  dismissMisses: {
    method: 'POST',
    path: '/misses/dismiss',
    permission: 'test',
    input: misses.missIdsSchema,
    output: misses.missDecisionSchema,
  },
  undoMissDecision: {
    method: 'DELETE',
    path: '/misses/decisions/{id}',
    permission: 'test',
    input: z.object({ id }),
    output: emptySchema,
  },
} as const satisfies Operations;
