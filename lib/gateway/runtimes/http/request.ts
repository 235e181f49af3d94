import { type HttpRemote, PLACEHOLDER, placeholdersIn } from '@/lib/domain/skill/remote';
import { isObject, type JsonObject, textOrJson } from '@/lib/util/json';
import { InvalidArgument, inHeader, inUrl } from '../templates';
import { encodeForm, encodeMultipart } from './forms';

const pairsOf = (name: string, value: unknown): string[] =>
  [value].flat().flatMap((item) => (item === null ? [] : `${inUrl(name)}=${inUrl(item)}`));

/** Fills a template in. Whatever an argument holds, it stays one path segment, query value, header value or value in the body. */
export function buildHttpRequest(
  { url, method, headers, body }: HttpRemote,
  input: JsonObject,
  /** Secrets and the call's context. No argument can replace them. */
  trusted: Record<string, string | null>,
): { url: string; method: string; headers: Record<string, string>; body?: string | FormData } {
  const values = new Map<string, unknown>([...Object.entries(input), ...Object.entries(trusted)]);
  const isGiven = (template: string): boolean =>
    placeholdersIn(template).every((name) => (values.get(name) ?? null) !== null);
  const fill = (template: string, encode: (value: unknown) => string): string =>
    template.replace(PLACEHOLDER, (_, name) => encode(values.get(name) ?? ''));
  const fillPairs = (template: string): string[] =>
    template
      .split('&')
      .filter((pair) => pair && isGiven(pair))
      .map((pair) => fill(pair, inUrl));

  function segmentOf(template: string): string {
    const segment = fill(template, inUrl);
    if (segment === template || !/^(\.|%2e){0,2}$/i.test(segment)) return segment;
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
  const used = placeholdersIn([url, headers, body]);
  const rest = body === null ? Object.entries(input).filter(([name]) => !used.includes(name)) : [];
  const hasBody = body !== null || !['GET', 'DELETE'].includes(method);
  const fixed = new URLSearchParams(query);
  const pairs = [
    ...fillPairs(query),
    ...(hasBody ? [] : rest.filter(([name]) => !fixed.has(name)).flatMap(([name, value]) => pairsOf(name, value))),
  ];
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
  if (!hasBody) return request;

  const content = body === null ? Object.fromEntries(rest) : jsonOf(body);
  const { 'content-type': type = '', ...otherHeaders } = request.headers;
  // `fetch` writes this header itself, with the boundary that it chose.
  if (/^\s*multipart\/form-data\b/i.test(type))
    return { ...request, headers: otherHeaders, body: encodeMultipart(content) };
  if (!/^\s*application\/x-www-form-urlencoded\b/i.test(type)) return { ...request, body: JSON.stringify(content) };
  const isWrittenAsPairs = typeof body === 'string' && body.includes('=');
  return { ...request, body: isWrittenAsPairs ? fillPairs(body).join('&') : encodeForm(content) };
}
