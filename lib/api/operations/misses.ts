import { z } from 'zod';
import * as misses from '@/lib/control/misses/schema';
import { emptySchema, pageQuery } from '@/lib/util/zod-fields';
import { id, type Operations } from './operation';

export const missOperations = {
  listMisses: {
    method: 'GET',
    path: '/misses',
    permission: 'read',
    input: z.object(pageQuery(200, 5000)),
    output: misses.inboxSchema,
  },
  countMisses: {
    method: 'GET',
    path: '/misses/count',
    permission: 'read',
    input: emptySchema,
    output: misses.inboxSchema.pick({ open: true }),
  },
  confirmMisses: {
    method: 'POST',
    path: '/misses/confirm',
    permission: 'propose',
    input: misses.confirmationSchema,
    output: misses.missDecisionSchema,
  },
  dismissMisses: {
    method: 'POST',
    path: '/misses/dismiss',
    permission: 'propose',
    input: misses.missIdsSchema,
    output: misses.missDecisionSchema,
  },
  undoMissDecision: {
    method: 'DELETE',
    path: '/misses/decisions/{id}',
    permission: 'propose',
    input: z.object({ id }),
    output: emptySchema,
  },
} as const satisfies Operations;
