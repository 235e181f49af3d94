import { type HttpRemote, PLACEHOLDER, placeholdersIn } from '@/lib/domain/skill/remote';
import { isObject, type JsonObject, textOrJson } from '@/lib/util/json';
import { inHeader, inUrl } from '../templates';

/** An argument that cannot stand where the template puts it. */
export class InvalidPathArgument extends Error {}

const pairsOf = (name: string, value: unknown): string[] =>
  [value].flat().flatMap((item) => (item === null ? [] : `${inUrl(name)}=${inUrl(item)}`));

/** Fills a template in. Whatever an argument holds, it stays one path segment, query value, header value or JSON value. */
export function buildHttpRequest(
  { url, method, headers, body }: HttpRemote,
  input: JsonObject,
  /** Secrets and the call's context. No argument can replace them. */
  trusted: Record<string, string | null>,
): { url: string; method: string; headers: Record<string, string>; body?: string } {
  const values = new Map<string, unknown>([...Object.entries(input), ...Object.entries(trusted)]);
  const isGiven = (template: string): boolean =>
    placeholdersIn(template).every((name) => (values.get(name) ?? null) !== null);
  const fill = (template: string, encode: (value: unknown) => string): string =>
    template.replace(PLACEHOLDER, (_, name) => encode(values.get(name) ?? ''));

  function segmentOf(template: string): string {
    const segment = fill(template, inUrl);
    if (segment === template || !/^(\.|%2e){0,2}$/i.test(segment)) return segment;
    throw new InvalidPathArgument(`${placeholdersIn(template)} is part of a path, so it cannot be empty, "." or "..".`);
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
  const written = query.split('&').filter(Boolean);
  const fixed = new URLSearchParams(query);
  const pairs = [
    ...written.filter(isGiven).map((pair) => fill(pair, inUrl)),
    ...(hasBody ? [] : rest.filter(([name]) => !fixed.has(name)).flatMap(([name, value]) => pairsOf(name, value))),
  ];
  return {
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
    },
    body: hasBody ? JSON.stringify(body === null ? Object.fromEntries(rest) : jsonOf(body)) : undefined,
  };
}
