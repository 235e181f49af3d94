import { z } from 'zod';
import { keyRoleSchema } from '@/lib/domain/access/roles';
import { teamNameSchema } from '@/lib/domain/access/team';
import { spanSummarySchema } from '@/lib/domain/traces/schema';
import { text, timestamp, warnings } from '@/lib/util/zod-fields';

export const MAX_RATE_PER_MINUTE = 1_000_000;
const MAX_OVERLAP_HOURS = 90 * 24;

const labels = (max: number) =>
  z
    .array(z.string().trim().pipe(text(256)))
    .max(max)
    .default([]);

export const newKeySchema = z.object({
  name: z.string().trim().pipe(text(80)),
  role: keyRoleSchema,
  /** With a team, the role holds for that team's skills only. */
  team: teamNameSchema.nullish(),
  /** With any of these three, an agent, device or hook key reaches only the skills that match one of them. */
  tags: labels(100),
  groups: labels(100),
  skills: labels(1000),
  expires_at: timestamp.nullish(),
  /** The most requests in any 60 seconds, on each server. */
  rate_per_minute: z.int().min(1).max(MAX_RATE_PER_MINUTE).nullish(),
});

export const keyReplacementSchema = z.object({
  id: text(64),
  /** How long the old key still works, unless it expires sooner. */
  overlap_hours: z.number().min(0).max(MAX_OVERLAP_HOURS).default(24),
  /** Of the new key; null for never. By default it lasts as long as the old key was made to last. */
  expires_at: timestamp.nullish(),
});

export const keySchema = z.object({
  id: z.string(),
  name: z.string(),
  role: keyRoleSchema,
  team: z.string().nullable(),
  tags: z.array(z.string()),
  groups: z.array(z.string()),
  skills: z.array(z.string()),
  rate_per_minute: z.int().nullable(),
  /** The key's first characters, to tell it from others. */
  prefix: z.string(),
  created_by: z.string(),
  created_at: timestamp,
  last_used_at: timestamp.nullable(),
  expires_at: timestamp.nullable(),
  revoked_at: timestamp.nullable(),
  /** A key that is `replaced` still works, until its overlap ends. */
  status: z.enum(['active', 'replaced', 'expired', 'revoked']),
  /** The id of the key that took it over. */
  replaced_by: z.string().nullable(),
  /** It expires soon or has just expired, and has no replacement. */
  needs_replacing: z.boolean(),
  /** It reaches no skill, or names a tag, group or skill that no released skill has. */
  warnings,
});

export const createdKeySchema = keySchema.extend({ key: z.string() });

export const keyDetailSchema = keySchema.extend({
  /** The latest call in the log that was made with this key. */
  last_call: spanSummarySchema
    .pick({ trace_id: true, skill: true, ok: true, error_code: true, fallback: true })
    .nullable(),
});

export type ApiKey = z.infer<typeof keySchema>;
export type ApiKeyDetail = z.infer<typeof keyDetailSchema>;
export type CreatedKey = z.infer<typeof createdKeySchema>;
export type NewApiKey = z.infer<typeof newKeySchema>;
export type KeyReplacement = z.infer<typeof keyReplacementSchema>;
