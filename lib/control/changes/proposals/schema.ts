import { z } from 'zod';
import { SOURCE_ORIGINS } from '@/lib/control/registry/schema';
import { comparisonSchema } from '@/lib/domain/skill/diff';
import type { Digest } from '@/lib/domain/skill/digest';

export const originSchema = z.enum(['console', ...SOURCE_ORIGINS, 'import', 'learning']);
export const requirementSchema = z.enum(['owner', 'schema', 'evals', 'tests']);

/** What is known of a proposal without reading its versions. It is stored, so a new field needs a default. */
export const outlineSchema = comparisonSchema.pick({ risks: true, breaking: true }).extend({
  /** The fields that change, and `code` if any file does. */
  parts: z.array(z.string()),
  /** The parts that someone else had changed too. The proposal's value would replace that change. */
  conflicts: z.array(z.string()),
  /** The parts that keep the base version's value, because this change does not touch them. */
  kept: z.array(z.string()),
  /** The number of strong lint warnings. */
  warnings: z.int(),
  /** Only `owner` and `schema`. The others can be met later, so they are checked when the review is read. */
  lacks: z.array(requirementSchema),
});

export type Origin = z.infer<typeof originSchema>;
export type Requirement = z.infer<typeof requirementSchema>;
export type Outline = z.infer<typeof outlineSchema>;

/** What a proposal's source held, and the merge base at that time. Format 1 stored no `ancestor`. */
export type ProposalSource = { origin: Origin; digest: Digest; ancestor?: Digest | null };
