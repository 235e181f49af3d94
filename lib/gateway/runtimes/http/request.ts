import { bodyFormatOf } from '@/lib/domain/skill/encoding';
import { type HttpRemote, PLACEHOLDER, placeholdersIn, READ_METHODS } from '@/lib/domain/skill/remote';
import { isObject, type JsonObject, textOrJson } from '@/lib/util/json';
import { InvalidArgument, inHeader, inUrl } from '../templates';
import { encodeForm, encodeMultipart } from './forms';
import { placedBody, placedPairs, type RequestBody, withPlacedHeaders } from './placements';
import { styledPath } from './styles';

const pairsOf = (name: string, value: unknown): string[] =>
  [value].flat().flatMap((item) => (item === null ? [] : `${inUrl(name)}=${inUrl(item)}`));

/** Fills a template in. Whatever an argument holds, it stays one path segment, query value, header value or value in the body. */
export function buildHttpRequest(
  { url, method, headers, body, encoding }: HttpRemote,
  input: JsonObject,
  /** Secrets and the call's context. No argument can replace them. */
  trusted: Record<string, string | null>,
): { url: string; method: string; headers: Record<string, string>; body?: RequestBody } {
  const values = new Map<string, unknown>([...Object.entries(input), ...Object.entries(trusted)]);
  const isGiven = (template: string): boolean =>
    placeholdersIn(template).every((name) => (values.get(name) ?? null) !== null);
  const fill = (template: string, encode: (value: unknown, name: string) => string): string =>
    template.replace(PLACEHOLDER, (_, name) => encode(values.get(name) ?? '', name));
  const fillPairs = (template: string): string[] =>
    template
      .split('&')
      .filter((pair) => pair && isGiven(pair))
      .map((pair) => fill(pair, inUrl));

  function inPath(value: unknown, name: string): string {
    const placement = encoding?.placements.find((one) => one.in === 'path' && one.from === name);
    return placement ? styledPath(placement, value) : inUrl(value);
  }
  function segmentOf(template: string): string {
    const segment = fill(template, inPath);
    // Only `allow_reserved` lets a value hold a slash.
    if (segment === template || !/(^|\/)(\.|%2e){0,2}(\/|$)/i.test(segment)) return segment;
    throw new InvalidArgument(`${placeholdersIn(template)} is part of a path, so it cannot be empty, "." or "..".`);
  }
  function jsonOf(template: unknown): unknown {
    if (Array.isArray(template)) return template.map(jsonOf);
    if (isObject(template))
      return Object.fromEntries(Object.entries(template).map(([key, inner]) => [key, jsonOf(inner)]));
    if (typeof template !== 'string') return template;
    const [name] = placeholdersIn(template);
    return name && template === `{${name}}` ? values.get(name) : fill(template, textOrJson);
  }

  const [, origin = '', path = '', query = ''] = /^(\w+:\/\/[^/?#]+|[^/?#]+)([^?#]*)\??([^#]*)/.exec(url) ?? [];
  const used = [...placeholdersIn([url, headers, body]), ...(encoding?.placements.map(({ from }) => from) ?? [])];
  const rest = body === null ? Object.entries(input).filter(([name]) => !used.includes(name)) : [];
  const hasBody =
    body !== null ||
    (encoding
      ? Object.keys(headers).some((name) => name.toLowerCase() === 'content-type')
      : method !== 'DELETE' && !READ_METHODS.includes(method));
  const fixed = new URLSearchParams(query);
  const pairs = [
    ...fillPairs(query),
    ...(hasBody ? [] : rest.filter(([name]) => !fixed.has(name)).flatMap(([name, value]) => pairsOf(name, value))),
  ];
  if (encoding) pairs.push(...placedPairs(encoding, 'query', values, pairs));
  const request = {
    method,
    url:
      fill(origin, textOrJson).replace(/\/+$/, '') +
      path.split('/').map(segmentOf).join('/') +
      (pairs.length ? `?${pairs.join('&')}` : ''),
    headers: {
      ...(hasBody && { 'content-type': 'application/json' }),
      ...Object.fromEntries(
        Object.entries(headers)
          .filter(([, template]) => isGiven(template))
          .map(([name, template]) => [name.toLowerCase(), fill(template, inHeader)]),
      ),
    } as Record<string, string>,
  };
  if (encoding) request.headers = withPlacedHeaders(encoding, values, request.headers);
  if (!hasBody) return request;

  const { 'content-type': type = '', ...otherHeaders } = request.headers;
  function bodyOf(): RequestBody | undefined {
    if (encoding && body === null) return placedBody(encoding, type, values, rest);
    const content = body === null ? Object.fromEntries(rest) : jsonOf(body);
    const format = bodyFormatOf(type);
    if (format === 'multipart') return encodeMultipart(content);
    if (format !== 'form') return JSON.stringify(content);
    return typeof body === 'string' && body.includes('=') ? fillPairs(body).join('&') : encodeForm(content);
  }
  const sent = bodyOf();
  // For a multipart body, `fetch` writes the type itself, with the boundary that it chose.
  const keepsType = sent !== undefined && !(sent instanceof FormData);
  return { ...request, headers: keepsType ? request.headers : otherHeaders, body: sent };
}
