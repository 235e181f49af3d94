import { commaList, formatHeaders, linesOf, parseHeaders } from '@/components/patterns/parse-text';
import type { RequestOf } from '@/lib/api/contract';
import type { Upstream } from '@/lib/control/sources/mcp/schema';
import { MASK } from '@/lib/domain/call/mask';
import { joinCommand, splitCommand } from '@/lib/domain/skill/command-line';
import { looksRandom, maskAddress } from '@/lib/domain/skill/credentials';
import { PLACEHOLDER } from '@/lib/domain/skill/remote';

type UrlField = 'url' | 'headers' | 'forward_headers' | 'client_id' | 'client_secret' | 'scope';
type CommandField = 'command' | 'secrets' | 'env' | 'cwd';

/** An MCP server as it is typed. '' stands for a field that is left out. */
export interface ServerDraft
  extends Record<'name' | UrlField | CommandField | 'max_sessions' | 'session_idle_seconds', string> {
  transport: 'url' | 'command';
  account: '' | 'shared' | 'per_user';
  sessions: '' | 'shared' | 'per_subject';
  pass_roots: boolean;
  team?: string;
  /** Of the server that is being edited; absent for a new one. */
  revision?: string;
  /** A field cannot show every value exactly, such as one with a line break. These are kept while their text is unchanged. */
  stored: Pick<Partial<Upstream>, 'command' | 'env'>;
}

const CREDENTIAL_NAME = /auth|key|token|secret|pass|cookie|credential|signature/i;

const formatEnv = (env: Record<string, string> = {}): string =>
  Object.entries(env)
    .map((pair) => pair.join('='))
    .join('\n');

/** A line without `=` becomes an empty name, which the server then rejects. */
const parseEnv = (text: string): Record<string, string> =>
  Object.fromEntries(linesOf(text).map((line) => /^(.*?)\s*=\s*(.*)$/.exec(line)?.slice(1) ?? ['', '']));

export function toServerDraft(upstream: Partial<Upstream>): ServerDraft {
  const { name = '', url = '', headers = {}, forward_headers = [], command, secrets = [], env, oauth } = upstream;
  return {
    name,
    revision: upstream.revision,
    team: upstream.team ?? '',
    transport: command ? 'command' : 'url',
    url,
    headers: formatHeaders(headers),
    forward_headers: forward_headers.join(', '),
    account: oauth?.account ?? '',
    client_id: oauth?.client_id ?? '',
    client_secret: oauth?.client_secret ?? '',
    scope: oauth?.scope ?? '',
    command: joinCommand(command),
    secrets: secrets.join(', '),
    env: formatEnv(env),
    cwd: upstream.cwd ?? '',
    sessions: upstream.sessions ?? '',
    max_sessions: String(upstream.max_sessions ?? ''),
    session_idle_seconds: String(upstream.session_idle_seconds ?? ''),
    pass_roots: upstream.pass_roots ?? false,
    stored: { command, env },
  };
}

const optional = (text: string): string | undefined => text.trim() || undefined;
const numberOf = (text: string): number | undefined => (text.trim() ? Number(text) : undefined);

function urlAddressOf({ url, headers, forward_headers, account, client_id, client_secret, scope }: ServerDraft) {
  const oauth = { client_id: optional(client_id), client_secret: optional(client_secret), scope: optional(scope) };
  return {
    url: url.trim(),
    headers: parseHeaders(headers),
    forward_headers: commaList(forward_headers),
    oauth: account ? { account, ...oauth } : undefined,
  };
}

function commandAddressOf({ command, secrets, env, cwd, stored }: ServerDraft) {
  return {
    command: (command === joinCommand(stored.command) && stored.command) || splitCommand(command),
    secrets: commaList(secrets),
    env: env === formatEnv(stored.env) ? stored.env : parseEnv(env),
    cwd: optional(cwd),
  };
}

/** A new server never replaces another, and an edit replaces only the address that the person saw. */
export function requestOf(draft: ServerDraft): RequestOf<'addUpstream'> {
  const { name, revision } = draft;
  return {
    name,
    ...(draft.transport === 'url' ? urlAddressOf(draft) : commandAddressOf(draft)),
    sessions: draft.sessions || undefined,
    max_sessions: numberOf(draft.max_sessions),
    session_idle_seconds: numberOf(draft.session_idle_seconds),
    pass_roots: draft.pass_roots || undefined,
    team: draft.team === '' ? null : draft.team,
    revision,
    replace: revision !== undefined,
  };
}

/** Stricter than the server's masking: under a name such as `Authorization`, even a short value is masked. */
function maskLine(line: string): string {
  const [, name = '', value = line] = /^(.*?[:：=]\s*)(.*)$/.exec(line) ?? [];
  const typed = value
    .replace(PLACEHOLDER, '')
    .replace(/^(bearer|basic|token)\b/i, '')
    .trim();
  return typed && (CREDENTIAL_NAME.test(name) || looksRandom(typed)) ? name + MASK : line;
}

/** The field takes the names of variables, but a person may type a value, or `NAME=value`. */
const maskVariable = (text: string): string =>
  text.includes('=') || (looksRandom(text) && !/^[A-Z\d_]+$/.test(text)) ? MASK : text;

/** The draft as the browser may store it. The server rejects masked values, so they cannot be sent by mistake. */
export function withoutCredentials(draft: ServerDraft): ServerDraft {
  const storedLines = formatEnv(draft.stored.env).split('\n');
  return {
    ...draft,
    ...maskAddress({ url: draft.url, command: draft.command }),
    headers: linesOf(draft.headers).map(maskLine).join('\n'),
    env: draft.env.replace(/.+/g, (line) => (storedLines.includes(line) ? line : maskLine(line))),
    client_secret: draft.client_secret.replace(PLACEHOLDER, '').trim() ? MASK : draft.client_secret,
    secrets: commaList(draft.secrets).map(maskVariable).join(', '),
  };
}
