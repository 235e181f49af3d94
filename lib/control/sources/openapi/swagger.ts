// Swagger 2 as OpenAPI 3, one operation at a time and only as far as a request needs.

import { bodyFormatOf } from '@/lib/domain/skill/encoding';
import { mapValues } from '@/lib/util/collections';
import type { JsonObject } from '@/lib/util/json';
import { listOf, objectOf, textOf } from './document';

const STYLES: Record<string, string> = { ssv: 'spaceDelimited', pipes: 'pipeDelimited', tsv: 'tabDelimited' };

export const isSwagger = (root: JsonObject): boolean => root.openapi === undefined;

const styleOf = ({ type, collectionFormat }: JsonObject): JsonObject =>
  type === 'array' ? { style: STYLES[textOf(collectionFormat)], explode: collectionFormat === 'multi' } : {};

/** A parameter holds its schema's keywords itself. */
const schemaOf = ({ required, schema, ...keywords }: JsonObject): unknown => schema ?? keywords;

function bodyOf(parameters: JsonObject[], consumes: string[]): JsonObject | undefined {
  const whole = parameters.find((one) => one.in === 'body');
  if (whole) {
    const types = consumes.length ? consumes : ['application/json'];
    return { ...whole, content: Object.fromEntries(types.map((type) => [type, { schema: whole.schema }])) };
  }
  const fields = parameters.filter((one) => one.in === 'formdata');
  if (!fields.length) return undefined;
  const byName = Object.fromEntries(fields.map((one) => [textOf(one.name), one]));
  const required = fields.filter((one) => one.required === true).map(({ name }) => textOf(name));
  const formats = consumes.map(bodyFormatOf);
  const isMultipart =
    fields.some(({ type }) => type === 'file') || (formats.includes('multipart') && !formats.includes('form'));
  const media = {
    schema: { type: 'object', properties: mapValues(byName, schemaOf), required },
    encoding: mapValues(byName, styleOf),
  };
  const type = isMultipart ? 'multipart/form-data' : 'application/x-www-form-urlencoded';
  return { required: required.length > 0, content: { [type]: media } };
}

function serverOf(root: JsonObject, operation: JsonObject): string {
  const schemes = listOf(operation.schemes ?? root.schemes);
  const scheme = schemes.includes('http') && !schemes.includes('https') ? 'http' : 'https';
  const host = textOf(root.host);
  return `${host && `${scheme}://${host}`}/${textOf(root.basePath).replace(/^\//, '')}`;
}

export const serversFromSwagger = (root: JsonObject, operation: JsonObject) => [{ url: serverOf(root, operation) }];

/** `parameters` are the operation's and its path's, already resolved. */
export function fromSwagger(root: JsonObject, operation: JsonObject, parameters: JsonObject[]): JsonObject {
  const typesOf = (key: string): string[] => listOf(operation[key] ?? root[key]).map(textOf);
  return {
    ...operation,
    parameters: parameters
      .filter((one) => one.in !== 'body' && one.in !== 'formdata')
      .map((one) => ({ ...one, ...styleOf(one), schema: schemaOf(one) })),
    requestBody: bodyOf(parameters, typesOf('consumes')),
    responses: { 200: { content: Object.fromEntries(typesOf('produces').map((type) => [type, {}])) } },
  };
}

export const schemesFromSwagger = (root: JsonObject): JsonObject =>
  mapValues(objectOf(root.securityDefinitions), (scheme) =>
    objectOf(scheme).type === 'basic' ? { type: 'http', scheme: 'basic' } : scheme,
  );
