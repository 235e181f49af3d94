import { z } from 'zod';
import { openedReviewsSchema } from '@/lib/control/changes/reviews/schema';
import { jsonObject } from '@/lib/util/json';
import { localizable, text, timestamp } from '@/lib/util/zod-fields';

export const FUNCTION_LIMITS = {
  perRequest: 100,
  /** Of one function, as JSON. */
  characters: 65_536,
  /** Changes in any 24 hours. */
  perFunction: 20,
  perKey: 500,
};

/** All that code may say of a function. It cannot name a handler, an address or a secret. */
const declaredFunctionSchema = z.object({
  name: text(256),
  description: z.string(),
  parameters: jsonObject.optional(),
  read_only: z.boolean().optional(),
  tags: z.array(z.string()).optional(),
  group: z.string().optional(),
});

export const declarationsSchema = z.object({
  functions: z.array(declaredFunctionSchema).max(FUNCTION_LIMITS.perRequest),
});

export const proposedFunctionsSchema = openedReviewsSchema.extend({
  refused: z.array(z.object({ name: z.string(), message: localizable })),
});

const releasedTextSchema = z.object({ version: z.string(), description: z.string(), parameters: jsonObject });

export const functionTextsSchema = z.object({
  /** The texts stay right for as long as `GET /switches` gives this revision. */
  revision: z.int(),
  functions: z.array(
    z.object({
      name: z.string(),
      /** False if a model must not be shown the function. */
      offered: z.boolean(),
      stable: releasedTextSchema.nullable(),
      /** A subject gets `candidate` if the first four bytes of SHA-256(seed, NUL, subject) are below `percent` of 2^32. */
      rollout: z
        .object({ id: z.string(), seed: z.string(), percent: z.number(), candidate: releasedTextSchema })
        .nullable(),
    }),
  ),
});

export const functionSkillSchema = z.object({
  name: z.string(),
  /** The key that reported its code's latest change, and when. */
  changed_by: z.string(),
  changed_at: timestamp,
  /** The review that waits, if there is one. */
  review_id: z.string().nullable(),
});

export type DeclaredFunction = z.infer<typeof declaredFunctionSchema>;
export type ProposedFunctions = z.infer<typeof proposedFunctionsSchema>;
export type FunctionTexts = z.infer<typeof functionTextsSchema>;
export type FunctionSkill = z.infer<typeof functionSkillSchema>;
