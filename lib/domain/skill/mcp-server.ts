import { z } from 'zod';
import { isObject } from '@/lib/util/json';
import { type Message, msg } from '@/lib/util/message';
import { zodMessage } from '@/lib/util/zod-errors';
import { text } from '@/lib/util/zod-fields';
import {
  CONTEXT_PLACEHOLDERS,
  containsMask,
  forwardHeadersSchema,
  forwardingError,
  headersSchema,
  MASKED_ADDRESS,
  mcpRemoteSchema,
  PLACEHOLDER,
  placeholdersIn,
  readsContext,
} from './remote';

const oauthSchema = z.object({
  /** `shared` is one account that an admin connects. With `per_user`, each end user connects their own. */
  account: z.enum(['shared', 'per_user']).default('shared'),
  /** Left out, SkillOps registers itself with the authorization server. */
  client_id: text(2000).optional(),
  /** The name of a secret, in braces. */
  client_secret: z
    .string()
    .regex(/^\{[A-Za-z_]\w{0,255}\}$/, zodMessage(msg('mcp.client_secret_by_name')))
    .optional(),
  /** Left out, it is what the MCP server asks for. */
  scope: text(2000).optional(),
});

const variableNameSchema = z.string().regex(/^[A-Za-z_][\w.-]{0,255}$/, zodMessage(msg('mcp.bad_variable_name')));

/**
 * How to reach an MCP server: `url`, or `command`. `{NAME}` in its texts is a secret or a variable of the server. A
 * header may also read the call's context, as in `{ctx.user}`.
 */
export const mcpAddressSchema = z.object({
  url: text(2000)
    .regex(/^https?:\/\//, zodMessage(msg('field.not_http')))
    .optional(),
  headers: headersSchema.default({}),
  forward_headers: forwardHeadersSchema,
  oauth: oauthSchema.optional(),
  /** The program and its arguments. No shell reads them. */
  command: z.array(text(2000)).min(1).max(100).optional(),
  /** The variables that the program gets. */
  secrets: z.array(text(256)).max(100).default([]),
  /** More variables for the program, with their values. A value can name a secret, as an argument can. */
  env: z.record(variableNameSchema, z.literal('').or(text(8000))).optional(),
  /** The folder in which the program starts. */
  cwd: text(2000).optional(),
  /** Left out, each subject gets its own session if the server has sessions, and all calls share one program. */
  sessions: z.enum(['per_subject', 'shared']).optional(),
  max_sessions: z.int().min(1).max(4096).optional(),
  session_idle_seconds: z.int().min(1).max(86_400).optional(),
  /** Off unless set, because a server may take a client's roots as the folders that it is allowed to open. */
  pass_roots: z.boolean().optional(),
});

export type McpAddress = z.infer<typeof mcpAddressSchema>;

/** For each server process. A program costs far more than an HTTP session. */
export const sessionLimitsOf = (address: Partial<McpAddress>): { max: number; idleMs: number } => ({
  max: address.max_sessions ?? (address.command ? 16 : 256),
  idleMs: (address.session_idle_seconds ?? 900) * 1000,
});

/** `${NAME}` is left for a shell that the command starts. */
export const COMMAND_PLACEHOLDER = new RegExp(`(?<!\\$)${PLACEHOLDER.source}`, 'gu');

/** The variables that a command names. Arguments often hold code, so a name must be in capitals or listed in `secrets`. */
export const variablesInCommand = ({ command = [], env = {}, cwd, secrets }: McpAddress): string[] =>
  Array.from(
    [...command, ...Object.values(env), cwd].join(' ').matchAll(COMMAND_PLACEHOLDER),
    ([, name = '']) => name,
  ).filter((name) => secrets.includes(name) || /^[A-Z][A-Z\d_]*$/.test(name));

/** The secrets that its program gets, and those that its address names. */
export const secretsOfServer = (address: McpAddress): string[] => [
  ...new Set([
    ...address.secrets,
    ...placeholdersIn([address.url ?? '', address.headers, address.oauth?.client_secret ?? '']).filter(
      (name) => !CONTEXT_PLACEHOLDERS.includes(name),
    ),
    ...variablesInCommand(address),
  ]),
];

/** SkillOps lists the tools for no caller, so a server's URL, its command and its `Authorization` cannot read a call's context. */
function hasMisplacedContext({ url, command, env, cwd, headers }: McpAddress): boolean {
  const shared = Object.entries(headers).filter(([name]) => /^authorization$/i.test(name));
  return readsContext([url, command, env, cwd, shared]);
}

/** Why an address cannot be stored, or null. */
export function mcpAddressError(address: McpAddress): Message | null {
  const { url, command, headers, oauth, env, cwd } = address;
  if (!url === !command) return msg('mcp.url_or_command');
  if (hasMisplacedContext(address)) return msg('mcp.misplaced_context');
  if (containsMask(address)) return MASKED_ADDRESS;
  if (url && (env || cwd)) return msg('mcp.only_for_command');
  if (oauth && (command || Object.keys(headers).some((name) => /^authorization$/i.test(name))))
    return msg('mcp.oauth_misplaced');
  if (oauth?.client_secret && !oauth.client_id) return msg('mcp.secret_without_client');
  return command && address.forward_headers ? msg('remote.forward_to_command') : forwardingError(address);
}

/** The MCP server and tool that a definition calls. A stored definition may be damaged, so only this field is read. */
export function mcpToolOf(definition: unknown): { server: string; tool: string } | undefined {
  return isObject(definition) && isObject(definition.remote)
    ? mcpRemoteSchema.safeParse(definition.remote).data
    : undefined;
}

/** The server that a definition calls, if it is not one of `servers`. */
export function missingServerOf(definition: unknown, servers: { name: string }[]): string | null {
  const server = mcpToolOf(definition)?.server;
  return server === undefined || servers.some(({ name }) => name === server) ? null : server;
}
