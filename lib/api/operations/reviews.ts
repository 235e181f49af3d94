import { z } from 'zod';
import * as reviews from '@/lib/control/changes/reviews/schema';
import { storySchema } from '@/lib/control/changes/stories/schema';
import { reviewProblemsSchema, sentSecretSchema } from '@/lib/control/sources/editor/schema';
import { envelopeSchema, executeRequestSchema } from '@/lib/domain/call/schema';
import { impactSchema } from '@/lib/domain/evals/schema';
import { scenarioImpactSchema } from '@/lib/domain/scenarios/schema';
import { emptySchema, listOf, noteSchema, pageQuery, text } from '@/lib/util/zod-fields';
import { flag, id, name, type Operations, team } from './operation';

/** Room for a version's largest file in Base64. */
const UPLOAD_BYTES = 48 * 2 ** 20;
const draft = reviews.editSchema.extend({ is_new: z.boolean().optional() });
const decision = z.object({ id, comment: noteSchema });

export const reviewOperations = {
  createSkill: {
    method: 'POST',
    path: '/skills',
    permission: 'propose',
    input: reviews.creationSchema,
    output: reviews.editResultSchema,
  },
  editSkill: {
    method: 'POST',
    path: '/skills/{name}/versions',
    permission: 'propose',
    input: reviews.editSchema,
    output: reviews.editResultSchema,
  },
  preview: {
    method: 'POST',
    path: '/preview',
    permission: 'propose',
    input: draft,
    output: reviews.previewSchema,
  },
  previewImpact: {
    method: 'POST',
    path: '/preview/impact',
    permission: 'propose',
    input: draft,
    output: impactSchema,
  },
  sync: {
    method: 'POST',
    path: '/sync',
    permission: 'propose',
    input: emptySchema,
    output: reviews.syncResultSchema,
  },
  findMissingBlobs: {
    method: 'POST',
    path: '/blobs/missing',
    permission: 'propose',
    input: z.object({ hashes: z.array(text(64)).max(50_000) }),
    output: z.object({ hashes: z.array(z.string()) }),
  },
  uploadBlobs: {
    method: 'POST',
    path: '/blobs',
    permission: 'propose',
    input: z.object({ blobs: z.array(z.string()) }),
    output: emptySchema,
    maxBytes: UPLOAD_BYTES,
  },
  push: {
    method: 'POST',
    path: '/push',
    permission: 'propose',
    input: reviews.pushSchema,
    output: reviews.pushResultSchema,
    maxBytes: UPLOAD_BYTES,
  },
  pull: {
    method: 'GET',
    path: '/pull',
    permission: 'read',
    input: z.object(pageQuery(200, 500)),
    output: listOf(reviews.pulledSkillSchema),
  },
  listReviews: {
    method: 'GET',
    path: '/reviews',
    permission: 'read',
    input: z.object({ inbox: reviews.inboxSchema.optional(), skill: name.optional(), team, ...pageQuery(50, 200) }),
    output: listOf(reviews.reviewSummarySchema),
  },
  countReviews: {
    method: 'GET',
    path: '/stats/reviews',
    permission: 'read',
    input: z.object({ team }),
    output: z.object({ open: z.int(), approved: z.int() }),
  },
  getReview: {
    method: 'GET',
    path: '/reviews/{id}',
    permission: 'read',
    input: z.object({ id }),
    output: reviews.reviewSchema.extend({
      impact: impactSchema,
      scenarios: scenarioImpactSchema,
      run_problems: reviewProblemsSchema,
      sent_secrets: z.array(sentSecretSchema),
    }),
  },
  scoreImpact: {
    method: 'POST',
    path: '/reviews/{id}/impact',
    permission: 'propose',
    input: z.object({ id }),
    output: impactSchema,
  },
  runReviewScenarios: {
    method: 'POST',
    path: '/reviews/{id}/scenarios',
    permission: 'propose',
    input: z.object({ id }),
    output: scenarioImpactSchema,
  },
  approveReview: {
    method: 'POST',
    path: '/reviews/{id}/approve',
    permission: 'operate',
    byTeam: true,
    input: decision,
    output: reviews.reviewSchema,
  },
  rejectReview: {
    method: 'POST',
    path: '/reviews/{id}/reject',
    permission: 'operate',
    byTeam: true,
    input: decision,
    output: reviews.reviewSchema,
  },
  withdrawReview: {
    method: 'POST',
    path: '/reviews/{id}/withdraw',
    permission: 'propose',
    input: decision,
    output: reviews.reviewSchema,
  },
  commentOnReview: {
    method: 'POST',
    path: '/reviews/{id}/comments',
    permission: 'propose',
    input: z.object({ id, comment: z.string().trim().pipe(text(4000)) }),
    output: reviews.reviewSchema,
  },
  rebaseReview: {
    method: 'POST',
    path: '/reviews/{id}/rebase',
    permission: 'propose',
    input: z.object({
      id,
      /** Proposes again only this skill's released edits that were removed. */
      skill: name.optional(),
    }),
    output: reviews.reviewSchema,
  },
  dismissReview: {
    method: 'POST',
    path: '/reviews/{id}/dismiss',
    permission: 'operate',
    byTeam: true,
    input: decision.extend({ skill: name.optional() }),
    output: reviews.reviewSchema,
  },
  listStories: {
    method: 'GET',
    path: '/changes',
    permission: 'read',
    input: z.object({ skill: name.optional(), team, all: flag }),
    output: listOf(storySchema),
  },
  checkTrial: {
    method: 'GET',
    path: '/reviews/{id}/execute',
    permission: 'test',
    input: executeRequestSchema.pick({ skill: true }).extend({ id }),
    output: z.object({ allowed: z.boolean() }),
  },
  tryReview: {
    method: 'POST',
    path: '/reviews/{id}/execute',
    permission: 'test',
    input: executeRequestSchema.omit({ version: true }).extend({ id }),
    output: envelopeSchema,
  },
} as const satisfies Operations;
