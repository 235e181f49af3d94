import { type CallToolResult, isSpecType } from '@modelcontextprotocol/server';
import type { Envelope } from '@/lib/domain/call/schema';
import { secretMasker } from '@/lib/platform/secrets';
import { isObject } from '@/lib/util/json';

const textContent = (text: string): CallToolResult['content'] => [{ type: 'text', text }];

export function dataResult(given: unknown): CallToolResult {
  const data = secretMasker().hide(given);
  return typeof data === 'string'
    ? { content: textContent(data) }
    : { content: textContent(JSON.stringify(data)), ...(isObject(data) && { structuredContent: data }) };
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

/** `matchesSchema` is false for a fallback's answer that the listed output schema would make the client throw away. */
export function toToolResult({ data, error, ok: _, ...facts }: Envelope, matchesSchema: boolean): CallToolResult {
  const _meta = { ...facts, error: error ?? undefined };
  if (error)
    return { ...errorResult([`${error.code}: ${error.message}`, error.hint].filter(Boolean).join('\n')), _meta };
  if (!matchesSchema)
    return { ...errorResult(`${facts.skill} is unavailable. Its fallback answered: ${JSON.stringify(data)}`), _meta };
  const content = blocksIn(data);
  const result = { ...(content ? { content } : dataResult(data)), _meta };
  // A model does not see `_meta`, and must not take an earlier call's result for a second run.
  if (facts.approval_id && facts.warnings)
    result.content = [...result.content, ...textContent(facts.warnings.at(-1) ?? '')];
  return result;
}
