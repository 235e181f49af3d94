// Parses a document, and follows references inside it.

import querystring from 'node:querystring';
import { gunzipSync } from 'node:zlib';
import { CORE_SCHEMA, load, mergeTag } from 'js-yaml';
import { MessageError, messageOf, Refusal } from '@/lib/util/errors';
import { isObject, type JsonObject } from '@/lib/util/json';
import { isPointer, pointerKeys } from '@/lib/util/json-pointer';
import { msg } from '@/lib/util/message';
import { decodeUtf8 } from '@/lib/util/parse-json';
import { OPENAPI_LIMITS } from './schema';

const MAX_EXPANDED_CHARS = 4 * OPENAPI_LIMITS.bytes;
const MAX_REFERENCE_CHAIN = 50;

export const objectOf = (value: unknown): JsonObject => (isObject(value) ? value : {});
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
/** YAML reads an unquoted `200` or `true` as something other than text. */
export const textOf = (value: unknown): string => (typeof value === 'object' ? '' : String(value ?? '').trim());

export const isGzip = (bytes: Uint8Array): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b;

/** A quick test, which spares most other files a process. */
export const mayBeOpenApi = (bytes: Buffer): boolean =>
  isGzip(bytes) || bytes.includes('openapi') || bytes.includes('swagger');

export const tooLarge = (): Refusal =>
  new Refusal('too_large', msg('import.file_too_large', { megabytes: OPENAPI_LIMITS.bytes / 2 ** 20 }));

/** About how long a value would be if every YAML alias in it were written out. An alias to itself is endless. */
function expandedLength(value: unknown, known: Map<object, number>): number {
  if (typeof value !== 'object' || value === null) return String(value).length + 1;
  let length = known.get(value);
  if (length !== undefined) return length;
  known.set(value, Number.POSITIVE_INFINITY);
  length = 2;
  for (const [key, inner] of Object.entries(value)) length += key.length + expandedLength(inner, known);
  known.set(value, length);
  return length;
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // YAML also reads JSON with a trailing comma, and its errors name the line.
  }
  const value = load(text, { schema: CORE_SCHEMA.withTags(mergeTag), json: true, maxTotalMergeKeys: 1_000_000 });
  if (expandedLength(value, new Map()) > MAX_EXPANDED_CHARS) throw new Refusal('too_large', msg('openapi.alias_bomb'));
  return value;
}

/** Null if the file is JSON or YAML, but not an OpenAPI document. */
export function parseDocument(bytes: Uint8Array): JsonObject | null {
  let root: JsonObject;
  try {
    const plain = isGzip(bytes) ? gunzipSync(bytes, { maxOutputLength: OPENAPI_LIMITS.bytes }) : bytes;
    root = objectOf(parse(decodeUtf8(plain)));
  } catch (error) {
    if (error instanceof Refusal) throw error;
    if (Object(error).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge();
    const [cause = ''] = messageOf(error).split('\n');
    throw new Refusal('invalid_request', msg('openapi.unreadable', { cause: cause.slice(0, 200) }));
  }
  const version = textOf(root.openapi ?? root.swagger ?? root.swaggerVersion);
  if (!version) return null;
  if (/^[23](\.|$)/.test(version)) return root;
  throw new Refusal('invalid_request', msg('openapi.unknown_version', { version: version.slice(0, 20) }));
}

/** What one `$ref` names. No reference to a file or URL is followed. */
export function targetOf(root: JsonObject, ref: string): unknown {
  const shown = ref.slice(0, 200);
  if (!ref.startsWith('#')) throw new MessageError(msg('openapi.external_reference', { ref: shown }));
  const child = (node: unknown, key: string): unknown => (Object.hasOwn(Object(node), key) ? Object(node)[key] : null);
  // Many documents leave a `%` unescaped, which `decodeURIComponent` would refuse.
  const target = isPointer(ref) ? pointerKeys(querystring.unescape(ref)).reduce(child, root) : null;
  if (isObject(target) || typeof target === 'boolean') return target;
  throw new MessageError(msg('openapi.broken_reference', { ref: shown }));
}

/** A path item, parameter, body, response or security scheme, with its references followed. */
export function resolve(root: JsonObject, value: unknown): JsonObject {
  let node = objectOf(value);
  for (let step = 0; typeof node.$ref === 'string'; step++) {
    const { $ref, ...own } = node;
    if (step === MAX_REFERENCE_CHAIN) throw new MessageError(msg('openapi.broken_reference', { ref: $ref }));
    node = { ...objectOf(targetOf(root, $ref)), ...own };
  }
  return node;
}
