import { z } from 'zod';
import { MASK } from '@/lib/domain/call/mask';
import { isObject } from '@/lib/util/json';
import { type Message, msg } from '@/lib/util/message';
import { zodMessage } from '@/lib/util/zod-errors';
import { encodingSchema } from './encoding';

export const HTTP_METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS'] as const;
export const READ_METHODS = ['GET', 'HEAD', 'OPTIONS'];

const headerNameSchema = z.string().regex(/^[\w-]+$/, zodMessage(msg('field.bad_header_name')));

export const headersSchema = z.record(headerNameSchema, z.coerce.string());

/** The headers of the caller's request that are passed on. An empty list is left out, so that it changes no hash. */
export const forwardHeadersSchema = z
  .array(headerNameSchema.max(128))
  .max(20)
  .optional()
  .overwrite((names) => (names?.length ? names : undefined));

/** Credentials for SkillOps or a proxy, what describes one connection or one body, and what SkillOps itself reads or sends. */
const NEVER_FORWARDED =
  /^(authorization|(set-)?cookie2?|dpop|(proxy|content|skillops|mcp)-.*|connection|keep-alive|te|trailers?|transfer-encoding|upgrade|http2-settings|host|expect|accept-encoding|idempotency-key|last-event-id)$/i;

/** Some servers read `_` in a header's name as `-`. */
const headerKey = (name: string): string => name.toLowerCase().replaceAll('_', '-');

const isForwardable = (name: string): boolean => !NEVER_FORWARDED.test(headerKey(name));

/** An HTTP skill's `remote`, or an MCP server's address. */
export type ForwardingAddress = Pick<HttpRemote, 'headers' | 'forward_headers'>;

/** The names that may be passed on. A caller must not replace a header that the address sets itself. */
export function forwardableNames({ headers, forward_headers = [] }: ForwardingAddress): string[] {
  const own = Object.keys(headers).map(headerKey);
  return forward_headers.filter((name) => isForwardable(name) && !own.includes(headerKey(name)));
}

export function forwardingError(address: ForwardingAddress): Message | null {
  const allowed = forwardableNames(address);
  const header = address.forward_headers?.find((name) => !allowed.includes(name));
  return header ? msg(isForwardable(header) ? 'remote.header_set_twice' : 'remote.never_forwarded', { header }) : null;
}

/** Its texts hold `{name}` for a parameter, a secret or one of `CONTEXT_PLACEHOLDERS`. */
export const httpRemoteSchema = z.strictObject({
  url: z.string().trim().max(2000),
  method: z.string().toUpperCase().pipe(z.enum(HTTP_METHODS)).default('GET'),
  headers: headersSchema.default({}),
  /** By default, the parameters that the URL and headers do not use. */
  body: z.unknown().default(null),
  encoding: encodingSchema.optional(),
  forward_headers: forwardHeadersSchema,
});
export const mcpRemoteSchema = z.strictObject({ server: z.string(), tool: z.string() });

/** Where a skill with no code of its own runs. `elsewhere` is in the agent's own process. */
export const remoteSchema = z.union([z.literal('elsewhere'), httpRemoteSchema, mcpRemoteSchema]);
export type HttpRemote = z.infer<typeof httpRemoteSchema>;
export type Remote = z.infer<typeof remoteSchema>;

/** Null for any other value, since published instruction skills use `remote` for other things. */
export function remoteKind(value: unknown): 'http' | 'mcp' | 'external' | null {
  if (!isObject(value)) return value === 'elsewhere' ? 'external' : null;
  return 'url' in value ? 'http' : 'tool' in value ? 'mcp' : null;
}

export const httpRemoteOf = (remote: Remote | null): HttpRemote | undefined =>
  isObject(remote) && 'url' in remote ? remote : undefined;

export const PLACEHOLDER = /\{([\p{L}_][\p{L}\p{N}_.-]*)\}/gu;

/** What a template may read of the call's context. */
export const CONTEXT_PLACEHOLDERS = ['ctx.user', 'ctx.subject'];

export function placeholdersIn(template: unknown): string[] {
  return Array.from(JSON.stringify(template).matchAll(PLACEHOLDER), ([, name = '']) => name);
}

export const readsContext = (template: unknown): boolean =>
  placeholdersIn(template).some((name) => CONTEXT_PLACEHOLDERS.includes(name));

/** An address that was read back has its credentials masked, and would not work if it were stored again. */
export const containsMask = (address: unknown): boolean => JSON.stringify(address).includes(MASK);
export const MASKED_ADDRESS = msg('remote.masked_credential');

/** Why an HTTP skill cannot be called, or null. A caller's arguments must never choose the host. */
export function httpError(remote: HttpRemote, parameters: string[], secrets: string[]): Message | null {
  const { url, method, headers, body } = remote;
  if (containsMask(remote)) return MASKED_ADDRESS;
  const known = [...parameters, ...secrets, ...CONTEXT_PLACEHOLDERS];
  const unknown = placeholdersIn([url, headers, body]).find((name) => !known.includes(name));
  if (unknown) return msg('remote.unknown_placeholder', { placeholder: `{${unknown}}` });
  const [origin] = /^(https?:\/\/[^/\\?#]+|\{\w+\}(?=[/?]|$))/i.exec(url) ?? [];
  if (!origin || !URL.canParse(origin.replace(/^\{.*/, 'http://secret').replace(PLACEHOLDER, '1')))
    return msg('remote.bad_url');
  const chosen = placeholdersIn(origin).find((name) => !secrets.includes(name));
  if (chosen) return msg('remote.parameter_in_host', { placeholder: `{${chosen}}` });
  return /^(GET|HEAD)$/.test(method) && body !== null ? msg('remote.get_with_body') : forwardingError(remote);
}
