import { isObject, type JsonObject } from '@/lib/util/json';

export const hasOnly = (value: unknown, keys: string[]): value is JsonObject =>
  isObject(value) && Object.keys(value).every((key) => keys.includes(key));

/** The MCP SDK copies such an object as it parses it, and leaves out a key `__proto__`. */
export const isOptionalRecord = (value: unknown): boolean =>
  value === undefined || (isObject(value) && !Object.hasOwn(value, '__proto__'));

const isText = (block: unknown): boolean =>
  hasOnly(block, ['type', 'text']) && block.type === 'text' && typeof block.text === 'string';

/** A tool's result with only text and objects, which is valid as it stands in every era of MCP. */
export const isPlainResult = (result: unknown): result is JsonObject & { _meta?: JsonObject } =>
  hasOnly(result, ['content', 'structuredContent', 'isError', '_meta']) &&
  Array.isArray(result.content) &&
  result.content.every(isText) &&
  isOptionalRecord(result.structuredContent) &&
  isOptionalRecord(result._meta) &&
  (result.isError === undefined || typeof result.isError === 'boolean');
