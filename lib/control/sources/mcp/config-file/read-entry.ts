import { z } from 'zod';
import { MAX_SECRET_CHARS } from '@/lib/control/secrets/schema';
import { splitCommand } from '@/lib/domain/skill/command-line';
import { type McpAddress, mcpAddressError, mcpAddressSchema } from '@/lib/domain/skill/mcp-server';
import { mapValues } from '@/lib/util/collections';
import { MessageError } from '@/lib/util/errors';
import { isObject } from '@/lib/util/json';
import { type Message, msg } from '@/lib/util/message';
import { zodErrorMessage } from '@/lib/util/zod-fields';
import { doubtfulOptions, type SecretLookup, Templates } from './templates';

const string = z.string().max(MAX_SECRET_CHARS);
const scalar = z.union([string, z.number(), z.boolean()]).transform(String);
const scalars = z
  .record(z.string(), scalar.nullable())
  .transform((all) =>
    Object.fromEntries(Object.entries(all).flatMap(([name, value]) => (value === null ? [] : [[name, value]]))),
  );
const scopes = z.union([z.string(), z.array(z.string()).transform((list) => list.join(' '))]).optional();
const url = string.trim().optional();

const entrySchema = z.object({
  command: z.union([string.trim(), z.array(scalar).max(100)]).optional(),
  args: z.array(scalar).max(100).default([]),
  env: scalars.optional(),
  environment: scalars.optional(),
  cwd: z.string().optional(),
  httpUrl: url,
  url,
  serverUrl: url,
  headers: scalars.default({}),
  /** Claude Code and Gemini CLI. */
  oauth: z.object({ clientId: z.string().optional(), clientSecret: z.string().optional(), scopes }).optional(),
  /** Cursor. */
  auth: z.object({ CLIENT_ID: z.string().optional(), CLIENT_SECRET: z.string().optional(), scopes }).optional(),
});
type ConfigEntry = z.infer<typeof entrySchema>;

/** Leaving out any other field may change what a server does, so the admin is told. */
const KNOWN_FIELDS = [
  ...Object.keys(entrySchema.shape),
  'type',
  'transport',
  'disabled',
  'enabled',
  'description',
  'name',
];
const WINDOWS_LAUNCHER = /^(?:.*\\)?(npx|npm|pnpm|bunx?|node|deno|uvx?|python3?|docker)(?:\.(?:cmd|exe|bat))?$/i;
const MCP_REMOTE = /^mcp-remote(@[\w.-]+)?$/;

export interface ReadEntry {
  address: McpAddress;
  /** The credentials that the file held, by the name of their secret. */
  values: Map<string, string>;
  notes: Message[];
}

export const isDisabled = (entry: unknown): boolean =>
  String(Object(entry).disabled) === 'true' || String(Object(entry).enabled) === 'false';

function commandOf({ command, args }: ConfigEntry): string[] {
  if (!command) return [];
  // Some clients take the whole line as `command`. A path may hold spaces of its own.
  const isLine = typeof command === 'string' && !args.length && !/^([a-z]:\\|\/)(?!.* -)/i.test(command);
  let words = [...(isLine ? splitCommand(command) : [command].flat()), ...args];
  const afterCmd = words.findIndex((word) => /^\/[ck]$/i.test(word)) + 1;
  if (/(^|\\)cmd(\.exe)?$/i.test(words[0] ?? '') && afterCmd)
    words = words.length === afterCmd + 1 ? splitCommand(words[afterCmd] ?? '') : words.slice(afterCmd);
  // A line for a shell may begin with variables, which are not the program.
  if (/^\w+=/.test(words[0] ?? '')) words.unshift('env');
  return words.map((word, index) => (index ? word : word.replace(WINDOWS_LAUNCHER, (_, name) => name.toLowerCase())));
}

/** `mcp-remote` lets a client that knows only programs reach a URL. SkillOps needs no such bridge. */
function behindBridge(command: string[]): { url: string; headers: Record<string, string>; unused: string[] } | null {
  const at = command.findIndex((word) => MCP_REMOTE.test(word.split('/').at(-1) ?? ''));
  const args = command.slice(at + 1);
  const url = args.find((word, index) => /^(https?:\/\/|\$\{)/.test(word) && args[index - 1] !== '--resource');
  if (at < 0 || !url) return null;
  const lines = args.filter((_, index) => args[index - 1] === '--header');
  return {
    url,
    headers: Object.fromEntries(lines.map((line) => /^(.*?)\s*:\s*(.*)$/s.exec(line)?.slice(1) ?? ['', ''])),
    unused: args.filter((word) => /^--(?!header$|transport$|allow-http$|debug$)[a-z-]+$/.test(word)),
  };
}

function oauthOf({ oauth, auth }: ConfigEntry, templates: Templates) {
  const [id, secret] = [oauth?.clientId ?? auth?.CLIENT_ID, oauth?.clientSecret ?? auth?.CLIENT_SECRET];
  const scope = oauth?.scopes || auth?.scopes || undefined;
  if (!id && !scope) return undefined;
  if (id?.includes('${')) throw new MessageError(msg('mcp.config_client_variable', { variable: id }));
  return { client_id: id, client_secret: secret && templates.value('client_secret', secret), scope };
}

function parsed<Value>(schema: z.ZodType<Value>, given: unknown): Value {
  const { data, error } = schema.safeParse(given);
  if (error) throw new MessageError(zodErrorMessage(error));
  return data;
}

/** Reads one server of a client's file. It throws a `MessageError` that holds none of the entry's values. */
export function readEntry(name: string, given: unknown, lookUp: SecretLookup): ReadEntry {
  const fields = isObject(given) ? Object.entries(given).filter(([, value]) => value !== null && value !== false) : [];
  const entry = parsed(entrySchema, Object.fromEntries(fields));
  const env = entry.env ?? entry.environment ?? {};
  const templates = new Templates(name, lookUp, env);
  const command = commandOf(entry);
  const bridged = behindBridge(command);
  const url = entry.httpUrl || entry.url || entry.serverUrl || bridged?.url;
  const unused = fields
    .filter(([field, value]) => !KNOWN_FIELDS.includes(field) && !(Array.isArray(value) && !value.length))
    .map(([field]) => field)
    .concat(bridged?.unused ?? []);
  const named = (values: Record<string, string>) => mapValues(values, (value, label) => templates.value(label, value));
  const place = url
    ? {
        url: templates.value('', url),
        headers: named({ ...entry.headers, ...bridged?.headers }),
        oauth: oauthOf(entry, templates),
      }
    : {
        command: command.length ? templates.command(command) : undefined,
        env: Object.keys(env).length ? named(env) : undefined,
        cwd: entry.cwd ? templates.withVariables(entry.cwd) : undefined,
        // A command reads a name that is not in capitals only if it is listed.
        secrets: [...templates.variables].filter((variable) => !/^[A-Z][A-Z\d_]*$/.test(variable)),
      };
  const address = parsed(mcpAddressSchema, place);
  const fault = mcpAddressError(address);
  if (fault) throw new MessageError(fault);
  const notes = [
    ...(bridged ? [msg('mcp.config_bridge')] : []),
    ...doubtfulOptions(address.command ?? []).map((option) => msg('mcp.config_short_option', { option })),
    ...(unused.length ? [msg('mcp.config_unused', { fields: unused })] : []),
  ];
  return { address, values: templates.values, notes };
}
