import { z } from 'zod';
import { teamNameSchema } from '@/lib/domain/access/team';
import { msg } from '@/lib/util/message';
import { zodMessage } from '@/lib/util/zod-errors';
import { listOf, localizable, text, timestamp, warnings } from '@/lib/util/zod-fields';

export const SECRET_NAME = /^[A-Za-z_]\w{0,255}$/;
/** At three bytes each, this still fits into one environment variable. */
export const MAX_SECRET_CHARS = 32_768;

/** A file or a paste adds a byte-order mark or a last newline. A value of several lines, such as a PEM key, needs that newline. */
function withoutWrapping(value: string): string {
  const text = value.replace(/^\uFEFF/, '');
  const [line = '', ...more] = text.split(/[\r\n]+/).filter((one) => one.trim());
  return more.length ? text : line;
}

export const secretRefSchema = z.object({
  name: z.string().regex(SECRET_NAME, zodMessage(msg('secret.bad_name'))),
  /** Without a team, the secret is the install's. */
  team: teamNameSchema.nullish(),
});

export const newSecretSchema = secretRefSchema.extend({
  value: z.string().overwrite(withoutWrapping).pipe(text(MAX_SECRET_CHARS)),
});

const secretUsesSchema = z.object({
  /** The skills whose stable version or rollout names it. */
  skills: z.array(z.string()),
  /** The other skills for which a pending proposal names it. */
  proposed: z.array(z.string()),
  mcp_servers: z.array(z.string()),
  /** It is named in `SKILLOPS_SKILL_ENV`. */
  every_skill: z.boolean(),
});

export const secretSchema = z.object({
  id: z.string(),
  name: z.string(),
  team: z.string().nullable(),
  updated_at: timestamp,
  updated_by: z.string(),
  /** False if this server cannot decrypt it. */
  readable: z.boolean(),
  used_by: secretUsesSchema,
  /** What its users would get without it: the install's secret of that name, the server's variable, or nothing. */
  overrides: z.enum(['install', 'variable']).nullable(),
});

/** A name that the skills or MCP servers of a team ask for, and that is neither stored for them nor a variable. */
const missingSecretSchema = secretSchema.pick({ id: true, name: true, team: true, used_by: true });

export const secretListSchema = listOf(secretSchema).extend({
  missing: z.array(missingSecretSchema),
  /** `problem` says why no secret can be stored. */
  key: z.object({ state: z.enum(['ready', 'none', 'missing', 'wrong']), problem: localizable.nullable() }),
});

export const changedSecretSchema = secretSchema.extend({ warnings });

export type SecretRef = z.infer<typeof secretRefSchema>;
export type NewSecret = z.infer<typeof newSecretSchema>;
export type SecretUses = z.infer<typeof secretUsesSchema>;
export type Secret = z.infer<typeof secretSchema>;
export type MissingSecret = z.infer<typeof missingSecretSchema>;
export type SecretList = z.infer<typeof secretListSchema>;
export type ChangedSecret = z.infer<typeof changedSecretSchema>;

export const usersOf = ({ skills, proposed, mcp_servers }: SecretUses): string[] => [
  ...skills,
  ...proposed,
  ...mcp_servers,
];
