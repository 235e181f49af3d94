import { z } from 'zod';
import { definitionSchema } from '@/lib/core/definition';
import { timestamp } from '@/lib/core/fields';
import { jsonObject } from '@/lib/core/json';
import { problemSchema } from '@/lib/features/loader/schema';

export const stageSchema = z.enum(['live', 'shadow', 'deprecated']);

export const skillSummarySchema = definitionSchema
  .pick({
    name: true,
    kind: true,
    summary: true,
    description: true,
    tags: true,
    group: true,
    owner: true,
    read_only: true,
    dependencies: true,
  })
  .extend({
    enabled: z.boolean(),
    stage: stageSchema,
    /** The stable version; null until a new skill's first release. */
    version: z.string().nullable(),
    rollout: z.object({ version: z.string(), percent: z.number() }).nullable(),
    runtime: z.enum(['node', 'python']).nullable(),
    /** The skills that reach this one, directly or through others. */
    dependents: z.array(z.string()),
    /** A version from the folder that is not stable yet. Agents never see one. */
    pending: z.object({ review_id: z.string(), version: z.string(), status: z.enum(['open', 'approved']) }).nullable(),
  });

/** Exactly what a model is shown. */
export const toolSchema = z.object({ name: z.string(), description: z.string(), parameters: jsonObject });

const fileEntrySchema = z.object({ path: z.string(), size: z.int() });

export const skillDetailSchema = skillSummarySchema.extend({
  parameters: jsonObject,
  tool: toolSchema,
  /** The stable version's, or the pending one's for a skill that has none. Null for agents. */
  definition: definitionSchema.nullable(),
  hash: z.string(),
  files: z.array(fileEntrySchema),
  /** Every dependency that leads to or from this skill. */
  graph: z.object({
    nodes: z.array(z.object({ name: z.string(), enabled: z.boolean() })),
    edges: z.array(z.object({ from: z.string(), to: z.string() })),
  }),
});

export const fileContentSchema = fileEntrySchema.extend({ encoding: z.enum(['utf-8', 'base64']), content: z.string() });

export const syncResultSchema = z.object({
  reviews: z.array(z.object({ id: z.string(), skill: z.string(), version: z.string() })),
  problems: z.array(problemSchema),
});

export const reviewSchema = z.object({
  id: z.string(),
  skill: z.string(),
  version: z.string(),
  /** The stable version that `fields` and `files` are compared with. */
  base_version: z.string().nullable(),
  status: z.enum(['open', 'approved', 'rejected', 'released', 'superseded']),
  created_at: timestamp,
  fields: z.array(z.object({ field: z.string(), before: z.unknown(), after: z.unknown() })),
  files: z.array(z.object({ path: z.string(), change: z.enum(['added', 'changed', 'removed']) })),
});

export type Stage = z.infer<typeof stageSchema>;
export type SkillSummary = z.infer<typeof skillSummarySchema>;
export type SkillDetail = z.infer<typeof skillDetailSchema>;
export type Tool = z.infer<typeof toolSchema>;
export type FileContent = z.infer<typeof fileContentSchema>;
export type SyncResult = z.infer<typeof syncResultSchema>;
export type Review = z.infer<typeof reviewSchema>;
