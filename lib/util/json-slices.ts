// Reads and writes JSON a slice at a time. Only the cutting is done here: each slice goes to the built-in functions.
import type { JsonObject } from './json';
import { jsonOf, sizeUpTo } from './large-json';

/** Work that yields wherever it may be interrupted. */
export type Sliced<Result> = Generator<void, Result>;

const SLICE_CHARS = 2 ** 14;
/** What is nested deeper is one slice, however long. */
const MAX_DEPTH = 16;
const [QUOTE, COMMA, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [34, 44, 92, 91, 93, 123, 125];

const notJson = (): Error => new SyntaxError('The text is not JSON.');

function skipSpace(text: string, from: number): number {
  let at = from;
  while (at < text.length && ' \t\n\r'.includes(text.charAt(at))) at++;
  return at;
}

/**
 * Where the slice ends that begins at `from`, inside an array or object. That is a comma or the closing bracket, or else
 * the opening bracket of a first member that is longer than `maxMember`.
 */
function endOfSlice(text: string, from: number, sliceChars: number, maxMember: number): number {
  let [depth, comma, opening] = [0, -1, from];
  for (let at = from; at < text.length; at++) {
    const char = text.charCodeAt(at);
    if (char === QUOTE) {
      for (at++; at < text.length && text.charCodeAt(at) !== QUOTE; at++) if (text.charCodeAt(at) === BACKSLASH) at++;
    } else if (char === OPEN_ARRAY || char === OPEN_OBJECT) {
      if (depth++ === 0) opening = at;
    } else if (char === CLOSE_ARRAY || char === CLOSE_OBJECT) {
      if (depth-- === 0) return at;
    } else if (char === COMMA && depth === 0) {
      if (at - from >= sliceChars) return at;
      comma = at;
    }
    if (depth > 0 && at - opening > maxMember) return comma < 0 ? opening : comma;
  }
  throw notJson();
}

/** Assigning a field named `__proto__` would set the prototype. */
function setField(object: object, key: string, value: unknown): void {
  Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Gives what `parse(text)` gives, and throws if that does, though with another message. */
export function* parseInSlices(
  text: string,
  parse: (text: string) => unknown,
  sliceChars = SLICE_CHARS,
): Sliced<unknown> {
  let at = skipSpace(text, 0);
  const isOpening = (): boolean => text[at] === '[' || text[at] === '{';

  function* readContainer(depth: number): Sliced<unknown> {
    const [open, close] = text[at] === '[' ? '[]' : '{}';
    const container: unknown[] | JsonObject = open === '[' ? [] : {};
    // The slice is parsed at its real depth, since `parse` may limit that.
    const membersIn = (slice: string): object => {
      let value = parse(`${'['.repeat(depth)}${open}${slice}${close}${']'.repeat(depth)}`);
      for (let level = 0; level < depth; level++) value = (value as unknown[])[0];
      return value as object;
    };
    const first = at + 1;
    do {
      const from = at + 1;
      at = endOfSlice(text, from, sliceChars, depth < MAX_DEPTH ? sliceChars : Number.POSITIVE_INFINITY);
      const members = membersIn(text.slice(from, at) + (isOpening() ? 'null' : ''));
      if (isOpening()) {
        setField(members, Object.keys(members)[0] ?? '', yield* readContainer(depth + 1));
      } else if (skipSpace(text, from) === at && (from > first || text[at] === ',')) throw notJson();
      if (Array.isArray(container)) container.push(...(members as unknown[]));
      else for (const [key, value] of Object.entries(members)) setField(container, key, value);
      yield;
    } while (text[at] === ',');
    if (text[at] !== close) throw notJson();
    at = skipSpace(text, at + 1);
    return container;
  }

  if (!isOpening()) return parse(text);
  const value = yield* readContainer(0);
  if (at < text.length) throw notJson();
  return value;
}

const isContainer = (value: unknown): value is object =>
  Array.isArray(value) || (Boolean(value) && Object.getPrototypeOf(value) === Object.prototype);

/** Gives what `jsonOf` gives. */
export function* stringifyInSlices(value: unknown, sliceChars = SLICE_CHARS): Sliced<string> {
  if (!isContainer(value)) return jsonOf(value);
  const keys = Array.isArray(value) ? null : Object.keys(value);
  const length = (keys ?? (value as unknown[])).length;
  const memberAt = (index: number): unknown => (value as JsonObject)[keys?.[index] ?? index];
  const parts: string[] = [];
  let [from, size] = [0, 0];
  function writeUpTo(end: number): void {
    const slice = keys
      ? Object.fromEntries(keys.slice(from, end).map((key, offset) => [key, memberAt(from + offset)]))
      : (value as unknown[]).slice(from, end);
    const members = jsonOf(slice).slice(1, -1);
    if (members) parts.push(members);
    [from, size] = [end, 0];
  }
  for (let index = 0; index < length; index++) {
    const member = memberAt(index);
    const memberSize = sizeUpTo(member, sliceChars);
    size += memberSize;
    if (memberSize > sliceChars && isContainer(member)) {
      writeUpTo(index);
      parts.push((keys ? `${JSON.stringify(keys[index])}:` : '') + (yield* stringifyInSlices(member, sliceChars)));
      from++;
    } else if (size > sliceChars) {
      writeUpTo(index + 1);
      yield;
    }
  }
  writeUpTo(length);
  // `join` would copy the whole text at every level.
  const members = parts.reduce((all, part) => (all ? `${all},${part}` : part), '');
  return keys ? `{${members}}` : `[${members}]`;
}
