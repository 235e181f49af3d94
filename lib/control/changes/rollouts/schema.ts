import { z } from 'zod';
import { rolloutStatusSchema, storySchema } from '@/lib/control/changes/stories/schema';
import { selectionSchema, signalCountsSchema, signalSchema } from '@/lib/domain/rollout/schema';
import { noteSchema, text, timestamp } from '@/lib/util/zod-fields';

const percent = z.int().min(0).max(100);

/** What is left out keeps its value in a running rollout. */
export const releaseOptionsSchema = z.object({
  percent,
  /** On by default. */
  guard: z.boolean().optional(),
  /** Percentages that the guard advances through by itself, such as [5, 20, 50, 100]. */
  plan: z.array(percent.min(1)).max(20).optional(),
  /** The least time at each percentage before the guard calls it healthy; 30 by default. */
  step_minutes: z.number().min(0).max(10_080).optional(),
  /** For a new skill: the share of calls that may fail; 0.2 by default. */
  failure_ceiling: z.number().min(0.001).max(0.9).optional(),
  reason: noteSchema,
  /** For an admin: releases a version that has not been approved. It needs a `reason`, and the review stays open. */
  emergency: z.boolean().optional(),
});

export const releaseSchema = releaseOptionsSchema.extend({
  name: text(256),
  version: text(64),
  /** The rollout that the caller means to move; 409 if it has ended. */
  rollout_id: text(64).optional(),
  /** An ended rollout of this version. The new one gets its subjects, and any setting that is left out here. */
  resumes: text(64).optional(),
  /** The version that the caller believes to be rolling out, or else stable, with null for none; 409 if it is another. */
  replaces: text(64).nullable().optional(),
});

export const armSchema = z.object({
  calls: z.int(),
  subjects: z.int(),
  /** Errors, fallbacks and calls that were reported as the wrong skill. */
  failures: z.int(),
  /** Errors and fallbacks alone. */
  failed_calls: z.int(),
  invalid: z.int(),
  wrong_skill: z.int(),
  completed: z.int(),
  /** Traces that were reported as `failed`. */
  failed_tasks: z.int(),
  /** Successful calls that took longer than `slow_over_ms` was at the time. */
  slow_calls: z.int(),
  p50_ms: z.number().nullable(),
  p95_ms: z.number().nullable(),
});

export const verdictSchema = z.enum([
  'unguarded',
  'cannot_see',
  'outage',
  'warning',
  'draws_more',
  'collecting',
  'not_enough_traffic',
  'needs_feedback',
  'healthy',
]);

export const rolloutSchema = z.object({
  id: z.string(),
  skill: z.string(),
  version: z.string(),
  /** The version that it is compared with; null for a new skill. */
  control: z.string().nullable(),
  status: rolloutStatusSchema,
  /** What has become of the change since; null if no review released this version. */
  story: storySchema.nullable(),
  percent: z.int(),
  guard: z.boolean(),
  plan: z.array(z.int()),
  step_minutes: z.number(),
  failure_ceiling: z.number().nullable(),
  /** It changes a description or triggers, so it can move other skills' traffic. */
  reroutes: z.boolean(),
  /** It is new, or its parameters differ from the stable version's, so MCP clients whose list always shows stable never reach it. */
  hidden_from_mcp: z.boolean(),
  /** It was released with the other skills of its review, to the same subjects. */
  shares_subjects: z.boolean(),
  started_at: timestamp,
  started_by: z.string(),
  ended_at: timestamp.nullable(),
  ended_by: z.string().nullable(),
  /** The arms count the rollout's calls that began in this range. It stops growing when the rollout ends. */
  counted: z.object({ from: timestamp, to: timestamp }),
  stable: armSchema,
  candidate: armSchema,
  /** The share of calls that the percentages alone would have given the candidate. */
  expected_share: z.number().nullable(),
  /** The guard warns at 20 and withdraws at 100. */
  evidence: z.number(),
  /** Each signal's part of `evidence`. */
  signals: z.record(signalSchema, z.number()),
  /** The signal behind a warning or a withdrawal; null if there is neither, and for a new skill. */
  cause: signalCountsSchema.nullable(),
  /** A call that takes longer is slow; null until stable has had 20 successful calls. */
  slow_over_ms: z.number().nullable(),
  /** Conversations, by the arm that their subject was assigned, whatever they called. */
  selection: selectionSchema,
  /** The evidence that the candidate has fewer misses. It is proven at 100. */
  evidence_of_gain: z.number(),
  /** That evidence has reached 100, and the guard has not withdrawn the candidate. */
  proven_better: z.boolean(),
  /** Null once it has ended. */
  assessment: z
    .object({
      verdict: verdictSchema,
      calls_per_hour: z.number(),
      /** What the candidate still lacks for a verdict at this percentage. */
      calls_needed: z.int(),
      subjects_needed: z.int(),
      feedback_needed: z.int(),
      /** The time to a verdict at today's traffic; null if there is no traffic. */
      minutes_left: z.number().nullable(),
    })
    .nullable(),
});

/** This many candidate calls at one percentage are enough to detect a rise in failures from 1% to 10%, or 5% to 30%. */
export const CALLS_PER_STEP = 200;

export function minutesToCollectCalls(calls: number, callsPerHour: number, percent: number): number | null {
  if (calls === 0) return 0;
  return callsPerHour * percent > 0 ? (calls / ((callsPerHour * percent) / 100)) * 60 : null;
}

export type ReleaseOptions = z.infer<typeof releaseOptionsSchema>;
export type Release = z.infer<typeof releaseSchema>;
export type Rollout = z.infer<typeof rolloutSchema>;
export type Assessment = NonNullable<Rollout['assessment']>;
