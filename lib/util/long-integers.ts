// Integers that a double would round. The MCP SDK reads and writes messages with `JSON`, so such an integer passes
// through it as a marked string, and is a number again on the wire. In a caller's arguments it is a `bigint`.

import { randomUUID } from 'node:crypto';
import { isObject } from './json';

/** Marked answers are stored, so this must not change. A server's text that looks marked gets one more in front. */
const ESCAPE = '\uFDD0';
const MARK = `${ESCAPE}int:`;
/** For what is sent to a server. A caller cannot guess it, so a string that passed validation stays a string. */
const ARGUMENT_MARK = `${randomUUID()}:`;

const MARKED = new RegExp(`^${ESCAPE}+int:-?\\d+$`);
/** A value in JSON text that looks marked. A server may have written the character as an escape. */
const IMITATION = /(?<!\\)"((?:\uFDD0|\\u[fF][dD]{2}0)+int:-?\d+)"(?!\s*:)/g;
const QUOTED = new RegExp(`(?<!\\\\)"${ESCAPE}(${ESCAPE}*)int:(-?\\d+)"(?!:)`, 'g');
const QUOTED_ARGUMENT = new RegExp(`"${ARGUMENT_MARK}(-?\\d+)"`, 'g');
const TOKEN = /\\.|"|-?\d[\d.eE+-]*/g;

/** A quick look at JSON text, which is false only if `markInJson` would change nothing. */
export const mayHoldLongInteger = (json: string): boolean => /[:,[\s]-?\d{16}|int:-?\d+"/.test(json);

/** Turns each long integer of JSON text into a marked string. */
export function markInJson(json: string): string {
  let isInString = false;
  return json.replace(IMITATION, `"${ESCAPE}$1"`).replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    const isLong = !isInString && /^-?[1-9]\d{15,}$/.test(token) && !Number.isSafeInteger(Number(token));
    return isLong ? `"${MARK}${token}"` : token;
  });
}

export const unmarkInJson = (json: string): string =>
  json.replace(QUOTED, (_, escapes, digits) => (escapes ? `"${escapes}int:${digits}"` : digits));

const isMarked = (value: unknown): value is string => typeof value === 'string' && MARKED.test(value);
const isBigint = (value: unknown): value is bigint => typeof value === 'bigint';

const holds = (value: unknown, isFound: (part: unknown) => boolean): boolean =>
  typeof value === 'object' && value !== null
    ? Object.values(value).some((inner) => holds(inner, isFound))
    : isFound(value);

/** The value itself if no part is found in it, and otherwise a copy in which each is replaced. */
function replaceIn<Value, Part>(
  whole: Value,
  isFound: (part: unknown) => part is Part,
  replace: (part: Part) => unknown,
): Value {
  function visit(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(visit);
    if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, visit(inner)]));
    return isFound(value) ? replace(value) : value;
  }
  return holds(whole, isFound) ? (visit(whole) as Value) : whole;
}

/** Whether a server's answer holds something for `unmarkInJson`. */
export const hasMarks = (answer: unknown): boolean => holds(answer, isMarked);

/** The digits of a marked integer, or null for any other value. */
export const digitsOf = (value: unknown): string | null =>
  isMarked(value) && value.startsWith(MARK) ? value.slice(MARK.length) : null;

/** A server's answer with no marks left, so it must be done once only. Checks against a schema use `Number`. */
export const unmarkAnswer = <Value>(answer: Value, replace: (digits: string) => unknown): Value =>
  replaceIn(answer, isMarked, (text) => {
    const digits = digitsOf(text);
    return digits === null ? text.slice(ESCAPE.length) : replace(digits);
  });

/** For checks against a schema, which know only doubles. */
export const roundArguments = <Value>(input: Value): Value => replaceIn(input, isBigint, Number);

export const markArguments = <Value>(input: Value): Value => replaceIn(input, isBigint, (n) => ARGUMENT_MARK + n);

export const unmarkArguments = (json: string): string =>
  json.includes(ARGUMENT_MARK) ? json.replace(QUOTED_ARGUMENT, '$1') : json;
