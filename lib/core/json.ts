import { z } from 'zod';

export type JsonObject = Record<string, unknown>;

export const jsonObject = z.record(z.string(), z.unknown());

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
