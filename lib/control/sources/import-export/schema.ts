import { z } from 'zod';
import { problemSchema } from '@/lib/control/sources/folder/schema';
import { openApiOptionsSchema, openApiResultSchema } from '@/lib/control/sources/openapi/schema';
import { newSkillsTeamSchema } from '@/lib/domain/access/team';
import { toolFormatSchema } from '@/lib/domain/routing/schema';
import { localizable, noteSchema, text } from '@/lib/util/zod-fields';

export const IMPORT_LIMITS = { fileBytes: 32 * 2 ** 20, unpackedBytes: 128 * 2 ** 20, entries: 20_000, tools: 5000 };

export const importSchema = z.object({
  /** In base64: an OpenAPI document, a zip of skill folders, or JSON with OpenAI, Anthropic, Gemini or MCP tools. */
  content: z.string().optional(),
  ...openApiOptionsSchema.shape,
  /** Says what would be proposed, and stores nothing. */
  preview: z.boolean().default(false),
  team: newSkillsTeamSchema,
  note: noteSchema,
});

export const importResultSchema = z.object({
  skills: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      kind: z.string(),
      change: z.enum(['new', 'changed', 'same']),
    }),
  ),
  /** A skill with an error is left out. */
  problems: z.array(problemSchema),
  review_id: z.string().nullable(),
  /** Only for an OpenAPI document. */
  openapi: openApiResultSchema.optional(),
});

export const exportSchema = z.object({
  format: z.enum(['agent_skills', ...toolFormatSchema.options]),
  /** By default, every skill that agents are offered. A zip holds the internal skills too. */
  skill: text(256).optional(),
});

export const exportResultSchema = z.object({
  filename: z.string(),
  encoding: z.enum(['utf-8', 'base64']),
  content: z.string(),
  /** What the file could not hold as it is. */
  warnings: z.array(localizable),
});

export type ImportRequest = z.infer<typeof importSchema>;
export type ImportResult = z.infer<typeof importResultSchema>;
export type ExportRequest = z.infer<typeof exportSchema>;
export type ExportResult = z.infer<typeof exportResultSchema>;
