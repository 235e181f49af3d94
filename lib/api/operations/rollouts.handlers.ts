import * as reviews from '@/lib/control/changes/reviews';
import * as rollouts from '@/lib/control/changes/rollouts';
import { reachesLaptops } from '@/lib/control/laptops';
import * as registry from '@/lib/control/registry';
import { listStableOnlyCallers } from '@/lib/observe/traces';
import { defineHandlers } from './handler';
import type { rolloutOperations } from './rollouts';

export const rolloutHandlers = defineHandlers<typeof rolloutOperations>()(['catalogue', 'settings'], {
  release: (context, input) => rollouts.release(context, input).then(() => registry.getSkill(context, input)),
  releaseReview: (context, input) =>
    rollouts.releaseReview(context, input).then(() => reviews.getReview(context, input.id)),
  moveReview: (context, input) => rollouts.moveReview(context, input).then(() => reviews.getReview(context, input.id)),
  rollBackReview: (context, input) =>
    rollouts.rollBackReview(context, input).then(() => reviews.getReview(context, input.id)),
  rollBack: (context, input) => rollouts.rollBack(context, input).then(() => registry.getSkill(context, input)),
  listRollouts: rollouts.listRollouts,
  getRollout: async (context, input) => {
    const rollout = await rollouts.getRollout(context, input);
    return {
      ...rollout,
      stable_only_callers: await listStableOnlyCallers(context, rollout),
      reaches_laptops: await reachesLaptops(context, rollout.skill),
    };
  },
});
