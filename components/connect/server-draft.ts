import { commaList, formatHeaders, linesOf, parseHeaders } from '@/components/patterns/parse-text';
import type { RequestOf } from '@/lib/api/contract';
import type { Upstream } from '@/lib/control/sources/mcp/schema';
import { MASK } from '@/lib/domain/call/mask';
import { looksRandom, maskAddress } from '@/lib/domain/skill/credentials';
import { PLACEHOLDER } from '@/lib/domain/skill/remote';

/** An MCP server as it is typed. */
export interface ServerDraft
  extends Record<'name' | 'url' | 'headers' | 'forward_headers' | 'command' | 'secrets', string> {
  transport: 'url' | 'command';
  /** '' stands for no team. */
  team?: string;
  /** Of the server that is being edited; absent for a new one. */
  revision?: string;
}

const CREDENTIAL_HEADER = /auth|key|token|secret|pass|cookie|credential|signature/i;

/** Splits a command line into arguments. Quotes keep spaces, and nothing else is special. */
const splitCommand = (line: string): string[] =>
  Array.from(line.matchAll(/"([^"]*)"|'([^']*)'|(\S+)/g), ([, ...parts]) => parts.join(''));

export const joinCommand = (words: string[] = []): string =>
  words.map((word) => (/\s/.test(word) ? (word.includes('"') ? `'${word}'` : `"${word}"`) : word)).join(' ');

export function toServerDraft(upstream: Partial<Upstream>): ServerDraft {
  const { name = '', url = '', headers = {}, forward_headers = [], command, secrets = [], revision } = upstream;
  return {
    name,
    revision,
    team: upstream.team ?? '',
    transport: command ? 'command' : 'url',
    url,
    headers: formatHeaders(headers),
    forward_headers: forward_headers.join(', '),
    command: joinCommand(command),
    secrets: secrets.join(', '),
  };
}

/** A new server never replaces another, and an edit replaces only the address that the person saw. */
export function requestOf(draft: ServerDraft): RequestOf<'addUpstream'> {
  const { name, revision, transport, url, headers, forward_headers, command, secrets } = draft;
  const address =
    transport === 'url'
      ? { url: url.trim(), headers: parseHeaders(headers), forward_headers: commaList(forward_headers) }
      : { command: splitCommand(command), secrets: commaList(secrets) };
  return { name, ...address, team: draft.team === '' ? null : draft.team, revision, replace: revision !== undefined };
}

/** Stricter than the server's masking: in a header with a name such as `Authorization`, even a short value is masked. */
function maskHeader(line: string): string {
  const [, name = '', value = line] = /^(.*?[:：]\s*)(.*)$/.exec(line) ?? [];
  const typed = value
    .replace(PLACEHOLDER, '')
    .replace(/^(bearer|basic|token)\b/i, '')
    .trim();
  return typed && (CREDENTIAL_HEADER.test(name) || looksRandom(typed)) ? name + MASK : line;
}

/** The field takes the names of variables, but a person may type a value, or `NAME=value`. */
const maskVariable = (text: string): string =>
  text.includes('=') || (looksRandom(text) && !/^[A-Z\d_]+$/.test(text)) ? MASK : text;

/** The draft as the browser may store it. The server rejects masked values, so they cannot be sent by mistake. */
export function withoutCredentials(draft: ServerDraft): ServerDraft {
  return {
    ...draft,
    ...maskAddress({ url: draft.url, command: draft.command }),
    headers: linesOf(draft.headers).map(maskHeader).join('\n'),
    secrets: commaList(draft.secrets).map(maskVariable).join(', '),
  };
}
