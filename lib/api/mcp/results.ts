import { type CallToolResult, isSpecType, ProtocolError } from '@modelcontextprotocol/server';
import type { McpAnswer } from '@/lib/domain/call/mcp-answer';
import { failed } from '@/lib/domain/call/outcome';
import type { CallError, Envelope } from '@/lib/domain/call/schema';
import type { Definition } from '@/lib/domain/skill/definition';
import { secretMasker } from '@/lib/platform/secrets';
import { combine } from '@/lib/util/collections';
import type { RateLimited } from '@/lib/util/errors';
import { isObject, type JsonObject } from '@/lib/util/json';
import { jsonOf } from '@/lib/util/large-json';

const textContent = (text: string): CallToolResult['content'] => [{ type: 'text', text }];

export function dataResult(given: unknown): CallToolResult {
  const data = secretMasker().hide(given);
  return typeof data === 'string'
    ? { content: textContent(data) }
    : { content: textContent(jsonOf(data)), ...(isObject(data) && { structuredContent: data }) };
}

export const errorResult = (text: string): CallToolResult => ({
  isError: true,
  content: textContent(secretMasker().hide(text)),
});

/** A skill answers with images or other blocks by returning `{content: [...]}`. */
function blocksIn(data: unknown): CallToolResult['content'] | null {
  const content = isObject(data) && Object.keys(data).length === 1 ? data.content : null;
  return Array.isArray(content) && content.length && content.every((block) => isSpecType.ContentBlock(block))
    ? content
    : null;
}

/** The keys of `_meta` that the protocol keeps for itself. Each describes one connection, and is not passed on. */
export const isReservedMeta = (key: string): boolean => /^[a-z\d-]+\.(modelcontextprotocol|mcp)[./]/i.test(key);

/** The `_meta` that a server gave its result. */
export function ownMetaOf({ _meta }: JsonObject): JsonObject | undefined {
  const own = Object.entries(isObject(_meta) ? _meta : {}).filter(([key]) => !isReservedMeta(key));
  return own.length ? Object.fromEntries(own) : undefined;
}

export const describeFailure = ({ code, message, hint }: CallError): string =>
  [`${code}: ${message}`, hint].filter(Boolean).join('\n');

/** A rate limit looks like an `OVERLOADED` call, so that a client needs only one way to wait and try again. */
export function overloadedResult({ message, retryAfterSeconds }: RateLimited): CallToolResult {
  const hint = `Nothing was run. Wait ${retryAfterSeconds} s and call again.`;
  const { error } = failed('OVERLOADED', message, { retryable: true, hint, retry_after_seconds: retryAfterSeconds });
  return { ...errorResult(describeFailure(error)), _meta: { error } };
}

export function throwServerError(mcp: McpAnswer | undefined): void {
  if (!mcp?.error) return;
  const { code, message, data } = mcp.error;
  throw new ProtocolError(code, ...secretMasker().hide([message, data] as const));
}

export interface SkillAnswer {
  envelope: Envelope;
  /** The version that the client was shown. */
  shown?: Definition;
  mcp?: McpAnswer;
}

/** A server's own result, with the envelope's fields added to its `_meta`. */
function serverResult({ envelope: { error }, shown, mcp }: SkillAnswer, facts: JsonObject): CallToolResult | null {
  if (!mcp?.result?.content) return null;
  const result = secretMasker().hide(mcp.result) as CallToolResult;
  const _meta = result._meta ? { ...ownMetaOf(result), ...facts } : facts;
  if (!error) return combine(result, { _meta });
  // An error is masked more strictly. A short secret, such as "text", can then spoil a field that the protocol needs.
  if (!isSpecType.CallToolResult(result)) return null;
  const advice = error.hint && error.hint === shown?.fallback_message ? textContent(error.hint) : [];
  return { ...result, isError: true, content: [...result.content, ...advice], _meta };
}

/** `matchesSchema` is false for a fallback's answer that the listed output schema would make the client throw away. */
export function toToolResult(answer: SkillAnswer, matchesSchema: boolean): CallToolResult {
  const { data, error, ok: _, ...facts } = answer.envelope;
  const server_error = answer.mcp?.error && secretMasker().hide(answer.mcp.error);
  const _meta = Object.assign(facts, { error: error ?? undefined, server_error });
  const own = serverResult(answer, _meta);
  if (error) return own ?? { ...errorResult(describeFailure(error)), _meta };
  if (!matchesSchema)
    return { ...errorResult(`${facts.skill} is unavailable. Its fallback answered: ${JSON.stringify(data)}`), _meta };
  const content = own ? null : blocksIn(data);
  const result = own ?? Object.assign<CallToolResult, object>(content ? { content } : dataResult(data), { _meta });
  // A repeat of an approved call gets the first call's result. A model does not see `_meta`, so the text says so.
  if (facts.approval_id && facts.warnings)
    result.content = [...result.content, ...textContent(facts.warnings.at(-1) ?? '')];
  return result;
}
