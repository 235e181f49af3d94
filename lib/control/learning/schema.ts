import { z } from 'zod';
import { estimateSchema } from '@/lib/domain/routing/estimate';
import { localizable, text } from '@/lib/util/zod-fields';

export const learntSchema = z.object({
  /** Null if the skills have already learnt all of it. */
  review_id: z.string().nullable(),
  estimate: estimateSchema,
  /** The queries that were left out, because another case, a trigger or a non-trigger says otherwise. */
  contradictory: z.array(z.string()),
});

export const suggestRequestSchema = z.object({
  name: text(256),
  /** Drafts only from the queries that were confused between the two skills. */
  against: text(256).nullish(),
  /** With false, the chat model is not asked to rewrite the description. */
  rewrite: z.boolean().default(true),
});

export const suggestionSchema = z.object({
  /** Whole fields, as an edit of the skill takes them. It is empty if there is nothing to suggest. */
  changes: z.object({
    description: z.string().optional(),
    triggers: z.array(z.string()).optional(),
    non_triggers: z.array(z.string()).optional(),
  }),
  /** The version that the changes are made to. */
  from: z.string(),
  estimate: estimateSchema,
  /** The queries that it was drafted from: those that the skill should have got, and those that it should not. */
  missed_queries: z.array(z.string()),
  false_queries: z.array(z.string()),
  /** What was left out, and why. */
  notes: z.array(localizable),
});

export type LearntResult = z.infer<typeof learntSchema>;
export type SuggestRequest = z.infer<typeof suggestRequestSchema>;
export type Suggestion = z.infer<typeof suggestionSchema>;
