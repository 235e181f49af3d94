import * as reviews from '@/lib/control/changes/reviews';
import * as stories from '@/lib/control/changes/stories';
import * as registry from '@/lib/control/registry';
import * as editor from '@/lib/control/sources/editor';
import type { ControlOperations } from './gateway';
import { defineHandlers } from './handler';
import type { reviewOperations } from './reviews';

export const reviewHandlers = defineHandlers<ControlOperations<typeof reviewOperations>>()(
  ['catalogue', 'settings', 'router', 'callLog', 'gateway', 'mcpServers', 'rescan'],
  {
    createSkill: async (context, input) =>
      editor.withSyntaxWarning(context, input.handler, await reviews.createSkill(context, input)),
    editSkill: async (context, input) =>
      editor.withSyntaxWarning(context, input.handler, await reviews.editSkill(context, input)),
    preview: reviews.previewDraft,
    previewImpact: reviews.impactOfDraft,
    sync: (context) => context.rescan(context),
    findMissingBlobs: async ({ db }, { hashes }) => ({ hashes: await registry.missingBlobs(db, hashes) }),
    uploadBlobs: registry.uploadBlobs,
    push: reviews.push,
    pull: reviews.pull,
    listReviews: reviews.listReviews,
    countReviews: reviews.countReviews,
    getReview: async (context, input) =>
      editor.withRunProblems(context, await reviews.getReviewWithImpact(context, input)),
    scoreImpact: (context, { id }) => reviews.impactOfReview(context, id, 'model'),
    runReviewScenarios: async (context, { id }) =>
      reviews.readableScenarios(context, await reviews.scenariosOfReview(context, id, 'run')),
    approveReview: reviews.approveReview,
    rejectReview: reviews.rejectReview,
    withdrawReview: reviews.withdrawReview,
    commentOnReview: reviews.addComment,
    rebaseReview: reviews.rebaseReview,
    dismissReview: reviews.dismissReview,
    listStories: stories.listStories,
    checkTrial: reviews.checkTrial,
  },
);
