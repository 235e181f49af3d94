import { z } from 'zod';
import * as reviews from '@/lib/control/changes/reviews/schema';
import * as rollouts from '@/lib/control/changes/rollouts/schema';
import { skillDetailSchema } from '@/lib/control/registry/schema';
import { stableOnlyCallerSchema } from '@/lib/domain/traces/schema';
import { listOf, noteSchema, pageQuery } from '@/lib/util/zod-fields';
import { flag, id, name, type Operations, team, version } from './operation';

export const rolloutOperations = {
  release: {
    method: 'PUT',
    path: '/skills/{name}/rollout',
    permission: 'operate',
    input: rollouts.releaseSchema,
    output: skillDetailSchema,
  },
  releaseReview: {
    method: 'POST',
    path: '/reviews/{id}/release',
    permission: 'operate',
    byTeam: true,
    input: rollouts.releaseOptionsSchema.extend({ id }),
    output: reviews.reviewSchema,
  },
  moveReview: {
    method: 'PUT',
    path: '/reviews/{id}/rollout',
    permission: 'operate',
    byTeam: true,
    input: rollouts.releaseOptionsSchema.extend({ id }),
    output: reviews.reviewSchema,
  },
  rollBackReview: {
    method: 'POST',
    path: '/reviews/{id}/rollback',
    permission: 'operate',
    stops: true,
    byTeam: true,
    input: z.object({ id, reason: noteSchema }),
    output: reviews.reviewSchema,
  },
  rollBack: {
    method: 'POST',
    path: '/skills/{name}/rollback',
    permission: 'operate',
    stops: true,
    input: z.object({ name, from: version.optional(), reason: noteSchema }),
    output: skillDetailSchema,
  },
  listRollouts: {
    method: 'GET',
    path: '/rollouts',
    permission: 'read',
    input: z.object({ running: flag, skill: name.optional(), team, ...pageQuery(50, 500) }),
    output: listOf(rollouts.rolloutSchema),
  },
  getRollout: {
    method: 'GET',
    path: '/rollouts/{id}',
    permission: 'read',
    input: z.object({ id }),
    output: rollouts.rolloutSchema.extend({
      stable_only_callers: z.array(stableOnlyCallerSchema),
      reaches_laptops: z.boolean(),
    }),
  },
} as const satisfies Operations;
