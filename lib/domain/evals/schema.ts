import { z } from 'zod';
import { querySchema } from '@/lib/domain/call/schema';
import { methodSchema } from '@/lib/domain/routing/schema';
import { jsonObject } from '@/lib/util/json';
import { localizable, text, timestamp } from '@/lib/util/zod-fields';

export const MAX_CASES = 10_000;
/** With fewer, one case moves a skill's hit rate by more than five points. */
export const ENOUGH_CASES = 20;

export const caseSchema = z.object({
  query: querySchema,
  /** Null says that no skill fits. */
  expect_skill: text(256).nullable(),
  expect_params: jsonObject.nullish(),
  /** The skill that was wrongly chosen in production. If it is left out, a replaced case keeps the one that it had. */
  wrong_choice: text(256).nullish(),
});

export const storedCaseSchema = caseSchema.extend({
  id: z.string(),
  wrong_choice: z.string().nullable(),
  /** Changes whenever the case does. Send it with an edit, so as not to undo someone else's. */
  revision: z.string(),
  created_by: z.string(),
  created_at: timestamp,
  /** The query is one of the skill's triggers, so a hit proves nothing. */
  is_trigger: z.boolean(),
});

const rowFaultSchema = z.object({ line: z.int(), message: localizable });

export const addedSchema = z.object({
  added: z.int(),
  replaced: z.int(),
  /** The replaced cases that expected another skill or other parameters, as they were. */
  overwritten: z.array(caseSchema),
  /** The rows that were left out; in a JSON list, `line` counts its items from 1. */
  rejected: z.array(rowFaultSchema),
  /** Expected skills that do not exist. Their cases are kept, for a skill that is yet to be written. */
  unknown_skills: z.array(z.string()),
});

/** `model` means that a chat model made the final choice among the candidates. */
export const scoredSchema = z.enum(['retrieval', 'model']);
const rate = z.number().nullable();

export const ratesSchema = z.object({
  hit_at_1: rate,
  hit_at_5: rate,
  /** Of all cases: the decision, or the model's choice, was right. */
  accuracy: rate,
  /** Of the cases that no skill fits: one was chosen anyway. */
  false_trigger_rate: rate,
  /** Of the model's right choices that have `expect_params`: it gave them all. */
  params_accuracy: rate,
});

const failedCaseSchema = z.object({
  query: z.string(),
  expect_skill: z.string().nullable(),
  chosen: z.string().nullable(),
  /** Of the expected skill among the candidates; null if it was not recalled. */
  rank: z.int().nullable(),
});

const outcomeSchema = failedCaseSchema.extend({
  expect_params: jsonObject.nullish(),
  /** Set if the chat model chose the right skill for a case that has `expect_params`. */
  params_right: z.boolean().optional(),
});

export const resultSchema = methodSchema.extend(ratesSchema.shape).extend({
  scored: scoredSchema,
  /** How many cases the rates are measured on. */
  cases: z.int(),
  /** Left out, as they equal a trigger. */
  trigger_copies: z.int(),
  /** Left out, as their skill is not on offer. */
  skipped: z.int(),
  confusions: z.array(z.object({ expected: z.string().nullable(), chosen: z.string().nullable(), count: z.int() })),
  /** Every skill on offer. */
  skills: z.array(z.object({ name: z.string(), cases: z.int(), right: z.int(), too_few: z.boolean() })),
  /** The failed cases. */
  misses: z.array(failedCaseSchema),
});

/** What a run stores. Older runs have no outcomes. */
export const storedResultSchema = resultSchema.extend({ outcomes: z.array(outcomeSchema).optional() });

const comparisonSchema = z.object({
  /** How many cases both runs scored, with the same expectation. `before` and `after` are the rates on those alone. */
  shared: z.int(),
  before: ratesSchema,
  after: ratesSchema,
  /** The queries that only this run scored. */
  added: z.array(z.string()),
  /** The queries that only the earlier run scored: their case was removed, became a trigger, or its skill went off. */
  removed: z.array(z.string()),
  /** The queries that now expect another skill or other parameters. */
  relabelled: z.array(z.string()),
});

export const runSchema = z.object({
  id: z.string(),
  started_at: timestamp,
  started_by: z.string(),
  status: z.enum(['running', 'done', 'failed']),
  error: localizable.nullable(),
  result: resultSchema.nullable(),
  /** The cases for which the chat model chose the right skill, but not as the first candidate or with wrong parameters. */
  partly_right: z.array(outcomeSchema),
  /** The last run before it that was scored the same way, with its rates on its own cases. */
  previous: ratesSchema
    .extend({
      id: z.string(),
      /** The queries that this run missed and that one did not. */
      newly_missed: z.array(z.string()),
      /** Null if either run was stored without its cases. */
      comparison: comparisonSchema.nullable(),
    })
    .nullable(),
});

const shiftSchema = z.object({
  /** Empty if it is a query of another team's skill. */
  query: z.string(),
  before: z.string().nullable(),
  after: z.string().nullable(),
  /** Absent for a production query that has no case. */
  expect_skill: z.string().nullish(),
});

export const impactSchema = methodSchema.extend({
  status: z.enum(['running', 'done']),
  scored: scoredSchema,
  /** How many labelled cases, and other production queries, were replayed. */
  cases: z.int(),
  queries: z.int(),
  fixed: z.array(shiftSchema),
  /** How many of `fixed` the change holds word for word, as triggers, non-triggers or examples. They say nothing of its gain. */
  fixed_by_copy: z.int(),
  broken: z.array(shiftSchema),
  /** They have no label, or are wrong either way. */
  moved: z.array(shiftSchema),
  /** The other teams whose skills would lose queries to the changed ones, and how many. */
  affected_teams: z.array(z.object({ team: z.string(), skills: z.array(z.string()), queries: z.int() })),
  /** Cases that the change would break, had they not been removed or given another skill lately. */
  removed: z.array(
    shiftSchema.extend({
      removed_by: z.string(),
      removed_at: timestamp,
      /** The case was removed after the change was first proposed, so it counts as broken for an approval. */
      during_review: z.boolean(),
    }),
  ),
});

export type EvalCase = z.infer<typeof caseSchema>;
export type StoredCase = z.infer<typeof storedCaseSchema>;
export type RejectedRow = z.infer<typeof rowFaultSchema>;
export type AddedCases = z.infer<typeof addedSchema>;
export type ScoringMethod = z.infer<typeof scoredSchema>;
export type FailedCase = z.infer<typeof failedCaseSchema>;
export type CaseOutcome = z.infer<typeof outcomeSchema>;
export type RunComparison = z.infer<typeof comparisonSchema>;
export type EvalResult = z.infer<typeof resultSchema>;
export type EvalRun = z.infer<typeof runSchema>;
export type RoutingShift = z.infer<typeof shiftSchema>;
export type RoutingImpact = z.infer<typeof impactSchema>;
