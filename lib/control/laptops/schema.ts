import { z } from 'zod';
import { userSchema } from '@/lib/domain/call/schema';
import { text } from '@/lib/util/zod-fields';

export const INDEX_FOLDER = '/.well-known/agent-skills';
export const INDEX_SCHEMA = 'https://schemas.agentskills.io/discovery/0.2.0/schema.json';
/** Only the start of a longer prompt is kept. */
export const MAX_PROMPT_CHARS = 4000;

/** It is also the name of a folder. */
export const agentSkillNameSchema = z
  .string()
  .max(64)
  .regex(/^[a-z0-9]+(-[a-z0-9]+)*$/);

export const skillIndexSchema = z.object({
  $schema: z.literal(INDEX_SCHEMA),
  skills: z.array(
    z.object({
      name: agentSkillNameSchema,
      description: z.string(),
      type: z.literal('archive'),
      /** Relative to the index. */
      url: z.string(),
      digest: z.string(),
      /** Not in the specification. Other clients ignore it. */
      version: z.string(),
    }),
  ),
});
export type SkillIndex = z.infer<typeof skillIndexSchema>;

/** What Claude Code gives a hook. Its other fields are accepted, and never stored. */
export const hookEventSchema = z.looseObject({
  hook_event_name: z.string(),
  session_id: text(128),
  prompt_id: text(128).optional(),
  prompt: z.string().optional(),
  tool_name: z.string().optional(),
  tool_input: z.looseObject({ skill: z.unknown().optional() }).optional(),
  tool_response: z.unknown().optional(),
  duration_ms: z.number().min(0).max(86_400_000).optional(),
  /** The skill that a person started by typing `/name`. */
  command_name: z.string().optional(),
  // `skillops hook` adds the last three.
  version: text(64).optional(),
  subject: text(256).optional(),
  user: userSchema,
});
export type HookEvent = z.infer<typeof hookEventSchema>;

/** The name of the skill whose use the event reports, if it reports one. */
export function skillUsedIn({ hook_event_name, tool_name, tool_input, command_name }: HookEvent): string | undefined {
  if (hook_event_name === 'UserPromptExpansion') return command_name;
  const isUse = hook_event_name.startsWith('PostToolUse') && tool_name === 'Skill';
  return isUse && typeof tool_input?.skill === 'string' ? tool_input.skill.trim().replace(/^\//, '') : undefined;
}
