import type { Placement } from '@/lib/domain/skill/encoding';
import { isObject, type JsonObject, textOrJson } from '@/lib/util/json';
import { InvalidArgument, inUrl } from '../templates';
import { delimitedText, isAbsent, styledPairs } from './styles';

const FILE_KEYS = ['filename', 'content_type', 'text', 'base64'];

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

/** In OpenAPI, an object in a field that names no style is sent as JSON. */
function placedPairsOf(placement: Placement, value: unknown): string[] {
  const hasStyle = placement.style !== undefined || placement.explode !== undefined;
  return styledPairs(placement, hasStyle ? value : [value].flat());
}

export const encodeForm = (body: unknown, placementOf?: (name: string) => Placement): string =>
  fieldsOf(body)
    .flatMap(([name, value]) => (placementOf ? placedPairsOf(placementOf(name), value) : pairsOf(name, value)))
    .join('&');

const isFile = (value: JsonObject): boolean =>
  'filename' in value &&
  ('text' in value || 'base64' in value) &&
  Object.keys(value).every((key) => FILE_KEYS.includes(key));

/** `Buffer` skips what it cannot read, and the service would get a damaged file. */
export function decodeBase64(name: string, value: unknown): Uint8Array<ArrayBuffer> {
  const digits = typeof value === 'string' ? value.replace(/\s/g, '').replace(/==?$/, '') : '?';
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1)
    throw new InvalidArgument(`The content of the file ${name} is not valid base64.`);
  return Buffer.from(digits, 'base64');
}

function appendFile(form: FormData, name: string, file: JsonObject, declaredType?: string): void {
  const { filename, content_type, text, base64 } = file;
  if (isAbsent(text) && isAbsent(base64)) return;
  if (!isAbsent(text) && !isAbsent(base64))
    throw new InvalidArgument(`The file ${name} has both text and base64. Give only one of them.`);
  const [content, usualType] = isAbsent(text)
    ? [decodeBase64(name, base64), 'application/octet-stream']
    : [textOrJson(text), 'text/plain; charset=utf-8'];
  form.append(
    name,
    new Blob([content], { type: String(content_type || declaredType || usualType) }),
    String(filename || name),
  );
}

/** A list is one part for each item. An object is a file if it has a file's keys, and otherwise a JSON part. */
export function encodeMultipart(body: unknown, placements?: ReadonlyMap<string, Placement>): FormData {
  const form = new FormData();
  // With an empty file name, the part is sent as a field that has a type.
  const appendTyped = (name: string, text: string, type: string) => form.append(name, new Blob([text], { type }), '');
  const holdsFile = ([, value]: [string, unknown]) =>
    Number([value].flat().some((one) => isObject(one) && isFile(one)));
  const fields = fieldsOf(body);
  // A service that streams an upload needs the other fields before the file.
  if (placements) fields.sort((a, b) => holdsFile(a) - holdsFile(b));
  for (const [name, value] of fields) {
    if (isAbsent(value)) continue;
    const placement = placements?.get(name);
    const type = placement?.content_type;
    if (placement?.style === 'json') appendTyped(name, JSON.stringify(value), type ?? 'application/json');
    else if (placement?.explode === false) form.append(name, delimitedText(placement, value));
    else
      for (const item of [value].flat().filter((one) => !isAbsent(one))) {
        if (isObject(item) && isFile(item)) appendFile(form, name, item, type);
        else if (typeof item === 'object') appendTyped(name, JSON.stringify(item), type ?? 'application/json');
        else if (type) appendTyped(name, String(item), type);
        else form.append(name, String(item));
      }
  }
  return form;
}
