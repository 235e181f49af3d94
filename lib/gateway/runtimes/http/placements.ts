// The parts of a request that a skill's `encoding` describes.

import { bodyFormatOf, type Encoding, type Placement } from '@/lib/domain/skill/encoding';
import { textOrJson } from '@/lib/util/json';
import { InvalidArgument } from '../templates';
import { decodeBase64, encodeForm, encodeMultipart } from './forms';
import { isAbsent, styledHeader, styledPairs } from './styles';

export type RequestBody = string | FormData | Uint8Array<ArrayBuffer>;
type Values = ReadonlyMap<string, unknown>;

const nameOf = ({ from, name = from }: Placement): string => name;

/**
 * The pairs of the query or of the cookies. An exploded object brings names of its own, which must not be those of a
 * secret, of another parameter or of the `fixed` pairs.
 */
export function placedPairs({ placements }: Encoding, where: 'query' | 'cookie', values: Values, fixed: string[]) {
  const here = placements.filter((one) => one.in === where);
  const keyOf = (pair: string): string => pair.trim().replace(/=.*/s, '');
  const reserved = new Set([...fixed.map(keyOf), ...here.map((one) => encodeURIComponent(nameOf(one)))]);
  return here.flatMap((one) => {
    const pairs = styledPairs(one, values.get(one.from));
    const clash = pairs.map(keyOf).find((key) => key !== encodeURIComponent(nameOf(one)) && reserved.has(key));
    if (clash)
      throw new InvalidArgument(`${one.from} cannot hold ${decodeURIComponent(clash)}, which is set elsewhere.`);
    return pairs;
  });
}

/** Adds the placed headers and cookies to the template's own. */
export function withPlacedHeaders(encoding: Encoding, values: Values, own: Record<string, string>) {
  const placed = encoding.placements
    .filter((one) => one.in === 'header' && !isAbsent(values.get(one.from)))
    .map((one) => [nameOf(one).toLowerCase(), styledHeader(one, values.get(one.from))]);
  const headers: Record<string, string> = { ...Object.fromEntries(placed), ...own };
  const fixed = headers.cookie?.split(/;\s*/) ?? [];
  const cookies = placedPairs(encoding, 'cookie', values, fixed);
  return cookies.length ? { ...headers, cookie: [...fixed, ...cookies].join('; ') } : headers;
}

/** `rest` are the arguments that have no place of their own. Undefined means that no body is sent. */
export function placedBody(
  { placements, optional_body }: Encoding,
  contentType: string,
  values: Values,
  rest: [string, unknown][],
): RequestBody | undefined {
  const format = bodyFormatOf(contentType);
  const whole = placements.find((one) => one.in === 'body');
  const ofFields = placements.filter((one) => one.in === 'field');
  const placed = ofFields.filter(({ from }) => values.has(from)).map((one) => [nameOf(one), values.get(one.from)]);
  const fields = [...rest, ...placed];
  const content = whole ? values.get(whole.from) : Object.fromEntries(fields);
  if (content === undefined || (optional_body && !whole && !fields.length)) return undefined;
  if (whole?.style === 'base64') return decodeBase64(whole.from, content);

  const byName = new Map(ofFields.map((one) => [nameOf(one), one]));
  if (format === 'form') return encodeForm(content, (name) => byName.get(name) ?? { from: name, in: 'field' });
  if (format === 'multipart') return encodeMultipart(content, byName);
  return format === 'json' ? JSON.stringify(content) : textOrJson(content);
}
