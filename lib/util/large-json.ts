// Tells large values from small ones, and remembers a large value's JSON so that it is written only once.
import { bigintReplacer, type JsonObject } from './json';

/** A value with more JSON than this takes milliseconds to read or write. */
export const LARGE_BYTES = 2 ** 18;

/** About how long a value's JSON is. It stops counting soon after `limit`. */
export function sizeUpTo(value: unknown, limit: number): number {
  if (typeof value === 'string') return value.length + 3;
  if (typeof value !== 'object' || value === null) return 5;
  let size = 3;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && size <= limit; index++) size += sizeUpTo(value[index], limit - size);
    return size;
  }
  for (const key in value) {
    if (size > limit) break;
    size += key.length + 3 + sizeUpTo((value as JsonObject)[key], limit - size);
  }
  return size;
}

export const isLarge = (value: unknown): boolean => sizeUpTo(value, LARGE_BYTES) > LARGE_BYTES;

const written = new WeakMap<object, string>();

/** The value must not be changed afterwards. */
export const rememberJson = (value: object, json: string): void => void written.set(value, json);

export const knownJson = (value: unknown): string | undefined => written.get(value as object);

/** A value's JSON, in which an integer that a double would round is its digits. */
export function jsonOf(value: unknown): string {
  try {
    return knownJson(value) ?? JSON.stringify(value ?? null);
  } catch {
    // A replacer makes writing several times slower, and few values need it.
    return JSON.stringify(value, bigintReplacer);
  }
}

/** As `JSON.stringify`, for an object with several fields, of which this one may have its JSON remembered. */
export function stringifyAround(object: unknown, field: string): string {
  const json = knownJson((object as JsonObject | undefined)?.[field]);
  if (json === undefined) return JSON.stringify(object);
  return `${JSON.stringify({ ...(object as JsonObject), [field]: undefined }).slice(0, -1)},"${field}":${json}}`;
}
