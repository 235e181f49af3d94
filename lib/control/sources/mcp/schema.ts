import { z } from 'zod';
import { openedReviewsSchema } from '@/lib/control/changes/reviews/schema';
import { teamNameSchema } from '@/lib/domain/access/team';
import { CONTENT_KINDS } from '@/lib/domain/skill/mcp-content';
import { mcpAddressSchema } from '@/lib/domain/skill/mcp-server';
import { msg } from '@/lib/util/message';
import { zodMessage } from '@/lib/util/zod-errors';
import { localizable, pageQuery, text, timestamp, warnings } from '@/lib/util/zod-fields';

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

export const addedUpstreamSchema = openedReviewsSchema.extend({
  /** Its tools are proposed when an admin has connected an account. */
  needs_account: z.boolean().optional(),
  warnings,
});

/** An account has `expired` when its authorization server has refused to give it a new token. */
const accountStateSchema = z.enum(['connected', 'expired']);

export const upstreamAccountSchema = z.object({
  id: z.string(),
  /** Null for the account that an admin connected. */
  user: z.string().nullable(),
  state: accountStateSchema,
  connected_at: timestamp,
  connected_by: z.string().nullable(),
});

export const accountFilterSchema = z.object({ name: text(256), user: text(256).optional(), ...pageQuery(50, 500) });

export const linkTokenSchema = z.object({ token: text(200) });

export const accountLinkSchema = z.object({
  server: z.string(),
  /** The MCP server's host, unless it is a secret. */
  host: z.string().nullable(),
  /** Null in an admin's link. */
  user: z.string().nullable(),
  /** Whether all calls will use this account. */
  shared: z.boolean(),
});

export const signInAnswerSchema = z.object({
  proof: text(200),
  /** The query with which the authorization server sent the browser back. */
  query: text(16_000),
});

export const connectedAccountSchema = accountLinkSchema.extend({
  /** For an admin: the review of the server's tools, or else the list of servers. */
  console_url: z.string().nullable(),
});

export const MAX_CONFIG_CHARS = 2 ** 21;
export const MAX_SERVERS_IN_CONFIG = 200;

export const upstreamImportSchema = z.object({
  /** The text of the file. */
  content: z.string().max(MAX_CONFIG_CHARS),
  /** The `id`s of the servers to add, from an earlier answer. Without them, nothing is stored or started. */
  pick: z.array(text(64)).max(MAX_SERVERS_IN_CONFIG).default([]),
  /** Values to store for the names under `missing`. */
  values: z.record(z.string(), z.string()).default({}),
  team: teamNameSchema.nullish(),
});

export const importedUpstreamSchema = z.object({
  /** It changes with the server's name and address, so only what was shown can be picked. */
  id: z.string(),
  name: z.string(),
  name_in_file: z.string(),
  status: z.enum(['ready', 'disabled', 'exists', 'invalid', 'added', 'needs_account', 'failed']),
  /** Each credential has been replaced with the name of a secret. */
  address: mcpAddressSchema.nullable(),
  /** The secrets that are made from the credentials in the file. */
  stores: z.array(z.string()),
  /** The secrets that it names, and that are set nowhere. */
  missing: z.array(z.string()),
  /** Why it is invalid, or has failed. */
  problem: localizable.nullable(),
  notes: z.array(localizable),
  review_id: z.string().nullable(),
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
  /** With `oauth`: the state of the admin's account, and how many end users have connected theirs. */
  accounts: z.object({ admin: accountStateSchema.nullable(), users: z.int() }).optional(),
});

export type NewUpstream = z.infer<typeof newUpstreamSchema>;
export type AddedUpstream = z.infer<typeof addedUpstreamSchema>;
export type ListedAccount = z.infer<typeof upstreamAccountSchema>;
export type AccountFilter = z.infer<typeof accountFilterSchema>;
export type AccountLinkPreview = z.infer<typeof accountLinkSchema>;
export type ConnectedAccount = z.infer<typeof connectedAccountSchema>;
export type UpstreamImport = z.infer<typeof upstreamImportSchema>;
export type ImportedUpstream = z.infer<typeof importedUpstreamSchema>;
export type Upstream = z.infer<typeof upstreamSchema>;
