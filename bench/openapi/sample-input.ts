import { requiredOf } from '@/lib/domain/skill/parameters';
import { isObject, type JsonObject } from '@/lib/util/json';
import { resolveRef } from '@/lib/util/json-pointer';

/** Optional fields are filled in down to this level. */
const FULL_DEPTH = 3;
const MAX_DEPTH = 12;
const BY_FORMAT: Record<string, string> = {
  date: '2026-01-31',
  'date-time': '2026-01-31T10:00:00Z',
  time: '10:00:00Z',
  email: 'a+b@example.com',
  uri: 'https://example.com/a?b=c&d',
  url: 'https://example.com/a',
  uuid: '123e4567-e89b-42d3-a456-426614174000',
  byte: 'aGk=',
  ipv4: '192.0.2.1',
  hostname: 'example.com',
};

/** A simple pattern, written out: `^AC[0-9a-f]{32}$` gives AC and 32 zeros. */
const fromPattern = (pattern: string): string =>
  pattern
    .replace(/\(([^()|]*)(\|[^()]*)?\)/g, '$1')
    .replace(/\[\\?(.)[^\]]*\]/g, '$1')
    .replace(/\\d/g, '1')
    .replace(/(.)\{(\d+)(,\d*)?\}/g, (_, one, count) => one.repeat(Number(count)))
    .replace(/[\^$+*?\\]/g, '');

function textFor({ format, pattern, minLength = 0, maxLength = 100, description }: JsonObject, isPlain: boolean) {
  if (typeof pattern === 'string') return fromPattern(pattern);
  if (/in base64/.test(String(description))) return 'aGk=';
  const text = isPlain ? 'abc' : 'a&b=c +é';
  return BY_FORMAT[String(format)] ?? text.padEnd(Number(minLength), 'x').slice(0, Number(maxLength));
}

/** An input that is likely to fit a skill's parameters. Texts hold characters that need escapes, except in `plain` fields. */
export function sampleInput(root: JsonObject, isFull: boolean, plain: string[]): unknown {
  function sample(given: unknown, depth: number, isPlain: boolean): unknown {
    const own = isObject(given) ? given : {};
    if (depth > MAX_DEPTH) return null;
    if (typeof own.$ref === 'string') return sample(resolveRef(own.$ref, root), depth, isPlain);
    const { anyOf, ...schema } = own;
    if (Array.isArray(anyOf) && !schema.properties) return sample({ ...schema, ...anyOf[0] }, depth + 1, isPlain);
    if (Array.isArray(schema.enum)) return schema.enum[0];
    const [type = schema.properties ? 'object' : schema.items ? 'array' : 'string'] = [schema.type ?? []].flat();
    if (type === 'null') return null;
    if (type === 'boolean') return true;
    if (type === 'integer' || type === 'number')
      return schema.minimum ?? Math.min(Number(schema.exclusiveMinimum ?? 0) + 1, Number(schema.maximum ?? 1e9));
    if (type === 'array') {
      const length = Math.max(Number(schema.minItems ?? 0), schema.uniqueItems || schema.maxItems === 1 ? 1 : 2);
      return Array.from({ length: depth > FULL_DEPTH ? Number(schema.minItems ?? 0) : length }, () =>
        sample(schema.items, depth + 1, isPlain),
      );
    }
    if (type !== 'object') return textFor(schema, isPlain);
    const properties = Object(schema.properties);
    const required = [...requiredOf(schema), ...requiredOf(Object(anyOf)[0])].map(String);
    const isFile = 'filename' in properties && 'base64' in properties;
    const names = isFull && depth < FULL_DEPTH && !isFile ? [...Object.keys(properties), ...required] : required;
    return Object.fromEntries(
      names.map((name) => [name, sample(properties[name], depth + 1, isPlain || (!depth && plain.includes(name)))]),
    );
  }
  return sample(root, 0, false);
}
