// Lists a document's operations.

import { sha256 } from '@/lib/domain/skill/digest';
import { isObject, type JsonObject } from '@/lib/util/json';
import type { Message } from '@/lib/util/message';
import { reasonOf } from '@/lib/util/reasons';
import { listOf, objectOf, resolve, textOf } from './document';
import { isBaseUrl } from './schema';
import { fromSwagger, isSwagger, serversFromSwagger } from './swagger';

const METHOD = /^(get|put|post|delete|patch|head|options|trace|query)$/i;
const MAX_NAME = 128;

export interface DocumentOperation {
  id: string;
  method: string;
  path: string;
  /** The first of its servers that has a whole address. */
  server: string | null;
  /** The operation as the document has it. */
  source: JsonObject;
  pathItem: JsonObject;
  /** Set if its path could not be read. */
  fault?: Message;
}

/** A skill's name for any text. */
export function skillNameOf(text: string): string {
  const words = text.normalize('NFC').replace(/[^\p{L}\p{N}_.-]+/gu, ' ');
  const name = words.replace(/^[ _.-]+| $/g, '').replaceAll(' ', '_') || 'operation';
  return name.length > MAX_NAME ? `${name.slice(0, MAX_NAME - 9).toWellFormed()}_${sha256(text).slice(0, 8)}` : name;
}

function serverOf(servers: unknown[], documentUrl: string | undefined): string | null {
  const urls = (servers.length ? servers : [{ url: '/' }]).map(objectOf).map(({ url, variables }) => {
    const filled = textOf(url).replace(/\{([^{}]*)\}/g, (whole, name) => {
      const variable = objectOf(objectOf(variables)[name]);
      return textOf(variable.default ?? listOf(variable.enum)[0] ?? whole);
    });
    if (filled.startsWith('//') && !documentUrl) return `https:${filled}`;
    return !filled.includes('{') && URL.canParse(filled, documentUrl) ? new URL(filled, documentUrl).href : '';
  });
  return urls.find(isBaseUrl)?.replace(/\/+$/, '') ?? null;
}

export function listOperations(root: JsonObject, documentUrl: string | undefined): DocumentOperation[] {
  const operations: DocumentOperation[] = [];
  const ids = new Set<string>();
  function add(method: string, path: string, source: JsonObject, pathItem: JsonObject, fault?: Message): void {
    const derived = skillNameOf(`${method.toLowerCase()} ${path}`);
    const own = textOf(source.operationId).slice(0, 1000);
    let id = !own ? derived : ids.has(own) ? `${own}_${derived}`.slice(0, 1000) : own;
    if (ids.has(id)) id += `_${sha256(method + path).slice(0, 6)}`;
    ids.add(id);
    const servers = isSwagger(root)
      ? serversFromSwagger(root, source)
      : ([source, pathItem, root].map(({ servers }) => listOf(servers)).find(({ length }) => length) ?? []);
    operations.push({ id, method, path, server: serverOf(servers, documentUrl), source, pathItem, fault });
  }
  for (const [path, given] of Object.entries(objectOf(root.paths)).filter(([key]) => !key.startsWith('x-'))) {
    try {
      const item = resolve(root, given);
      for (const [method, source] of Object.entries(item))
        if (METHOD.test(method) && isObject(source)) add(method.toUpperCase(), path, source, item);
    } catch (error) {
      add('*', path, {}, {}, reasonOf(error));
    }
  }
  return operations;
}

/** An operation in the form of OpenAPI 3, with its path's parameters, and with those and its body resolved. */
export function detailsOf(root: JsonObject, { source, pathItem }: DocumentOperation): JsonObject {
  const given = [...listOf(pathItem.parameters), ...listOf(source.parameters)]
    .map((one) => resolve(root, one))
    .map((one) => ({ ...one, in: textOf(one.in).toLowerCase() }));
  const keyOf = (one: JsonObject): string =>
    `${textOf(one.in)} ${one.in === 'header' ? textOf(one.name).toLowerCase() : textOf(one.name)}`;
  const parameters = [...new Map(given.map((one) => [keyOf(one), one])).values()];
  if (isSwagger(root)) return fromSwagger(root, source, parameters);
  return { ...source, parameters, requestBody: source.requestBody && resolve(root, source.requestBody) };
}
