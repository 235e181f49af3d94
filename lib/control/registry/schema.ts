import { z } from 'zod';
import { definitionSchema, fileManifestSchema } from '@/lib/domain/skill/definition';
import { comparisonSchema } from '@/lib/domain/skill/diff';
import { findingSchema } from '@/lib/domain/skill/lint';
import { stageSchema } from '@/lib/domain/skill/version';
import { jsonObject } from '@/lib/util/json';
import { timestamp } from '@/lib/util/zod-fields';

/** The sources that are read again and again, so that only what has changed since the last time is proposed. */
export const SOURCE_ORIGINS = ['folder', 'push', 'upstream', 'function', 'openapi'] as const;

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
    internal: true,
    dependencies: true,
  })
  .extend({
    enabled: z.boolean(),
    stage: stageSchema,
    team: z.string().nullable(),
    /** The other teams whose skills may depend on it. */
    shared_with: z.array(z.string()),
    /** The stable version, or the one that `subject` gets; null until a new skill's first release. */
    version: z.string().nullable(),
    rollout: z.object({ id: z.string(), version: z.string(), percent: z.number() }).nullable(),
    runtime: z.enum(['node', 'python']).nullable(),
    /** The skills that reach this one, directly or through others. */
    dependents: z.array(z.string()),
    /** The server's skills folder, or the pushed manifest that listed it, no longer has it. */
    folder_gone: z.boolean(),
    /** The MCP server that it calls, if that was removed or never added. The skill is off until it is added. */
    missing_server: z.string().nullable(),
    /** The latest version that is waiting in a review. Agents never see one. */
    pending: z.object({ review_id: z.string(), version: z.string(), status: z.enum(['open', 'approved']) }).nullable(),
  });

/** Exactly what a model is shown. */
const toolSchema = z.object({ name: z.string(), description: z.string(), parameters: jsonObject });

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

export const versionSummarySchema = z.object({
  version: z.string(),
  hash: z.string(),
  created_at: timestamp,
  stable: z.boolean(),
  was_stable: z.boolean(),
  /** A rollback would return to it. */
  previous: z.boolean(),
});

export const versionDetailSchema = z.object({
  version: z.string(),
  hash: z.string(),
  definition: definitionSchema,
  files: fileManifestSchema,
});

export const diffSchema = comparisonSchema.extend({
  /** If the change is breaking: the skills that call this one, or name it as their undo or fallback. */
  breaks: z.array(z.string()),
  /** Lint of the later version. */
  findings: z.array(findingSchema),
});

/** A skill whose folder disagrees with its switch, until an operator sets the switch. */
export const switchRequestSchema = z.object({
  skill: z.string(),
  /** What happened in the folder. `enabled` asks to switch the skill on, and the others to switch it off. */
  cause: z.enum(['enabled', 'disabled', 'removed']),
  dependents: z.array(z.string()),
});

/** What a changed `enabled` flag did. If it was not `applied`, it waits for an operator. */
export const sourceSwitchSchema = z.object({ skill: z.string(), enabled: z.boolean(), applied: z.boolean() });

export type SwitchRequest = z.infer<typeof switchRequestSchema>;
export type SourceSwitch = z.infer<typeof sourceSwitchSchema>;
export type SkillSummary = z.infer<typeof skillSummarySchema>;
export type SkillDetail = z.infer<typeof skillDetailSchema>;
export type FileContent = z.infer<typeof fileContentSchema>;
export type VersionSummary = z.infer<typeof versionSummarySchema>;
export type VersionDetail = z.infer<typeof versionDetailSchema>;
export type SkillDiff = z.infer<typeof diffSchema>;
