// Writes one value in an OpenAPI parameter style.

import type { Placement } from '@/lib/domain/skill/encoding';
import { isObject } from '@/lib/util/json';
import { inHeader, inUrl } from '../templates';

type Escape = (value: unknown) => string;

const DELIMITERS: Record<string, string> = { spaceDelimited: '%20', pipeDelimited: '%7C', tabDelimited: '%09' };
/** `&`, `=`, `+` and `#` stay escaped even so, or a value could add a parameter. */
const RESERVED_IN_QUERY = /%(3A|2F|3F|40|24|2C|3B|5B|5D)/g;

export const isAbsent = (value: unknown): boolean => value === null || value === undefined;

const entriesOf = (value: object): [string, unknown][] => Object.entries(value).filter(([, item]) => !isAbsent(item));

/** A list's items, or an object's keys and values in turn. */
const itemsOf = (value: unknown): unknown[] =>
  isObject(value) ? entriesOf(value).flat() : [value].flat().filter((item) => !isAbsent(item));

function joined(value: unknown, explode: boolean, separator: string, write: Escape): string {
  if (!explode) return itemsOf(value).map(write).join(',');
  const parts = isObject(value)
    ? entriesOf(value).map(([key, item]) => `${write(key)}=${write(item)}`)
    : itemsOf(value).map(write);
  return parts.join(separator);
}

/** As in `filter[price][max]=5` and `expand[0]=owner`. */
function bracketed(name: string, value: unknown, write: Escape): string[] {
  if (typeof value !== 'object' || value === null) return [`${inUrl(name)}=${write(value)}`];
  return entriesOf(value).flatMap(([key, inner]) => bracketed(`${name}[${key}]`, inner, write));
}

/** The escaped `name=value` pairs of a query parameter, a cookie or a form's field. */
export function styledPairs(placement: Placement, value: unknown): string[] {
  const { from, name = from, style = 'form', explode = style === 'form', allow_reserved } = placement;
  if (isAbsent(value)) return [];
  const write: Escape = allow_reserved ? (one) => inUrl(one).replace(RESERVED_IN_QUERY, decodeURIComponent) : inUrl;
  if (style === 'json') return [`${inUrl(name)}=${write(JSON.stringify(value))}`];
  if (style === 'deepObject') return bracketed(name, value, write);
  if (explode && isObject(value))
    return entriesOf(value).flatMap(([key, inner]) => [inner].flat().map((item) => `${inUrl(key)}=${write(item)}`));
  const items = itemsOf(value).map(write);
  const texts = explode || !items.length ? items : [items.join(DELIMITERS[style] ?? ',')];
  return texts.map((text) => `${inUrl(name)}=${text}`);
}

/** The value of one part of a multipart body, which needs no escapes. */
export const delimitedText = ({ style = 'form' }: Placement, value: unknown): string =>
  itemsOf(value).join(decodeURIComponent(DELIMITERS[style] ?? ','));

export function styledPath(placement: Placement, value: unknown): string {
  const { style = 'simple', explode = false, allow_reserved } = placement;
  if (style === 'json') return inUrl(JSON.stringify(value));
  if (style === 'matrix')
    return styledPairs({ ...placement, style: 'form', explode, allow_reserved: false }, value)
      .map((pair) => `;${pair.replace(/=$/, '')}`)
      .join('');
  const write: Escape = allow_reserved ? (one) => inUrl(one).replaceAll('%2F', '/') : inUrl;
  if (style === 'label') return `.${joined(value, explode, '.', write)}`;
  return DELIMITERS[style] ? itemsOf(value).map(write).join(DELIMITERS[style]) : joined(value, explode, ',', write);
}

export function styledHeader(placement: Placement, value: unknown): string {
  const { style = 'simple', explode = false } = placement;
  // A value with no colon is taken as already encoded.
  if (style === 'basic')
    return `Basic ${String(value).includes(':') ? Buffer.from(String(value)).toString('base64') : inHeader(value)}`;
  if (style === 'json')
    return JSON.stringify(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return DELIMITERS[style] ? inHeader(delimitedText(placement, value)) : joined(value, explode, ',', inHeader);
}
