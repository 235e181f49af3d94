import { isObject, type JsonObject, textOrJson } from '@/lib/util/json';
import { InvalidArgument, inUrl } from '../templates';

const FILE_KEYS = ['filename', 'content_type', 'text', 'base64'];

const isAbsent = (value: unknown): boolean => value === null || value === undefined;

function fieldsOf(body: unknown): [string, unknown][] {
  if (isAbsent(body)) return [];
  if (isObject(body)) return Object.entries(body);
  throw new Error('The body of a form must be an object.');
}

/** A list of plain values repeats its name. Anything deeper is named with brackets, as in `items[0][sku]`. */
function pairsOf(name: string, value: unknown): string[] {
  if (isAbsent(value)) return [];
  if (typeof value !== 'object') return [`${inUrl(name)}=${inUrl(value)}`];
  const repeats = Array.isArray(value) && value.every((item) => isAbsent(item) || typeof item !== 'object');
  return Object.entries(value as object).flatMap(([key, inner]) => pairsOf(repeats ? name : `${name}[${key}]`, inner));
}

export const encodeForm = (body: unknown): string =>
  fieldsOf(body)
    .flatMap(([name, value]) => pairsOf(name, value))
    .join('&');

const isFile = (value: JsonObject): boolean =>
  'filename' in value &&
  ('text' in value || 'base64' in value) &&
  Object.keys(value).every((key) => FILE_KEYS.includes(key));

/** `Buffer` skips what it cannot read, and the service would get a damaged file. */
function decodeBase64(name: string, value: unknown): Uint8Array<ArrayBuffer> {
  const digits = typeof value === 'string' ? value.replace(/\s/g, '').replace(/==?$/, '') : '?';
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1)
    throw new InvalidArgument(`The content of the file ${name} is not valid base64.`);
  return Buffer.from(digits, 'base64');
}

function appendFile(form: FormData, name: string, { filename, content_type, text, base64 }: JsonObject): void {
  if (isAbsent(text) && isAbsent(base64)) return;
  if (!isAbsent(text) && !isAbsent(base64))
    throw new InvalidArgument(`The file ${name} has both text and base64. Give only one of them.`);
  const [content, usualType] = isAbsent(text)
    ? [decodeBase64(name, base64), 'application/octet-stream']
    : [textOrJson(text), 'text/plain; charset=utf-8'];
  form.append(name, new Blob([content], { type: String(content_type || usualType) }), String(filename || name));
}

/** A list is one part for each item. An object is a file if it has a file's keys, and otherwise a JSON part. */
export function encodeMultipart(body: unknown): FormData {
  const form = new FormData();
  for (const [name, value] of fieldsOf(body))
    for (const item of [value].flat()) {
      if (isAbsent(item)) continue;
      if (typeof item !== 'object') form.append(name, String(item));
      else if (isObject(item) && isFile(item)) appendFile(form, name, item);
      // With an empty file name, the part is sent as a field that has a type.
      else form.append(name, new Blob([JSON.stringify(item)], { type: 'application/json' }), '');
    }
  return form;
}
