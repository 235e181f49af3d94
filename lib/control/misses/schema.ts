import { z } from 'zod';
import { text, timestamp } from '@/lib/util/zod-fields';

/** The strongest first. */
export const signalSchema = z.enum(['wrong_skill', 'switched', 'not_recalled', 'no_skill']);

const skill = z.string().nullable();

export const missSchema = z.object({
  id: z.string(),
  trace_id: z.string(),
  span_id: z.string(),
  at: timestamp,
  signal: signalSchema,
  /** As the log has it, so masked. Null if the agent sent none. */
  query: z.string().nullable(),
  /** The skill that the agent called, or the router's decision if it called none. */
  chosen: skill,
  /** The router's decision, if the agent asked for one. */
  routed: skill,
  /** Set only if the agent said which skill was right. */
  expected: skill,
  /** The skill that the agent's calls point to. It is not a label. */
  guess: skill,
  /** The team of the agent's key, if it has one. */
  team: z.string().optional(),
  sample: z.boolean(),
});

export const missGroupSchema = missSchema.pick({ expected: true, guess: true, sample: true }).extend({
  id: z.string(),
  /** `open` waits for a person. `known` happened again after it became a case. `wanted` has cases that expect no skill. */
  state: z.enum(['open', 'known', 'wanted']),
  /** What the cases of a `known` group expect. */
  case_skill: skill,
  /** The router found no skill, and the agent named and called none. */
  fits_no_skill: z.boolean(),
  count: z.int(),
  last_at: timestamp,
  signals: z.array(signalSchema),
  /** What the agent or the router chose in place of the right skill, the most frequent first. */
  wrong_choices: z.array(z.string()),
  /** The most frequent first, each with its latest trace. */
  queries: z.array(
    missSchema.pick({ query: true, trace_id: true, span_id: true }).extend({ ids: z.array(z.string()) }),
  ),
});

export const inboxSchema = z.object({
  /** The `open` and `known` misses, the latest first. */
  items: z.array(missSchema),
  next_cursor: z.string().nullable(),
  /** The largest groups of each state, the largest first. Only the first page has them. */
  groups: z.array(missGroupSchema),
  /** How many misses wait for a person. */
  open: z.int(),
});

export const missIdsSchema = z.object({ ids: z.array(text(256)).min(1).max(20_000) });

export const confirmationSchema = missIdsSchema.extend({
  /** Null says that no skill fits. */
  expect_skill: text(256).nullable(),
  /** If false, the answer is 409 when a query has a case that expects something else. */
  replace: z.boolean().default(false),
});

export const missDecisionSchema = z.object({
  /** For undoing it. */
  id: z.string(),
  /** How many cases were added or replaced. */
  cases: z.int(),
  /** How many calls and routings got `wrong_skill` feedback. */
  feedback: z.int(),
  /** The most frequent wrong choice among the confirmed misses. */
  wrong_choice: skill,
});

export type MissSignal = z.infer<typeof signalSchema>;
export type Miss = z.infer<typeof missSchema>;
export type MissGroup = z.infer<typeof missGroupSchema>;
export type MissInbox = z.infer<typeof inboxSchema>;
export type MissConfirmation = z.infer<typeof confirmationSchema>;
export type MissDecision = z.infer<typeof missDecisionSchema>;
