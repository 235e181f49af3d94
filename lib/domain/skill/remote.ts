import { z } from 'zod';
import { MASK } from '@/lib/domain/call/mask';
import { isObject } from '@/lib/util/json';
import { type Message, msg } from '@/lib/util/message';
import { zodMessage } from '@/lib/util/zod-errors';

export const HTTP_METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;

export const headersSchema = z.record(
  z.string().regex(/^[\w-]+$/, zodMessage(msg('field.bad_header_name'))),
  z.coerce.string(),
);

/** Its texts hold `{name}` for a parameter, a secret or one of `CONTEXT_PLACEHOLDERS`. */
export const httpRemoteSchema = z.strictObject({
  url: z.string().trim().max(2000),
  method: z.string().toUpperCase().pipe(z.enum(HTTP_METHODS)).default('GET'),
  headers: headersSchema.default({}),
  /** By default, the parameters that the URL and headers do not use. */
  body: z.unknown().default(null),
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
  return method === 'GET' && body !== null ? msg('remote.get_with_body') : null;
}
