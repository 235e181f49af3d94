// Integers that a double would round. The MCP SDK reads and writes messages with `JSON`, so such an integer passes
// through it as a marked string, and is a number again on the wire.

import { randomUUID } from 'node:crypto';
import { isObject } from './json';

/** It starts with a noncharacter, which no real text holds. It is fixed, because marked answers are stored. */
const MARK = '\uFDD0int:';
/** For what is sent to a server. A caller cannot guess it, so a string that passed validation stays a string. */
const ARGUMENT_MARK = `${randomUUID()}:`;

const MARKED = new RegExp(`^${MARK}-?\\d+$`);
const QUOTED = new RegExp(`(?<!\\\\)"${MARK}(-?[1-9]\\d*)"(?!:)`, 'g');
const QUOTED_ARGUMENT = new RegExp(`"${ARGUMENT_MARK}(-?\\d+)"`, 'g');
const TOKEN = /\\.|"|-?\d[\d.eE+-]*/g;

/** A quick look at JSON text, which is false only if it has no long integer. */
export const mayHoldLongInteger = (json: string): boolean => /[:,[\s]-?\d{16}/.test(json);

/** Turns each long integer of JSON text into a marked string. */
export function markInJson(json: string): string {
  let isInString = false;
  return json.replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    const isLong = !isInString && /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token));
    return isLong ? `"${MARK}${token}"` : token;
  });
}

export const unmarkInJson = (json: string): string => json.replace(QUOTED, '$1');

const digitsOf = (value: unknown): string | null =>
  typeof value === 'bigint'
    ? String(value)
    : typeof value === 'string' && MARKED.test(value)
      ? value.slice(MARK.length)
      : null;

/** Whether a value holds a `bigint` or a marked string. */
export const hasLongInteger = (value: unknown): boolean =>
  typeof value === 'object' && value !== null ? Object.values(value).some(hasLongInteger) : digitsOf(value) !== null;

/** The value itself if it has no long integer, and otherwise a copy in which each is replaced. */
export function mapLongIntegers<Value>(whole: Value, replace: (digits: string) => unknown): Value {
  function visit(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(visit);
    if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, visit(inner)]));
    const digits = digitsOf(value);
    return digits === null ? value : replace(digits);
  }
  return hasLongInteger(whole) ? (visit(whole) as Value) : whole;
}

/** For checks against a schema, which know only doubles. */
export const roundLongIntegers = <Value>(value: Value): Value => mapLongIntegers(value, Number);

export const markArguments = <Value>(value: Value): Value => mapLongIntegers(value, (digits) => ARGUMENT_MARK + digits);

export const unmarkArguments = (json: string): string =>
  json.includes(ARGUMENT_MARK) ? json.replace(QUOTED_ARGUMENT, '$1') : json;
