import { z } from 'zod';
import { teamNameSchema } from '@/lib/domain/access/team';
import { CONTENT_KINDS } from '@/lib/domain/skill/mcp-content';
import { mcpAddressSchema } from '@/lib/domain/skill/mcp-server';
import { msg } from '@/lib/util/message';
import { zodMessage } from '@/lib/util/zod-errors';
import { localizable, text, timestamp } from '@/lib/util/zod-fields';

const namedAddressSchema = mcpAddressSchema.extend({
  name: z
    .string()
    .trim()
    .regex(/^[a-z][\w-]{0,31}$/i, zodMessage(msg('field.bad_server_name'))),
});

export const newUpstreamSchema = namedAddressSchema.extend({
  /** Its tools go to this team. If it is left out, a known server keeps its team. */
  team: teamNameSchema.nullish(),
  /** If false, the answer is 409 when a server has that name. */
  replace: z.boolean().default(true),
  /** If given, the answer is 409 unless the server still has this revision. */
  revision: text(64).optional(),
});

export const upstreamSchema = namedAddressSchema.extend({
  team: z.string().nullable(),
  /** Changes whenever its address does. */
  revision: z.string(),
  checked_at: timestamp.nullable(),
  problems: z.array(localizable),
  skills: z.array(z.string()),
  /** Those of its skills that stand for a prompt, its resources or its instructions. */
  content: z.array(z.object({ kind: z.enum(CONTENT_KINDS), skill: z.string() })),
});

export type NewUpstream = z.infer<typeof newUpstreamSchema>;
export type Upstream = z.infer<typeof upstreamSchema>;
