import { z } from 'zod';
import { learntSchema, suggestionSchema, suggestRequestSchema } from '@/lib/control/learning/schema';
import { conversationSchema, stepSchema } from '@/lib/control/test-agent/schema';
import * as router from '@/lib/domain/routing/schema';
import { listOf } from '@/lib/util/zod-fields';
import { flag, name, type Operations, team } from './operation';

export const routingOperations = {
  route: {
    method: 'POST',
    path: '/route',
    permission: 'list',
    input: router.routeRequestSchema,
    output: router.routedSchema,
  },
  listQueries: {
    method: 'GET',
    path: '/queries',
    permission: 'read',
    input: z.object({ unmatched: flag, shadow: name.optional() }),
    output: listOf(router.recentQuerySchema),
  },
  listNeighbours: {
    method: 'GET',
    path: '/skills/{name}/neighbours',
    permission: 'read',
    input: z.object({ name }),
    output: listOf(router.neighbourSchema),
  },
  learn: {
    method: 'POST',
    path: '/routing/learn',
    permission: 'test',
    input: z.object({ team }),
    output: learntSchema,
  },
  suggestFix: {
    method: 'POST',
    path: '/skills/{name}/suggest',
    permission: 'test',
    input: suggestRequestSchema,
    output: suggestionSchema,
  },
  stepAgent: {
    method: 'POST',
    path: '/agent/step',
    permission: 'propose',
    input: conversationSchema,
    output: stepSchema,
  },
} as const satisfies Operations;
