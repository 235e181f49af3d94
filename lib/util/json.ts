import { z } from 'zod';

export type JsonObject = Record<string, unknown>;

export const jsonObject = z.record(z.string(), z.unknown());

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A deep copy of what JSON can hold. It is several times faster than `structuredClone`. */
export function copyJson<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(copyJson) as Value;
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype)
    return typeof value === 'object' ? structuredClone(value) : value;
  const copy: JsonObject = { ...value };
  for (const key in copy) if (typeof copy[key] === 'object') copy[key] = copyJson(copy[key]);
  return copy as Value;
}

/** For `JSON.stringify`: an integer that a double would round becomes its digits. */
export const bigintReplacer = (_: string, value: unknown): unknown =>
  typeof value === 'bigint' ? String(value) : value;

export const textOrJson = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));

/** Gives `fallback` if the text is not JSON. */
export function tryParseJson(text: string | Buffer, fallback?: unknown): unknown {
  try {
    return JSON.parse(text.toString());
  } catch {
    return fallback;
  }
}
